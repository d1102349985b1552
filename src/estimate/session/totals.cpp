#include "estimate/session/totals.hpp"

#include <algorithm>

#include "engine/passes/diagnostics.hpp"
#include "engine/passes/ties.hpp"

namespace wmlr {

double read_totals(std::span<const double> sums, const Shape& shape, bool survey, Totals& totals) {
  const double count = sums[shape.width()];
  const double squares = sums[shape.width() + 1];
  const double units = sums[shape.width() + 2];
  const double factor = survey ? count / units : 1;
  if (survey) {
    totals.design_effect = count * (squares / units) / units;
  }
  totals.weight = factor * sums[0];
  totals.units = survey ? count : units;
  totals.centre.clear();
  for (const double sum : sums.subspan(1, shape.columns())) {
    totals.centre.push_back(sum / sums[0]);
  }
  std::vector<double> ties;
  for (const double sum : sums.subspan(reply_size(Query(), shape))) {
    ties.push_back(factor * sum);
  }
  ties[TiesLayout::kOwnPredictorPairs] *= factor;  // A pair has the product of two weights.
  ties[TiesLayout::kOwnRowPairs] *= factor;
  totals.ties = Ties(ties, totals.weight);
  return factor;
}

bool may_be_rating(const Totals& totals, const Specification& specification, const Shape& shape) {
  return totals.ties.few_levels() && shape.extras == 0 && specification.random.empty() &&
         &family_named(specification.family) == &normal_family();
}

double copies_of_a_row(const Totals& totals) {
  const Ties& ties = totals.ties;
  return ties.row_pairs * static_cast<double>(totals.rows) /
         (ties.weight * ties.weight * totals.design_effect.value_or(1));
}

std::vector<double> with_scaled_weights(const Request& request, std::span<const double> sums,
                                        double factor) {
  std::vector<double> scaled;
  for (const Query& query : request.queries) {
    const std::size_t first = scaled.size();
    for (const double sum : sums.subspan(first, reply_size(query, request.shape))) {
      scaled.push_back(sum * factor * (query.kind == QueryKind::kSurveyScores ? factor : 1));
    }
    if (query.kind == QueryKind::kDiagnostics) {  // Its counts of rows carry no weight.
      const std::size_t far_rows = first + DiagnosticsLayout(query.k, request.shape).far_rows;
      scaled[first + DiagnosticsLayout::kOutliers] = sums[first + DiagnosticsLayout::kOutliers];
      std::copy_n(&sums[far_rows], request.shape.predictors, &scaled[far_rows]);
    }
  }
  return scaled;
}

}  // namespace wmlr
