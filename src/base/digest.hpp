// A hash of a stream of bytes, by XXH3. It detects accidents, and is no defence against forgery.
#pragma once

#include <fmt/format.h>
#include <xxhash.h>

#include <memory>
#include <span>
#include <string>

namespace wmlr {

class Digest {
 public:
  Digest() {
    if (XXH3_64bits_reset(state_.get()) != XXH_OK) {
      throw std::bad_alloc();
    }
  }

  void add(std::string_view bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }
  // With its length, so that neighbours stay apart.
  void add_text(std::string_view text) { add(fmt::format("{}:{}", text.size(), text)); }

  std::uint64_t number() const { return XXH3_64bits_digest(state_.get()); }
  std::string hexadecimal() const {  // Of 128 bits. The two widths share one state.
    const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  std::shared_ptr<XXH3_state_t> state_{XXH3_createState(), XXH3_freeState};
};

template <typename Value>
std::string_view bytes_in(std::span<Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace wmlr
