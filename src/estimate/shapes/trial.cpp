#include "estimate/shapes/trial.hpp"

#include <algorithm>

#include "estimate/optimize/penalty.hpp"
#include "estimate/search/moves.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/search/subsample.hpp"

namespace wmlr::shapes {
namespace {

constexpr std::size_t kTrialStarts = 4;
constexpr std::size_t kStartsToDivide = 16;
constexpr std::size_t kTrialRounds = 40;
constexpr std::size_t kFirstPacedRound = 4;

// A climb has ended once a round gains less than this log-likelihood, or less than this share of
// its distance to the leader.
constexpr double kLeastTrialGain = 0.01;
constexpr double kShareOfGap = 0.002;

// Under another link, or with a new curve or new slopes of σ, the best classes may be quite other
// ones. So such a trial has further starts, if they cost little or it is the first of its k. No
// start knows where a new class formula would divide the rows, so that needs more still.
std::vector<Parameters> starts_of(const Problem& problem, std::size_t k, const TrialPlan& plan) {
  std::vector<Parameters> starts;
  if (plan.known) {
    starts.push_back(carried_over(*plan.known, problem));
  }
  const bool suffices = k == 1 || plan.near || (!plan.smaller && !rounds_are_cheap(problem, k, 1));
  const bool divides = plan.known && rounds_are_cheap(problem, k, 1) &&
                       problem.dimensions.covariates > plan.known->problem->dimensions.covariates;
  const std::size_t wanted = suffices ? 1 : divides ? kStartsToDivide : kTrialStarts;
  Random random(problem.options.seed, k);
  for (std::size_t number = 1; plan.smaller && starts.size() + 1 < wanted; ++number) {
    const Parameters fewer = problem.regressions(carried_over(*plan.smaller, problem));
    starts.push_back(problem.with_point_mass(grow(problem, fewer, number, random)));
  }
  for (std::size_t number = 0; starts.size() < wanted; ++number) {
    starts.push_back(problem.with_point_mass(make_start(problem, k, number, {}, random, {})));
  }
  return starts;
}

}  // namespace

Trial::Trial(const Problem& problem, std::size_t k, const TrialPlan& plan)
    : Trial(problem, k, plan, starts_of(problem, k, plan)) {}

// On large data a subsample picks the best of several starts.
Trial::Trial(const Problem& problem, std::size_t k, const TrialPlan& plan,
             const std::vector<Parameters>& starts)
    : problem_(problem),
      k_(k),
      to_beat_(plan.to_beat),
      leader_(plan.leader),
      race_(problem, k, {starts.size() > 1 ? first_fraction(problem, k) : 1, true}, rules_) {
  for (const Parameters& theta : starts) {
    race_.enter({Climb(problem, move_solver(problem, k, 0), theta, race_.target()), 1});
  }
}

double Trial::objective_of(double score) const {
  return (bounded_score(problem_, 0, k_) * problem_.evidence_weight - score) / 2;
}

void Trial::accept(std::span<const double>& sums) {
  const bool on_all_rows = race_.target().fraction == 1;
  const double best = std::max(race_.best_settled(), race_.best_running());
  const double gap = on_all_rows && std::isfinite(best) ? objective_of(leader_) - best : 0;
  Budget budget = budget_for(problem_, k_, race_.target().fraction, true, HUGE_VAL, rules_);
  budget.rounds = kTrialRounds;
  budget.paced_from = kFirstPacedRound;
  budget.least_pace = std::max(kLeastTrialGain, kShareOfGap * gap / problem_.evidence_weight);
  budget.bar = on_all_rows ? objective_of(to_beat_) : -HUGE_VAL;
  race_.accept(sums, budget);
  if (done() && !on_all_rows && !race_.optima().empty()) {
    race_.move_to(1, 1);
  }
}

double Trial::refused_score() const { return bounded_score(problem_, race_.refusals().best, k_); }

std::optional<Solution> Trial::solution() const {
  if (race_.optima().empty()) {
    return std::nullopt;
  }
  const Climb& best = race_.optima()[0].climb;
  Solution solution;
  solution.theta = best.theta();
  solution.mass = best.mass();
  solution.unit_mass = best.unit_mass();
  solution.score = bounded_score(problem_, best.value(), k_);
  return solution;
}

}  // namespace wmlr::shapes
