#include "estimate/inference/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "estimate/inference/criteria.hpp"
#include "estimate/inference/unusual_rows.hpp"
#include "estimate/search/likeness.hpp"

namespace wmlr {
namespace {

constexpr double kExactSigma = 1e-5;   // Of the response's standard deviation.
constexpr double kNarrowRatio = 0.05;  // Of the largest σ.
constexpr double kHeapedShare = 0.05;  // Of the rows, at exactly 0.
constexpr double kHandful = 4.5;       // Rows.
constexpr double kHeavyWeight = 100;   // A survey's weights are often whole, and this large.
constexpr double kFarLargerError = 1.5;
constexpr double kCloseScore = 2;  // Less than this is no evidence (Kass and Raftery 1995).
constexpr std::size_t kFewArrivals =
    2;  // An optimum that is as hard to reach may have been missed.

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
  // A class that is held above the response's step may straddle several of its values.
  const double step = problem.totals.values.step;
  const double digit = step > 0 ? step : std::pow(10, std::ceil(std::log10(sigma)));
  const double level = std::round(fitted[0] / digit) * digit + 0.0;
  return std::abs(fitted[0] - level) < digit / 4 ? std::optional(level) : std::nullopt;
}

// Returns whether the component is a point mass.
bool warn_of_component(const Problem& problem, const Solution& solution, Index j, Model& model) {
  const RowVector sigmas = problem.sigmas(problem.regressions(solution.theta));
  const double rows = solution.mass[j] / std::min(1.0, problem.evidence_weight);
  const bool held = std::ranges::count(solution.held, j) > 0;
  const bool exact = !problem.sigma_fixed() && sigmas[j] < kExactSigma * problem.response_spread;
  double widest = 0;
  for (Index l = 0; l < sigmas.size(); ++l) {
    widest = is_empty(problem, solution.mass[l]) ? widest : std::max(widest, sigmas[l]);
  }
  const std::size_t number = to_size(j) + 1;
  const MessageFacts size{.component = number, .values = {{"rows", rows}}};
  if (is_empty(problem, solution.mass[j])) {
    warn(model, "empty-component", {.component = number});
  } else if (is_thin(problem, solution.mass[j])) {
    warn(model, "nearly-empty-component", size);
  } else if (exact || held) {
    warn(model, !exact ? "collapsing-component" : held ? "exact-fit" : "nearly-exact-fit", size);
    const std::optional<double> level =
        sigmas.size() > 1 && problem.dimensions.extras == 0 && problem.measurement.step == 0 &&
                sigmas[j] < 2 * std::exp(problem.log_sigma_resolution) +
                                kExactSigma * problem.response_spread &&
                !is_small(problem, solution.mass[j])
            ? flat_level(problem, solution.theta.col(j))
            : std::nullopt;
    if (level) {
      warn(model, "point-mass",
           {.component = number,
            .values = {{"value", *level}},
            .remedy = {{"point_mass", fmt::format("{:g}", *level)},
                       {*level < problem.mean(Outcome::kWorking) ? "lower_limit" : "upper_limit",
                        fmt::format("{:g}", *level)}}});
    }
    return level.has_value();
  } else if (sigmas[j] < kNarrowRatio * widest) {
    warn(model, "narrow-component",
         {.component = number, .values = {{"rows", rows}, {"ratio", kNarrowRatio}}});
  } else if (is_small(problem, solution.mass[j])) {
    warn(model, "small-component",
         {.component = number, .values = {{"rows", solution.mass[j] / problem.evidence_weight}}});
  }
  return false;
}

void warn_of_terms(Model& model, const char* code, MessageFacts facts) {
  if (!facts.terms.empty()) {
    warn(model, code, std::move(facts));
  }
}

void warn_of_aliased(const Basis& basis, const std::vector<std::string>& terms, Model& model) {
  std::vector<std::string> names;
  for (const Index term : basis.aliased) {
    names.push_back(terms[to_size(term)]);
  }
  warn_of_terms(model, "aliased-terms", {.terms = names});
}

std::vector<std::string> not_estimable(const Basis& basis, const std::vector<std::string>& terms,
                                       const std::vector<ErrorInterval>& intervals) {
  std::vector<std::string> names;
  for (std::size_t term = 0; term < intervals.size(); ++term) {
    if (std::isnan(intervals[term].std_error) &&
        std::ranges::count(basis.aliased, to_index(term)) == 0) {
      names.push_back(terms[term]);
    }
  }
  return names;
}

// As "theta: f[b]". Slopes that the classes share are named in the first.
std::vector<std::string> not_estimable_in_formulas(const Problem& problem, const Model& model,
                                                   std::size_t j) {
  std::vector<std::string> names;
  for (const ParameterFormula& formula : problem.formulas) {
    const std::string& name = formula.terms.name;
    if (j == 0 || problem.map.rule(formula.rows.back()).tie != Tie::kShared) {
      for (const std::string& term :
           not_estimable(formula.basis, terms_for(name, model),
                         coefficients_for(name, *model.components[j].uncertainty))) {
        names.push_back(fmt::format("{}: {}", name, term));
      }
    }
  }
  return names;
}

// A response with few levels had to be taken as exact, and the fit chose more than the least k.
void warn_of_unscored_rating(const Problem& problem, Model& model) {
  if (problem.totals.values.has_few_levels && problem.measurement.exact() &&
      !model.selection.empty() && model.criteria.k > model.selection.front().k) {
    warn(model, "few-levels", {.terms = {model.response}});
  }
}

// Two rows of a normal response tie at the rate step / (2 √π × its standard deviation).
void warn_of_heap_at_zero(const Problem& problem, Model& model) {
  const ResponseValues& values = problem.totals.values;
  const double tie_rate =
      values.step / (2 * std::sqrt(std::numbers::pi) * problem.response_spread * problem.scale);
  if (!problem.family.is_discrete() && problem.dimensions.extras == 0 &&
      problem.measurement.interval_of(0).is_point() &&
      values.at_point > std::max(kHeapedShare, 5 * tie_rate) &&
      values.at_point * problem.totals.weight > kHandful * problem.evidence_weight) {
    warn(model, "heap-at-zero",
         {.terms = {model.response},
          .values = {{"percent", 100 * values.at_point}},
          .remedy = {{"point_mass", "0"}}});
  }
}

}  // namespace

