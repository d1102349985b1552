// The values at which the response is heaped, to the last bit, from sums.
//
// Without settings, each row falls in a bucket by a hash of its response. A bucket sums the weight
// of its rows, and that of the rows that have each bit set. A value with most of a bucket's weight
// wins the vote on every bit, so any with over a share of 1/64 is found.
//
// With values as settings, the reply is the weight of all the rows and then, for each value, that
// of the rows below it and that of the rows at it.
//
// Either can show a single row, so a GuardedSite never gives them.
#pragma once

#include <span>
#include <vector>

#include "engine/passes/pass.hpp"

namespace wmlr {

extern const Pass kHeapsPass;

// From a reply without settings. Some may be held by only a few rows.
std::vector<double> heaped_values(std::span<const double> sums);

// What another organisation's site says instead: whether some block of its rows has a heap, as 1 or
// 0 for each of these places. The one setting is the share of the rows that a heap must exceed.
struct EndsLayout {
  static constexpr std::size_t kZerosAtFloor = 0;
  static constexpr std::size_t kZerosBetween = 1;
  static constexpr std::size_t kOtherEnd = 2;  // A floor that is not 0, or a ceiling.
  static constexpr std::size_t kSize = 3;
};
extern const Pass kEndsPass;

}  // namespace wmlr
