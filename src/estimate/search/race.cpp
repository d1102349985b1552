#include "estimate/search/race.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>

#include "base/parallel.hpp"
#include "estimate/search/likeness.hpp"
#include "estimate/search/tuning.hpp"

namespace wmlr {

using namespace tuning;

namespace {

// A climb whose parameters change by less than this is close enough to its optimum to be ranked.
constexpr double kSettledChange = 1e-3;

// A climb is on a flat ridge after so many rounds that each gain so little.
constexpr std::size_t kFlatRounds = 30;
constexpr double kFlatGain = 1e-9;

// Halving leaves a wave at least so many candidates.
constexpr std::size_t kFewestSurvivors = 3;

// A climb's pace is its mean gain over a few rounds. It may hope for many more rounds at that pace,
// since it speeds up again when it leaves a plateau.
constexpr std::size_t kPaceRounds = 3;
constexpr double kHopedRounds = 20;

// The summary should list an optimum that is this close to the best, so its climb may go on.
constexpr double kCloseRival = 3;

// Only climbs whose objectives are this close, with this much more for each row, are compared.
constexpr double kTwinGap = 0.1;
constexpr double kTwinGapPerRow = 1e-3;

// Optima this close are one, whatever their parameters, as on a ridge.
constexpr double kSameValue = 1e-6;

// Within this gap the score cannot choose between two optima, so the likelihood does.
constexpr double kTiedGap = 0.5;

// Under `auto`, WMLR takes every third start and EM the others. Beyond so many terms, EM's Gram
// matrices are so dear that gradient EM stands in for it. EM ends in the fewest rounds, so it takes
// over every climb after some rounds, which are more if its own are dear.
constexpr std::size_t kWmlrTurn = 3;
constexpr Index kDearTerms = 64;
constexpr std::size_t kHandover = 10;
constexpr std::size_t kLateHandover = 30;

bool em_is_dear(const Problem& problem, std::size_t k) {
  return can_spare_grams(problem, k) && problem.terms() > kDearTerms;
}

double value_of(const Candidate& candidate) { return candidate.climb.value(); }

bool twins(const Problem& problem, const Climb& one, const Climb& other) {
  const double gap = std::abs(one.value() - other.value());
  return gap < kTwinGap * problem.evidence_weight + kTwinGapPerRow * one.mass().sum() &&
         same_mixture(problem, one.theta(), other.theta());
}

// Removes the candidates for which `leaves` is true. It may move from them.
template <typename Leaves>
void sift(std::vector<Candidate>& candidates, const Leaves& leaves) {
  for (Candidate& candidate : std::exchange(candidates, {})) {
    if (!leaves(candidate)) {
      candidates.push_back(std::move(candidate));
    }
  }
}

}  // namespace

const UpdateRule& move_solver(const Problem& problem, std::size_t k, std::size_t number) {
  const Method method = problem.options.method;
  if (method == Method::kWmlr) {
    return kWmlr;
  }
  // The terms are orthonormal, so for one normal line the two rules take the same step.
  const bool one_line = k == 1 && method == Method::kAuto && !problem.map.restrictions() &&
                        problem.outline(QueryKind::kGradient, 1).is_plain_normal();
  return method == Method::kGem || one_line || (number > 0 && em_is_dear(problem, k)) ? kGradientEm
                                                                                      : kEm;
}

// Only for plain normal noise has the critic's round a cheap closed form.
const UpdateRule& start_solver(const Problem& problem, std::size_t k, std::size_t number) {
  const bool minimax = problem.options.method == Method::kAuto && number % kWmlrTurn == 1 &&
                       problem.outline(QueryKind::kCritic, 1).is_plain_normal();
  return minimax ? kWmlr : move_solver(problem, k, number);
}

void accept_front(Climb& climb, std::span<const double>& sums) {
  const std::size_t size = climb.reply_size();
  climb.accept(std::exchange(sums, sums.subspan(size)).first(size));
}

Ending ending_of(const Problem& problem, const Climb& climb, double tolerance) {
  if (climb.change() <= tolerance) {
    return Ending::kConverged;
  }
  if (climb.recent_gain(kFlatRounds) < kFlatGain) {
    return Ending::kFlat;
  }
  return climb.rounds() >= problem.options.max_iterations.value_or(kDefaultIterations)
             ? Ending::kOutOfRounds
             : Ending::kNone;
}

Race::Race(const Problem& problem, std::size_t k, Target target, const SearchRules& rules)
    : problem_(&problem), rules_(&rules), k_(k), target_(std::move(target)) {}

void Race::move_to(double fraction, std::size_t optima) {
  const double least = best_settled() - kRivalGap * problem_->evidence_weight;
  target_.fraction = fraction;
  refusals_ = {};
  for (Candidate& optimum : std::exchange(optima_, {})) {
    if (running_.size() < optima && value_of(optimum) > least) {
      optimum.climb.resume(optimum.climb.rule(), fraction);
      enter(std::move(optimum));
    }
  }
}

void Race::add_queries(std::vector<Query>& queries) const {
  for (const Candidate& candidate : running_) {
    queries.push_back(candidate.climb.query());
  }
}

void Race::accept(std::span<const double>& sums, const Budget& budget) {
  climb_one_round(sums);
  remove_failed();
  rank_settled(budget);
  if (rules_->merging) {
    merge_twins();
  }
  if (rules_->pacing) {
    stop_slow(budget);
  }
  // A user who names the number of starts expects each to have its chance.
  if (rules_->halving && !problem_->options.starts) {
    halve(budget);
  }
  hand_over_to_em();
}

void Race::climb_one_round(std::span<const double>& sums) {
  std::vector<std::span<const double>> replies;
  for (const Candidate& candidate : running_) {
    replies.push_back(sums);
    sums = sums.subspan(candidate.climb.reply_size());
  }
  parallel_for(running_.size(), problem_->options.threads, [&](std::size_t index, std::size_t) {
    accept_front(running_[index].climb, replies[index]);
  });
}

void Race::remove_failed() {
  sift(running_, [this](const Candidate& candidate) {
    const auto& [climb, starts] = candidate;
    if (climb.refused()) {
      refusals_ = {true, refusals_.starts + starts, std::max(refusals_.best, climb.value())};
    }
    failed_starts_ += climb.failed() ? starts : 0;
    return climb.failed();
  });
}

void Race::rank_settled(const Budget& budget) {
  sift(running_, [&](Candidate& candidate) {
    const Climb& climb = candidate.climb;
    const bool settled = (climb.change() < kSettledChange && climb.recent_gain(1) < kSettledGain) ||
                         climb.rounds() >= budget.rounds ||
                         climb.recent_gain(2) < budget.least_pace ||
                         ending_of(*problem_, climb, problem_->options.tolerance) != Ending::kNone;
    if (settled) {
      rank(std::move(candidate));
    }
    return settled;
  });
}

// Of two climbs at one optimum, the earlier keeps its place unless the later is higher.
void Race::rank(Candidate candidate) {
  const double tolerance = kSameValue * problem_->evidence_weight;
  const auto same = std::ranges::find_if(optima_, [&](const Candidate& optimum) {
    return std::abs(value_of(optimum) - value_of(candidate)) < tolerance ||
           twins(*problem_, optimum.climb, candidate.climb);
  });
  if (same != optima_.end()) {
    candidate.starts = same->starts += candidate.starts;
    if (value_of(candidate) < value_of(*same) + tolerance) {
      return;
    }
    optima_.erase(same);
  }
  const auto place =
      std::ranges::upper_bound(optima_, value_of(candidate), std::greater(), value_of);
  optima_.insert(place, std::move(candidate));
}

// A climb that has come as good as onto another, and is no higher, will end where that one does.
// While sift() runs, `running_` holds the candidates that it has kept so far.
void Race::merge_twins() {
  sift(running_, [this](const Candidate& candidate) {
    for (std::vector<Candidate>* others : {&optima_, &running_}) {
      for (Candidate& other : *others) {
        if (value_of(candidate) < value_of(other) + kSettledGain * problem_->evidence_weight &&
            twins(*problem_, other.climb, candidate.climb)) {
          other.starts += candidate.starts;
          return true;
        }
      }
    }
    return false;
  });
}

// To win, a candidate must pass the best optimum and the bar that the smaller values of k have set.
// One that stops ahead of every optimum is still the best fit with this k, and is ranked.
void Race::stop_slow(const Budget& budget) {
  sift(running_, [&](Candidate& candidate) {
    const Climb& climb = candidate.climb;
    const double hope = kHopedRounds * climb.recent_gain(kPaceRounds) * problem_->evidence_weight;
    const double margin =
        climb.rounds() < budget.rival_rounds ? kCloseRival * problem_->evidence_weight : 0;
    const bool slow = climb.rounds() >= budget.paced_from &&
                      climb.value() + hope < std::max(best_settled() - margin, budget.bar);
    if (slow && climb.value() > best_settled()) {
      rank(std::move(candidate));
    }
    return slow;
  });
}

// The candidates of one wave are those of one age.
void Race::halve(const Budget& budget) {
  std::vector<std::pair<std::size_t, double>> standings;
  for (const Candidate& candidate : running_) {
    standings.emplace_back(candidate.climb.rounds(), value_of(candidate));
  }
  sift(running_, [&](const Candidate& candidate) {
    const std::size_t age = candidate.climb.rounds();
    if (age % budget.halving != 0 || !std::has_single_bit(age / budget.halving)) {
      return false;
    }
    std::size_t peers = 0;
    std::size_t ahead = 0;
    for (const auto& [other_age, value] : standings) {
      peers += other_age == age ? 1 : 0;
      ahead += other_age == age && value > value_of(candidate) ? 1 : 0;
    }
    return ahead >= std::max(kFewestSurvivors, peers / 2);
  });
}

void Race::hand_over_to_em() {
  const std::size_t age = em_is_dear(*problem_, k_) ? kLateHandover : kHandover;
  for (auto& [climb, starts] : running_) {
    if (problem_->options.method == Method::kAuto && &climb.rule() != &kEm &&
        climb.rounds() >= age) {
      climb.resume(kEm, target_.fraction);
    }
  }
}

double Race::best_settled() const { return optima_.empty() ? -HUGE_VAL : value_of(optima_[0]); }

double Race::best_running() const {
  double best = -HUGE_VAL;
  for (const Candidate& candidate : running_) {
    best = std::max(best, value_of(candidate));
  }
  return best;
}

const Candidate& Race::winner() const {
  const Candidate* winner = &optima_.front();
  for (const Candidate& other : optima_) {
    if (value_of(other) > best_settled() - kTiedGap * problem_->evidence_weight &&
        other.climb.log_likelihood() >
            winner->climb.log_likelihood() + kSameOptimum * problem_->evidence_weight) {
      winner = &other;
    }
  }
  return *winner;
}

}  // namespace wmlr
