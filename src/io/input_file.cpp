#include "io/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "wmlr/error.hpp"

namespace wmlr {

InputFile::InputFile(const std::string& path, std::function<void()> poll)
    : name_(path == "-" ? "standard input" : path),
      poll_(std::move(poll)),
      descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    throw InputError("cannot read " + name_ + ": " + std::generic_category().message(errno));
  }
}

InputFile::~InputFile() { close(descriptor_); }

std::string_view InputFile::head(std::size_t bytes, bool may_poll) {
  constexpr std::size_t kFirstRead = 4096;
  std::size_t filled = unread_.size();
  while (!ended_ && filled < bytes) {
    // It grows with what arrives, so that a small file costs little.
    unread_.resize(std::min(bytes, std::max({unread_.capacity(), 4 * filled, kFirstRead})));
    if (may_poll && poll_) {
      poll_();
    }
    const ssize_t got = read(descriptor_, unread_.data() + filled, unread_.size() - filled);
    if (got < 0 && errno != EINTR) {
      throw InputError("cannot read " + name_ + ": " + std::generic_category().message(errno));
    }
    ended_ = got == 0;
    filled += std::max<ssize_t>(got, 0);
  }
  unread_.resize(filled);
  return unread_;
}

void InputFile::take(std::size_t bytes, std::string& taken) {
  taken.swap(unread_);
  unread_.assign(taken, bytes);
  taken.resize(bytes);
}

}  // namespace wmlr
