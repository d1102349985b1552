// Arrays that go back to the system when they are released.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <string>

namespace wmlr {

// Memory ran out while these data were in use. The message says how to need less.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& data)
      : message_(std::make_shared<const std::string>(
            "out of memory with " + data +
            "; `wmlr convert` stores a table in a file that need not fit in memory")) {}

  const char* what() const noexcept override { return message_->c_str(); }

 private:
  std::shared_ptr<const std::string> message_;  // Unlike a string, it is copied without throwing.
};

// Aligned to 64 bytes. A large array is committed as it is first written.
std::shared_ptr<double> allocate_zeros(std::size_t count);

// The same, but committed at once, which is quicker than page by page if all will be written.
std::shared_ptr<double> allocate_committed_zeros(std::size_t count);

// As allocate_zeros, but a large array is a nameless file in $TMPDIR or /var/tmp, so it may exceed
// memory.
std::shared_ptr<double> allocate_zeros_on_disk(std::size_t count);

// `name` is what an error calls the file.
std::shared_ptr<const char> map_for_reading(int descriptor, std::size_t bytes,
                                            const std::string& name);

// Keeps a file's mapping alive. On release, the pages of these cells stop counting as the process's
// memory; they can still be read.
std::shared_ptr<const void> hold_pages(const std::shared_ptr<const double>& mapping,
                                       std::size_t first, std::size_t count);

}  // namespace wmlr
