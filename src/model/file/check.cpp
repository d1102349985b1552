#include "model/file/check.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "model/families/family.hpp"
#include "model/file/parameters.hpp"
#include "model/formula/layout.hpp"
#include "model/formula/responses.hpp"
#include "model/terms.hpp"
#include "wmlr/error.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {
namespace {

void require_key(bool holds, std::string_view key, std::string_view constraint) {
  if (!holds) {
    throw InputError(fmt::format("{} must {}", key, constraint));
  }
}

void require_entries(std::size_t found, std::size_t expected, std::string_view key) {
  require_key(found == expected, key, fmt::format("have {} entries, not {}", expected, found));
}

// The numbers from `lowest` to `highest`, which NaN is not among.
struct Bounds {
  double lowest;
  double highest;
};

// Each takes in all that a fit can give, and leaves room for the products and squares that
// predictions form.
constexpr Bounds kAnyNumber{-1e250, 1e250};
constexpr Bounds kAmount{0, 1e250};
constexpr Bounds kSigma{1e-150, 1e150};
constexpr Bounds kShare{0, 1};

void require_within(double value, Bounds bounds, std::string_view key) {
  if (!(value >= bounds.lowest && value <= bounds.highest)) {
    require_key(false, key, fmt::format("be from {:g} to {:g}", bounds.lowest, bounds.highest));
  }
}

void require_within(const std::optional<double>& value, Bounds bounds, std::string_view key) {
  require_within(value.value_or(bounds.lowest), bounds, key);
}

void require_within(const std::vector<double>& values, Bounds bounds, std::string_view key) {
  for (const double value : values) {
    require_within(value, bounds, key);
  }
}

void require_parameters(const std::vector<double>& values, std::size_t size, std::string_view key,
                        Bounds bounds = kAnyNumber) {
  require_entries(values.size(), size, key);
  require_key(std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); }),
              key, "be finite numbers");
  require_within(values, bounds, key);
}

// A shape may be known as well as estimated, and a fit ends on a bound only to within rounding.
Bounds bounds_of(const ShapeParameter& parameter) {
  if (parameter.per_time) {
    return {1e-250, 1e250};
  }
  const double rounding = parameter.is_gap ? 1e-4 : 1e-9;  // A gap is a difference.
  const auto [lowest, highest] =
      parameter.known != nullptr ? Bounds{0.1, 1e6} : Bounds{parameter.lowest, parameter.highest};
  return {lowest - rounding * std::abs(lowest), highest + rounding * std::abs(highest)};
}

void check_schema(const Schema& schema) {
  std::set<std::string_view> variables;
  for (const auto& [variable, levels] : schema.factors) {
    require_key(variables.insert(variable).second, "schema.factors", "name each variable once");
    require_key(!levels.empty() && std::set(levels.begin(), levels.end()).size() == levels.size(),
                "schema.factors", "list distinct levels");
  }
  for (const Learned& learned : schema.learned) {
    require_within(learned.centres, kAnyNumber, "schema.learned's centres");
    require_within(learned.scales, kSigma, "schema.learned's scales");
    require_within(learned.knots, kAnyNumber, "schema.learned's knots");
  }
}

std::vector<std::string> with_intercept(bool intercept, std::vector<std::string> terms) {
  if (intercept) {
    terms.insert(terms.begin(), kInterceptTerm);
  }
  return terms;
}

// Coefficients meet columns by position, so the names must be the ones that the formulas give.
void check_terms(const Model& model) {
  const auto layout = make_layout(model.specification, model.schema);
  require_key(!layout->still_learning(), "schema.learned", "hold what the formula's terms learned");
  const Terms& terms = layout->terms;
  require_key(model.response == terms.response, "response", "be that of the formula");
  require_key(model.terms == with_intercept(terms.intercept, terms.predictors), "terms",
              "be those of the formula");
  require_key(model.class_terms == with_intercept(true, terms.class_covariates) ||
                  (model.class_terms.empty() && terms.class_covariates.empty()),
              "class_terms", "be those of the class formula");
  require_key(std::set(model.shared_terms.begin(), model.shared_terms.end()) ==
                  std::set(terms.shared.begin(), terms.shared.end()),
              "shared_terms", "be those that shared names");
  Model expected;
  for (const ParameterTerms& formula : terms.formulas) {
    terms_for(formula.name, expected) = with_intercept(true, formula.columns);
  }
  require_key(model.sigma_terms == expected.sigma_terms, "sigma_terms",
              "be those of the formula for sigma");
  require_key(model.parameter_terms == expected.parameter_terms, "parameter_terms",
              "be those of parameter_formulas");
  require_key(model.random_terms == with_intercept(terms.random_intercept, terms.effects),
              "random_terms", "be those of random");
}

