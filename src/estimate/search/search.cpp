#include "estimate/search/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimate/optimize/penalty.hpp"
#include "estimate/search/likeness.hpp"
#include "estimate/search/moves.hpp"
#include "estimate/search/rivals.hpp"
#include "estimate/search/starts.hpp"
#include "estimate/search/subsample.hpp"
#include "estimate/search/tuning.hpp"

namespace wmlr {
namespace {

// The best optimum is trusted once this share of the starts has reached it.
constexpr double kAgreeingShare = 0.25;

// Even the smallest wave of moves has room for each of the main kinds.
constexpr std::size_t kFewestMoves = 4;

// The pair ±β has few optima.
constexpr std::size_t kSymmetricStarts = 4;

// So many of a sample's best optima go on to the next sample.
constexpr std::size_t kCarriedOptima = 3;

// A k that is outclassed will not be chosen, so its row in the table of k gets only these rounds.
constexpr std::size_t kOutclassedFinish = 6;

// Behind a shape with fewer classes, a wave is idle unless it makes up this share of the lead.
constexpr double kShareOfLead = 0.2;

// A start that is given alone goes straight to the plain maximum.
bool is_bounded(const FitOptions& options) {
  return !options.start || options.starts.value_or(1) > 1;
}

}  // namespace

Search::Search(const Problem& problem, std::size_t k, Matrix directions, const SearchRules& rules,
               std::optional<Parameters> known)
    : problem_(problem),
      k_(k),
      directions_(std::move(directions)),
      rules_(rules),
      known_(std::move(known)),
      start_random_(problem.options.seed, k),
      move_random_(start_random_.word()),
      race_(problem, k,
            {rules.subsamples ? first_fraction(problem, k) : 1, is_bounded(problem.options)},
            rules_) {}

// The starts are made only now, when their budget is known.
void Search::add_queries(std::vector<Query>& queries) {
  if (starts_ == 0) {
    begin_starts();
  }
  race_.add_queries(queries);
  if (finishing()) {
    queries.push_back(finish_->climb().query());
  }
  if (split_smaller_) {
    queries.push_back(split_smaller_->query());
  }
}

void Search::accept(std::span<const double>& sums) {
  const bool was_racing = racing();
  const bool was_finishing = finishing();
  race_.accept(sums, budget());
  if (was_finishing) {
    finish_->accept(sums);
  }
  if (std::optional<Climb> split = std::exchange(split_smaller_, std::nullopt)) {
    accept_front(*split, sums);
    if (!split->failed()) {
      finish_.emplace(problem_, *split);
    }
  }
  if (was_racing) {
    advance();
    follow_winner();
  }
}

// The search is over when this enters no candidate into an empty race.
void Search::advance() {
  if (racing()) {
    // The first moves do not wait for the slowest starts, since rounds are what costs most across
    // sites. If those starts come to agree, these are the only moves.
    if (phase_ == Phase::kStarts && leader_has_settled() && explores() && !outclassed() &&
        rules_.early_moves) {
      end_wave();
      begin_moves();
    }
    return;
  }
  if (phase_ == Phase::kAllRows) {
    if (sample_misled()) {
      begin_larger_sample();
    }
    return;
  }
  end_wave();
  if (wants_another_wave()) {
    return starts_agree() ? begin_moves() : begin_restarts();
  }
  if (fraction() < 1) {
    sample_.fraction = fraction();
    return sample_suffices() ? begin_all_rows() : begin_larger_sample();
  }
}

void Search::begin_starts() {
  const FitOptions& options = problem_.options;
  if (known_) {
    enter_start(*known_);
  }
  if (options.start) {
    enter_start(problem_.from_model(*options.start));
  } else if (problem_.labelled) {
    enter_start(problem_.with_point_mass(problem_.pooled(to_index(k_))), true);
  }
  if (options.start || problem_.labelled) {
    enter_starts(options.starts.value_or(1) - 1);
  } else {
    const std::size_t wave = problem_.symmetric() ? kSymmetricStarts : budget().wave;
    enter_starts((k_ == 1 ? 1 : options.starts.value_or(wave)) - (known_ ? 1 : 0));
  }
}

void Search::begin_moves() {
  phase_ = Phase::kMoves;
  enter_moves(std::max(budget().wave / 2, kFewestMoves));
}

void Search::begin_restarts() {
  phase_ = Phase::kRestarts;
  const std::size_t wave = budget().wave;
  if (!race_.optima().empty()) {
    enter_moves(wave);
  }
  enter_starts(wave / 2);
}

void Search::begin_all_rows() {
  sample_.fit = race_.best_settled() / race_.optima()[0].climb.mass().sum();
  phase_ = Phase::kAllRows;
  waves_ = {};
  race_.move_to(1, rules_.runners_up ? kCarriedOptima : 1);
}

// Where rounds are dear, the optima of the smaller sample stand in for starts and restarts. They
// cannot if that sample has just misled the search.
void Search::begin_larger_sample() {
  const double larger = next_fraction(sample_.fraction);
  const bool inherits = rules_.inherited_starts && phase_ != Phase::kAllRows && explores() &&
                        !race_.optima().empty() && !rounds_are_cheap(problem_, k_, larger);
  phase_ = Phase::kStarts;
  waves_ = {.idle = inherits ? budget().idle_waves : 0};
  if (explores()) {
    race_.move_to(larger, rules_.runners_up ? kCarriedOptima : 1);
  } else {
    // The user named the number of starts, so the same number is made over again.
    race_ = Race(problem_, k_, {larger, true}, rules_);
    starts_ = 0;
  }
  if (!inherits) {
    begin_starts();
  }
}

void Search::follow_winner() {
  if (fraction() < 1 || race_.optima().empty()) {
    finish_.reset();
  } else if (const Climb& best = race_.winner().climb;
             !finish_ || !same_mixture(problem_, finish_->origin(), best.theta())) {
    smaller_.matched_likelihood = -HUGE_VAL;
    finish_.emplace(problem_, best);
  }
}

void Search::end_wave() {
  ++waves_.count;
  waves_.gained = race_.best_settled() > waves_.record + budget().least_gain;
  if (waves_.gained) {
    waves_.record = race_.best_settled();
  }
  if (phase_ != Phase::kStarts && waves_.gained) {
    waves_.idle = 0;
  } else if (phase_ == Phase::kRestarts) {
    ++waves_.idle;
  }
}

bool Search::leader_has_settled() const {
  return !race_.optima().empty() && race_.best_settled() >= race_.best_running();
}

bool Search::starts_agree() const {
  return !race_.optima().empty() &&
         (!rules_.restarts || static_cast<double>(race_.optima()[0].starts) >=
                                  kAgreeingShare * static_cast<double>(starts_));
}

// Three lines can fit far better than one where two do not, so the k after a surplus one still has
// its starts. But it has no more than those, unless they find clear classes.
bool Search::wants_another_wave() const {
  const Budget allowed = budget();
  const bool doubtful = smaller_.surplus && fraction() < 1 && !sample_is_clear();
  return explores() && !doubtful && score() <= reach() && waves_.count < allowed.waves &&
         (waves_.gained || (!starts_agree() && waves_.idle < allowed.idle_waves));
}

bool Search::sample_is_clear() const {
  return !race_.optima().empty() && shows_every_class(problem_, race_.optima()[0].climb);
}

// With more rows, a site may give its sums to a close rival that it refused.
bool Search::sample_suffices() const {
  const double lead = bounded_score(problem_, race_.refusals().best, k_) -
                      bounded_score(problem_, race_.best_settled(), k_);
  return sample_is_clear() && lead > tuning::kRefusedRival;
}

bool Search::sample_misled() const {
  const double fit = race_.best_settled() / problem_.totals.weight;
  return race_.optima().empty() ||
         (rules_.sample_check &&
          differs_beyond_chance(problem_, k_, sample_.fraction, fit - sample_.fit));
}

void Search::enter_start(const Parameters& theta, bool labelled) {
  Climb climb(problem_, start_solver(problem_, k_, starts_++), theta, race_.target());
  if (labelled) {
    climb.follow_labels();
  }
  race_.enter({std::move(climb), 1});
}

void Search::enter_starts(std::size_t count) {
  for (std::size_t made = 0; made < count; ++made) {
    enter_start(problem_.with_point_mass(
        make_start(problem_, k_, starts_, directions_, start_random_, rules_)));
  }
}

// Flat moves hardly depend on chance, so each best optimum has them only once.
void Search::enter_moves(std::size_t count) {
  const Parameters best = problem_.regressions(race_.optima()[0].climb.theta());
  for (std::size_t number = 0; rules_.moves && number < count; ++number) {
    enter_move(make_move(problem_, best, number, move_random_, rules_), number);
  }
  if (rules_.flat_moves && waves_.gained && !outclassed() && problem_.intercept &&
      !problem_.sigma_fixed()) {
    const auto levels = static_cast<double>(budget().flat_moves);
    for (double level = 0; level < levels; ++level) {
      enter_move(flat_move(problem_, best, (level + move_random_.uniform()) / levels), 0);
    }
  }
}

void Search::enter_move(const Parameters& regressions, std::size_t number) {
  race_.enter({Climb(problem_, move_solver(problem_, k_, number),
                     problem_.with_point_mass(regressions), race_.target())});
}

// Growth gives a k that is out of reach its only moves. It also helps a k that has ended no
// likelier than the one before it, which cannot be its best.
void Search::grow_from(const Solution& smaller) {
  if (!explores() || !smaller.score) {
    return;
  }
  const bool surplus = score() > reach();
  smaller_.surplus = rules_.second_surplus && *smaller.score > reach();
  if (surplus && done()) {
    keep_up_with(smaller);
  }
  const bool behind =
      done() && score().value_or(HUGE_VAL) >= *smaller.score + price_of_one_more(problem_, k_ - 1);
  const bool worth_growing = surplus ? !smaller_.surplus && phase_ != Phase::kAllRows : behind;
  const bool is_new = *smaller.score <= smaller_.grown_score - 2 * tuning::kSameOptimum;
  if (!rules_.growth || !worth_growing || !is_new) {
    return;
  }
  smaller_.grown_score = *smaller.score;
  phase_ = racing() ? phase_ : Phase::kMoves;
  const Parameters fewer = problem_.regressions(smaller.theta);
  for (std::size_t number = 0; number < kFirstGrowths + (surplus ? budget().wave : 0); ++number) {
    enter_move(grow(problem_, fewer, number, move_random_), 0);
  }
}

// A row in the table of k must not show a lower likelihood than the row before. So if the finish is
// behind the smaller fit, it begins again from that fit with a class split in two.
void Search::keep_up_with(const Solution& smaller) {
  if (smaller.history.empty() || !finish_) {
    return;
  }
  const double likelihood = smaller.history.back().log_likelihood;
  if (likelihood > std::max(smaller_.matched_likelihood, finish_->climb().log_likelihood())) {
    smaller_.matched_likelihood = likelihood;
    const Parameters split = grow(problem_, problem_.regressions(smaller.theta), 0, move_random_);
    split_smaller_.emplace(problem_, move_solver(problem_, k_, 0), problem_.with_point_mass(split),
                           Target());
  }
}

// Without exploring, every start climbs to its end, whatever the smaller values of k have scored.
Budget Search::budget() const {
  const bool large = rules_.brief_on_large_data && first_fraction(problem_, k_) < 1;
  SearchRules rules = rules_;
  const double behind = score().value_or(HUGE_VAL) - smaller_.rival_score;
  const bool trails_a_shape = std::isfinite(smaller_.rival_score) && behind > 0;
  rules.wide_waves &= !trails_a_shape;
  Budget allowed = budget_for(problem_, k_, fraction(), explores() && (large || outclassed()),
                              explores() ? smaller_.best_score : HUGE_VAL, rules);
  if (trails_a_shape && std::isfinite(behind)) {
    allowed.least_gain =
        std::max(allowed.least_gain, kShareOfLead * behind * problem_.evidence_weight / 2);
  }
  return allowed;
}

// Whether the search may go beyond its first starts.
bool Search::explores() const {
  return k_ > 1 && !problem_.options.starts && !problem_.options.start && !problem_.labelled &&
         !problem_.symmetric();
}

bool Search::outclassed() const {
  return score() > outclassed_above(std::min(smaller_.best_score, smaller_.rival_score));
}

double Search::reach() const { return out_of_reach_above(problem_, k_, smaller_.best_score); }

bool Search::finishing() const {
  return finish_ && finish_->ending() == Ending::kNone &&
         !(outclassed() && finish_->rounds() >= kOutclassedFinish);
}

std::optional<double> Search::score() const {
  const double best = std::max(race_.best_settled(), race_.best_running());
  if (fraction() < 1 || !std::isfinite(best)) {
    return std::nullopt;
  }
  return bounded_score(problem_, best, k_);
}

bool Search::refused() const {
  return race_.refusals().any && (!finish_ || 2 * race_.refusals().starts > starts_);
}

double Search::refused_score() const {
  const bool unfinished = finish_ && finish_->refused();
  const double best = unfinished ? race_.winner().climb.value() : -HUGE_VAL;
  return bounded_score(problem_, std::max(best, race_.refusals().best), k_);
}

void Search::report(Progress& progress) const {
  if (progress.stage != "search") {
    progress.stage = racing() && phase_ != Phase::kAllRows ? "search" : "finish";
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
  solution.search.starts = starts_;
  solution.search.failed = race_.failed_starts();
  return solution;
}

}  // namespace wmlr