void warn(Model& model, const char* code, MessageFacts facts) {
  model.warnings.emplace_back(code, std::move(facts));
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
    warn(model, "coinciding-components",
         {.component = to_size(j) + 1, .values = {{"second", l + 1}}});
  }
  if (!point_mass) {
    warn_of_heap_at_zero(problem, model);
  }
}

void warn_of_coefficients(const Problem& problem, const Matrix& term_sums, Model& model) {
  if (!problem.options.drop_redundant) {
    warn_of_aliased(problem.basis, model.terms, model);
    warn_of_aliased(problem.class_basis, model.class_terms, model);
    for (const ParameterFormula& formula : problem.formulas) {
      warn_of_aliased(formula.basis, terms_for(formula.terms.name, model), model);
    }
  }
  for (std::size_t j = 0; j < model.components.size(); ++j) {
    const auto& intervals = model.components[j].uncertainty;
    const Vector sums = term_sums.col(to_index(j));
    if (intervals && !is_empty(problem, sums[0])) {
      warn_of_terms(model, "not-estimable",
                    {j + 1, not_estimable(problem.basis, model.terms, intervals->coefficients)});
      warn_of_terms(model, "log-odds-not-estimable",
                    {j + 1, not_estimable(problem.class_basis, model.class_terms,
                                          intervals->class_coefficients)});
      warn_of_terms(model, "not-estimable", {j + 1, not_estimable_in_formulas(problem, model, j)});
    }
    MessageFacts rare{.component = j + 1};
    for (std::size_t column = 0; column < problem.dimensions.predictors &&
                                 !is_small(problem, sums[0]) && !model.components[j].point_mass;
         ++column) {
      const std::size_t term = column + (problem.intercept ? 1 : 0);
      const double ones = sums[to_index(column + 1)] + problem.totals.centre[column] * sums[0];
      const double rows = std::max(0.0, std::min(ones, sums[0] - ones)) / problem.evidence_weight;
      const bool named = intervals && std::isnan(intervals->coefficients[term].std_error);
      if (is_indicator(problem, column) && rows < kHandful && !named &&
          model.components[j].coefficients[term] != 0 &&
          std::ranges::count(model.shared_terms, model.terms[term]) == 0) {
        rare.terms.push_back(model.terms[term]);
      }
    }
    if (model.criteria.k > 1) {
      rare.remedy = {{"shared"}};
    }
    warn_of_terms(model, "rare-terms", rare);
  }
}

