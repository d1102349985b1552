#include "estimate/inference/assessment.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/passes/diagnostics.hpp"
#include "estimate/inference/components.hpp"
#include "estimate/inference/criteria.hpp"
#include "estimate/inference/default_errors.hpp"
#include "estimate/inference/description.hpp"
#include "estimate/inference/family_warnings.hpp"
#include "estimate/inference/separation.hpp"
#include "estimate/inference/warnings.hpp"
#include "estimate/optimize/evaluation.hpp"
#include "estimate/search/likeness.hpp"

namespace wmlr {
namespace {

// A class's scores sum to 0, so one or two groups say next to nothing of their variance.
constexpr double kFewestSandwichGroups = 2.5;
constexpr double kFewSandwichGroups = 20;

constexpr const char* kWithheld =
    "their sums would describe too few people, or mostly one, and were withheld";

void add_assignments(const std::vector<Index>& order, std::span<const double> sums,
                     Diagnostics& diagnostics) {
  for (const Index likeliest : order) {
    std::vector<double>& line = diagnostics.assignments.emplace_back();
    for (const Index j : order) {
      line.push_back(sums[to_size(likeliest) * order.size() + to_size(j)]);
    }
  }
}

}  // namespace

Assessment::Assessment(const Problem& problem, std::vector<Solution> solutions)
    : problem_(problem), solutions_(std::move(solutions)) {
  const auto rank = [](const Solution& of) { return std::pair(of.passed_over, of.score); };
  chosen_ = to_size(std::ranges::min_element(solutions_, {}, rank) - solutions_.begin());
  for (const Solution& solution : solutions_) {
    ask(&solution == &chosen() ? final_query()
                               : problem.query(QueryKind::kEntropy, solution.theta));
  }
  for (const Parameters& rival : chosen().rivals) {
    ask(problem.query(QueryKind::kGradient, rival));
  }
  const Parameters& theta = chosen().theta;
  const Covariance covariance = problem.options.covariance;
  const bool errors = covariance != Covariance::kNone &&
                      information_affordable(problem, theta.cols()) &&
                      duplicate_pairs(problem, theta).empty();
  const bool grams = may_be_separated(problem) && information_affordable(problem, theta.cols());
  gradient_ = ask(problem.query(grams ? QueryKind::kStatistics : QueryKind::kGradient, theta));
  if (errors) {
    information_ = ask(problem.query(QueryKind::kInformation, theta));
  }
  may_be_robust_ = covariance == Covariance::kRobust ||
                   (covariance == Covariance::kAuto && robust_affordable(theta));
  if (errors && problem.totals.design_effect) {
    scores_ = ask(problem.query(QueryKind::kSurveySandwich, theta));
  } else if (errors && may_be_robust_) {
    scores_ = ask(robust_query(problem, theta));
  } else if (errors && (covariance == Covariance::kSandwich || problem.totals.grouped)) {
    scores_ = ask(problem.query(QueryKind::kSandwich, theta));
  }
  if (theta.cols() > 1) {
    assignments_ = ask(problem.query(QueryKind::kAssignments, theta));
  }
}

std::size_t Assessment::ask(Query query) {
  queries_.push_back(std::move(query));
  return queries_.size() - 1;
}

bool Assessment::withheld(std::size_t query) const { return std::isnan(replies_[query][0]); }

Query Assessment::final_query() const {
  return diagnostics_query(problem_, solutions_[chosen_].theta, solutions_[chosen_].mass);
}

std::optional<double> Assessment::reported(std::optional<double> score) const {
  return score ? std::optional(*score * problem_.evidence_weight) : std::nullopt;
}

Criteria Assessment::criteria_of(const Solution& solution, std::span<const double> sums) const {
  const double log_likelihood = sums[DiagnosticsLayout::kLogLikelihood];
  const double entropy = sums[DiagnosticsLayout::kEntropy];
  const std::size_t k = to_size(problem_.components(solution.theta));
  const std::size_t parameters = problem_.free_parameters(k);
  const double bic = bayes_criterion(log_likelihood, parameters, problem_.totals.units);
  std::optional<double> smallest;
  if (const RowVector& mass = problem_.totals.grouped ? solution.unit_mass : solution.mass;
      mass.size() > 0) {
    smallest = mass.head(to_index(k)).minCoeff() / mass.sum();
  }
  const double least = problem_.options.min_class_size;
  Criteria criteria{k,
                    parameters,
                    log_likelihood,
                    akaike_criterion(log_likelihood, parameters),
                    bic,
                    bic + 2 * entropy,
                    entropy,
                    is_degenerate(problem_, solution),
                    reported(solution.score),
                    smallest,
                    smallest && *smallest * (least < 1 ? 1 : problem_.totals.units) < least,
                    std::nullopt,
                    solution.passed_over};
  criteria.relative_entropy =
      relative_entropy(entropy, problem_.totals.units, to_size(solution.theta.cols()));
  return criteria;
}

std::optional<ThetaCovariance> Assessment::find_covariance(const Evaluation& at, Model& model) {
  const auto refuse = [&model](const char* reason) {
    model.warnings.push_back({"no-standard-errors", {.detail = reason}});
    return std::nullopt;
  };
  const Parameters& theta = chosen().theta;
  const Covariance wanted = problem_.options.covariance;
  if (wanted == Covariance::kNone) {
    return std::nullopt;
  }
  const bool needs_sandwich = wanted == Covariance::kSandwich || wanted == Covariance::kRobust;
  model.covariance = needs_sandwich ? wanted : Covariance::kObserved;
  if (!information_) {
    return refuse(information_affordable(problem_, theta.cols())
                      ? "the information matrix is singular at this fit"
                      : "the model has too many parameters");
  }
  if (withheld(*information_)) {
    return refuse(kWithheld);
  }
  std::vector<Index> held;
  for (std::size_t index = 0; const Problem& response : problem_.responses()) {
    for (const Index j : problem_.is_joint() ? chosen().held_in_response[index++] : chosen().held) {
      held.push_back(response.entry_in_whole(j, response.sigma_row()));
      if (const ParameterFormula* formula = response.formula_of(response.sigma_row())) {
        for (const Index row : formula->slope_rows()) {
          held.push_back(response.entry_in_whole(j, row));
        }
      }
    }
    for (Index j = 0; j < problem_.components(theta); ++j) {
      for (Index s = 0; s < response.family_shapes(); ++s) {
        if (shape_on_bound(response, response.part_of(theta), j, s) != 0) {
          held.push_back(response.entry_in_whole(j, response.shape_row() + s));
        }
      }
    }
  }
  std::optional<ThetaCovariance> observed =
      observed_covariance(problem_, theta, at, held, replies_[*information_].data());
  if (!observed) {
    return refuse("the information matrix could not be summed");
  }
  if (needs_sandwich && withheld(*scores_)) {
    return refuse(kWithheld);
  }
  if (wanted != Covariance::kSandwich) {
    return own_or_robust(at, *observed, model);
  }
  const RowVector groups = at.unit_mass(reporting_order(problem_, theta, at));
  Index smallest = 0;
  const double fewest = groups.minCoeff(&smallest);
  if (problem_.totals.grouped && fewest < kFewSandwichGroups) {
    model.warnings.push_back(
        {fewest < kFewestSandwichGroups ? "no-sandwich-errors" : "few-sandwich-groups",
         {.component = to_size(smallest) + 1,
          .values = {{"groups", fewest}},
          .remedy = {{"covariance", "robust"}}}});
    if (fewest < kFewestSandwichGroups) {
      return std::nullopt;
    }
  }
  return sandwich_covariance(problem_, theta, *observed, replies_[*scores_].data());
}

ThetaCovariance Assessment::own_or_robust(const Evaluation& at, const ThetaCovariance& observed,
                                          Model& model) const {
  const Parameters& theta = chosen().theta;
  const Covariance wanted = problem_.options.covariance;
  const std::optional<ThetaCovariance> adjusted =
      wanted == Covariance::kObserved ? std::nullopt : adjusted_covariance(problem_, at, observed);
  const ThetaCovariance& own = adjusted ? *adjusted : observed;
  model.covariance = adjusted ? Covariance::kAdjusted : Covariance::kObserved;
  if (!scores_ || withheld(*scores_)) {
    if (scores_) {
      warn(model, "unchecked-errors");
    }
    return own;
  }
  ThetaCovariance sandwich =
      sandwich_covariance(problem_, theta, observed, replies_[*scores_].data());
  if (!may_be_robust_) {
    for_each_response(problem_, at, [&](const Problem& response, const Evaluation& sums) {
      warn_of_dependence(components_of(response, response.part_of(theta), sums, own),
                         components_of(response, response.part_of(theta), sums, sandwich), model);
    });
    return own;
  }
  sandwich = adjusted_sandwich(problem_, at, queries_[*scores_].kind, std::move(sandwich));
  if (wanted == Covariance::kAuto && !understates_errors(problem_, at, own, sandwich)) {
    return own;
  }
  model.covariance = Covariance::kRobust;
  return robust_covariance(own, sandwich);
}

bool Assessment::complete(std::span<const double>& sums, Model& model) {
  for (const Query& query : queries_) {
    replies_.push_back(sums.first(reply_size(query, problem_.dimensions)));
    sums = sums.subspan(replies_.back().size());
  }
  Solution& best = solutions_[chosen_];
  Evaluation at(problem_, best.theta, queries_[gradient_], replies_[gradient_]);
  if (withheld(gradient_) || withheld(chosen_)) {
    return false;
  }
  for (std::size_t index = 0; index < solutions_.size(); ++index) {
    model.selection.push_back(criteria_of(solutions_[index], replies_[index]));
  }
  model.criteria = model.selection[chosen_];
  std::erase_if(model.selection, [](const Criteria& of) { return std::isnan(of.log_likelihood); });
  if (!problem_.options.k_max) {
    model.selection.clear();
  }
  model.search = best.search;
  for (std::size_t rival = 0; rival < best.rivals.size(); ++rival) {
    model.search.rivals[rival].log_likelihood = replies_[solutions_.size() + rival][0];
    model.search.rivals[rival].score = reported(model.search.rivals[rival].score);
  }
  std::erase_if(model.search.rivals, [](const auto& of) { return std::isnan(of.log_likelihood); });
  model.observations = problem_.totals.units;
  model.converged = best.converged;
  model.termination = best.termination;
  model.history = best.history;

  const std::vector<Index> order = reporting_order(problem_, best.theta, at);
  for (Evaluation& part : at.parts) {
    part.order_of_whole = order;
  }
  const std::optional<ThetaCovariance> covariance = find_covariance(at, model);
  describe_fit(
      problem_, best,
      {at, covariance, replies_[chosen_], queries_[gradient_].kind == QueryKind::kStatistics},
      model);
  for (std::size_t j = 0; j < order.size() && problem_.options.class_order; ++j) {
    model.components[j].name = problem_.options.class_order->components[j].name;
  }
  if (assignments_ && !withheld(*assignments_)) {
    add_assignments(order, replies_[*assignments_], model.diagnostics);
  }
  best.mass = at.mass;
  best = reordered(std::move(best), order);

  // What the next k set aside might have been chosen.
  for (std::size_t index = chosen_; index < std::min(chosen_ + 2, solutions_.size()); ++index) {
    const std::vector<Message>& warnings = solutions_[index].warnings;
    model.warnings.insert(model.warnings.end(), warnings.begin(), warnings.end());
  }
  warn_of_search(model);
  warn_of_weights(problem_, model);
  return true;
}

}  // namespace wmlr
