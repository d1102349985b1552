#include "estimate/inference/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "estimate/inference/criteria.hpp"
#include "estimate/inference/unusual_rows.hpp"
#include "estimate/search/likeness.hpp"

namespace wmlr {
namespace {

constexpr double kExactSigma = 1e-5;   // Of the response's standard deviation.
constexpr double kNarrowRatio = 0.05;  // Of the largest σ.
constexpr double kHeapedShare = 0.05;  // Of the rows, at exactly 0.
constexpr double kHandful = 4.5;       // Rows.
constexpr double kFarLargerError = 1.5;
constexpr double kCloseScore = 2;  // Less than this is no evidence (Kass and Raftery 1995).
constexpr std::size_t kFewArrivals =
    2;  // An optimum that is as hard to reach may have been missed.
constexpr std::size_t kMostNamed = 6;

template <typename... Values>
void warn(Model& model, fmt::format_string<Values...> text, Values&&... values) {
  model.warnings.push_back(fmt::format(text, std::forward<Values>(values)...));
}

// The one value that a class's line takes at every row, to within its noise.
std::optional<double> flat_level(const Problem& problem, const Vector& component) {
  const Vector fitted = problem.centred_line(component);
  const Index slopes = fitted.size() - 1;
  const double variance =
      fitted.tail(slopes).dot(problem.moments.block(1, 1, slopes, slopes) * fitted.tail(slopes));
  const double sigma = problem.scale * std::exp(component[problem.sigma_row()]);
  if (variance > sigma * sigma / 4) {
    return std::nullopt;
  }
  const double digit = std::pow(10, std::ceil(std::log10(sigma)));
  return std::round(fitted[0] / digit) * digit + 0.0;
}

// Returns whether the component is a point mass.
bool warn_of_component(const Problem& problem, const Solution& solution, Index j, Model& model) {
  const RowVector sigmas = problem.sigmas(problem.regressions(solution.theta));
  const double rows = solution.mass[j] / std::min(1.0, problem.row_weight);
  const bool held = std::ranges::count(solution.held, j) > 0;
  const bool exact = !problem.sigma_fixed() && sigmas[j] < kExactSigma * problem.response_spread;
  const double ratio = std::max(kNarrowRatio, problem.options.min_sigma_ratio);
  double widest = 0;
  for (Index l = 0; l < sigmas.size(); ++l) {
    widest = is_empty(problem, solution.mass[l]) ? widest : std::max(widest, sigmas[l]);
  }
  if (is_empty(problem, solution.mass[j])) {
    warn(model, "component {} is empty: the data shows fewer classes than that; try a smaller k",
         j + 1);
  } else if (is_thin(problem, solution.mass[j])) {
    warn(model,
         "component {} is nearly empty: it rests on {:.1f} rows, too few for its coefficients; "
         "look for outliers, or try another k",
         j + 1, rows);
  } else if (exact || held) {
    const std::optional<double> level =
        sigmas.size() > 1 && problem.shape.extras == 0 &&
                sigmas[j] < 2 * std::exp(problem.log_sigma_resolution) +
                                kExactSigma * problem.response_spread &&
                !is_small(problem, solution.mass[j])
            ? flat_level(problem, solution.theta.col(j))
            : std::nullopt;
    const std::string advice =
        level ? fmt::format("; it is a point mass at {0:g}, which --point-mass {0:g} fits as such",
                            *level)
              : "";
    if (exact) {
      warn(model,
           "component {} fits its {:.0f} rows {} the log-likelihood and the criteria mean little{}",
           j + 1, rows,
           held ? "exactly and its noise level is on the floor, so"
                : "to 5 digits of the response; if the rest is only rounding,",
           advice);
    } else {
      warn(model,
           "component {} would collapse onto a few rows or tied ones, so its noise level is held "
           "at the value that the bounded score gives it{}",
           j + 1, advice);
    }
    return level.has_value();
  } else if (sigmas[j] < ratio * widest) {
    warn(model, "component {}, with {:.0f} rows, has a noise level under {:g} of the largest",
         j + 1, rows, ratio);
  } else if (is_small(problem, solution.mass[j])) {
    warn(model,
         "component {} rests on only {:.0f} rows, so it may be chance, and another seed may find "
         "another",
         j + 1, solution.mass[j] / problem.row_weight);
  }
  return false;
}

void warn_of_aliased(const Basis& basis, const std::vector<std::string>& terms, Model& model) {
  std::vector<std::string> names;
  for (const Index term : basis.aliased) {
    names.push_back(fmt::format("'{}'", terms[to_size(term)]));
  }
  if (!names.empty()) {
    warn(model,
         "{} cannot be estimated and is set to 0, because other terms already describe its rows, "
         "as when a cell of an interaction is empty",
         short_list(names));
  }
}

std::vector<std::string> not_estimable(const Basis& basis, const std::vector<std::string>& terms,
                                       const std::vector<Spread>& spreads) {
  std::vector<std::string> names;
  for (std::size_t term = 0; term < spreads.size(); ++term) {
    if (std::isnan(spreads[term].std_error) &&
        std::ranges::count(basis.aliased, to_index(term)) == 0) {
      names.push_back(fmt::format("'{}'", terms[term]));
    }
  }
  return names;
}

// Each site counts only its own ties, and roughly.
void warn_of_ties_across_sites(const Problem& problem, Model& model) {
  const Ties& ties = problem.totals.ties;
  const bool searched = model.criteria.k > 1 || model.selection.size() > 1;
  if (problem.totals.smallest_remote_site > 0 && problem.family.traits.has_scale && searched &&
      ties.rate() > Ties::kRateOfFewLevels / 2) {
    warn(model,
         "many rows tie on '{}', and sites can only estimate how many; the score allows for ties, "
         "so the pooled rows might choose another optimum or k",
         model.response);
  }
}

void warn_of_unscored_rating(const Problem& problem, Model& model) {
  const Ties& ties = problem.totals.ties;
  if (model.selection.empty() || model.criteria.k == model.selection.front().k ||
      !problem.family.traits.has_scale || problem.totals.rating || !ties.few_levels() ||
      ties.response_pairs < kHandful * problem.row_weight * ties.weight) {
    return;
  }
  warn(model,
       "many rows tie on '{}'. If it is a rating, a class may be only the heap at one end of its "
       "scale: the choice of k allows for that only {}",
       model.response,
       problem.shapes == 0 && problem.shape.extras == 0
           ? "for round, even steps, so code it as 1, 2, 3 and so on"
           : "with normal noise and no random effects, offset or point mass");
}

}  // namespace

std::string short_list(std::vector<std::string> names) {
  if (names.size() > kMostNamed) {
    names[kMostNamed - 1] = fmt::format("and {} more", names.size() - kMostNamed + 1);
    names.resize(kMostNamed);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

bool is_degenerate(const Problem& problem, const Solution& solution) {
  Index smallest = 0;
  solution.mass.head(problem.components(solution.theta)).minCoeff(&smallest);
  return is_thin(problem, solution.mass[smallest]) ||
         !duplicate_pairs(problem, solution.theta).empty();
}

void warn_of_components(const Problem& problem, const Solution& solution, Model& model) {
  bool point_mass = false;
  for (Index j = 0; j < problem.components(solution.theta); ++j) {
    point_mass = warn_of_component(problem, solution, j, model) || point_mass;
  }
  for (const auto& [j, l] : duplicate_pairs(problem, solution.theta)) {
    warn(model, "components {} and {} coincide; try a smaller k", j + 1, l + 1);
  }
  const Ties& ties = problem.totals.ties;
  if (!point_mass && problem.family.traits.has_scale && problem.shape.extras == 0 &&
      ties.zeros > std::max(kHeapedShare, 5 * ties.rate()) &&
      ties.zeros * problem.totals.weight > kHandful * problem.row_weight) {
    warn(model,
         "{:.0f}% of the rows have '{}' exactly 0, far more than a typical value has; --point-mass "
         "0 "
         "gives them a class of their own",
         100 * ties.zeros, model.response);
  }
}

void warn_of_coefficients(const Problem& problem, const Matrix& term_sums, Model& model) {
  if (!problem.options.drop_redundant) {
    warn_of_aliased(problem.basis, model.terms, model);
    warn_of_aliased(problem.class_basis, model.class_terms, model);
  }
  for (std::size_t j = 0; j < model.components.size(); ++j) {
    const auto& spreads = model.components[j].uncertainty;
    const Vector sums = term_sums.col(to_index(j));
    std::vector<std::string> names;
    if (spreads && !is_empty(problem, sums[0])) {
      names = not_estimable(problem.basis, model.terms, spreads->coefficients);
      if (!names.empty()) {
        warn(model,
             "in component {}, {} cannot be estimated, and has no standard error: the fit has no "
             "clear peak there, as when the class has no rows with a level",
             j + 1, short_list(names));
      }
      if (const auto odds =
              not_estimable(problem.class_basis, model.class_terms, spreads->class_coefficients);
          !odds.empty()) {
        warn(model,
             "in component {}, the log odds of {} cannot be estimated, and have no standard error",
             j + 1, short_list(odds));
      }
    }
    std::vector<std::string> few;
    for (std::size_t column = 0; column < problem.shape.predictors && !is_small(problem, sums[0]) &&
                                 !model.components[j].point_mass;
         ++column) {
      const std::size_t term = column + (problem.intercept ? 1 : 0);
      const double ones = sums[to_index(column + 1)] + problem.totals.centre[column] * sums[0];
      const double rows = std::max(0.0, std::min(ones, sums[0] - ones)) / problem.row_weight;
      const bool named = spreads && std::isnan(spreads->coefficients[term].std_error);
      if (is_indicator(problem, column) && rows < kHandful && !named &&
          model.components[j].coefficients[term] != 0 &&
          std::ranges::count(model.shared_terms, model.terms[term]) == 0) {
        few.push_back(fmt::format("'{}' ({:.1f})", model.terms[term], rows));
      }
    }
    if (!few.empty()) {
      warn(model, "in component {}, only a handful of rows lie behind {}; merge levels{}", j + 1,
           short_list(few), model.criteria.k > 1 ? ", or use --shared" : "");
    }
  }
}

void warn_of_dependence(const std::vector<Component>& observed,
                        const std::vector<Component>& sandwich, Model& model) {
  double largest = 0;
  for (std::size_t j = 0; j < observed.size(); ++j) {
    for (std::size_t term = 0; term < model.terms.size(); ++term) {
      largest = std::fmax(largest, sandwich[j].uncertainty->coefficients[term].std_error /
                                       observed[j].uncertainty->coefficients[term].std_error);
    }
  }
  if (largest > kFarLargerError) {
    warn(model,
         "the sandwich errors are up to {:.1f} times those printed, as when the rows of a group "
         "are not independent within its class; use --covariance sandwich{}",
         largest,
         model.specification.family == "normal" && model.random_terms.empty()
             ? ", or add random effects with --random"
             : "");
  }
}

void warn_of_search(Model& model) {
  if (!model.converged) {
    warn(model, "the fit did not converge: {}", model.termination);
  }
  // Lines through a stray row are countless, so their optima say nothing of the search.
  if (model.criteria.degenerate) {
    return;
  }
  const SearchSummary& search = model.search;
  const std::optional<double> score = model.criteria.score;
  if (search.starts >= 10 && search.reached <= kFewArrivals) {
    warn(model,
         "only {} of {} starts reached this optimum, so a better one may exist; try another seed",
         search.reached, search.starts);
  }
  if (score && !search.rivals.empty() && search.rivals[0].score < *score + kCloseScore) {
    warn(model,
         "another optimum scores within {:.2f} of this one, so the data does not choose between "
         "them",
         std::abs(*search.rivals[0].score - *score));
  }
}

void warn_of_choice(const Problem& problem, Model& model) {
  if (model.criteria.small_class) {
    warn(model, "every fit has a class under --min-class-size; try a smaller k");
  }
  warn_of_unscored_rating(problem, model);
  warn_of_ties_across_sites(problem, model);
  if (model.criteria.degenerate) {
    return;
  }
  const bool by_score = model.criterion == Criterion::kScore;
  const std::optional<double>& score = model.criteria.score;
  for (const Criteria& other : model.selection) {
    if (other.k != model.criteria.k && !other.small_class && by_score && score &&
        other.score < *score + kCloseScore) {
      warn(model, "k = {} scores {}", other.k,
           other.score < *score
               ? "better, but its noise levels are outside --min-sigma-ratio"
               : "nearly as well, so the data does not settle the number of components");
    }
  }
  const auto by_bic = std::ranges::min_element(model.selection, {}, &Criteria::bic);
  if (by_score && by_bic != model.selection.end() &&
      by_bic->bic < model.criteria.bic - kDecisiveBic && by_bic->score > score) {
    warn(model,
         "BIC prefers k = {}, but the score, which chooses, finds that {} can explain the gain",
         by_bic->k,
         problem.totals.rating    ? "the response's few, even steps"
         : problem.row_weight > 1 ? "weights or copies of rows"
                                  : "chance or tied values");
  }
  if (model.selection.size() > 1 && model.selection.back().k == model.criteria.k) {
    warn(model, "{} chose k = {}, the largest that was fitted; a larger k may fit better",
         chooser_name(model.criterion), model.criteria.k);
  }
}

void warn_of_weights(const Problem& problem, Model& model) {
  if (problem.totals.design_effect) {
    return;
  }
  if (problem.totals.grouped && !model.specification.row_weights.empty() &&
      model.specification.group_weights.empty()) {
    warn(model,
         "--weights repeats a row within its group; to repeat whole groups, as flexmix's weights "
         "do, use --group-weights");
  }
  if (problem.totals.weight < 0.999 * static_cast<double>(model.rows)) {
    warn(model,
         "the weights count rows, so the criteria and standard errors take these {} rows as only "
         "{:.3g}; if they are relative weights, use --sampling-weights",
         model.rows, problem.totals.weight);
  } else if (problem.row_weight > 10 && !problem.totals.grouped) {
    warn(model,
         "most rows are exact copies of others, by their weights or by repeats. The standard "
         "errors count every copy, and the choice of k does not; for a survey's weights, use "
         "--sampling-weights");
  }
}

}  // namespace wmlr