void warn_of_dependence(const std::vector<Component>& observed,
                        const std::vector<Component>& sandwich, Model& model) {
  double largest = 0;
  for (std::size_t j = 0; j < observed.size(); ++j) {
    for (std::size_t term = 0; term < observed[j].coefficients.size(); ++term) {
      largest = std::fmax(largest, sandwich[j].uncertainty->coefficients[term].std_error /
                                       observed[j].uncertainty->coefficients[term].std_error);
    }
  }
  if (largest > kFarLargerError) {
    std::vector<NamedOption> remedy{{"covariance", "robust"}};
    if (model.random_terms.empty()) {
      remedy.push_back({"random"});
    }
    warn(model, "larger-sandwich-errors", {.values = {{"ratio", largest}}, .remedy = remedy});
  }
}

void warn_of_search(Model& model) {
  if (!model.converged) {
    warn(model, "not-converged", {.detail = to_string(model.termination)});
  }
  // Lines through a stray row are countless, so their optima say nothing of the search.
  if (model.criteria.degenerate) {
    return;
  }
  const SearchSummary& search = model.search;
  const std::optional<double> score = model.criteria.score;
  if (search.starts >= 10 && search.reached <= kFewArrivals) {
    warn(model, "few-starts-agree",
         {.values = {{"reached", search.reached}, {"starts", search.starts}}});
  }
  if (score && !search.rivals.empty() && search.rivals[0].score < *score + kCloseScore) {
    warn(model, "close-optimum", {.values = {{"gap", std::abs(*search.rivals[0].score - *score)}}});
  }
}

void warn_of_choice(const Problem& problem, Model& model) {
  if (model.criteria.small_class) {
    warn(model, "only-small-classes");
  }
  warn_of_unscored_rating(problem, model);
  if (model.criteria.degenerate) {
    return;
  }
  const bool by_score = model.criterion == Criterion::kScore;
  const std::optional<double>& score = model.criteria.score;
  for (const Criteria& other : model.selection) {
    if (other.k != model.criteria.k && !other.small_class && !other.gains_too_little && by_score &&
        score && other.score < *score + kCloseScore) {
      warn(model, "close-k", {.values = {{"k", other.k}}});
    }
  }
  const auto by_bic = std::ranges::min_element(model.selection, {}, &Criteria::bic);
  if (by_score && by_bic != model.selection.end() &&
      by_bic->bic < model.criteria.bic - kDecisiveBic && by_bic->score > score) {
    warn(model, "bic-disagrees",
         {.values = {{"k", by_bic->k}},
          .detail = problem.evidence_weight > 1 ? "the weights" : "chance or tied values"});
  }
  if (model.selection.size() > 1 && model.selection.back().k == model.criteria.k) {
    warn(model, "largest-k",
         {.values = {{"k", model.criteria.k}},
          .detail = std::string(chooser_name(model.criterion))});
  }
}

void warn_of_weights(const Problem& problem, Model& model) {
  if (problem.totals.design_effect) {
    return;
  }
  if (problem.totals.grouped && !model.specification.row_weights.empty() &&
      model.specification.group_weights.empty()) {
    warn(model, "weights-within-groups", {.remedy = {{"group_weights"}}});
  }
  if (problem.evidence_weight > 1 || problem.totals.typical_weight > kHeavyWeight) {
    warn(model, problem.evidence_weight > 1 ? "weights-as-repeats" : "heavy-weights",
         {.values = {{"weight", problem.totals.typical_weight}}, .remedy = {{"sampling_weights"}}});
  }
}

}  // namespace wmlr
