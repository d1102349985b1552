#include "io/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "design/limits.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

[[noreturn]] void refuse_unreadable(const std::string& name) {
  throw InputError(fmt::format("cannot read {}: {}", name, std::generic_category().message(errno)));
}

// The length of the whole rows in `text`. A line break ends a row if an even number of quotes is
// before it. The last byte is never a cut, since it may be half of a CRLF.
std::size_t whole_rows(std::string_view text) {
  bool quoted = false;
  for (std::size_t at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 1)) {
    quoted = !quoted;
  }
  for (std::size_t end = text.size() - 1; end > 0; --end) {
    quoted = quoted != (text[end] == '"');
    if (!quoted && (text[end - 1] == '\n' || (text[end - 1] == '\r' && text[end] != '\n'))) {
      return end;
    }
  }
  return 0;
}

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

InputFile::InputFile(const std::string& path, std::function<void()> poll)
    : name_(input_name(path)),
      poll_(std::move(poll)),
      descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    refuse_unreadable(name_);
  }
}

InputFile::~InputFile() { close(descriptor_); }

// Keeps the first `filled` bytes of the buffer, and reads until it holds `bytes`.
void InputFile::fill(std::string& buffer, std::size_t filled, std::size_t bytes, bool may_poll) {
  constexpr std::size_t kFirstRead = 4096;
  while (!ended_ && filled < bytes) {
    // It grows with what arrives, so that a small file costs little.
    buffer.resize(std::min(bytes, std::max({buffer.size(), 4 * filled, kFirstRead})));
    if (may_poll && poll_) {
      poll_();
    }
    const ssize_t got = read(descriptor_, buffer.data() + filled, buffer.size() - filled);
    if (got < 0 && errno != EINTR) {
      refuse_unreadable(name_);
    }
    ended_ = got == 0;
    filled += std::max<ssize_t>(got, 0);
  }
  buffer.resize(filled);
}

std::string_view InputFile::head(std::size_t bytes) {
  fill(unread_, unread_.size(), bytes, true);
  return unread_;
}

void InputFile::next_rows(std::size_t bytes, std::string& piece) {
  piece.replace(0, unread_.size(), unread_);
  std::size_t filled = unread_.size();
  unread_.clear();
  for (;; bytes *= 2) {
    fill(piece, filled, bytes, false);
    filled = piece.size();
    if (ended_) {
      return;
    }
    if (const std::size_t length = whole_rows(piece); length > 0) {
      unread_.assign(piece, length);
      piece.resize(length);
      return;
    }
    if (filled > kMaxRowBytes) {
      ended_ = true;  // The parser refuses this piece, and knows the line.
      return;
    }
  }
}

}  // namespace wmlr
