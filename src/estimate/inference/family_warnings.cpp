#include "estimate/inference/family_warnings.hpp"

#include <algorithm>
#include <cmath>

#include "estimate/inference/warnings.hpp"
#include "estimate/search/likeness.hpp"
#include "model/families/recorded.hpp"

namespace wmlr {
namespace {

constexpr double kSingularLambda = 1e-3;
constexpr double kCommonZeros = 0.02;
constexpr double kSkewedSpread = 0.75;  // Of the mean.

void suggest_family(const Problem& problem, Model& model) {
  const ResponseValues& values = problem.totals.values;
  if (problem.family.traits.link != Link::kIdentity || problem.dimensions.extras > 0 ||
      values.step != 1 || values.negative) {
    return;
  }
  const double spread = problem.response_spread * problem.scale;
  if (is_indicator(problem, problem.dimensions.column(Outcome::kWorking))) {
    warn(model, "binary-response", {.terms = {model.response}, .remedy = {{"family", "binomial"}}});
  } else if (values.at_point > kCommonZeros ||
             spread > kSkewedSpread * problem.mean(Outcome::kWorking)) {
    warn(model, "count-response",
         {.terms = {model.response},
          .remedy = {{"family", "poisson"}, {"family", "negative-binomial"}}});
  }
}

// A mixture of k binomials with n trials is identified if and only if n ≥ 2k − 1 (Teicher 1963).
// Predictors can make up for fewer, but only by the shape of the link.
void warn_of_few_trials(const Problem& problem, Model& model) {
  const Totals& totals = problem.totals;
  const std::size_t needed = model.criteria.k + model.components.size() - 1;
  const bool is_binary = problem.family.traits.variant.levels.size() == 2;
  if (!(problem.family.has_trials() || is_binary) || needed == 1) {
    return;
  }
  const double trials =
      (is_binary ? 1 : problem.mean(Outcome::kTrials)) * totals.weight / totals.units;
  if (trials + 1e-9 < static_cast<double>(needed)) {
    warn(model, "few-trials",
         {.values = {{"classes", model.components.size()}, {"needed", needed}, {"trials", trials}},
          .detail = totals.grouped ? "group" : "row"});
  }
}

bool has_singular_effects(const Problem& problem, const Parameters& theta, Index j) {
  return problem.effect_basis.size() > 0 &&
         (problem.effect_multiple(theta, j) * problem.lambda(theta, j).diagonal())
                 .cwiseAbs()
                 .minCoeff() < kSingularLambda;
}

// Any line far enough past a limit describes a class that is always there. And any small σ
// describes one that keeps within a step or two.
void warn_of_hidden_class(const Problem& problem, const Parameters& theta, Index j, Model& model) {
  constexpr double kNearlyAlways = 0.99;
  constexpr double kVagueLogSigma = 3;  // A standard error.
  const Component& component = model.components[to_size(j)];
  const Conditional typical =
      law_of(problem.family, component,
             problem.centred_line(theta.col(j))[0] + problem.offset_coefficients[0], 1);
  const RecordedLaw law(problem.family, problem.measurement);
  for (const double limit : {problem.measurement.lower, problem.measurement.upper}) {
    if (std::isfinite(limit) && law.log_density(limit, typical) > std::log(kNearlyAlways)) {
      return warn(model, "component-at-limit",
                  {.component = to_size(j) + 1, .values = {{"limit", limit}}});
    }
  }
  if (!problem.measurement.exact() && component.uncertainty &&
      !is_empty(problem, component.effective_rows) &&
      !(component.uncertainty->sigma.std_error < kVagueLogSigma * component.sigma)) {
    warn(model, "hidden-noise", {.component = to_size(j) + 1});
  }
}

// Where no class has rows on both sides of a level, the data sets no upper end to its width.
void warn_of_endless_gap(const Problem& problem, Model& model) {
  constexpr double kVagueThreshold = 10;  // A standard error, as for separation.
  std::optional<Uncertainty> errors = model.components[0].uncertainty;
  for (std::size_t s = 0; const ShapeParameter& own : problem.family.traits.shapes) {
    const double width = problem.family.bare_shape(s++, model.components[0]);
    const double error = errors ? own.interval_in(*errors).std_error : 0;
    if (own.is_gap && (std::isnan(error) ? width : error) > kVagueThreshold) {
      return warn(model, "unidentified-threshold", {.terms = {own.name}});
    }
  }
}

}  // namespace

int shape_on_bound(const Problem& problem, const Parameters& theta, Index j, Index s) {
  const RowRule& rule = problem.map.rule(problem.shape_row() + s);
  const double value = theta(problem.shape_row() + s, j);
  if (rule.tie == Tie::kFixed) {
    return 0;
  }
  // The likelihood is so flat near a simpler law that a climb may stop short of it.
  const ShapeParameter& own = problem.family_shape(s);
  const auto margin = [&own](std::string_view simpler_law) {
    return simpler_law.empty() || own.link == Link::kIdentity ? 1e-6 : 1;
  };
  return value > rule.highest - margin(own.at_highest) ? 1
         : value < rule.lowest + margin(own.at_lowest) ? -1
                                                       : 0;
}

void drop_errors_on_boundaries(const Problem& problem, const Parameters& theta, Model& model) {
  constexpr ErrorInterval kNone{NAN, NAN, NAN};
  for (Index j = 0; j < problem.components(theta); ++j) {
    std::optional<Uncertainty>& errors = model.components[to_size(j)].uncertainty;
    for (Index s = 0; errors && s < problem.family_shapes(); ++s) {
      if (shape_on_bound(problem, theta, j, s) != 0) {
        problem.family_shape(s).interval_in(*errors) = kNone;
        if (problem.formula_of(problem.shape_row() + s) != nullptr) {
          std::ranges::fill(coefficients_for(problem.family_shape(s).name, *errors), kNone);
        }
      }
    }
    if (!errors || !has_singular_effects(problem, theta, j)) {
      continue;
    }
    const Matrix factor = problem.effect_factor(theta, j);
    std::vector<std::vector<ErrorInterval>>& spreads = errors->random_covariance;
    for (std::size_t a = 0; a < spreads.size(); ++a) {
      const double unit = problem.effect_basis.in_terms.row(to_index(a)).norm();
      if (factor.row(to_index(a)).norm() < kSingularLambda * unit) {
        for (std::size_t b = 0; b < spreads.size(); ++b) {
          spreads[a][b] = spreads[b][a] = kNone;
        }
      }
    }
  }
}

void warn_of_family(const Problem& problem, const Parameters& theta, Model& model) {
  suggest_family(problem, model);
  warn_of_few_trials(problem, model);
  warn_of_endless_gap(problem, model);
  for (Index j = 0; j < problem.components(theta); ++j) {
    const std::size_t number = to_size(j) + 1;
    warn_of_hidden_class(problem, theta, j, model);
    for (Index s = 0; s < problem.family_shapes(); ++s) {
      const ShapeParameter& own = problem.family_shape(s);
      const bool said = j > 0 && problem.map.rule(problem.shape_row() + s).tie == Tie::kShared;
      if (const int side = shape_on_bound(problem, theta, j, s); side != 0 && !said) {
        const std::string_view meaning =
            problem.formula_of(problem.shape_row() + s) != nullptr
                ? "that is at the mean of its formula's terms, and some rows may be far from it"
            : side > 0 ? own.at_highest
                       : own.at_lowest;
        warn(model, side > 0 ? "upper-boundary" : "lower-boundary",
             {.component = number,
              .terms = {own.name},
              .detail = std::string(meaning.empty() ? "the family reaches no further" : meaning)});
      }
    }
    const bool common = problem.options.constraints.random_covariance == RandomCovariance::kCommon;
    if (has_singular_effects(problem, theta, j) && (j == 0 || !common)) {
      warn(model, "singular-random-effects", {.component = number});
    }
  }
  if (problem.point_mass &&
      model.components.back().effective_rows < 0.5 * problem.evidence_weight) {
    warn(model, "empty-point-mass",
         {.detail = problem.totals.grouped
                        ? "it takes only groups that have its value in every row, and "
                        : ""});
  }
}

}  // namespace wmlr
