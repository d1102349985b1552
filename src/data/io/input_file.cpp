#include "data/io/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "wmlr/error.hpp"

namespace wmlr {

ByteStream stream_of(std::string bytes, ByteStream rest) {
  return [bytes = std::move(bytes), rest = std::move(rest), given = std::size_t{0}](
             char* buffer, std::size_t size) mutable -> std::optional<std::size_t> {
    if (given == bytes.size() && rest) {
      return rest(buffer, size);
    }
    const std::size_t count = bytes.copy(buffer, size, given);
    given += count;
    return count;
  };
}

InputFile::InputFile(const std::string& path, std::function<void()> poll)
    : name_(name_of(path)),
      poll_(std::move(poll)),
      descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    throw InputError("cannot read " + name_ + ": " + std::generic_category().message(errno));
  }
  stream_ = [this](char* buffer, std::size_t size) -> std::optional<std::size_t> {
    const ssize_t got = read(descriptor_, buffer, size);
    if (got < 0 && errno != EINTR) {
      throw InputError("cannot read " + name_ + ": " + std::generic_category().message(errno));
    }
    return got < 0 ? std::nullopt : std::optional<std::size_t>(got);
  };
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
    const auto got = stream_(unread_.data() + filled, unread_.size() - filled);
    ended_ = got == std::size_t{0};
    filled += got.value_or(0);
  }
  unread_.resize(filled);
  return unread_;
}

void InputFile::filter(const std::function<ByteStream(ByteStream)>& change) {
  stream_ = change(stream_of(std::exchange(unread_, {}), ended_ ? nullptr : std::move(stream_)));
  ended_ = false;
}

void InputFile::take(std::size_t bytes, std::string& taken) {
  taken.swap(unread_);
  unread_.assign(taken, bytes);
  taken.resize(bytes);
}

}  // namespace wmlr
