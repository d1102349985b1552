#include "estimate/inference/choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimate/inference/criteria.hpp"
#include "estimate/inference/warnings.hpp"
#include "estimate/optimize/penalty.hpp"
#include "estimate/search/likeness.hpp"
#include "estimate/search/tuning.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

double value_by(Criterion criterion, const Criteria& criteria) {
  if (criterion == Criterion::kScore) {
    return criteria.score.value_or(criteria.bic);
  }
  if (criterion == Criterion::kAic) {
    return criteria.aic;
  }
  return criterion == Criterion::kIcl ? criteria.icl : criteria.bic;
}

}  // namespace

// A fit that is no likelier than one with fewer components has lost, on its way to the plain
// maximum, whatever the score saw in it. Its score must not credit that. But a smaller fit that is
// degenerate, or that holds a σ, can have any likelihood, and shows this only of a fit that has
// itself ended with a component empty. A fit that reached no plain maximum gets no credit at all.
void charge_for_idle_components(const Problem& problem, std::vector<Solution>& solutions) {
  const auto price = [&](const Solution& of) {
    return bounded_score(problem, 0, to_size(problem.components(of.theta)));
  };
  const auto likelihood = [](const Solution& of) {
    return of.history.empty() ? -HUGE_VAL : of.history.back().log_likelihood;
  };
  for (auto fit = solutions.begin(); fit != solutions.end(); ++fit) {
    const bool emptied =
        is_empty(problem, fit->mass.head(problem.components(fit->theta)).minCoeff());
    for (const Solution& smaller : std::span(solutions.begin(), fit)) {
      const bool idle =
          (emptied || (smaller.held.empty() && !is_degenerate(problem, smaller))) &&
          likelihood(*fit) < likelihood(smaller) + tuning::kSameOptimum * problem.evidence_weight;
      if (fit->score && smaller.score && (idle || fit->gave_up)) {
        fit->score = std::max(*fit->score, *smaller.score - price(smaller) + price(*fit));
      }
    }
  }
}

bool compares_in_full(const FitOptions& options) {
  return options.k_max &&
         (options.criterion != Criterion::kScore || options.min_class_size > 0 || options.keep_all);
}

// A degenerate fit can have any plain likelihood. The score is bounded, and needs no such guard.
bool is_set_aside(const Criteria& criteria, Criterion criterion) {
  return criteria.small_class || criteria.gains_too_little ||
         (criteria.degenerate && criterion != Criterion::kScore);
}

Choice::Choice(const Problem& problem, std::vector<Solution> solutions) : problem_(problem) {
  for (const Solution& solution : solutions) {
    if (!solution.held.empty()) {
      without_maximum_.insert(to_size(problem.components(solution.theta)));
    }
  }
  if (!compares_in_full(problem.options)) {
    assessments_.emplace_back(problem, std::move(solutions));
    return;
  }
  for (Solution& solution : solutions) {
    assessments_.emplace_back(problem, std::vector{std::move(solution)});
  }
}

bool Choice::converged() const {
  return std::ranges::all_of(assessments_,
                             [](const Assessment& of) { return of.chosen().converged; });
}

std::vector<Query> Choice::queries() const {
  std::vector<Query> queries;
  for (const Assessment& assessment : assessments_) {
    queries.insert(queries.end(), assessment.queries().begin(), assessment.queries().end());
  }
  return queries;
}

void Choice::complete(std::span<const double> sums, const Model& outline) {
  for (Assessment& assessment : assessments_) {
    Model& model = models_.emplace_back(outline);
    if (!assessment.complete(sums, model)) {
      throw WithheldError(kRefusedBySite);
    }
    if (compares_in_full(problem_.options)) {
      model.selection.clear();
    }
  }
}

void Choice::set_p_value(std::size_t index, double p_value) {
  models_[index].criteria.bootstrap_p_value = p_value;
}

std::size_t Choice::chosen() const {
  const Criterion criterion = problem_.options.criterion;
  const auto rank = [&](std::size_t index) {
    const Criteria& criteria = models_[index].criteria;
    const bool aside = is_set_aside(criteria, criterion);
    return std::pair(aside, aside ? 0 : value_by(criterion, criteria));
  };
  std::size_t best = 0;
  for (std::size_t index = 1; index < models_.size(); ++index) {
    if (criterion == Criterion::kBootstrap
            ? is_significant(models_[index].criteria.bootstrap_p_value, problem_.options.level)
            : rank(index) < rank(best)) {
      best = index;
    }
  }
  return best;
}

const Assessment& Choice::assessment(std::size_t k) const {
  const auto model = std::ranges::find(models_, k, [](const Model& of) { return of.criteria.k; });
  return assessments_.at(to_size(model - models_.begin()));
}

Model Choice::chosen_model() const {
  Model model = models_[chosen()];
  for (std::size_t index = 0; index < models_.size() && compares_in_full(problem_.options);
       ++index) {
    model.selection.push_back(models_[index].criteria);
  }
  // A smaller k that seems the likelier only because a class collapses must be marked as such.
  for (Criteria& other : model.selection) {
    other.degenerate |= other.k < model.criteria.k && without_maximum_.contains(other.k) &&
                        other.log_likelihood > model.criteria.log_likelihood;
  }
  model.criterion = problem_.options.criterion;
  warn_of_choice(problem_, model);
  return model;
}

}  // namespace wmlr
