#include "inference/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/criteria.hpp"
#include "inference/information.hpp"
#include "search/soundness.hpp"

namespace wmlr {
namespace {

constexpr double kDuplicateSeparation = 0.03 * 0.03;
constexpr double kSeparatedLogOdds = 12;  // Per standard deviation, or from 0 to 1 of an indicator.
constexpr double kFewSandwichGroups = 20;

void warn_of_components(const Problem& problem, const Parameters& theta, Model& model) {
  RowVector mass(theta.cols());
  for (Index j = 0; j < theta.cols(); ++j) {
    mass[j] = model.components[to_size(j)].effective_rows;
  }
  std::size_t number = 0;
  for (const ComponentHealth& health : health_of(problem, theta, mass)) {
    ++number;
    if (health.thin) {
      model.warnings.push_back(fmt::format(
          "component {} is nearly empty: it rests on {:.1f} rows, too few for its coefficients; "
          "look for outliers, or try a smaller k",
          number, health.rows));
    } else if (health.exact) {
      model.warnings.push_back(fmt::format(
          "component {} fits its {:.0f} rows {} the log-likelihood and the criteria mean little",
          number, health.rows,
          health.on_floor ? "exactly and its noise level is on the floor, so"
                          : "to 5 digits of the response; if the rest is only rounding,"));
    } else if (health.narrow) {
      model.warnings.push_back(fmt::format(
          "component {}, with {:.0f} rows, has a noise level under {:g} of the largest{}", number,
          health.rows, problem.options.min_sigma_ratio,
          health.many_rows || !model.criteria.degenerate
              ? ""
              : ", which may be chance; try --equal-sigma or a smaller k"));
    } else if (health.small) {
      model.warnings.push_back(
          fmt::format("component {} rests on only {:.0f} rows, so it may be chance, and another "
                      "seed may find another",
                      number, health.rows));
    }
  }
  for (const auto& [j, l] : duplicate_pairs(problem, theta)) {
    model.warnings.push_back(
        fmt::format("components {} and {} coincide; try a smaller k", j + 1, l + 1));
  }
}

void warn_of_separation(const Problem& problem, Model& model) {
  std::vector<std::string> names;
  for (std::size_t term = 1; term < model.class_terms.size(); ++term) {
    const std::size_t column = problem.shape.predictors + term - 1;
    const double mean = problem.totals.centre[column];
    const double variance = problem.moments.diagonal()[to_index(column + 1)];
    const bool indicator = std::abs(variance - mean * (1 - mean)) < 1e-9 * variance;
    const double step = indicator ? 1 : std::sqrt(variance);
    if (std::any_of(
            model.components.begin(), model.components.end(), [&](const Component& component) {
              return std::abs(component.class_coefficients[term]) * step > kSeparatedLogOdds;
            })) {
      names.push_back(fmt::format("'{}'", model.class_terms[term]));
    }
  }
  if (!names.empty()) {
    model.warnings.push_back(
        fmt::format("the class formula separates the classes almost perfectly by {}, so its "
                    "coefficients are huge and poorly determined",
                    fmt::join(names, ", ")));
  }
}

void warn_of_errors(const Problem& problem, Model& model) {
  const bool by_groups = model.covariance == Covariance::kSandwich && problem.totals.grouped;
  const double fewest = model.components.back().weight * problem.totals.units;
  if (by_groups && fewest < kFewSandwichGroups) {
    model.warnings.push_back(fmt::format(
        "{}, because component {} has only {:.0f} of the groups; try --covariance observed",
        fewest < kFewestSandwichGroups ? "there are no sandwich errors"
                                       : "the sandwich errors may be too small",
        model.components.size(), fewest));
  }
  if (model.components[0].uncertainty || model.covariance == Covariance::kNone ||
      (by_groups && fewest < kFewestSandwichGroups)) {
    return;
  }
  model.warnings.emplace_back(
      information_affordable(problem, model.components.size())
          ? "there are no standard errors, because the information matrix is singular at this fit"
          : "there are no standard errors, because the model has too many parameters");
}

void warn_of_selection(Model& model) {
  if (model.selection.size() > 1 && model.selection.back().k == model.criteria.k) {
    model.warnings.push_back(
        fmt::format("BIC chose k = {}, the largest that was fitted; a larger k may fit better",
                    model.criteria.k));
  }
  const auto better = std::find_if(
      model.selection.begin(), model.selection.end(),
      [&](const Criteria& other) { return other.bic < model.criteria.bic - kDecisiveBic; });
  if (better != model.selection.end()) {
    model.warnings.push_back(fmt::format(
        "k = {0} has a far lower BIC, but was passed over as degenerate; outliers can cause this, "
        "and a fit with -k {0} alone says why",
        better->k));
  }
}

}  // namespace

std::vector<std::pair<Index, Index>> duplicate_pairs(const Problem& problem,
                                                     const Parameters& theta) {
  std::vector<std::pair<Index, Index>> pairs;
  for (Index l = 0; l < theta.cols(); ++l) {
    for (Index j = 0; j < l; ++j) {
      if (separation(problem, theta.col(j), theta.col(l)) < kDuplicateSeparation) {
        pairs.emplace_back(j, l);
        break;
      }
    }
  }
  return pairs;
}

void add_warnings(const Problem& problem, const Parameters& theta, Model& model) {
  if (!model.converged) {
    model.warnings.push_back("the fit did not converge: " + model.termination);
  }
  warn_of_components(problem, theta, model);
  warn_of_separation(problem, model);
  warn_of_errors(problem, model);
  if (model.search.reached == 1 && model.search.starts >= 10) {
    model.warnings.push_back(fmt::format(
        "only one of {} starts reached this optimum, so a better one may exist; try another seed",
        model.search.starts));
  }
  warn_of_selection(model);
  if (problem.totals.weight < 0.999 * static_cast<double>(model.rows)) {
    model.warnings.push_back(
        fmt::format("the weights count rows, so the criteria and standard errors take these {} "
                    "rows as only {:.3g}; if they are relative weights, scale them to average 1",
                    model.rows, problem.totals.weight));
  }
}

}  // namespace wmlr
