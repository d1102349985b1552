// A short cut for the way that nearly every number in a table is written: -12.345, with at most 19
// digits. It gives the bits that scan_number() does, without a branch for each decimal.
#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <cstddef>
#include <cstdint>

namespace wmlr {

class PlainDecimal {
 public:
  // Returns the end of the digits, whatever follows them, or nullptr.
  static const char* scan(const char* first, const char* last, char decimal, double& value) {
    if (last - first < kMostBytesRead) {
      return nullptr;
    }
    const auto minus = static_cast<std::uint64_t>(*first == '-');
    first += minus;
    const char* at = first;
    std::uint64_t whole = 0;  // The digits, without the mark.
    for (; digit_of(*at) < 10 && at - first <= kMostDigits; ++at) {
      whole = 10 * whole + digit_of(*at);
    }
    std::ptrdiff_t digits = at - first;
    std::ptrdiff_t decimals = 0;
    if (*at == decimal) {
      const char* mark = ++at;
      if (take_eight(at, whole) && take_eight(at, whole)) {
        take_eight(at, whole);
      }
      decimals = at - mark;
      digits += decimals;
    }
    if (digits == 0 || digits > kMostDigits) {
      return nullptr;
    }
    if (digits <= kExactDigits) {  // The quotient of two exact numbers is rightly rounded.
      value = static_cast<double>(static_cast<std::int64_t>(whole)) /
              static_cast<double>(kPowers[decimals]);
    } else {
      fast_float::to_float(
          false, fast_float::compute_float<fast_float::binary_format<double>>(-decimals, whole),
          value);
    }
    value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | minus << 63U);
    return at;
  }

 private:
  static constexpr std::ptrdiff_t kExactDigits = 15;  // In a double.
  static constexpr std::ptrdiff_t kMostDigits = 19;   // In 64 bits.
  static constexpr std::ptrdiff_t kMostBytesRead = 1 + (kMostDigits + 1) + 1 + 3 * 8;
  static constexpr auto kPowers = [] {
    std::array<std::int64_t, kExactDigits + 1> powers = {1};
    for (std::size_t power = 1; power < powers.size(); ++power) {
      powers[power] = 10 * powers[power - 1];
    }
    return powers;
  }();

  static unsigned digit_of(char c) { return static_cast<unsigned char>(c) - unsigned{'0'}; }

  // Of eight digits, the first in the lowest byte. Neighbours join into pairs, fours and the whole.
  static std::uint64_t value_of(std::uint64_t digits) {
    digits = (digits * (10 << 8 | 1) >> 8U) & 0x00FF00FF00FF00FF;
    digits = (digits * (100 << 16 | 1) >> 16U) & 0x0000FFFF0000FFFF;
    return digits * (10000ULL << 32U | 1U) >> 32U;
  }

  // Appends up to eight digits to `whole`, and tells whether there were that many.
  static bool take_eight(const char*& at, std::uint64_t& whole) {
    constexpr std::uint64_t kEachByte = 0x0101010101010101;
    const std::uint64_t digits =
        boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(at)) ^
        '0' * kEachByte;
    const std::uint64_t above_nine =
        ((digits + (0x80 - 10) * kEachByte) | digits) & 0x80 * kEachByte;
    if (above_nine == 0) {
      whole = whole * kPowers[8] + value_of(digits);
      at += 8;
      return true;
    }
    const int count = std::countr_zero(above_nine) / 8;
    whole = whole * kPowers[count] + value_of(digits << 8U << (56 - 8 * count));
    at += count;
    return false;
  }
};

}  // namespace wmlr
