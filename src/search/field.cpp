#include "search/field.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "search/moves.hpp"
#include "support/parallel.hpp"

namespace wmlr {
namespace {

constexpr std::size_t kDefaultIterations = 1000;
constexpr double kSettledChange = 1e-3;   // Close enough to an optimum to rank it,
constexpr double kSettledGain = 1e-3;     // with the log-likelihood rising no faster than this.
constexpr std::size_t kFlatRounds = 30;   // A ridge: this many rounds
constexpr double kFlatGain = 1e-9;        // that gain less than this each.
constexpr double kSameLikelihood = 1e-6;  // Closer than this, the earlier optimum keeps its place.
constexpr double kCloseRival = 3;
constexpr std::size_t kLeastPatience = 20;
constexpr std::size_t kLeastAge = 8;  // A younger climb's pace says little.
constexpr double kHopedSpeedUp = 4;
constexpr std::size_t kRoundsPerPeel = 15;
constexpr std::size_t kHandover = 10;  // In auto, EM then takes over, as it ends in fewer rounds.
constexpr std::size_t kLateHandover = 30;
constexpr std::size_t kHalvingRounds = 25;
constexpr std::size_t kBriefHalvingRounds = 8;
constexpr std::size_t kBriefRounds = 50;
constexpr std::size_t kCreepRounds = 8;
constexpr double kCreepGain = 0.1;  // A round.
constexpr std::size_t kFewestSurvivors = 3;

bool best_first(const Contender& one, const Contender& other) { return one.beats(other); }

bool twins(const Problem& problem, const Climb& one, const Climb& other) {
  const double gap = std::abs(one.log_likelihood() - other.log_likelihood());
  return gap < 0.1 + 1e-3 * one.mass().sum() && same_mixture(problem, one.theta(), other.theta());
}

}  // namespace

bool prefers_light_rounds(const Problem& problem, std::size_t k) {
  return problem.terms() > 64 && problem.totals.rows >= 20 * k * to_size(problem.terms());
}

Ending ending_of(const Problem& problem, const Climb& climb, double tolerance) {
  if (climb.change() <= tolerance) {
    return Ending::kConverged;
  }
  if (climb.recent_gain(kFlatRounds) * problem.rows_per_weight() < kFlatGain) {
    return Ending::kFlat;
  }
  return climb.rounds() >= problem.options.max_iterations.value_or(kDefaultIterations)
             ? Ending::kOutOfRounds
             : Ending::kNone;
}

bool Contender::beats(const Contender& other) const {
  return std::pair(grade, climb.log_likelihood()) >
         std::pair(other.grade, other.climb.log_likelihood());
}

Field::Field(const Problem& problem, std::size_t k, double fraction, Random random)
    : problem_(&problem), k_(k), fraction_(fraction), random_(random) {}

void Field::enter(const Start& start, Method rule) {
  if (const auto* theta = std::get_if<Parameters>(&start)) {
    Climb climb(*problem_, rule, *theta, fraction_);
    if (to_size(theta->cols()) < k_) {
      peeling_.push_back(std::move(climb));
    } else {
      running_.push_back({std::move(climb), {.starts = 1}});
    }
  } else {
    partitions_.push_back({std::get<Query>(start), rule});
  }
}

void Field::enter_move(const Parameters& theta, Method rule) {
  running_.push_back({Climb(*problem_, rule, theta, fraction_), {.moves = 1}});
}

Grade Field::grade(const Contender& contender) const {
  return grade_of(health_of(*problem_, contender.climb.theta(), contender.climb.mass()),
                  contender.vouched);
}

void Field::vouch_for_narrow(double margin) {
  if (optima_.empty()) {
    return;
  }
  // Once one narrow optimum leads, its like need only be as good.
  const Contender& leader = optima_.front();
  const double bar = leader.grade == Grade::kSound
                         ? leader.climb.log_likelihood() + (leader.vouched ? 0 : margin)
                         : -HUGE_VAL;
  for (Contender& optimum : optima_) {
    if (optimum.grade == Grade::kNarrow && optimum.climb.log_likelihood() > bar) {
      optimum.vouched = true;
      optimum.grade = grade(optimum);
      optimum.vouched = optimum.grade == Grade::kSound;
    }
  }
  std::stable_sort(optima_.begin(), optima_.end(), best_first);
}

void Field::enter(Contender contender) {
  contender.climb.resume(contender.climb.rule(), fraction_);
  running_.push_back(std::move(contender));
}

bool Field::polishing() const {
  return polish_ && fraction_ == 1 && !optima_.empty() &&
         ending_of(*problem_, optima_.front().climb, problem_->options.tolerance) == Ending::kNone;
}

void Field::add_queries(std::vector<Query>& queries) {
  for (const Climb* climb : climbs()) {
    queries.push_back(climb->query());
  }
  for (const Partition& partition : partitions_) {
    queries.push_back(partition.query);
  }
}

std::vector<Climb*> Field::climbs() {
  std::vector<Climb*> all;
  if (polishing()) {
    all.push_back(&optima_.front().climb);
  }
  for (Contender& contender : running_) {
    all.push_back(&contender.climb);
  }
  for (Climb& climb : peeling_) {
    all.push_back(&climb);
  }
  return all;
}

void Field::accept(std::span<const double>& sums, bool brief) {
  brief_ = brief;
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
  for (const Partition& partition : std::exchange(partitions_, {})) {
    const std::optional<Parameters> theta = fit_partition(
        *problem_, partition.query, take(reply_size(partition.query, problem_->shape)), random_);
    if (theta) {
      enter(*theta, partition.rule);
    } else {
      ++failures_;
    }
  }
  race_rounds_ = racing() ? race_rounds_ + 1 : 0;
}

void Field::grow_peeled() {
  for (Climb& climb : std::exchange(peeling_, {})) {
    if (climb.failed()) {
      ++failures_;
    } else if (climb.change() < 10 * kSettledChange || climb.rounds() >= kRoundsPerPeel) {
      enter(peel(*problem_, climb.theta(), random_), climb.rule());
    } else {
      peeling_.push_back(std::move(climb));
    }
  }
}

bool Field::settled(const Climb& climb) const {
  const double scale = problem_->rows_per_weight();
  const bool creeping =
      climb.rounds() >= kLeastPatience && climb.recent_gain(kCreepRounds) * scale < kCreepGain;
  return (brief_ && (creeping || climb.rounds() >= kBriefRounds)) ||
         (climb.change() < kSettledChange && climb.recent_gain(1) * scale < kSettledGain);
}

void Field::review() {
  const Problem& problem = *problem_;
  // Polishing can show the leader to be collapsing, or the twin of another optimum.
  if (!optima_.empty()) {
    Contender leader = std::move(optima_.front());
    optima_.erase(optima_.begin());
    settle(std::move(leader));
  }
  for (Contender& contender : std::exchange(running_, {})) {
    const Climb& climb = contender.climb;
    if (climb.failed() || settled(climb) ||
        ending_of(problem, climb, problem.options.tolerance) != Ending::kNone) {
      settle(std::move(contender));
    } else {
      contender.grade = grade(contender);
      running_.push_back(std::move(contender));
    }
  }
  merge_twins();
  drop_hopeless();
  const std::size_t handover = prefers_light_rounds(problem, k_) ? kLateHandover : kHandover;
  for (Contender& contender : running_) {
    if (problem.options.method == Method::kAuto && contender.climb.rule() != Method::kEm &&
        contender.climb.rounds() >= handover) {
      contender.climb.resume(Method::kEm, fraction_);
    }
  }
}

void Field::settle(Contender contender) {
  const Climb& climb = contender.climb;
  if (climb.failed()) {
    failures_ += contender.arrivals.starts;
    return;
  }
  contender.grade = grade(contender);
  const auto same = std::find_if(optima_.begin(), optima_.end(), [&](const Contender& optimum) {
    return optimum.grade == contender.grade &&
           (twins(*problem_, optimum.climb, climb) ||
            std::abs(optimum.climb.log_likelihood() - climb.log_likelihood()) < kSameLikelihood);
  });
  if (same != optima_.end()) {
    contender.arrivals = same->arrivals += contender.arrivals;
    contender.vouched = same->vouched;
    if (climb.log_likelihood() < same->climb.log_likelihood() + kSameLikelihood) {
      return;
    }
    optima_.erase(same);
  }
  if (optima_.empty() || contender.beats(optima_.front())) {
    patience_ = std::max(patience_, std::min(climb.rounds(), race_rounds_));
  }
  const auto place = std::upper_bound(optima_.begin(), optima_.end(), contender, best_first);
  optima_.insert(place, std::move(contender));
}

// A climb that has come as good as onto another, and is no higher, will end where that one does.
void Field::merge_twins() {
  for (Contender& contender : std::exchange(running_, {})) {
    const auto ahead = [&](const Contender& other) {
      return contender.climb.log_likelihood() < other.climb.log_likelihood() + kSettledGain &&
             twins(*problem_, other.climb, contender.climb);
    };
    if (auto optimum = std::find_if(optima_.begin(), optima_.end(), ahead);
        optimum != optima_.end()) {
      optimum->arrivals += contender.arrivals;
    } else if (auto other = std::find_if(running_.begin(), running_.end(), ahead);
               other != running_.end()) {
      other->arrivals += contender.arrivals;
    } else {
      running_.push_back(std::move(contender));
    }
  }
}

// At its recent pace, it would not catch the best sound optimum in the rounds that it has left.
bool Field::hopeless(const Contender& contender) const {
  if (optima_.empty() || optima_.front().grade != Grade::kSound) {
    return false;
  }
  const Climb& climb = contender.climb;
  const double gap = optima_.front().climb.log_likelihood() - climb.log_likelihood();
  const std::size_t allowed = std::max(kLeastPatience, patience_) *
                              (gap * problem_->rows_per_weight() < kCloseRival ? 3 : 1);
  if (climb.rounds() >= allowed) {
    return gap > 0;
  }
  const auto left = static_cast<double>(allowed - climb.rounds());
  return climb.rounds() >= kLeastAge && climb.recent_gain(3) * left * kHopedSpeedUp < gap;
}

void Field::drop_hopeless() {
  std::erase_if(running_, [this](const Contender& contender) { return hopeless(contender); });
  // On a slow problem no optimum is known for a long time, so the field also halves now and then.
  const std::size_t period = brief_ ? kBriefHalvingRounds : kHalvingRounds;
  if (race_rounds_ > period && race_rounds_ % period == 0 && running_.size() > kFewestSurvivors &&
      !problem_->options.starts) {
    std::stable_sort(running_.begin(), running_.end(), best_first);
    running_.erase(running_.begin() + to_index(std::max(kFewestSurvivors, running_.size() / 2)),
                   running_.end());
  }
}

}  // namespace wmlr
