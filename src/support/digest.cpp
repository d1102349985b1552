#include "support/digest.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <new>

namespace wmlr {

Digest::Digest() : state_(XXH3_createState(), XXH3_freeState) {
  if (XXH3_64bits_reset(state_.get()) != XXH_OK) {
    throw std::bad_alloc();
  }
}

void Digest::add(std::string_view bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

void Digest::add_text(std::string_view text) {
  add(fmt::format("{}:", text.size()));
  add(text);
}

std::uint64_t Digest::number() const { return XXH3_64bits_digest(state_.get()); }

// The two widths of XXH3 share one state.
std::string Digest::hexadecimal() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace wmlr
