#include "estimate/search/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimate/optimize/penalty.hpp"
#include "estimate/search/likeness.hpp"
#include "estimate/search/moves.hpp"
#include "estimate/search/rivals.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/search/tuning.hpp"

namespace wmlr {

using namespace tuning;

// A power of two, so that searches for several k share their subsamples.
double first_fraction(const Problem& problem, std::size_t k) {
  if (k == 1 || problem.symmetric() || problem.options.start || problem.labelled) {
    return 1;
  }
  const auto classes = static_cast<double>(k);
  const double rows = std::max(kLeastSampleRows, kSampleRowsPerCoefficient * classes *
                                                     static_cast<double>(problem.terms() + 2));
  const double share =
      std::max(rows / static_cast<double>(problem.totals.rows),
               problem.totals.grouped ? kSampleGroupsPerClass * classes / problem.totals.units : 0);
  const double per_unit = problem.totals.grouped ? problem.totals.weight / problem.totals.units : 1;
  const double smallest = static_cast<double>(problem.totals.smallest_remote_site) / per_unit;
  const double fraction = std::exp2(
      std::ceil(std::log2(std::max(share, smallest > 0 ? kLeastRemoteSample / smallest : 0))));
  return fraction > kLargestSample ? 1 : fraction;
}

namespace {

// Roughly the nanoseconds of one climb's round. It is a formula, so that a fit is repeatable.
double round_cost(const Problem& problem, std::size_t k, double fraction) {
  const auto width = static_cast<double>(problem.shape.width());
  const double rows = static_cast<double>(problem.totals.rows) * fraction;
  const double per_row = problem.outline(QueryKind::kGradient, 1).is_plain_normal() ? 4 : 16;
  return static_cast<double>(k) * (4000 + width * width * (2 + width / 20) +
                                   rows * (per_row + width / 4 + width * width / 200));
}

// What the best of many surplus components may add to the log-likelihood: BIC's price for one.
double gain_by_chance(const Problem& problem, std::size_t k) {
  return (bounded_score(problem, 0, k + 1) - bounded_score(problem, 0, k)) * problem.row_weight / 2;
}

// The same price, on the scale of the score.
double price_of_one_more(const Problem& problem, std::size_t k) {
  return 2 * gain_by_chance(problem, k) / problem.row_weight;
}

// Fewer moves will do from an optimum on which the climbs agree.
std::size_t confirming_moves(std::size_t wave_size) {
  return std::max<std::size_t>(wave_size / 2, 4);
}

// A start that is given alone goes straight to the plain maximum.
bool is_bounded(const FitOptions& options) {
  return !options.start || options.starts.value_or(1) > 1;
}

}  // namespace

Search::Search(const Problem& problem, std::size_t k, Matrix directions)
    : problem_(problem),
      k_(k),
      directions_(std::move(directions)),
      random_(problem.options.seed, k),
      race_(problem, k, {first_fraction(problem, k), is_bounded(problem.options)},
            Random(random_.word())) {
  begin_level();
}

bool Search::explores() const {
  return k_ > 1 && !problem_.options.starts && !problem_.options.start && !problem_.labelled &&
         !problem_.symmetric();
}

bool Search::outclassed() const { return score() > score_to_beat_ + kOutclassed; }

// The worst score from which moves could still make this k the best.
double Search::reach() const {
  return score_to_beat_ + std::max(kOutclassed, kWithinReach * price_of_one_more(problem_, k_));
}

bool Search::brief() const { return outclassed() || first_fraction(problem_, k_) < 1; }

bool Search::finishing() const {
  return finish_ && finish_->ending() == Ending::kNone &&
         !(outclassed() && finish_->rounds() >= kBriefFinish);
}

void Search::add_queries(std::vector<Query>& queries) {
  race_.add_queries(queries);
  if (finishing()) {
    queries.push_back(finish_->climb().query());
  }
  if (twins_) {
    queries.push_back(twins_->query());
  }
}

std::optional<double> Search::score() const {
  double best = -HUGE_VAL;
  for (const auto* candidates : {&race_.optima(), &race_.running()}) {
    for (const Candidate& candidate : *candidates) {
      best = std::max(best, candidate.climb.value());
    }
  }
  if (race_.fraction() < 1 || !std::isfinite(best)) {
    return std::nullopt;
  }
  return bounded_score(problem_, best, k_);
}

bool Search::refused() const {
  return race_.refused() && (!finish_ || 2 * race_.refused_starts() > starts_ + peels_);
}

double Search::refused_score() const {
  const bool unfinished = finish_ && finish_->refused();
  const double best = unfinished ? race_.winner().climb.value() : -HUGE_VAL;
  return bounded_score(problem_, std::max(best, race_.best_refused()), k_);
}

// These are the only moves of a k that is out of reach. And any k can do about as well as the one
// before it.
void Search::grow_from(const Solution& smaller) {
  if (!explores() || !smaller.score) {
    return;
  }
  const bool surplus = score() > reach();
  follows_surplus_ = *smaller.score > reach();
  if (surplus && done()) {
    keep_up_with(smaller);
  }
  const double price = price_of_one_more(problem_, k_ - 1);
  const bool behind = done() && !(score() && *score() - price < *smaller.score);
  const bool worth_growing = surplus ? !follows_surplus_ && !promoted_ : behind;
  const bool already_grown = grown_from_ < *smaller.score + 2 * kSameOptimum;
  if (!worth_growing || already_grown) {
    return;
  }
  grown_from_ = *smaller.score;
  promoted_ = false;
  for (std::size_t number = 0; number < kGrowths + (surplus ? wave_size() : 0); ++number) {
    race_.enter_move(grow(problem_, problem_.regressions(smaller.theta), number, random_),
                     rule_for(0));
  }
}

// Its row in the table of k must not show a lower likelihood than the row before.
void Search::keep_up_with(const Solution& smaller) {
  if (smaller.history.empty() || !finish_ ||
      smaller.history.back().log_likelihood <=
          std::max(kept_up_to_, finish_->climb().log_likelihood())) {
    return;
  }
  kept_up_to_ = smaller.history.back().log_likelihood;
  const Parameters twins = grow(problem_, problem_.regressions(smaller.theta), 0, random_);
  twins_.emplace(problem_, rule_for(0), problem_.with_point_mass(twins), Target());
}

std::size_t Search::wave_size() const {
  const double cost = round_cost(problem_, k_, race_.fraction());
  const double affordable = kFreeRoundCost * (problem_.totals.grouped ? kGroupedBudget : 1) / cost;
  const auto usual = static_cast<double>(6 + 2 * k_);
  return static_cast<std::size_t>(
      std::clamp(affordable, std::clamp(kDearRoundCost / cost, kSmallestWave, usual),
                 std::max(usual, kLargestWave)));
}

const UpdateRule& Search::rule_for(std::size_t number) const {
  const Method method = problem_.options.method;
  // Only for normal noise has the critic's round a cheap closed form.
  const bool cheap_critic = problem_.outline(QueryKind::kCritic, 1).is_plain_normal();
  if (method == Method::kWmlr ||
      (method == Method::kAuto && cheap_critic && number % kWmlrTurn == 1)) {
    return kWmlr;
  }
  const bool light = number > 0 && prefers_light_rounds(problem_, k_);
  return light || method == Method::kGem ? kGradientEm : kEm;
}

void Search::enter_starts(std::size_t count) {
  for (const std::size_t end = starts_ + count; starts_ < end; ++starts_, ++entered_here_) {
    race_.enter(problem_.with_point_mass(make_start(problem_, k_, starts_, directions_, random_)),
                rule_for(starts_));
  }
}

void Search::enter_moves(std::size_t count) {
  const Parameters best = problem_.regressions(race_.optima().front().climb.theta());
  for (std::size_t number = 0; number < count; ++number, ++entered_here_) {
    race_.enter_move(make_move(problem_, best, number, random_), rule_for(kWmlrTurn * number));
  }
}

void Search::enter_flat_moves() {
  const Parameters best = problem_.regressions(race_.optima().front().climb.theta());
  const double levels = std::floor(
      std::min(kFlatLevels, kFreeRoundCost / round_cost(problem_, k_, race_.fraction())));
  for (double level = 0; level < levels && problem_.intercept && !problem_.sigma_fixed(); ++level) {
    race_.enter_move(flat_move(problem_, best, (level + random_.uniform()) / levels), rule_for(0));
  }
}

void Search::begin_level() {
  const FitOptions& options = problem_.options;
  waves_ = idle_waves_ = entered_here_ = 0;
  record_.reset();
  promoted_ = moved_early_ = false;
  if (options.start) {
    race_.enter(problem_.from_model(*options.start), rule_for(starts_++));
    enter_starts(options.starts.value_or(1) - 1);
  } else if (problem_.labelled) {
    race_.enter_labelled(problem_.with_point_mass(problem_.pooled(to_index(k_))),
                         rule_for(starts_++));
    enter_starts(options.starts.value_or(1) - 1);
  } else if (k_ == 1) {
    enter_starts(1);
  } else if (options.starts) {
    starts_ = earlier_failures_ = 0;  // On a larger sample, the same number of starts over again.
    enter_starts(*options.starts);
  } else if (!inherits_) {
    enter_starts(problem_.symmetric() ? 4 : wave_size());
  }
}

bool Search::improves_record() {
  const std::vector<Candidate>& optima = race_.optima();
  const double least_gain =
      brief() ? gain_by_chance(problem_, k_) : kSameOptimum * problem_.row_weight;
  if (optima.empty() || (record_ && optima[0].climb.value() - least_gain <= *record_)) {
    return false;
  }
  record_ = optima[0].climb.value();
  return true;
}

// If the starts come to agree on the first optimum, these are the only moves that it needs.
void Search::move_early() {
  if (!explores() || waves_ > 0 || moved_early_ || promoted_ || race_.optima().empty() ||
      outclassed() || std::ranges::any_of(race_.running(), [&](const Candidate& other) {
        return other.beats(race_.optima()[0]);
      })) {
    return;
  }
  moved_early_ = improves_record();
  enter_moves(confirming_moves(wave_size()));
  enter_flat_moves();
}

bool Search::begin_another_wave() {
  const std::vector<Candidate>& optima = race_.optima();
  const bool found = !optima.empty();
  const bool progress = improves_record();
  const Arrivals arrivals = found ? optima[0].arrivals : Arrivals();
  const auto agree = [](std::size_t some, std::size_t all) {
    return some > 0 && static_cast<double>(some) >= kAgreeingShare * static_cast<double>(all);
  };
  const bool early = std::exchange(moved_early_, false);
  const bool agreed = early ? agree(arrivals.starts, wave_size())
                            : agree(arrivals.starts + arrivals.moves, entered_here_);
  ++waves_;
  idle_waves_ = progress || (early && !agreed && !inherits_) ? 0 : idle_waves_ + 1;
  const bool doubtful = follows_surplus_ && race_.fraction() < 1 && !shows_every_class();
  if (!explores() || doubtful || score() > reach() ||
      idle_waves_ >= (agreed || brief() ? 1 : kMostIdleWaves) ||
      waves_ >= (brief() ? kMostBriefWaves : kMostWaves) + k_) {
    return false;
  }
  const std::size_t size = wave_size();
  if (found) {
    enter_moves(agreed ? confirming_moves(size) : size);
  }
  if (found && progress && !outclassed()) {
    enter_flat_moves();
  }
  if (!agreed) {
    enter_starts(size / 2);
  }
  if (!agreed && !problem_.map.restrictions()) {
    ++peels_;
    race_.enter(problem_.with_point_mass(peel(problem_, problem_.pooled(1), random_)), rule_for(0));
  }
  return true;
}

void Search::move_to(double fraction) {
  const Race sample =
      std::exchange(race_, Race(problem_, k_, {fraction, true}, Random(random_.word())));
  earlier_failures_ += sample.failures();
  const std::vector<Candidate>& optima = sample.optima();
  for (std::size_t rank = 0; rank < std::min(optima.size(), kMostPromoted); ++rank) {
    const double gap = optima[0].climb.value() - optima[rank].climb.value();
    if (gap / problem_.row_weight < kRivalGap && (promoted_ || !problem_.options.starts)) {
      race_.enter(optima[rank]);
    }
  }
}

bool Search::shows_every_class() const {
  if (race_.optima().empty()) {
    return false;
  }
  const Climb& best = race_.optima()[0].climb;
  return well_supported(problem_, best.theta(), best.mass(), best.unit_mass());
}

// The winner fits all the rows much worse than it fitted the sample, or not at all.
bool Search::sample_misled() const {
  if (race_.optima().empty()) {
    return true;
  }
  const double units =
      problem_.totals.grouped ? problem_.totals.units : static_cast<double>(problem_.totals.rows);
  const double chance = kMisleadingErrors / std::sqrt(units * sample_fraction_);
  const double optimism = static_cast<double>(problem_.free_parameters(k_)) /
                          (static_cast<double>(problem_.totals.rows) * sample_fraction_);
  return std::abs(sample_fit_ - race_.optima()[0].climb.value() / problem_.totals.weight) >
         chance + optimism;
}

void Search::accept(std::span<const double>& sums) {
  const bool was_racing = race_.racing();
  const bool was_finishing = finishing();
  const double bar = (bounded_score(problem_, 0, k_) - reach()) * problem_.row_weight / 2;
  race_.accept(sums, {brief() && explores(), race_.fraction() == 1 ? bar : -HUGE_VAL});
  if (was_finishing) {
    finish_->accept(sums);
  }
  if (std::optional<Climb> twins = std::exchange(twins_, std::nullopt)) {
    const std::size_t size = twins->reply_size();
    twins->accept(std::exchange(sums, sums.subspan(size)).first(size));
    if (!twins->failed()) {
      finish_.emplace(problem_, *twins);
    }
  }
  if (race_.racing()) {
    move_early();
  } else if (was_racing) {
    after_race();
  }
  if (race_.fraction() < 1 || race_.optima().empty()) {
    finish_.reset();
  } else if (const Climb& best = race_.winner().climb;
             was_racing && (!finish_ || !same_mixture(problem_, finish_->origin(), best.theta()))) {
    kept_up_to_ = -HUGE_VAL;
    finish_.emplace(problem_, best);
  }
}

void Search::after_race() {
  if (promoted_ ? !sample_misled() : begin_another_wave() || race_.fraction() == 1) {
    return;
  }
  if (!promoted_) {
    sample_fraction_ = race_.fraction();
    if (!race_.optima().empty()) {
      const Climb& best = race_.optima()[0].climb;
      sample_fit_ = best.value() / best.mass().sum();
      const double lead = (best.value() - race_.best_refused()) / problem_.row_weight;
      promoted_ = shows_every_class() && 2 * lead > kRefusedRival;
    }
    if (promoted_) {
      move_to(1);
      return;
    }
  }
  const double grown = sample_fraction_ * kSampleGrowth;
  const double larger = grown > kLargestSample ? 1 : grown;
  inherits_ =
      !promoted_ && !race_.optima().empty() && round_cost(problem_, k_, larger) > kFreeRoundCost;
  promoted_ = false;
  move_to(larger);
  begin_level();
}

void Search::report(Progress& progress) const {
  if (progress.stage != "search") {
    progress.stage = race_.racing() && !promoted_ ? "search" : "finish";
  }
  if (const double value = finish_ ? finish_->climb().log_likelihood() : NAN;
      std::isfinite(value)) {
    progress.log_likelihood = std::max(progress.log_likelihood.value_or(value), value);
  }
}

std::optional<Solution> Search::solution() const {
  if (!finish_) {
    return std::nullopt;
  }
  Solution solution = finish_->solution();
  if (is_bounded(problem_.options)) {
    const double value = std::max(race_.winner().climb.value(), finish_->penalised_value());
    solution.score = bounded_score(problem_, value, k_);
  }
  add_rivals(problem_, race_, solution);
  solution.search.starts = starts_ + peels_;
  solution.search.failed += earlier_failures_ + race_.failures();
  return solution;
}

}  // namespace wmlr
