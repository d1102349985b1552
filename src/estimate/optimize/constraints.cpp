#include "estimate/optimize/constraints.hpp"

#include <algorithm>
#include <cmath>

namespace wmlr {
namespace {

// Each restriction is a row of weights on the coefficients of every class, with the sum 0.
Matrix nesting_rules(const Problem& problem, const Terms& names) {
  const std::vector<std::string> terms = term_names(names.predictors, names.intercept);
  const Index k = to_index(problem.options.k);
  const Index size = to_index(terms.size());
  Matrix rules = Matrix::Zero(k * size, k * size);
  for (Index term = 0; term < size; ++term) {
    const std::string& name = terms[to_size(term)];
    // Each class's coefficient is 0, or that of the first class in its set.
    const bool shared = std::ranges::count(names.shared, name) > 0;
    const bool nested = std::ranges::count(names.nested, name, &NestedTerm::name) > 0;
    for (Index j = 0; j < k && (shared || nested); ++j) {
      rules(j * size + term, j * size + term) += 1;
      rules(j * size + term, term) -= shared ? 1 : 0;
      for (const NestedTerm& set : names.nested) {
        if (set.name == name && std::ranges::count(set.components, to_size(j)) > 0) {
          rules(j * size + term, to_index(set.components[0]) * size + term) -= 1;
        }
      }
    }
  }
  return rules;
}

LineRestrictions nested_lines(const Problem& problem, const Terms& names) {
  const Index k = to_index(problem.options.k);
  const Matrix& in_terms = problem.basis.in_terms;
  const Matrix of_terms = nesting_rules(problem, names);
  Matrix rules(of_terms.rows(), k * problem.terms());
  for (Index j = 0; j < k; ++j) {
    rules.middleCols(j * problem.terms(), problem.terms()) =
        Matrix(of_terms.middleCols(j * in_terms.rows(), in_terms.rows())) * in_terms;
  }
  const Vector lengths = rules.rowwise().norm().cwiseMax(1e-300);
  rules.array().colwise() /= lengths.array();
  const auto [values, vectors] = eigen_decomposition(Matrix(rules.transpose()) * rules);
  const Matrix directions =
      vectors.leftCols((values.array() < 1e-13 * static_cast<double>(values.size())).count());
  // Lines of 0 meet every rule.
  const Vector zero = (-problem.least_squares / problem.scale).replicate(k, 1);
  return {problem.terms(), zero - directions * Vector(directions.transpose() * zero), directions};
}

}  // namespace

ParameterMap map_for(const Problem& problem, const Terms& names, const PeakLimit& peak) {
  const Constraints& constraints = problem.options.constraints;
  const Family& family = problem.family;
  const bool pair = constraints.symmetric;
  std::vector<RowRule> rows(to_size(problem.basis.own), {pair ? Tie::kOpposite : Tie::kFree});
  rows.resize(to_size(problem.terms()), {Tie::kShared});

  std::optional<double> sigma = constraints.sigma;
  if (!family.traits.has_sigma) {
    const double start = family.traits.shapes.empty() ? 0 : family.traits.shapes[0].start;
    sigma = std::min(1.0, family.working_noise(problem.typical_count(start)));
  }
  // A class that is always at one limit or the other would grow wider without end.
  constexpr double kWidestSigma = 100;  // In standard deviations of the response.
  const double widest =
      problem.measurement.exact() ? HUGE_VAL : std::log(kWidestSigma * problem.response_spread);
  rows.push_back(sigma ? RowRule::fixed_at(std::log(*sigma / problem.scale))
                       : RowRule{pair || constraints.equal_sigma ? Tie::kShared : Tie::kFree,
                                 std::log(kSigmaFloor * problem.response_spread), widest});
  const bool one_noise = constraints.equal_sigma || constraints.equal_shape;
  for (Index s = 0; s < problem.family_shapes(); ++s) {
    const ShapeParameter& own = problem.family_shape(s);
    const std::optional<double> known = own.fixed_by(constraints);
    const bool shared =
        own.shared || (family.traits.variant.serial ? one_noise : constraints.equal_shape);
    rows.push_back(known ? RowRule::fixed_at(linked(own.link, *known))
                         : RowRule{shared ? Tie::kShared : Tie::kFree,
                                   problem.shape_link(s, peak.lowest(own)),
                                   problem.shape_link(s, peak.highest(own))});
  }
  for (const ParameterFormula& formula : problem.formulas) {
    const Index row = formula.rows[0];
    const bool shared =
        row == problem.sigma_row() ? one_noise : rows[to_size(row)].tie == Tie::kShared;
    rows.insert(rows.end(), formula.rows.size() - 1, {shared ? Tie::kShared : Tie::kFree});
  }
  rows.resize(to_size(problem.effect_row() + problem.effect_entries()),
              {problem.shares_effects() ? Tie::kShared : Tie::kFree});
  rows.resize(to_size(problem.class_row()),
              constraints.random_covariance == RandomCovariance::kProportional
                  ? RowRule{Tie::kCentred}
                  : RowRule::fixed_at(0));
  for (RowRule& row : rows) {
    row.skips_last = problem.point_mass.has_value();
  }
  rows.resize(to_size(problem.height()), pair ? RowRule::fixed_at(0) : RowRule{Tie::kRelative});
  return ParameterMap(std::move(rows), names.nested.empty()
                                           ? std::nullopt
                                           : std::optional(nested_lines(problem, names)));
}

}  // namespace wmlr
