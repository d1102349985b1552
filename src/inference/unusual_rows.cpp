#include "inference/unusual_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

#include "optimize/penalty.hpp"
#include "passes/diagnostics.hpp"

namespace wmlr {
namespace {

constexpr double kFalseAlarms = 1e-3;  // The chance of any outlier in data from the model.
constexpr double kFarDeviations = 7;   // A far row is this many standard deviations out,
constexpr double kFarShare = 0.2;      // and has this share of its predictor's variance.
constexpr double kSmallShare = 0.2;
constexpr double kNoLimit = 1e300;

double variance_of(const Problem& problem, std::size_t column) {
  return problem.moments.diagonal()[to_index(column + 1)];
}

}  // namespace

bool is_indicator(const Problem& problem, std::size_t column) {
  const double mean = problem.totals.centre[column];
  return std::abs(variance_of(problem, column) - mean * (1 - mean)) <=
         1e-9 * variance_of(problem, column);
}

bool is_small(const Problem& problem, double mass) {
  return mass < rows_to_be_exact(problem.basis.own) * problem.row_weight &&
         mass < kSmallShare * problem.totals.weight;
}

Query diagnostics_query(const Problem& problem, const Parameters& theta, const RowVector& mass) {
  Query query = problem.query(QueryKind::kDiagnostics, theta);
  const double rows = std::max(1.0, problem.totals.weight / problem.row_weight);
  const double limit = std::numbers::sqrt2 * boost::math::erfc_inv(kFalseAlarms / rows);
  for (const double of_class : mass) {
    query.settings.push_back(is_small(problem, of_class) &&
                                     of_class < mass.head(problem.components(theta)).maxCoeff()
                                 ? 0
                                 : limit);
  }
  const double deviations = std::max(kFarDeviations, std::sqrt(kFarShare * rows));
  for (std::size_t column = 0; column < problem.shape.predictors; ++column) {
    query.settings.push_back(is_indicator(problem, column)
                                 ? kNoLimit
                                 : deviations * std::sqrt(variance_of(problem, column)));
  }
  return query;
}

std::vector<UnusualRows> warn_of_unusual_rows(const Problem& problem, std::span<const double> sums,
                                              Model& model) {
  std::vector<UnusualRows> found;
  const auto warn = [&](double weight, std::optional<std::size_t> predictor, std::string_view what,
                        std::string_view advice) {
    if (weight > 0) {
      const double rows = std::max(1.0, std::round(weight));
      const std::string finding =
          fmt::format("{:.0f} {} {}", rows, rows > 1 ? "rows have" : "row has", what);
      found.push_back({model.warnings.size(), finding.size(), predictor});
      model.warnings.push_back(
          fmt::format("{}; look for a typo or a code for missing (--na), or {}", finding, advice));
    }
  };
  warn(sums[DiagnosticsLayout::kOutliers], {},
       fmt::format("an outlying '{}', far from every component of any size", model.response),
       &problem.family == &normal_family()
           ? "fit without the outliers, or allow for them with --family t"
           : "fit without the outliers");
  const DiagnosticsLayout layout(model.components.size(), problem.shape);
  for (std::size_t column = 0; column < problem.shape.predictors; ++column) {
    warn(sums[layout.far_rows + column], column,
         fmt::format("extreme leverage, with '{}' so far out as to decide its coefficient",
                     model.terms[column + (problem.intercept ? 1 : 0)]),
         "transform the term");
  }
  return found;
}

}  // namespace wmlr
