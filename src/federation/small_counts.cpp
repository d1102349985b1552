#include "federation/small_counts.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "passes/diagnostics.hpp"
#include "passes/pass.hpp"
#include "passes/ties.hpp"

namespace wmlr {
namespace {

// A count of a given size has the fewest effective rows if it is made of the heaviest rows. So any
// count from this one up has enough.
double least_safe_count(std::vector<double> weights, double least_rows) {
  std::ranges::sort(weights, std::greater());
  Support heaviest;
  for (const double weight : weights) {
    heaviest.add(weight);
    if (heaviest.rows() >= least_rows) {
      return heaviest.sum;
    }
  }
  return HUGE_VAL;
}

void zero_below(double least, std::span<double> counts) {
  std::ranges::replace_if(
      counts, [least](double count) { return count < least; }, 0.0);
}

}  // namespace

SmallCounts::SmallCounts(const Design& design, std::size_t least_rows)
    : least_rows_(static_cast<double>(least_rows)) {
  if (least_rows == 0) {
    return;
  }
  std::vector<double> rows = design.weights;
  rows.resize(design.rows(), 1);
  std::vector<double> groups = design.group_weights;
  for (std::size_t group = 0; group + 1 < design.group_starts.size(); ++group) {
    const double weight = group < groups.size() ? groups[group] : groups.emplace_back(1);
    for (std::size_t row = design.group_starts[group]; row < design.group_starts[group + 1];
         ++row) {
      rows[row] *= weight;
    }
  }
  whole_weight_ = std::reduce(rows.begin(), rows.end());
  least_row_weight_ = least_safe_count(std::move(rows), least_rows_);
  least_unit_weight_ =
      groups.empty() ? least_row_weight_ : least_safe_count(std::move(groups), least_rows_);
}

void SmallCounts::suppress(const Query& query, const Shape& shape, std::span<double> sums) const {
  if (least_rows_ == 0) {
    return;
  }
  if (query.kind == QueryKind::kTies) {
    using At = TiesLayout;
    if (whole_weight_ - sums[At::kLeftOut] < least_row_weight_) {  // The sketches' rows.
      std::ranges::fill(sums.subspan(At::kPredictors), 0);
    }
    zero_below(least_row_weight_, sums.first(At::kPredictors));
    zero_below(least_row_weight_, sums.subspan(At::kMultiples));
  } else if (query.kind == QueryKind::kScale) {
    zero_below(least_row_weight_, sums);
  } else if (query.kind == QueryKind::kDiagnostics) {
    using At = DiagnosticsLayout;
    zero_below(least_rows_, sums.subspan(At::kOutliers, 1));
    zero_below(least_unit_weight_, sums.subspan(At::kCertainty, At::kCertaintyBins));
    zero_below(least_row_weight_, sums.subspan(At::kResiduals, query.k * At::kResidualBins));
    zero_below(least_rows_, sums.subspan(At(query.k, shape).far_rows, shape.predictors));
  }
}

}  // namespace wmlr
