#include "estimate/inference/family_warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "estimate/inference/unusual_rows.hpp"

namespace wmlr {
namespace {

constexpr double kSingularLambda = 1e-3;
constexpr double kCommonZeros = 0.02;
constexpr double kSkewedSpread = 0.75;  // Of the mean.

void suggest_family(const Problem& problem, Model& model) {
  const Ties& ties = problem.totals.ties;
  if (!problem.family.traits.has_scale || problem.shape.extras > 0 || ties.decimal_step != 1 ||
      ties.negative) {
    return;
  }
  const double spread = problem.response_spread * problem.scale;
  if (is_indicator(problem, problem.shape.columns() - 1)) {
    model.warnings.push_back(
        fmt::format("'{}' is 0 or 1, so --family binomial suits it better", model.response));
  } else if (ties.zeros > kCommonZeros || spread > kSkewedSpread * problem.totals.centre.back()) {
    model.warnings.push_back(
        fmt::format("'{}' is in whole numbers, and is often 0 or widely spread; if it is a count, "
                    "use --family poisson or --family negative-binomial",
                    model.response));
  }
}

// A mixture of k binomials with n trials is identified if and only if n ≥ 2k − 1 (Teicher 1963).
// Predictors can make up for fewer, but only by the shape of the link.
void warn_of_few_trials(const Problem& problem, Model& model) {
  const Totals& totals = problem.totals;
  const std::size_t needed = model.criteria.k + model.components.size() - 1;
  if (!problem.family.has_trials() || needed == 1) {
    return;
  }
  const double trials = totals.mean(Outcome::kTrials) * totals.weight / totals.units;
  if (trials + 1e-9 < static_cast<double>(needed)) {
    model.warnings.push_back(
        fmt::format("the mixture may not be identified, or only by the shape of the logit: "
                    "{} classes need {} trials in each {}, and the mean is {:.3g}",
                    model.components.size(), needed, totals.grouped ? "group" : "row", trials));
  }
}

// The delta method says nothing of a variance of 0, or of its covariances.
void drop_errors_of_zero_variances(const Problem& problem, const Matrix& factor,
                                   Uncertainty& errors) {
  std::vector<std::vector<Spread>>& spreads = errors.random_covariance;
  for (std::size_t a = 0; a < spreads.size(); ++a) {
    const double unit = problem.effect_basis.in_terms.row(to_index(a)).norm();
    if (factor.row(to_index(a)).norm() < kSingularLambda * unit) {
      for (std::size_t b = 0; b < spreads.size(); ++b) {
        spreads[a][b] = spreads[b][a] = Spread{NAN, NAN, NAN};
      }
    }
  }
}

}  // namespace

int shape_on_bound(const Problem& problem, const Parameters& theta, Index j) {
  const RowRule& rule = problem.map.rule(problem.shape_row());
  const double value = theta(problem.shape_row(), j);
  if (!problem.family.traits.shape || rule.tie == Tie::kFixed) {
    return 0;
  }
  // The likelihood is so flat near the top that a climb may stop short of it.
  return value > rule.highest - 1 ? 1 : value < rule.lowest + 1e-6 ? -1 : 0;
}

void warn_of_family(const Problem& problem, const Parameters& theta, Model& model) {
  suggest_family(problem, model);
  warn_of_few_trials(problem, model);
  const Family::Traits& traits = problem.family.traits;
  for (Index j = 0; j < problem.components(theta); ++j) {
    const auto warn = [&](std::string_view text) {
      model.warnings.push_back(fmt::format("in component {}, {}", j + 1, text));
    };
    if (const int side = shape_on_bound(problem, theta, j); side != 0) {
      Component& component = model.components[to_size(j)];
      if (component.uncertainty) {
        *component.uncertainty.*traits.shape->spread = Spread{NAN, NAN, NAN};
      }
      warn(fmt::format("{} is on its {} boundary, and has no standard error{}{}",
                       traits.shape->name, side > 0 ? "upper" : "lower", side > 0 ? ": " : "",
                       side > 0 ? traits.shape->at_highest : ""));
    }
    if (problem.effect_basis.size() > 0 &&
        problem.lambda(theta, j).diagonal().cwiseAbs().minCoeff() < kSingularLambda) {
      if (std::optional<Uncertainty>& errors = model.components[to_size(j)].uncertainty) {
        drop_errors_of_zero_variances(problem, problem.effect_factor(theta, j), *errors);
      }
      warn(
          "the covariance of the random effects is on its boundary: a variance is 0, or one effect "
          "follows from the others, so the data does not need them all");
    }
  }
  if (problem.point_mass && model.components.back().effective_rows < 0.5 * problem.row_weight) {
    model.warnings.push_back(fmt::format(
        "the point mass is empty, since {}; fit without --point-mass",
        problem.totals.grouped ? "it takes only groups that have its value in every row, and those "
                                 "are no more than the other components explain"
                               : "the other components explain the rows at that value"));
  }
}

}  // namespace wmlr
