#include "estimate/inference/unusual_rows.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>
#include <set>
#include <string>

#include "engine/passes/diagnostics.hpp"
#include "estimate/optimize/joint_problem.hpp"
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

// A family whose tails are heavier, if there is one.
std::vector<NamedOption> wider_family(const Problem& problem) {
  if (&problem.family == &normal_family()) {
    return {{"family", "t"}};
  }
  if (&problem.family == &poisson_family()) {
    return {{"family", "negative-binomial"}};
  }
  return {};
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
  if (problem.is_joint()) {
    return std::ranges::any_of(problem.responses(),
                               [mass](const Problem& response) { return is_thin(response, mass); });
  }
  const double needed =
      static_cast<double>(problem.basis.own) + (problem.family.traits.has_sigma ? 2 : 0);
  return mass < (needed - 0.01) * std::min(1.0, problem.evidence_weight) &&
         mass < 0.999 * problem.totals.weight && !problem.symmetric();
}

bool is_small(const Problem& problem, double mass) {
  return mass < rows_to_be_exact(problem.basis.own) * problem.evidence_weight &&
         mass < kSmallShare * problem.totals.weight;
}

bool are_many_outliers(double outliers, std::size_t rows) {
  return outliers > std::max(kFewOutliers, kStrayShare * static_cast<double>(rows));
}

Query diagnostics_query(const Problem& problem, const Parameters& theta, const RowVector& mass) {
  if (problem.is_joint()) {
    return query_by_parts(problem, [&](const Problem& part) {
      return diagnostics_query(part, part.part_of(theta), mass);
    });
  }
  Query query = problem.query(QueryKind::kDiagnostics, theta);
  const double rows = std::max(static_cast<double>(problem.totals.rows),
                               problem.totals.weight / problem.evidence_weight);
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
  for (std::size_t column = 0; column < problem.dimensions.predictors; ++column) {
    query.settings.push_back(is_indicator(problem, column)
                                 ? kNoLimit
                                 : deviations * std::sqrt(variance_of(problem, column)));
  }
  return query;
}

void warn_of_unusual_rows(const Problem& problem, std::span<const double> sums, Model& model) {
  if (const double rows = sums[DiagnosticsLayout::kOutliers]; rows > 0.5) {
    model.warnings.push_back(
        {are_many_outliers(rows, problem.totals.rows) ? "many-outliers" : "outliers",
         {.terms = {model.response},
          .values = {{"count", rows}},
          .remedy = wider_family(problem)}});
  }
  const DiagnosticsLayout layout(model.components.size(), problem.dimensions);
  const std::vector<bool> derived = derived_predictors(model);
  for (std::size_t column = 0; column < problem.dimensions.predictors; ++column) {
    if (const double rows = sums[layout.far_rows + column]; rows > 0.5 && !derived[column]) {
      model.warnings.push_back({"leverage",
                                {.terms = {model.terms[column + (problem.intercept ? 1 : 0)]},
                                 .values = {{"count", rows}}}});
    }
  }
}

}  // namespace wmlr