// A component has σ and a shape if its family does, unless it is a point mass.
void check_spread(const Family& family, const Component& component, const std::string& key) {
  const auto require_where = [&](bool applies, std::optional<double> value, Bounds bounds,
                                 std::string_view name) {
    if (applies && !component.point_mass) {
      require_within(value.value_or(NAN), bounds, key + std::string(name));
    } else {
      require_key(!value, key + std::string(name), "be absent from this kind of component");
    }
  };
  require_where(family.traits.has_sigma,
                component.sigma == 0 ? std::nullopt : std::optional(component.sigma), kSigma,
                "sigma");
  Component expected;
  for (std::size_t s = 0; const ShapeParameter& parameter : family.traits.shapes) {
    const double bare = family.bare_shape(s++, component);
    require_where(true, parameter.value_in(component) ? std::optional(bare) : std::nullopt,
                  bounds_of(parameter), parameter.name);
    parameter.set_in(expected, 0);
  }
  require_where(false, expected.df ? std::nullopt : component.df, {}, "df");
  require_where(false, expected.theta ? std::nullopt : component.theta, {}, "theta");
  for (const auto& [name, value] : component.shapes) {
    require_key(expected.shapes.contains(name), key + "shapes", "be those of the family");
  }
}

// It may be singular, so it is judged as a matrix of correlations, with room for rounding.
void check_covariance(const std::vector<std::vector<double>>& rows, std::size_t size,
                      const std::string& key) {
  constexpr double kRounding = 1e-6;
  using Square = Eigen::Matrix<double, GroupEffects::kMost, GroupEffects::kMost>;
  require_entries(rows.size(), size, key);
  Square matrix = Square::Zero();
  for (std::size_t a = 0; a < size; ++a) {
    require_parameters(rows[a], size, key);
    std::ranges::copy(rows[a], matrix.col(static_cast<Eigen::Index>(a)).data());
  }
  const auto scales = matrix.diagonal().cwiseAbs().cwiseMax(1e-300).cwiseSqrt().eval();
  matrix = matrix.cwiseQuotient(scales * scales.transpose()) + kRounding * Square::Identity();
  require_key((matrix - matrix.transpose()).cwiseAbs().maxCoeff() <= kRounding &&
                  matrix.llt().info() == Eigen::Success,
              key, "be symmetric and positive semi-definite");
}

// Any of these numbers may be NaN, for an error that cannot be estimated.
void check_uncertainty(const Component& component, const Uncertainty& errors,
                       const std::string& key) {
  const auto require_errors = [&key](const std::vector<ErrorInterval>& intervals, std::size_t size,
                                     const char* part) {
    require_entries(intervals.size(), size, key + part);
    for (const auto& [error, lower, upper, degrees] : intervals) {
      require_within(degrees, {0.5, 1e7}, key + part + "'s degrees");
      require_key(!(error < 0 || lower > upper), key + part,
                  "have no negative std_error, and no lower above its upper");
    }
  };
  require_errors({errors.weight}, 1, ".weight");
  require_errors({errors.sigma}, 1, ".sigma");
  require_errors({errors.df.value_or(ErrorInterval())}, 1, ".df");
  require_errors({errors.theta.value_or(ErrorInterval())}, 1, ".theta");
  for (const auto& [name, interval] : errors.shapes) {
    require_errors({interval}, 1, ".shapes");
  }
  require_errors(errors.coefficients, component.coefficients.size(), ".coefficients");
  require_errors(errors.class_coefficients, component.class_coefficients.size(),
                 ".class_coefficients");
  require_errors(errors.sigma_coefficients, component.sigma_coefficients.size(),
                 ".sigma_coefficients");
  require_entries(errors.parameter_coefficients.size(), component.parameter_coefficients.size(),
                  key + ".parameter_coefficients");
  for (const auto& [name, values] : component.parameter_coefficients) {
    require_errors(coefficients_for(name, errors), values.size(), ".parameter_coefficients");
  }
  const std::size_t effects = component.random_covariance.size();
  require_entries(errors.random_covariance.size(), effects, key + ".random_covariance");
  for (const std::vector<ErrorInterval>& row : errors.random_covariance) {
    require_errors(row, effects, ".random_covariance");
  }
}

