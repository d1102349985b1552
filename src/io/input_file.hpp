// A file or a pipe, read once from its start.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace wmlr {

class InputFile {
 public:
  // The path "-" is standard input. `poll` is called while head() waits.
  explicit InputFile(const std::string& path, std::function<void()> poll = {});
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& name() const { return name_; }  // What messages call it.
  int descriptor() const { return descriptor_; }

  // At least `bytes` of what is still unread, unless the file ends first.
  std::string_view head(std::size_t bytes, bool may_poll = true);
  void skip(std::size_t bytes) { unread_.erase(0, bytes); }
  void take(std::size_t bytes, std::string& taken);  // Skips them, and hands them over uncopied.
  bool exhausted() const { return ended_ && unread_.empty(); }

 private:
  std::string name_;
  std::function<void()> poll_;
  int descriptor_ = -1;
  bool ended_ = false;
  std::string unread_;
};

}  // namespace wmlr
