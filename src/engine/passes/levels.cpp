#include "engine/passes/levels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "engine/passes/pass.hpp"
#include "engine/passes/values.hpp"

namespace wmlr {
namespace {

constexpr double kLeastRowsPerLevel = 4;   // With fewer, the rows may just be few, and not tied.
constexpr double kStrayLevel = 0.1;        // Of the mean level's rows. A rarer one may be a typo.
constexpr double kOffStep = 0.05;          // In steps, so that 3.33 and 3.67 are a third apart.
constexpr double kMostShortSteps = 10;     // As on a scale from 0 to 10.
constexpr std::ptrdiff_t kMostStrays = 3;  // More values beyond the ends are a tail, not typos.
constexpr double kMostTypos = 0.005;       // Of the rows, at one value.
constexpr double kUsedLevels = 0.6;        // Of a scale. With fewer, its steps are uneven.
constexpr double kHeapedEnd = 0.05;        // Of the rows.

struct Level {
  double value;
  double rows;
};

// Five bits of the mantissa part 32 levels on each side of the mean. Three of the exponent follow
// them, so bins recur only at a ratio of 256.
std::size_t bin_of_level(double y, double mean) {
  const auto bits = std::bit_cast<std::uint64_t>(y - mean);
  return std::abs(y - mean) <= 1e-12 * std::abs(mean) ? LevelsLayout::kBins - 1
                                                      : (bits >> 47U) % 256 + 256 * (bits >> 63U);
}

// A survey's weights have no scale, so the second setting says what a weight of 1 counts for.
void sum_levels(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  const double mean = query.settings[0];
  for (Chunk chunk(block, Chunk::Length::kShort, workspace); chunk.advance();) {
    for (std::size_t row = 0; row < chunk.rows().count; ++row) {
      const double weight = query.settings[1] * chunk.weights()[row];
      const double y = *chunk.rows().at(row, block.dimensions.column(Outcome::kResponse));
      double* bin = sums + LevelsLayout::kFirstBin + 3 * bin_of_level(y, mean);
      bin[0] += weight;
      bin[1] += weight * (y - mean);
      bin[2] += weight * (y - mean) * (y - mean);
    }
  }
}

// The bins that hold one value each, in rising order. Empty unless they hold nearly all the rows.
std::vector<Level> levels_in(std::span<const double> sums, double mean, double& rows) {
  constexpr double kRounding = 1e-10;
  std::vector<Level> levels;
  double at_levels = 0;
  for (std::size_t bin = 0; bin < LevelsLayout::kBins; ++bin) {
    const std::span sum = sums.subspan(LevelsLayout::kFirstBin + 3 * bin, 3);
    rows += sum[0];
    if (sum[0] > 0 &&
        (bin + 1 == LevelsLayout::kBins || sum[1] / sum[0] * sum[1] >= (1 - kRounding) * sum[2])) {
      levels.push_back({mean + sum[1] / sum[0], sum[0]});
      at_levels += sum[0];
    }
  }
  if (at_levels < kNearlyAll * rows ||
      rows < kLeastRowsPerLevel * static_cast<double>(levels.size())) {
    return {};
  }
  std::ranges::sort(levels, {}, &Level::value);
  return levels;
}

// Without the noise that the sums leave in its last digits.
double tidy(double value, double step) {
  const double per_unit = std::pow(10, 8 - std::floor(std::log10(step)));
  return std::round(value * per_unit) / per_unit + 0.0;
}

// Going outward from the commonest level, the first beyond which lie few rows: few beside its own
// or, after a gap, beside all. So typos and codes do not hide the heap at an end of the scale. But
// a next level with more rows than typos would give is part of the scale, however rare.
template <typename Iterator>
Iterator end_of_scale(Iterator level, Iterator last, double step, double rows) {
  for (; level + 1 != last; ++level) {
    const bool adjacent = std::abs(level[1].value - level->value) < (1 + kOffStep) * step;
    const double beyond =
        std::transform_reduce(level + 1, last, 0.0, std::plus(), std::mem_fn(&Level::rows));
    const bool used = adjacent && level[1].rows > 1 + kMostTypos * rows;
    if (!used && beyond <= (1 - kNearlyAll) * (adjacent ? level->rows : rows)) {
      break;
    }
  }
  return level;
}

// The end is taken to have five rows or more, and its share is then rounded up to 5% times a power
// of √2. So the result counts nobody.
double rough_heap(const Level& end, double rows) {
  const double needed = kHeapedEnd * rows;
  return needed * (std::exp2(std::ceil(2 * std::log2(std::max(end.rows, 5.0) / needed)) / 2) - 1);
}

Disclosure disclosure_of_levels(const Query& query, const Dimensions& /*dimensions*/) {
  return {.blur = [mean = query.settings[0]](std::span<const double> exact, bool /*hid*/,
                                             std::span<double> sums) {
    const Levels own = read_levels(exact, mean);
    std::ranges::fill(sums, 0);
    sums[LevelsLayout::kSitesWithShortScale] = own.is_short ? 1 : 0;
    sums[LevelsLayout::kSitesWithScale] = own.scale ? 1 : 0;
    sums[LevelsLayout::kSitesWithOddStep] = own.has_odd_step ? 1 : 0;
    sums[LevelsLayout::kSitesWithLongScale] = own.is_long ? 1 : 0;
    sums[LevelsLayout::kSitesWithFewLevels] = own.is_few ? 1 : 0;
    std::ranges::copy(own.heaps, &sums[LevelsLayout::kHeaps]);
  }};
}

}  // namespace

Levels read_levels(std::span<const double> sums, double mean) {
  double rows = 0;
  const std::vector<Level> levels = levels_in(sums, mean, rows);
  const auto is_common = [&](const Level& level) {
    return level.rows >= kStrayLevel * rows / static_cast<double>(levels.size());
  };
  std::vector<Level> common;
  std::ranges::copy_if(levels, std::back_inserter(common), is_common);
  if (common.size() < 2) {
    return {};
  }
  std::vector<double> gaps;
  for (std::size_t index = 1; index < common.size(); ++index) {
    gaps.push_back(common[index].value - common[index - 1].value);
  }
  std::ranges::sort(gaps);
  const double gap = gaps[(gaps.size() - 1) / 2];
  const bool even = std::ranges::all_of(gaps, [gap](double other) {
    return std::round(other / gap) > 0 && std::abs(std::remainder(other / gap, 1)) < kOffStep;
  });
  const double span = common.back().value - common.front().value;
  Levels found{tidy(even ? span / std::round(span / gap) : gap, gap)};

  for (const Level& level : levels) {
    found.values.push_back(tidy(level.value, gap));
    const auto is_a_step_away = [&](const Level& other) {
      return std::abs(std::abs(other.value - level.value) / gap - 1) < kOffStep;
    };
    if (!is_common(level) && level.rows <= 1 + kMostTypos * rows &&
        (common.size() == 2 || std::ranges::none_of(levels, is_a_step_away))) {
      found.strays.push_back(found.values.back());
    }
  }
  found.has_odd_step = true;
  for (std::size_t number = 0; number < ValuesLayout::kSteps; ++number) {
    const double round = ValuesLayout::step(number);
    found.has_odd_step &=
        found.step > (1 + kOffStep) * round || !std::ranges::all_of(common, [&](const Level& at) {
          return tidy(at.value, gap) == 0 || is_multiple(at.value, round);
        });
  }
  const auto commonest = std::ranges::max_element(levels, {}, &Level::rows);
  const Level& lowest =
      *end_of_scale(std::reverse_iterator(commonest + 1), levels.rend(), gap, rows);
  const Level& highest = *end_of_scale(commonest, levels.end(), gap, rows);
  const double steps = std::round((highest.value - lowest.value) / found.step);
  const std::ptrdiff_t within = &highest - &lowest + 1;
  found.is_few = static_cast<double>(common.size()) <= kMostShortSteps + 1;
  // Two levels, both open, would say nothing of σ.
  if (!even || steps < 2 || static_cast<double>(within) < kUsedLevels * (steps + 1)) {
    return found;
  }
  found.is_short = steps <= kMostShortSteps && std::ssize(levels) - within <= kMostStrays;
  found.is_long = steps > kMostShortSteps + kMostStrays;
  found.heaps = {rough_heap(lowest, rows), rough_heap(highest, rows)};
  const auto limit_at = [&](const Level& end, double none) {
    return found.is_short || end.rows >= kHeapedEnd * rows ? tidy(end.value, gap) : none;
  };
  const Measurement scale{found.step, limit_at(lowest, -HUGE_VAL), limit_at(highest, HUGE_VAL)};
  if (std::isfinite(scale.lower) || std::isfinite(scale.upper)) {
    found.scale = scale;
  }
  return found;
}

const Pass kLevelsPass = {[](const Query&, const Dimensions&) {
                            return ListSizes{0, 0, 0, 2};
                          },
                          [](const Query&, const Dimensions&) { return LevelsLayout::kSize; },
                          sum_levels, disclosure_of_levels};

}  // namespace wmlr
