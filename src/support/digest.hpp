// A hash of a stream of bytes, by XXH3. It detects accidents, and is no defence against forgery.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace wmlr {

class Digest {
 public:
  Digest();

  void add(std::string_view bytes);
  void add_text(std::string_view text);  // With its length, so that neighbours stay apart.

  std::uint64_t number() const;
  std::string hexadecimal() const;  // Of 128 bits.

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

template <typename Value>
std::string_view bytes_in(std::span<Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace wmlr
