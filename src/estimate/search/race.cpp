#include "estimate/search/race.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parallel.hpp"
#include "estimate/search/likeness.hpp"
#include "estimate/search/moves.hpp"
#include "estimate/search/tuning.hpp"

namespace wmlr {

using namespace tuning;

namespace {

bool best_first(const Candidate& one, const Candidate& other) { return one.beats(other); }

bool twins(const Problem& problem, const Climb& one, const Climb& other) {
  const double gap = std::abs(one.value() - other.value());
  return gap < kTwinGap * problem.row_weight + kTwinGapPerRow * one.mass().sum() &&
         same_mixture(problem, one.theta(), other.theta());
}

double hoped_gain(const Climb& climb, double rounds) {
  return climb.recent_gain(kPaceRounds) * rounds * kHopedSpeedUp;
}

}  // namespace

bool prefers_light_rounds(const Problem& problem, std::size_t k) {
  return can_spare_grams(problem, k) && to_size(problem.terms()) > kDearTerms;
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

bool Candidate::beats(const Candidate& other) const { return climb.value() > other.climb.value(); }

Race::Race(const Problem& problem, std::size_t k, Target target, Random random)
    : problem_(&problem), k_(k), target_(std::move(target)), random_(random) {}

void Race::enter(const Parameters& start, const UpdateRule& rule) {
  Climb climb(*problem_, rule, start, target_);
  if (start.cols() < problem_->classes(k_)) {
    peeling_.push_back(std::move(climb));
  } else {
    running_.push_back({std::move(climb), {.starts = 1}});
  }
}

void Race::enter_labelled(const Parameters& start, const UpdateRule& rule) {
  enter(start, rule);
  running_.back().climb.follow_labels();
}

void Race::enter_move(const Parameters& regressions, const UpdateRule& rule) {
  running_.push_back(
      {Climb(*problem_, rule, problem_->with_point_mass(regressions), target_), {.moves = 1}});
}

void Race::enter(Candidate candidate) {
  candidate.climb.resume(candidate.climb.rule(), fraction());
  running_.push_back(std::move(candidate));
}

const Candidate& Race::winner() const {
  const Candidate* winner = &optima_.front();
  const double least = winner->climb.value() - kTiedGap * problem_->row_weight;
  for (const Candidate& other : optima_) {
    if (other.climb.value() > least &&
        other.climb.log_likelihood() >
            winner->climb.log_likelihood() + kSameOptimum * problem_->row_weight) {
      winner = &other;
    }
  }
  return *winner;
}

void Race::add_queries(std::vector<Query>& queries) {
  for (const Climb* climb : climbs()) {
    queries.push_back(climb->query());
  }
}

std::vector<Climb*> Race::climbs() {
  std::vector<Climb*> all;
  for (Candidate& candidate : running_) {
    all.push_back(&candidate.climb);
  }
  for (Climb& climb : peeling_) {
    all.push_back(&climb);
  }
  return all;
}

void Race::accept(std::span<const double>& sums, Haste haste) {
  haste_ = haste;
  const auto take = [&sums](std::size_t count) {
    return std::exchange(sums, sums.subspan(count)).first(count);
  };
  const std::vector<Climb*> all = climbs();
  std::vector<std::span<const double>> replies;
  replies.reserve(all.size());
  for (const Climb* climb : all) {
    replies.push_back(take(climb->reply_size()));
  }
  parallel_for(all.size(), problem_->options.threads,
               [&](std::size_t index, std::size_t) { all[index]->accept(replies[index]); });
  review();
  grow_peeled();
  race_rounds_ = racing() ? race_rounds_ + 1 : 0;
}

void Race::grow_peeled() {
  for (Climb& climb : std::exchange(peeling_, {})) {
    if (climb.failed()) {
      ++failures_;
    } else if (climb.change() < 10 * kSettledChange || climb.rounds() >= kRoundsPerPeel) {
      enter(
          problem_->with_point_mass(peel(*problem_, problem_->regressions(climb.theta()), random_)),
          climb.rule());
    } else {
      peeling_.push_back(std::move(climb));
    }
  }
}

bool Race::settled(const Climb& climb) const {
  const bool creeping =
      climb.rounds() >= kLeastPatience && climb.recent_gain(kCreepRounds) < kCreepGain;
  const double left = static_cast<double>(kBriefRounds) - static_cast<double>(climb.rounds());
  const bool falls_short =
      climb.rounds() >= kLeastAge &&
      hoped_gain(climb, left) < (haste_.bar - climb.value()) / problem_->row_weight;
  return (haste_.brief && (creeping || falls_short || left <= 0)) ||
         (climb.change() < kSettledChange && climb.recent_gain(1) < kSettledGain);
}

void Race::review() {
  const Problem& problem = *problem_;
  for (Candidate& candidate : std::exchange(running_, {})) {
    const Climb& climb = candidate.climb;
    if (climb.refused()) {
      refused_ = true;
      refused_starts_ += candidate.arrivals.starts;
      best_refused_ = std::max(best_refused_, climb.value());
    }
    if (climb.failed() || settled(climb) ||
        ending_of(problem, climb, problem.options.tolerance) != Ending::kNone) {
      settle(std::move(candidate));
    } else {
      running_.push_back(std::move(candidate));
    }
  }
  merge_twins();
  drop_hopeless();
  const std::size_t handover =
      prefers_light_rounds(problem, k_) ? kLateHandoverToEm : kHandoverToEm;
  for (Candidate& candidate : running_) {
    if (problem.options.method == Method::kAuto && &candidate.climb.rule() != &kEm &&
        candidate.climb.rounds() >= handover) {
      candidate.climb.resume(kEm, fraction());
    }
  }
}

void Race::settle(Candidate candidate) {
  const Climb& climb = candidate.climb;
  if (climb.failed()) {
    failures_ += candidate.arrivals.starts;
    return;
  }
  const auto same = std::find_if(optima_.begin(), optima_.end(), [&](const Candidate& optimum) {
    return twins(*problem_, optimum.climb, climb) ||
           std::abs(optimum.climb.value() - climb.value()) < kSameLikelihood * problem_->row_weight;
  });
  if (same != optima_.end()) {
    candidate.arrivals = same->arrivals += candidate.arrivals;
    if (climb.value() < same->climb.value() + kSameLikelihood * problem_->row_weight) {
      return;
    }
    optima_.erase(same);
  }
  if (optima_.empty() || candidate.beats(optima_.front())) {
    patience_ = std::max(patience_, std::min(climb.rounds(), race_rounds_));
  }
  const auto place = std::upper_bound(optima_.begin(), optima_.end(), candidate, best_first);
  optima_.insert(place, std::move(candidate));
}

// A climb that has come as good as onto another, and is no higher, will end where that one does.
void Race::merge_twins() {
  for (Candidate& candidate : std::exchange(running_, {})) {
    const auto ahead = [&](const Candidate& other) {
      return candidate.climb.value() < other.climb.value() + kSettledGain * problem_->row_weight &&
             twins(*problem_, other.climb, candidate.climb);
    };
    if (auto optimum = std::find_if(optima_.begin(), optima_.end(), ahead);
        optimum != optima_.end()) {
      optimum->arrivals += candidate.arrivals;
    } else if (auto other = std::find_if(running_.begin(), running_.end(), ahead);
               other != running_.end()) {
      other->arrivals += candidate.arrivals;
    } else {
      running_.push_back(std::move(candidate));
    }
  }
}

// At its recent pace, it would not catch the best optimum in the rounds that it has left.
bool Race::hopeless(const Candidate& candidate) const {
  if (optima_.empty()) {
    return false;
  }
  const Climb& climb = candidate.climb;
  const double gap = (optima_.front().climb.value() - climb.value()) / problem_->row_weight;
  const std::size_t allowed =
      std::max(kLeastPatience, patience_) * (gap < kCloseRival ? kCloseRivalFactor : 1);
  if (climb.rounds() >= allowed) {
    return gap > 0;
  }
  const auto left = static_cast<double>(allowed - climb.rounds());
  return climb.rounds() >= kLeastAge && hoped_gain(climb, left) < gap;
}

void Race::drop_hopeless() {
  std::erase_if(running_, [this](const Candidate& candidate) { return hopeless(candidate); });
  // On a slow problem no optimum is known for a long time, so the race also halves now and then.
  const std::size_t period = haste_.brief ? kBriefHalvingRounds : kHalvingRounds;
  if (race_rounds_ <= period || race_rounds_ % period != 0 || problem_->options.starts) {
    return;
  }
  const auto tried = std::stable_partition(
      running_.begin(), running_.end(),
      [&](const Candidate& candidate) { return candidate.climb.rounds() < period; });
  if (const auto count = to_size(running_.end() - tried); count > kFewestSurvivors) {
    std::stable_sort(tried, running_.end(), best_first);
    running_.erase(tried + to_index(std::max(kFewestSurvivors, count / 2)), running_.end());
  }
}

}  // namespace wmlr
