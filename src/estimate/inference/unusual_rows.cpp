#include "estimate/inference/unusual_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>
#include <set>
#include <string>

#include "engine/passes/diagnostics.hpp"
#include "estimate/optimize/penalty.hpp"
#include "model/formula/layout.hpp"

namespace wmlr {
namespace {

constexpr double kFarDeviations = 7;  // A far row is this many standard deviations out,
constexpr double kFarShare = 0.2;     // and has this share of its predictor's variance.
constexpr double kSmallShare = 0.2;
constexpr double kStrayShare = 0.02;  // Less may be typos. More is the way that the data varies.
constexpr double kFewOutliers = 5;
constexpr double kNoLimit = 1e300;

double variance_of(const Problem& problem, std::size_t column) {
  return problem.moments.diagonal()[to_index(column + 1)];
}

// One whose tails are heavier, if there is one.
std::string_view wider_family(const Problem& problem) {
  if (&problem.family == &normal_family() && problem.effect_basis.size() == 0) {
    return t_family().traits.name;
  }
  return &problem.family == &poisson_family() ? negative_binomial_family().traits.name : "";
}

// Whether each predictor only bends or multiplies columns of the data that plainer terms already
// hold, as I(x^3) and x:z do beside x and z. Its tails are long even in clean data, and a wrong
// value shows in the plainer term. A column of a spline is made to be large in few rows.
std::vector<bool> derived_predictors(const Model& model) {
  const auto layout = make_layout(model.specification, model.schema);
  const std::vector<Variable>& variables = layout->plan->variables;
  std::vector<bool> derived(layout->terms.predictors.size());
  std::set<std::string> held;
  for (const bool plain : {true, false}) {
    for (std::size_t column = 0; column < derived.size(); ++column) {
      const std::vector<Multiplicand>& product = layout->columns[column].product;
      const Variable& first = variables[product[0].variable];
      if (plain != (product.size() == 1 && first.kind == Variable::Kind::kColumn)) {
        continue;
      }
      const std::size_t before = held.size();
      for (const Multiplicand& part : product) {
        if (const Variable& variable = variables[part.variable]; !part.level) {
          held.insert(variable.columns.begin(), variable.columns.end());
        }
      }
      derived[column] = held.size() == before || (first.expansion && first.expansion->is_spline());
    }
  }
  return derived;
}

}  // namespace

bool is_thin(const Problem& problem, double mass) {
  const double needed =
      static_cast<double>(problem.basis.own) + (problem.family.traits.has_scale ? 2 : 0);
  return mass < (needed - 0.01) * std::min(1.0, problem.row_weight) &&
         mass < 0.999 * problem.totals.weight && !problem.symmetric();
}

bool is_small(const Problem& problem, double mass) {
  return mass < rows_to_be_exact(problem.basis.own) * problem.row_weight &&
         mass < kSmallShare * problem.totals.weight;
}

bool are_many_outliers(double outliers, std::size_t rows) {
  return outliers > std::max(kFewOutliers, kStrayShare * static_cast<double>(rows));
}

Query diagnostics_query(const Problem& problem, const Parameters& theta, const RowVector& mass) {
  Query query = problem.query(QueryKind::kDiagnostics, theta);
  const double rows = std::max(static_cast<double>(problem.totals.rows),
                               problem.totals.weight / problem.row_weight);
  const double limit = std::numbers::sqrt2 * boost::math::erfc_inv(kFalseAlarms / rows);
  for (const double of_class : mass) {
    const bool stray =
        is_thin(problem, of_class) ||
        (is_small(problem, of_class) && of_class < kStrayShare * problem.totals.weight);
    const bool explains = problem.totals.grouped || !stray ||
                          of_class >= mass.head(problem.components(theta)).maxCoeff();
    query.settings.push_back(explains ? limit : 0);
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
  const auto warn = [&](double rows, std::optional<std::size_t> predictor, std::string_view what,
                        std::string_view advice) {
    if (rows > 0.5) {
      const std::string finding =
          fmt::format("{:.0f} {} {}", rows, rows > 1.5 ? "rows have" : "row has", what);
      found.push_back({model.warnings.size(), finding.size(), predictor});
      model.warnings.push_back(fmt::format("{}; {}", finding, advice));
    }
  };
  const std::string typos = "look for a typo or a code for missing (--na), or ";
  const double outliers = sums[DiagnosticsLayout::kOutliers];
  const bool many = are_many_outliers(outliers, problem.totals.rows);
  const std::string_view wider = wider_family(problem);
  const std::string other_family =
      wider.empty() ? "" : fmt::format(", or allow for them with --family {}", wider);
  warn(outliers, {},
       fmt::format("an outlying '{}', far from every large component", model.response),
       (many ? "the response varies more than the model allows, so try a larger k"
             : typos + "fit without those rows") +
           other_family);
  const DiagnosticsLayout layout(model.components.size(), problem.shape);
  const std::vector<bool> derived = derived_predictors(model);
  for (std::size_t column = 0; column < problem.shape.predictors; ++column) {
    warn(derived[column] ? 0 : sums[layout.far_rows + column], column,
         fmt::format("extreme leverage, with '{}' so far out as to decide its coefficient",
                     model.terms[column + (problem.intercept ? 1 : 0)]),
         typos + "transform the term");
  }
  return found;
}

}  // namespace wmlr