void check_component(const Model& model, std::size_t index) {
  const Component& component = model.components[index];
  const std::string key = fmt::format("components[{}].", index);
  require_within(component.weight, kShare, key + "weight");
  require_within(component.effective_rows, kAmount, key + "effective_rows");
  require_within(component.effective_groups, kAmount, key + "effective_groups");
  const bool point = model.specification.point_mass && index + 1 == model.components.size();
  require_key(component.point_mass == (point ? model.specification.point_mass : std::nullopt),
              key + "point_mass", "be the model's in the last component, and in no other");
  check_spread(family_of(model.specification), component, key);
  const std::size_t effects = point ? 0 : model.random_terms.size();
  check_covariance(component.random_covariance, effects, key + "random_covariance");
  require_parameters(component.coefficients, model.terms.size(), key + "coefficients");
  require_parameters(component.class_coefficients, model.class_terms.size(),
                     key + "class_coefficients");
  require_parameters(component.sigma_coefficients, point ? 0 : model.sigma_terms.size(),
                     key + "sigma_coefficients");
  require_entries(component.parameter_coefficients.size(), point ? 0 : model.parameter_terms.size(),
                  key + "parameter_coefficients");
  for (const auto& [name, terms] : model.parameter_terms) {
    require_parameters(coefficients_for(name, component), point ? 0 : terms.size(),
                       key + "parameter_coefficients");
  }
  if (component.uncertainty) {
    check_uncertainty(component, *component.uncertainty, key + "uncertainty");
  }
}

void check_components(const Model& model) {
  const std::size_t k = model.components.size();
  const std::size_t points = model.specification.point_mass ? 1 : 0;
  require_key(k > points && k <= kMaxComponents + points, "components",
              fmt::format("have {} to {} entries, not {}", 1 + points, kMaxComponents + points, k));
  require_entries(k, model.criteria.k + points, "components");
  if (model.constraints.symmetric) {
    require_entries(k, 2, "the components of a symmetric model");
  }
  double total = 0;
  for (std::size_t index = 0; index < k; ++index) {
    check_component(model, index);
    total += model.components[index].weight;
  }
  require_key(std::abs(total - 1) <= 1e-6, "the components' weights", "sum to 1");
}

// A variance of 0 may come out just under it, by the rounding of the others.
void check_covariance_matrix(const CovarianceMatrix& matrix) {
  constexpr double kRounding = 1e-12;
  const std::string_view key = "covariance_matrix.lower";
  require_entries(matrix.lower.size(), matrix.parameters.size(), key);
  double least = 0;
  double largest = 0;
  for (std::size_t row = 0; row < matrix.lower.size(); ++row) {
    require_entries(matrix.lower[row].size(), row + 1, key);
    least = std::fmin(least, matrix.lower[row][row]);
    largest = std::fmax(largest, matrix.lower[row][row]);
  }
  require_key(least >= -kRounding * largest, key, "have no negative variance");
}

void check_criteria(const Criteria& criteria, const std::string& key) {
  require_within(criteria.log_likelihood, kAnyNumber, key + "log_likelihood");
  require_within(criteria.aic, kAnyNumber, key + "aic");
  require_within(criteria.bic, kAnyNumber, key + "bic");
  require_within(criteria.icl, kAnyNumber, key + "icl");
  require_within(criteria.score, kAnyNumber, key + "score");
  require_within(criteria.entropy, kAmount, key + "entropy");
  require_within(criteria.smallest_class, kShare, key + "smallest_class");
  require_within(criteria.bootstrap_p_value, kShare, key + "bootstrap_p_value");
}

