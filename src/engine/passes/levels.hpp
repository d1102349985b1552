// The distinct values of a response that has few, as a rating has, from exact sums.
//
// Each row falls in a bin by the sign and the leading digits of d = y − the mean of y, so the bins
// need no scale. A bin sums 1, d and d². If d has no variance there, the bin holds one value.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "model/families/measurement.hpp"

namespace wmlr {

// The reply to kLevels. The bins would show single rows, so another organisation's site sends them
// as 0. It says only whether its own rows have a short scale, any scale, an odd step, few levels,
// or a scale that is plainly not short. It also gives a rough bound on the heap at each end: the
// rows there, less those that a heap needs. All the rows can have a heap only if the total of that
// is not negative.
struct LevelsLayout {
  static constexpr std::size_t kSitesWithShortScale = 0;
  static constexpr std::size_t kSitesWithScale = 1;
  static constexpr std::size_t kSitesWithOddStep = 2;
  static constexpr std::size_t kSitesWithLongScale = 3;
  static constexpr std::size_t kHeaps = 4;  // At the lower end, and then the upper.
  static constexpr std::size_t kSitesWithFewLevels = 6;
  static constexpr std::size_t kFirstBin = 7;
  static constexpr std::size_t kBins = 513;  // The last is for the mean itself.
  static constexpr std::size_t kSize = kFirstBin + 3 * kBins;
};

struct Levels {
  double step = 0;  // The usual gap between levels, or 0 if the response does not keep to a few.

  // If the levels are evenly spaced, and a density could not stand for them. A short scale has a
  // limit at each end. A longer one has a limit only where rows are heaped.
  std::optional<Measurement> scale = {};
  bool is_short = false;
  bool is_long = false;
  std::array<double, 2> heaps = {};  // As in LevelsLayout. They are 0 if there is no even scale.

  std::vector<double> values = {};  // Rising.
  std::vector<double> strays = {};  // Those that are as rare as typos, and lie off the usual steps.
  bool is_few = false;  // It has no more common levels than a short scale, evenly spaced or not.
  bool has_odd_step = false;  // The levels are not the multiples of a round step.
};

// `mean` is the first of the query's settings.
Levels read_levels(std::span<const double> sums, double mean);

}  // namespace wmlr
