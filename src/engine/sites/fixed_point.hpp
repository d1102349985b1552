// Doubles as integers modulo 2^512, whose sums are exact, so that masks cancel to the last bit.
//
// A number is 64 bytes of two's complement, lowest first, and its unit is 2^-272. That holds the
// fourth moments of columns scaled by 1e±12 with all their precision. A sum that is withheld is NaN
// as a double, and all zeros once masked.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wmlr::fixed_point {

inline constexpr std::size_t kNumberBytes = 64;
inline constexpr double kLargest = 0x1p216;    // About 1e65. It leaves room for millions of sites.
inline constexpr double kLeastSpread = 1e-15;  // Of a column. Its fourth power is 1e22 units.

// Numbers side by side.
using Packed = std::string_view;

// Each sum, with its masks added or subtracted. Its places that are too low to matter to it take
// the bits of `noise`, or the exact total of a large sum and a tiny one would show both.
// Throws InputError for a sum that is not less than kLargest in size.
std::string masked(std::span<const double> sums, Packed noise, std::span<const Packed> added,
                   std::span<const Packed> subtracted);

// NaN where any site has withheld its sum. Throws Error if the masks do not cancel.
std::vector<double> totals(std::span<const Packed> replies);

}  // namespace wmlr::fixed_point