void check_histogram(const Histogram& histogram, const std::string& key) {
  require_within(histogram.lower, kAnyNumber, key + ".lower");
  require_within(histogram.upper, {histogram.lower, kAnyNumber.highest}, key + ".upper");
  require_within(histogram.counts, kAmount, key + ".counts");
}

// An empty class has no means, so only their number is checked.
void check_diagnostics(const Model& model) {
  const Diagnostics& diagnostics = model.diagnostics;
  const std::size_t classes = model.components.size();
  const auto require_each_class = [classes](const auto& list, std::string_view key) {
    require_entries(list.size(), list.empty() ? 0 : classes, key);
  };
  require_each_class(diagnostics.residuals, "diagnostics.residuals");
  for (const Histogram& histogram : diagnostics.residuals) {
    check_histogram(histogram, "diagnostics.residuals");
  }
  check_histogram(diagnostics.certainty, "diagnostics.certainty");
  if (!diagnostics.term_means.empty() || !diagnostics.term_deviations.empty()) {
    require_parameters(diagnostics.term_means, model.terms.size(), "diagnostics.term_means");
    require_parameters(diagnostics.term_deviations, model.terms.size(),
                       "diagnostics.term_deviations", kAmount);
  }
  require_each_class(diagnostics.assignments, "diagnostics.assignments");
  for (const std::vector<double>& line : diagnostics.assignments) {
    require_parameters(line, classes, "diagnostics.assignments", kAmount);
  }
  require_each_class(diagnostics.class_means, "diagnostics.class_means");
  for (const std::vector<double>& means : diagnostics.class_means) {
    require_entries(means.size(), model.terms.size(), "diagnostics.class_means");
  }
}

void check_other_responses(const Model& model) {
  const std::vector<Specification> all = responses_of(model.specification);
  require_entries(model.other_responses.size(), all.size() - 1, "other_responses");
  for (std::size_t index = 1; const Model& other : model.other_responses) {
    require_key(other.specification == all[index++] && other.criteria.k == model.criteria.k,
                "other_responses", "match other_formulas and k");
    check_model(other, "other_responses");
  }
  require_parameters(model.response_rows, model.response_rows.empty() ? 0 : all.size(),
                     "response_rows", kAmount);
  if (all.size() > 1 && model.covariance_matrix) {
    require_entries(model.covariance_matrix->lower.size(), parameters_of(model).size(),
                    "covariance_matrix.lower");
  }
}

// What the model says of how well it fits.
void check_measures(const Model& model) {
  if (const auto& privacy = model.privacy) {
    require_within({privacy->epsilon, privacy->delta, privacy->rho}, kAmount, "privacy");
  }
  require_within(model.participation, kShare, "participation");
  if (!model.privacy && !model.participation) {
    check_criteria(model.criteria, "");
  }
  for (const Criteria& other : model.selection) {
    // A k whose last sums a site withheld has no figures.
    if (!std::isnan(other.log_likelihood)) {
      check_criteria(other, "selection's ");
    }
  }
  require_within(model.observations, kAmount, "observations");
  if (const auto& distance = model.distance) {
    require_within({distance->estimate, distance->lower, distance->of_likelihood_fit}, kAmount,
                   "distance");
  }
}

}  // namespace

void check_model(const Model& model, std::string_view origin) {
  try {
    check_schema(model.schema);
    require_key(!family_named(model.specification.family).is_ordinal() ||
                    !model.specification.levels.empty(),
                "levels", "list those of the ordinal response");
    check_terms(model);
    check_components(model);
    check_diagnostics(model);
    check_measures(model);
    check_other_responses(model);
    if (model.covariance_matrix) {
      check_covariance_matrix(*model.covariance_matrix);
    }
    require_within(model.constraints.sigma, kSigma, "constraints.sigma");
    require_within(model.constraints.df, bounds_of(t_family().traits.shapes[0]), "constraints.df");
    require_key(model.level > 0 && model.level < 1, "level", "be between 0 and 1");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} is damaged: {}", origin, error.marked()));
  }
}

}  // namespace wmlr
