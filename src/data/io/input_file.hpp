// A file or a pipe, read once from its start.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace wmlr {

// Fills some of the buffer, and gives how much: 0 at the end, and nothing if a signal came first.
using ByteStream = std::function<std::optional<std::size_t>(char* buffer, std::size_t size)>;

// These bytes, and then any that follow.
ByteStream stream_of(std::string bytes, ByteStream rest = {});

class InputFile {
 public:
  // The path "-" is standard input. `poll` is called while head() waits.
  explicit InputFile(const std::string& path, std::function<void()> poll = {});
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  static std::string name_of(const std::string& path) {
    return path == "-" ? "standard input" : path;
  }
  const std::string& name() const { return name_; }  // What messages call it.
  int descriptor() const { return descriptor_; }

  // At least `bytes` of what is still unread, unless the file ends first.
  std::string_view head(std::size_t bytes, bool may_poll = true);
  void skip(std::size_t bytes) { unread_.erase(0, bytes); }
  void take(std::size_t bytes, std::string& taken);  // Skips them, and hands them over uncopied.
  bool exhausted() const { return ended_ && unread_.empty(); }

  // From now on it reads the stream that `change` makes of all that is still unread.
  void filter(const std::function<ByteStream(ByteStream)>& change);

 private:
  std::string name_;
  std::function<void()> poll_;
  int descriptor_ = -1;
  ByteStream stream_;
  bool ended_ = false;
  std::string unread_;
};

}  // namespace wmlr
