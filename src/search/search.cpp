#include "search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "search/moves.hpp"
#include "search/rivals.hpp"
#include "search/tuning.hpp"

namespace wmlr {

using namespace tuning;

namespace {

// A power of two, so that searches for several k share their subsamples.
double first_fraction(const Problem& problem, std::size_t k) {
  if (k == 1 || problem.symmetric() || problem.options.start) {
    return 1;
  }
  const auto classes = static_cast<double>(k);
  const double rows = std::max(kLeastSampleRows, kSampleRowsPerCoefficient * classes *
                                                     static_cast<double>(problem.terms() + 2));
  const double share =
      std::max(rows / static_cast<double>(problem.totals.rows),
               problem.totals.grouped ? kSampleGroupsPerClass * classes / problem.totals.units : 0);
  const double fraction = std::exp2(std::ceil(std::log2(share)));
  return fraction > kLargestSample ? 1 : fraction;
}

// Roughly the nanoseconds of one climb's round. It is a formula, so that a fit is repeatable.
double round_cost(const Problem& problem, std::size_t k, double fraction) {
  const auto width = static_cast<double>(problem.shape.width());
  const double rows = static_cast<double>(problem.totals.rows) * fraction;
  return static_cast<double>(k) *
         (4000 + width * width * (2 + width / 20) + rows * (4 + width / 4 + width * width / 200));
}

// What the best of many surplus components may add to the log-likelihood: BIC's price for one.
double gain_by_chance(const Problem& problem, std::size_t k) {
  const auto parameters = problem.free_parameters(k + 1) - problem.free_parameters(k);
  return static_cast<double>(parameters) * std::log(static_cast<double>(problem.totals.rows)) / 2 /
         problem.rows_per_weight();
}

std::string describe_ending(Ending ending, const FitOptions& options, const Climb& climb) {
  if (ending == Ending::kConverged) {
    return fmt::format("the parameters changed by less than {:g}", options.tolerance);
  }
  if (ending == Ending::kNone) {
    return "a smaller k fitted far better";
  }
  return ending == Ending::kFlat
             ? "the log-likelihood stopped rising"
             : fmt::format("the limit of {} iterations was reached", climb.rounds());
}

}  // namespace

Search::Search(const Problem& problem, std::size_t k, Matrix directions)
    : problem_(problem),
      k_(k),
      directions_(std::move(directions)),
      random_(problem.options.seed, k),
      race_(problem, k, first_fraction(problem, k), Random(random_.word())) {
  begin_level();
}

bool Search::explores() const {
  return k_ > 1 && !problem_.options.starts && !problem_.options.start && !problem_.symmetric();
}

bool Search::brief() const { return outclassed_ || first_fraction(problem_, k_) < 1; }

void Search::set_outclassed(bool outclassed) {
  outclassed_ = outclassed;
  race_.set_polish(!outclassed);
}

void Search::grow_from(const Solution& smaller) {
  const std::vector<Candidate>& optima = race_.optima();
  const bool ahead = !optima.empty() && optima[0].grade == Grade::kSound &&
                     optima[0].climb.log_likelihood() > smaller.log_likelihood;
  if (ahead || !explores() || !smaller.sound || grown_from_ == smaller.log_likelihood) {
    return;
  }
  grown_from_ = smaller.log_likelihood;
  finishing_ = false;
  for (std::size_t number = 0; number < kGrowths; ++number) {
    race_.enter_move(grow(problem_, smaller.theta, number, random_), rule_for(0));
  }
}

std::size_t Search::wave_size() const {
  const double cost = round_cost(problem_, k_, race_.fraction());
  const double affordable = kFreeRoundCost / cost;
  const auto usual = static_cast<double>(6 + 2 * k_);
  return static_cast<std::size_t>(
      std::clamp(affordable, std::clamp(kDearRoundCost / cost, kSmallestWave, usual),
                 std::max(usual, kLargestWave)));
}

const UpdateRule& Search::rule_for(std::size_t number) const {
  const Method method = problem_.options.method;
  if (method == Method::kWmlr || (method == Method::kAuto && number % kWmlrTurn == 1)) {
    return kWmlr;
  }
  const bool light = method == Method::kAuto && number > 0 && prefers_light_rounds(problem_, k_);
  return light || method == Method::kGem ? kGradientEm : kEm;
}

void Search::enter_starts(std::size_t count) {
  for (const std::size_t end = starts_ + count; starts_ < end; ++starts_, ++entered_here_) {
    race_.enter(make_start(problem_, k_, starts_, directions_, race_.fraction(), random_),
                rule_for(starts_));
  }
}

void Search::enter_moves(std::size_t count) {
  const Parameters best = race_.optima().front().climb.theta();
  for (std::size_t number = 0; number < count; ++number, ++entered_here_) {
    race_.enter_move(make_move(problem_, best, number, random_), rule_for(kWmlrTurn * number));
  }
}

void Search::begin_level() {
  const FitOptions& options = problem_.options;
  waves_ = idle_waves_ = entered_here_ = 0;
  record_.reset();
  finishing_ = false;
  if (options.start) {
    race_.enter(problem_.from_model(*options.start), rule_for(starts_++));
    enter_starts(options.starts.value_or(1) - 1);
  } else if (k_ == 1) {
    enter_starts(1);
  } else if (options.starts) {
    starts_ = earlier_failures_ = 0;  // On a larger sample, the same number of starts over again.
    enter_starts(*options.starts);
  } else {
    enter_starts(problem_.symmetric() ? 4 : wave_size());
  }
}

bool Search::begin_another_wave() {
  const std::vector<Candidate>& optima = race_.optima();
  const bool found = !optima.empty();
  const double least_gain = brief() ? gain_by_chance(problem_, k_) : kSameOptimum;
  const bool progress =
      found && (!record_ || std::pair(optima[0].grade,
                                      optima[0].climb.log_likelihood() - least_gain) > *record_);
  if (progress) {
    record_ = {optima[0].grade, optima[0].climb.log_likelihood()};
  }
  ++waves_;
  idle_waves_ = progress ? 0 : idle_waves_ + 1;
  const bool agreed = found && optima[0].grade == Grade::kSound &&
                      static_cast<double>(optima[0].arrivals.starts + optima[0].arrivals.moves) >=
                          kAgreeingShare * static_cast<double>(entered_here_);
  if (!explores() || idle_waves_ >= (agreed || brief() ? 1 : kMostIdleWaves) ||
      waves_ >= (brief() ? kMostBriefWaves : kMostWaves) + k_) {
    return false;
  }
  const std::size_t size = wave_size();
  if (found) {
    enter_moves(agreed ? std::max<std::size_t>(size / 2, 4) : size);
  }
  if (!agreed) {
    enter_starts(size / 2);
    ++peels_;
    race_.enter(peel(problem_, Parameters::Zero(problem_.height(), 1), random_), rule_for(0));
  }
  return true;
}

void Search::move_to(double fraction) {
  const Race sample = std::exchange(race_, Race(problem_, k_, fraction, Random(random_.word())));
  earlier_failures_ += sample.failures();
  const std::vector<Candidate>& optima = sample.optima();
  for (std::size_t rank = 0; rank < std::min(optima.size(), kMostPromoted); ++rank) {
    const double gap = optima[0].climb.log_likelihood() - optima[rank].climb.log_likelihood();
    if (optima[rank].grade == optima[0].grade && gap * problem_.rows_per_weight() < kRivalGap &&
        (finishing_ || !problem_.options.starts)) {
      race_.enter(optima[rank]);
    }
  }
}

// The winner fits all the rows much worse than it fitted the sample, or not at all.
bool Search::sample_misled() const {
  if (race_.optima().empty() || race_.optima()[0].grade != Grade::kSound) {
    return true;
  }
  const double units =
      problem_.totals.grouped ? problem_.totals.units : static_cast<double>(problem_.totals.rows);
  const double chance = kMisleadingErrors / std::sqrt(units * sample_fraction_);
  const double optimism = static_cast<double>(problem_.free_parameters(k_)) /
                          (static_cast<double>(problem_.totals.rows) * sample_fraction_);
  return std::abs(sample_fit_ - race_.optima()[0].climb.log_likelihood() / problem_.totals.weight) >
         chance + optimism;
}

void Search::accept(std::span<const double>& sums) {
  const bool was_racing = race_.racing();
  race_.accept(sums, brief() && explores());
  if (!was_racing || race_.racing()) {
    return;
  }
  race_.admit_narrow_optima(2 * gain_by_chance(problem_, k_));
  if (finishing_ ? !sample_misled() : begin_another_wave() || race_.fraction() == 1) {
    return;
  }
  if (!finishing_) {
    sample_fraction_ = race_.fraction();
    if (!race_.optima().empty() && race_.optima()[0].grade == Grade::kSound) {
      const Climb& best = race_.optima()[0].climb;
      sample_fit_ = best.log_likelihood() / best.mass().sum();
      finishing_ = well_supported(problem_, best.theta(), best.mass(), best.unit_mass());
    }
    if (finishing_) {
      move_to(1);
      return;
    }
  }
  finishing_ = false;
  const double larger = sample_fraction_ * kSampleGrowth;
  move_to(larger > kLargestSample ? 1 : larger);
  begin_level();
}

void Search::report(Progress& progress) const {
  if (progress.stage != "search") {
    progress.stage = race_.racing() && !finishing_ ? "search" : "finish";
  }
  for (const auto* candidates : {&race_.optima(), &race_.running()}) {
    for (const Candidate& candidate : *candidates) {
      const double value = candidate.climb.log_likelihood();
      if (race_.fraction() == 1 && candidate.grade == Grade::kSound && std::isfinite(value)) {
        progress.log_likelihood = std::max(progress.log_likelihood.value_or(value), value);
      }
    }
  }
}

std::optional<Solution> Search::solution() const {
  const std::vector<Candidate>& optima = race_.optima();
  if (optima.empty()) {
    return std::nullopt;
  }
  const Climb& best = optima[0].climb;
  const Ending ending = ending_of(problem_, best, problem_.options.tolerance);
  Solution solution{ending == Ending::kConverged ? best.next_theta() : best.theta(),
                    best.log_likelihood(),
                    optima[0].grade == Grade::kSound,
                    ending == Ending::kConverged || ending == Ending::kFlat,
                    describe_ending(ending, problem_.options, best),
                    best.history(),
                    summarise_search(optima),
                    warn_of_narrow_optimum(problem_, optima)};
  solution.search.starts = starts_ + peels_;
  solution.search.failed += earlier_failures_ + race_.failures();
  return solution;
}

}  // namespace wmlr
