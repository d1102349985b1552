#include "estimate/optimize/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <numeric>

#include "engine/passes/ties.hpp"

namespace wmlr {
namespace {

constexpr double kNearlyAll = TiesLayout::kNearlyAll;
constexpr double kUsedLevels = 0.6;  // Of a scale, between its ends.
constexpr double kClearExcess = 2;   // A sketch's standard error is 18%.

// Going outward from the commonest level, the first beyond which lie few rows: few beside its own
// or, after a gap, beside all. So typos and codes do not hide the heap at an end of the scale.
template <typename Level>
Level end_of_scale(Level level, Level last, double whole) {
  while (level + 1 != last &&
         std::reduce(level + 1, last) > (1 - kNearlyAll) * (level[1] > 0 ? *level : whole)) {
    ++level;
  }
  return level;
}

}  // namespace

Ties::Ties(std::span<const double> sums, double whole_weight)
    : weight(whole_weight - sums[TiesLayout::kLeftOut]),
      zeros(sums[TiesLayout::kLeftOut] / whole_weight),
      negative(sums[TiesLayout::kNegative] > 0),
      predictor_pairs(equal_pairs(sums, TiesLayout::kPredictors) +
                      sums[TiesLayout::kOwnPredictorPairs]),
      row_pairs(equal_pairs(sums, TiesLayout::kRows) + sums[TiesLayout::kOwnRowPairs]),
      response_pairs(equal_pairs(sums, TiesLayout::kResponses) + sums[TiesLayout::kOwnRowPairs] +
                     sums[TiesLayout::kOwnTieRate] * weight) {
  for (std::size_t number = 0; number < TiesLayout::kSteps; ++number) {
    if (sums[TiesLayout::kMultiples + number] > kNearlyAll * weight) {
      decimal_step = TiesLayout::step(number);
    }
  }
}

std::optional<RatingScale> rating_scale(std::span<const double> sums, double centre,
                                        double whole_weight) {
  const auto used = [](double count) { return count > 0; };
  for (const double step : ScaleLayout::kSteps) {
    const std::span counts = sums.first(ScaleLayout::kLevels);
    sums = sums.subspan(ScaleLayout::kCounts);
    if (std::reduce(counts.begin(), counts.end()) <= kNearlyAll * whole_weight ||
        std::ranges::count_if(counts, used) <= 2) {
      continue;
    }
    const auto commonest = std::ranges::max_element(counts);
    auto first =
        end_of_scale(std::reverse_iterator(commonest + 1), counts.rend(), whole_weight).base() - 1;
    auto last = end_of_scale(commonest, counts.end(), whole_weight);
    if (last - first < 2) {  // Two levels say nothing of σ.
      first = std::ranges::find_if(counts, used);
      last = std::find_if(counts.rbegin(), counts.rend(), used).base() - 1;
    }
    if (static_cast<double>(std::count_if(first, last + 1, used)) <
        kUsedLevels * static_cast<double>(last + 1 - first)) {
      return std::nullopt;
    }
    const auto value = [&](auto level) {
      return step * (std::round(centre / step) - ScaleLayout::kReach +
                     static_cast<double>(level - counts.begin()));
    };
    const double near = std::reduce(first - (first == counts.begin() ? 0 : 1),
                                    last + std::min<std::ptrdiff_t>(2, counts.end() - last));
    return RatingScale{step, value(first), value(last), near < (1 - 1e-9) * whole_weight};
  }
  return std::nullopt;
}

Grain grain_of(const Ties& ties, double row_weight, double spread, double noise) {
  // A normal variable on a grid has ties at the rate step / (2 √π × its standard deviation).
  const double tied_step = ties.rate() * 2 * std::sqrt(std::numbers::pi) * spread;
  Grain grain{ties.decimal_step, row_weight};
  // Few values that do not count in ones may be a scale in other units, or uneven brackets.
  const bool rescaled = ties.few_levels() && ties.decimal_step != 1;

  // Rows with equal predictors share a response by chance at about the rate step / noise.
  const double by_chance = std::min(0.5, 10 * (rescaled ? tied_step : grain.step) / noise);
  if (ties.row_pairs >
      std::max(kClearExcess * row_weight * ties.weight, by_chance * ties.predictor_pairs)) {
    grain.copies = ties.row_pairs / ties.weight;
  }
  if ((rescaled || grain.step == 0) &&
      ties.response_pairs > kClearExcess * grain.copies * ties.weight) {
    grain.step = std::max(grain.step, tied_step);
  }
  return grain;
}

}  // namespace wmlr
