// A file or a pipe, read once from its start.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace wmlr {

// What messages call the file at this path.
std::string input_name(const std::string& path);

class InputFile {
 public:
  // The path "-" is standard input. `poll` is called while head() waits.
  explicit InputFile(const std::string& path, std::function<void()> poll = {});
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }

  // At least `bytes` of what is still unread, unless the file ends first.
  std::string_view head(std::size_t bytes);
  void skip(std::size_t bytes) { unread_.erase(0, bytes); }
  bool exhausted() const { return ended_ && unread_.empty(); }

  // Replaces `piece` by the next whole rows of CSV, about `bytes` long. Empty at the end.
  void next_rows(std::size_t bytes, std::string& piece);

 private:
  void fill(std::string& buffer, std::size_t filled, std::size_t bytes, bool may_poll);

  std::string name_;
  std::function<void()> poll_;
  int descriptor_ = -1;
  bool ended_ = false;
  std::string unread_;
};

}  // namespace wmlr
