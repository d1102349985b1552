#include "estimate/session/totals.hpp"

#include <algorithm>

#include "engine/passes/diagnostics.hpp"
#include "engine/passes/values.hpp"

namespace wmlr {

std::vector<Query> totals_queries(const Specification& specification) {
  return {Query(), Query{.kind = QueryKind::kValues, .point_mass = specification.point_mass}};
}

FractionalWeights::FractionalWeights(std::span<const double> sums, const Dimensions& dimensions)
    : of_rows(sums[reply_size(Query(), dimensions) + ValuesLayout::kFractionalRows] > 0),
      of_groups(sums[reply_size(Query(), dimensions) + ValuesLayout::kFractionalGroups] > 0) {}

double read_totals(std::span<const double> sums, const Dimensions& dimensions, bool survey,
                   Totals& totals) {
  const double count = sums[dimensions.width()];
  const double squares = sums[dimensions.width() + 1];
  const double units = sums[dimensions.width() + 2];
  const double factor = survey ? count / units : 1;
  if (survey) {
    totals.design_effect = count * (squares / units) / units;
  }
  totals.weight = factor * sums[0];
  totals.units = survey ? count : units;
  totals.centre.clear();
  for (const double sum : sums.subspan(1, dimensions.columns())) {
    totals.centre.push_back(sum / sums[0]);
  }
  using At = ValuesLayout;
  const std::span values = sums.subspan(reply_size(Query(), dimensions));
  totals.typical_weight = factor * values[At::kSquaredWeights] / sums[0];
  totals.values = {.at_point = values[At::kAtPoint] / sums[0],
                   .negative = values[At::kNegative] > 0};
  for (std::size_t number = 0; number < At::kSteps; ++number) {
    if (values[At::kMultiples + number] > kNearlyAll * values[At::kOffPoint]) {
      totals.values.step = At::step(number);
    }
  }
  return factor;
}

Query levels_query(const Totals& totals, const Dimensions& dimensions, double weight_scale) {
  return {.kind = QueryKind::kLevels,
          .settings = {totals.centre[dimensions.column(Outcome::kResponse)], weight_scale}};
}

ResponseLevels::ResponseLevels(std::span<const double> sums, double mean)
    : Levels(read_levels(sums, mean)),
      short_scale_at_a_site(sums[LevelsLayout::kSitesWithShortScale] > 0 &&
                            sums[LevelsLayout::kSitesWithLongScale] == 0),
      scale_at_a_site(short_scale_at_a_site ||
                      (sums[LevelsLayout::kSitesWithScale] > 0 &&
                       std::max(sums[LevelsLayout::kHeaps], sums[LevelsLayout::kHeaps + 1]) >= 0)),
      odd_step_at_a_site(sums[LevelsLayout::kSitesWithOddStep] > 0),
      few_at_a_site(sums[LevelsLayout::kSitesWithFewLevels] > 0) {}

std::vector<double> with_scaled_weights(const Request& request, std::span<const double> sums,
                                        double factor) {
  std::vector<double> scaled;
  for (const Query& query : request.queries) {
    const std::size_t first = scaled.size();
    if (query.kind == QueryKind::kDiagnostics && !query.parts.empty()) {
      for (const Query& part : query.parts) {
        std::ranges::copy(with_scaled_weights({part.columns.dimensions, {}, 0, {part}},
                                              sums.subspan(scaled.size()), factor),
                          std::back_inserter(scaled));
      }
      continue;
    }
    // The sites scale the levels' weights themselves, and survey scores have the weights squared.
    const double by = query.kind == QueryKind::kLevels           ? 1
                      : query.kind == QueryKind::kSurveySandwich ? factor * factor
                                                                 : factor;
    for (const double sum : sums.subspan(first, reply_size(query, request.dimensions))) {
      scaled.push_back(sum * by);
    }
    if (query.kind == QueryKind::kDiagnostics) {  // Its counts of rows carry no weight.
      const std::size_t far_rows = first + DiagnosticsLayout(query.k, request.dimensions).far_rows;
      scaled[first + DiagnosticsLayout::kOutliers] = sums[first + DiagnosticsLayout::kOutliers];
      std::copy_n(&sums[far_rows], request.dimensions.predictors, &scaled[far_rows]);
    }
  }
  return scaled;
}

}  // namespace wmlr
