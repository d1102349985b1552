// Random numbers that are the same on every platform, from a state of one word.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace wmlr {

// The SplitMix64 finaliser (Steele, Lea and Flood 2014).
constexpr std::uint64_t scramble(std::uint64_t word) {
  word = (word ^ (word >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  word = (word ^ (word >> 27U)) * 0x94D049BB133111EBULL;
  return word ^ (word >> 31U);
}

// The standard library's distributions differ between its implementations, so these are our own.
struct Random {
  std::uint64_t state = 0;

  Random() = default;
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : state(scramble(scramble(seed) + stream)) {}

  std::uint64_t word() { return scramble(state += 0x9E3779B97F4A7C15ULL); }

  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(word() >> 12U) + 0.5) * 0x1p-52; }

  std::size_t below(std::size_t bound) { return word() % bound; }

  // Box-Muller.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
};

}  // namespace wmlr
