#include "estimate/shapes/scales.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "model/formula/plan.hpp"
#include "model/formula/shape_options.hpp"

namespace wmlr::shapes {
namespace {

// In standard deviations from the mean. An end that is further off squeezes hardly any row.
constexpr double kSqueezingEnd = 4;

// The histogram covers so many standard deviations on each side of the mean, in so many bins each.
// Its first and last bins hold all that lies beyond.
constexpr int kHistogramReach = 8;
constexpr int kBinsInDeviation = 256;

// An end lies as far beyond the outermost row as that lies beyond the row of this rank. So it is
// close to a sharp edge, and leaves a thin tail room for new rows.
constexpr double kRankOfInnerRow = 5;

}  // namespace

ScaleFinder::ScaleFinder(const Problem& problem, const Specification& specification)
    : problem_(problem),
      may_be_bounded_(specification.family == "normal" && !problem.options.keep_family &&
                      offset_name(specification).empty()),
      mean_(problem.mean(Outcome::kWorking)),
      deviation_(problem.response_spread * problem.scale) {
  if (may_be_bounded_ && problem.totals.smallest_remote_site == 0) {
    Query& histogram = query_.emplace(Query{.kind = QueryKind::kRanks});
    histogram.indices.resize(problem.dimensions.width());
    histogram.indices.back() = kBinsInDeviation / deviation_;
    histogram.settings.resize(2 * kHistogramReach * kBinsInDeviation + 1);
    std::iota(histogram.settings.begin(), histogram.settings.end(),
              -kHistogramReach * kBinsInDeviation);
  }
}

// The sums of a survey's weights come unscaled.
void ScaleFinder::accept(std::span<const double> sums) {
  query_.reset();
  const double of_one_row =
      std::reduce(sums.begin(), sums.end()) * problem_.evidence_weight / problem_.totals.weight;
  for (const double weight : sums) {
    histogram_.push_back(weight / of_one_row);
  }
}

std::vector<Interval> ScaleFinder::scales(const Measurement& measurement) const {
  std::vector<Interval> all;
  const ResponseValues& values = problem_.totals.values;
  for (const Interval scale :
       {kScaleOfShares, values.step >= 1 ? kScaleOfWholePercentages : kScaleOfPercentages}) {
    if (may_be_bounded_ && !values.negative && mean_ < scale.high &&
        scale.high < mean_ + kSqueezingEnd * deviation_) {
      all.push_back(scale);
    }
  }
  if (histogram_.empty() || histogram_.front() > 0 || histogram_.back() > 0 ||
      std::min(deviations_to(Tail::kLower, 0), deviations_to(Tail::kUpper, 0)) > kSqueezingEnd) {
    return all;
  }
  const auto is_heaped = [&](double limit) {
    return measurement.step == 0 && std::isfinite(limit);
  };
  const Interval of_rows{end_of_scale(Tail::kLower, is_heaped(measurement.lower)),
                         end_of_scale(Tail::kUpper, is_heaped(measurement.upper))};
  if (std::ranges::count(all, of_rows) == 0) {
    all.push_back(of_rows);
  }
  return all;
}

// From the mean to the outer edge of the bin in which, going inward, so many rows are passed.
double ScaleFinder::deviations_to(Tail side, double rows) const {
  const std::size_t last = histogram_.size() - 1;
  std::size_t bins = 0;
  while (bins < last && (rows -= histogram_[side == Tail::kLower ? bins : last - bins]) >= 0) {
    ++bins;
  }
  return kHistogramReach - (static_cast<double>(bins) - 1) / kBinsInDeviation;
}

// The rows that are heaped at a limit get as much room beyond it as so many take within it. On a
// grid an end lies halfway between two values, so that each has a whole step of the scale.
// Otherwise it is rounded outward to the first digit of its distance from the rows.
double ScaleFinder::end_of_scale(Tail side, bool heaped) const {
  const auto is_used = [](double rows) { return rows > 0; };
  const double outermost = side == Tail::kLower
                               ? *std::ranges::find_if(histogram_, is_used)
                               : *std::find_if(histogram_.rbegin(), histogram_.rend(), is_used);
  const double inner_rows = std::max(kRankOfInnerRow, heaped ? 2 * outermost : 0) - 0.5;
  const double room =
      deviation_ *
      std::max(deviations_to(side, 0) - deviations_to(side, inner_rows), 1.0 / kBinsInDeviation);
  const double outward = sign(side) * mean_ + deviation_ * deviations_to(side, 0) + room;
  const double step = problem_.totals.values.step;
  const double digit = std::pow(10, std::floor(std::log10(room)));
  const double rounded = step > deviation_ / kBinsInDeviation
                             ? step * (std::round(outward / step) + 0.5)
                             : digit * std::ceil(outward / digit);
  // The text drops the noise in its last digits, and the sum makes −0 into 0.
  return parse_number(fmt::format("{:.14g}", sign(side) * rounded)).value_or(NAN) + 0.0;
}

}  // namespace wmlr::shapes
