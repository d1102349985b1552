#include "estimate/wasserstein/game.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimate/inference/unusual_rows.hpp"
#include "estimate/search/tuning.hpp"
#include "estimate/wasserstein/merges.hpp"
#include "wmlr/error.hpp"

namespace wmlr::wasserstein {
namespace {

constexpr std::size_t kMergedStarts = 11;
constexpr std::size_t kStartRounds = 40;
constexpr std::size_t kPaceRounds = 4;  // A start is dropped if, at the pace of so many rounds,
constexpr double kHopedPaces = 5;       // so many times as long would not catch the best.
constexpr std::size_t kCriticRounds = 15;
constexpr std::size_t kMostModels = 5;
constexpr double kBeyondChance = 3;  // Chance gives this multiple of its mean gain under 1 in 10.

// As shares of W₂².
constexpr double kStartPrecision = 1e-3;
constexpr double kModelPrecision = 1e-5;
constexpr double kSameMinimum = 0.02;

// Under this W₂², the witness is the likelihood's maximum itself.
constexpr double kSameAsWitness = 1e-6;

// The rows whose x a stage reads. On m of them, W₂² ends about terms/m above its least.
struct SampleSize {
  double rows;
  double per_term;
};
constexpr SampleSize kStartSample{200, 10};
constexpr SampleSize kModelSample{1500, 40};
constexpr SampleSize kDualSample{10'000, 200};

// A power of two. The sample holds `per_term` rows even of a factor's rarest level.
double fraction_for(const Problem& problem, const SampleSize& size) {
  const Totals& totals = problem.totals;
  const double rows = static_cast<double>(totals.rows) / totals.design_effect.value_or(1);
  const auto terms = static_cast<double>(problem.terms() + problem.class_terms());
  double share = std::max(size.rows, size.per_term * terms) / rows;
  for (std::size_t column = 0; column < problem.dimensions.first_effect(); ++column) {
    const double rarer = std::min(totals.centre[column], 1 - totals.centre[column]);
    if (rarer > 0 && is_indicator(problem, column)) {
      share = std::max(share, size.per_term / (rarer * rows));
    }
  }
  if (totals.smallest_remote_site > 0) {
    share = std::max(share,
                     tuning::kLeastRemoteSample / static_cast<double>(totals.smallest_remote_site));
  }
  return std::min(1.0, std::exp2(std::ceil(std::log2(share))));
}

double least_gain(const Problem& problem, const Descent& descent, double precision) {
  return precision * descent.value() + std::pow(problem.options.tolerance, 2);
}

const Descent& lowest(const std::vector<Descent>& descents) {
  const Descent& best = *std::ranges::min_element(descents, {}, &Descent::value);
  if (!std::isfinite(best.value())) {
    throw FitError(kRefusedBySite);
  }
  return best;
}

// A move that gains no more than chance would only follow the rows' noise.
bool is_beyond_chance(const Descent& descent) {
  return descent.gain(descent.rounds() - 1) > kBeyondChance * descent.gain_by_chance();
}

}  // namespace

Game::Game(const Problem& problem, Solution start, Witness witness, Goal goal)
    : first_witness_(std::move(witness)),
      goal_(goal),
      model_(problem, *first_witness_.problem),
      witness_(*first_witness_.problem, *first_witness_.problem),
      request_(first_witness_.request),
      models_{std::move(start)},
      witnesses_{witness_.map.constrained(first_witness_.theta)} {
  models_[0].theta = model_.map.constrained(models_[0].theta);
  goal == Goal::kNearestModel ? begin_starts() : begin_critic();
  ask();
}

double Game::fraction() const {
  if (stage_ == Stage::kStarts || stage_ == Stage::kModel) {
    return fraction_for(model_.problem, stage_ == Stage::kStarts ? kStartSample : kModelSample);
  }
  return std::max(tuning::kLargestSample, fraction_for(model_.problem, kDualSample));
}

bool Game::going(const Descent& descent) const {
  const Problem& problem = model_.problem;
  if (stage_ == Stage::kStarts) {
    const double best = std::ranges::min_element(descents_, {}, &Descent::value)->value();
    return descent.rounds() < kStartRounds &&
           !descent.settled(least_gain(problem, descent, kStartPrecision)) &&
           !(descent.value() - kHopedPaces * descent.gain(kPaceRounds) > best);
  }
  if (stage_ != Stage::kModel && descent.rounds() == 1) {
    return !descent.settled(kBeyondChance * descent.gain_by_chance());
  }
  if (stage_ == Stage::kCritic) {
    return descent.rounds() < kCriticRounds && !descent.settled(descent.gain_by_chance());
  }
  return descent.rounds() < problem.options.max_iterations.value_or(tuning::kDefaultIterations) &&
         !at_minimum(descent);
}

// No distance is under 0, so a dual that falls further only shows a weak critic.
bool Game::at_minimum(const Descent& descent) const {
  const double precision = stage_ == Stage::kModel ? kModelPrecision : kStartPrecision;
  return descent.value() <= 0 || descent.settled(least_gain(model_.problem, descent, precision));
}

void Game::ask() {
  request_.queries.clear();
  const auto ask_of = [this](const Parameters& model, const Parameters& witness,
                             TransportDetail detail) {
    request_.queries.push_back(
        transport_query(stage_ <= Stage::kModel ? QueryKind::kTransport : QueryKind::kDual,
                        {model_, model}, {witness_, witness}, fraction(), detail,
                        stage_ == Stage::kCritic ? Mover::kWitness : Mover::kModel));
  };
  const auto ask_every_witness = [&](const Parameters& model, TransportDetail detail) {
    for (const Parameters& witness : witnesses_) {
      ask_of(model, witness, detail);
    }
  };
  for (std::size_t index = 0; stage_ == Stage::kVerdict && index < models_.size(); ++index) {
    ask_every_witness(models_[index].theta, TransportDetail::kValue);
  }
  for (std::size_t index = 0; index < descents_.size(); ++index) {
    const Descent& descent = descents_[index];
    if (going(descent) && stage_ == Stage::kCritic) {
      ask_of(models_.rbegin()[to_index(index)].theta, descent.trial(), descent.detail());
    } else if (going(descent)) {
      ask_every_witness(descent.trial(), descent.detail());
    }
  }
}

// Every critic bounds a model's distance from below, so the highest speaks for it. The queries of
// a round have one layout.
Reading Game::read_highest(std::span<const double>& sums) const {
  Reading highest = model_.read(request_.queries[0], sums);
  for (std::size_t index = 1; index < witnesses_.size(); ++index) {
    Reading reading = model_.read(request_.queries[0], sums);
    if (std::isnan(reading.value) || reading.value > highest.value) {
      highest = std::move(reading);
    }
  }
  return highest;
}

void Game::accept(std::span<const double> sums) {
  stage_ == Stage::kVerdict ? judge(sums) : take_readings(sums);
  if (!done()) {
    ask();
  }
}

void Game::take_readings(std::span<const double> sums) {
  std::vector<Descent*> moving;
  for (Descent& descent : descents_) {
    if (going(descent)) {
      moving.push_back(&descent);
    }
  }
  const bool climbs = stage_ == Stage::kCritic;
  for (Descent* descent : moving) {
    Reading reading = climbs ? witness_.read(request_.queries[0], sums) : read_highest(sums);
    reading.value *= climbs ? -1 : 1;
    descent->accept(reading);
  }
  if (std::ranges::any_of(descents_, [this](const Descent& descent) { return going(descent); })) {
    return;
  }
  if (stage_ == Stage::kStarts) {
    after_starts();
  } else if (climbs) {
    after_critic();
  } else {
    after_model();
  }
}

void Game::begin(Stage stage, const Parameters& start) {
  descents_ = {Descent(model_, start)};
  stage_ = stage;
}

void Game::begin_starts() {
  const Problem& problem = model_.problem;
  const FitOptions& options = problem.options;
  const Problem& richer = witness_.problem;
  if (richer.family_shapes() > 0 &&
      first_witness_.theta.row(richer.shape_row()).minCoeff() < std::log(kLeastDegrees)) {
    result_.warnings.push_back(
        {"infinite-distance",
         {.values = {{"df", kLeastDegrees}}, .remedy = {{"objective", "likelihood"}}}});
  }
  if (first_witness_.cut_short) {
    result_.warnings.push_back({"critic-cut-short", {.values = {{"k", witnesses_[0].cols()}}}});
  }
  begin(Stage::kStarts, options.start ? problem.from_model(*options.start) : models_[0].theta);
  const std::size_t merges = options.starts.value_or(options.start ? 1 : 1 + kMergedStarts) - 1;
  for (const Parameters& start : merged_starts(problem, {witness_, witnesses_[0]}, merges)) {
    descents_.emplace_back(model_, start);
  }
}

void Game::after_starts() {
  const Descent& best = lowest(descents_);
  if (!model_.problem.options.start && descents_[0].value() < kSameAsWitness) {
    return begin_critic();
  }
  result_.search.starts = descents_.size();
  for (const Descent& descent : descents_) {
    result_.search.reached += descent.value() <= (1 + kSameMinimum) * best.value() ? 1 : 0;
    result_.search.failed += std::isfinite(descent.value()) ? 0 : 1;
  }
  begin(Stage::kModel, best.theta());
}

// Each model meets a critic of its own, or it would seem nearer than those that have.
void Game::after_model() {
  const Descent& descent = lowest(descents_);
  if (stage_ == Stage::kAnswer && !is_beyond_chance(descent)) {
    return finish();
  }
  Solution& model = models_.emplace_back();
  model.theta = descent.theta();
  // W₂² is the squared gap of the means, plus a part that one class's line does not change. So the
  // nearest single line is that of least squares, which is 0 in these coordinates. A witness's
  // shape is only approximate, and would tilt it.
  if (model.theta.cols() == 1 && witness_.problem.height() > model_.problem.height()) {
    model.theta.topRows(model_.problem.terms()).setZero();
  }
  model.converged = at_minimum(descent);
  model.termination =
      model.converged ? Message("distance-settled", {})
                      : Message("iteration-limit", {.values = {{"iterations", descent.rounds()}}});
  begin_critic();
}

void Game::begin_critic() {
  descents_.assign(models_.size() - duals_.size(), Descent(witness_, witnesses_[0]));
  stage_ = Stage::kCritic;
}

void Game::after_critic() {
  for (auto climb = descents_.rbegin(); climb != descents_.rend(); ++climb) {
    by_chance_.push_back(climb->gain_by_chance() * fraction());
  }
  for (const Descent& climb : descents_) {
    if (is_beyond_chance(climb)) {
      witnesses_.push_back(climb.theta());
    }
  }
  descents_.clear();
  stage_ = Stage::kVerdict;
}

// A climbed witness is a good critic but no longer a law of the data, so the model answers it on
// the dual, and does not move towards it. Of equal distances, the later model's wins.
void Game::judge(std::span<const double> sums) {
  duals_.clear();
  nearest_ = 0;
  for (std::size_t index = 0; index < models_.size(); ++index) {
    Reading& dual = duals_.emplace_back(read_highest(sums));
    dual.value -= by_chance_[index];
    if (!std::isfinite(dual.value + dual.std_error)) {
      throw FitError(kRefusedBySite);
    }
    nearest_ = dual.value <= std::max(duals_[nearest_].value, 0.0) ? index : nearest_;
  }
  if (goal_ == Goal::kDistanceOfStart || models_.size() == kMostModels ||
      duals_[nearest_].value <= 0) {
    return finish();
  }
  begin(Stage::kAnswer, models_[nearest_].theta);
}

void Game::finish() {
  const Solution& chosen = models_[nearest_];
  const Reading& least = duals_[nearest_];
  if (nearest_ == 0) {
    result_.search = chosen.search;
    result_.warnings.push_back({"no-nearer-model", {.remedy = {{"objective", "likelihood"}}}});
  }
  // Were the first witness the data's law, no critic could beat it.
  if (witnesses_.size() > 1) {
    result_.warnings.push_back({"critic-misfit", {}});
  }
  const Problem& problem = model_.problem;
  result_.theta = chosen.theta;
  result_.mass = problem.priors(chosen.theta) * problem.totals.weight;
  result_.converged = chosen.converged;
  result_.termination = chosen.termination;

  // At worst a group's rows are as one. The critic may be weak, so the interval has no upper end.
  const double unit = witness_.problem.scale * witness_.problem.scale;
  const auto root = [](double square) { return std::sqrt(std::max(square, 0.0)); };
  std_error_ = unit * least.std_error * std::sqrt(problem.totals.weight / problem.totals.units);
  const double margin =
      std_error_ * normal_family().quantile(Tail::kUpper, 1 - problem.options.level, {});
  distance_ = {root(unit * least.value), root(unit * least.value - margin), NAN,
               root(unit * duals_[0].value), to_size(witnesses_[0].cols())};
  stage_ = Stage::kDone;
}

}  // namespace wmlr::wasserstein
