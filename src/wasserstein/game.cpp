#include "wasserstein/game.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/unusual_rows.hpp"
#include "search/tuning.hpp"
#include "wasserstein/merges.hpp"
#include "wmlr/error.hpp"

namespace wmlr::wasserstein {
namespace {

constexpr std::size_t kMergedStarts = 11;
constexpr std::size_t kStartRounds = 40;
constexpr std::size_t kPaceRounds = 4;  // A start is dropped if, at the pace of so many rounds,
constexpr double kHopedPaces = 5;       // so many times as long would not catch the best.
constexpr std::size_t kCriticRounds = 15;
constexpr std::size_t kMostWitnesses = 4;
constexpr double kBeyondChance = 3;  // Chance gives this multiple of its mean gain under 1 in 10.

// As shares of W₂².
constexpr double kStartPrecision = 1e-3;
constexpr double kModelPrecision = 1e-5;
constexpr double kSameMinimum = 0.02;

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
  for (std::size_t column = 0; column < problem.shape.first_effect(); ++column) {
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

}  // namespace

Game::Game(const Problem& problem, std::unique_ptr<Problem> unconstrained,
           std::size_t largest_witness, MakeSearch make_search)
    : unconstrained_(std::move(unconstrained)),
      model_(problem),
      witness_(*unconstrained_),
      search_(problem, *unconstrained_, largest_witness, std::move(make_search)) {}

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
  if (stage_ == Stage::kModel) {
    return descent.rounds() < problem.options.max_iterations.value_or(tuning::kDefaultIterations) &&
           !descent.settled(least_gain(problem, descent, kModelPrecision));
  }
  return descent.rounds() < kCriticRounds &&
         !descent.settled((descent.rounds() == 1 ? kBeyondChance : 1) * descent.gain_by_chance());
}

void Game::add_queries(std::vector<Query>& queries) {
  if (stage_ == Stage::kWitness) {
    return search_.add_queries(queries);
  }
  asked_.clear();
  const auto ask = [this](QueryKind kind, const Parameters& model, const Parameters& witness,
                          TransportDetail detail) {
    asked_.push_back(
        transport_query(kind, {model_, model}, {witness_, witness}, fraction(), detail));
  };
  if (stage_ == Stage::kVerdict) {
    for (const Solution& model : models_) {
      for (const Parameters& witness : witnesses_) {
        ask(QueryKind::kDual, model.theta, witness, TransportDetail::kValue);
      }
    }
  }
  for (const Descent& descent : descents_) {
    if (going(descent) && stage_ == Stage::kCritic) {
      ask(QueryKind::kDual, models_.back().theta, descent.trial(), descent.detail());
    } else if (going(descent)) {
      ask(QueryKind::kTransport, descent.trial(), witnesses_.back(), descent.detail());
    }
  }
  queries.insert(queries.end(), asked_.begin(), asked_.end());
}

void Game::accept(std::span<const double>& sums) {
  if (stage_ == Stage::kWitness) {
    search_.accept(sums);
    return search_.done() ? begin_starts() : void();
  }
  if (stage_ == Stage::kVerdict) {
    return judge(sums);
  }
  std::vector<Descent*> moving;
  for (Descent& descent : descents_) {
    if (going(descent)) {
      moving.push_back(&descent);
    }
  }
  const bool climbs = stage_ == Stage::kCritic;
  for (std::size_t index = 0; index < moving.size(); ++index) {
    Reading reading = (climbs ? witness_ : model_).read(asked_[index], sums);
    reading.value *= climbs ? -1 : 1;
    moving[index]->accept(reading);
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
  descents_ = {Descent(stage == Stage::kCritic ? witness_ : model_, start)};
  stage_ = stage;
}

void Game::begin_starts() {
  const Problem& problem = model_.problem;
  const FitOptions& options = problem.options;
  const std::optional<Solution> likelihood_fit = search_.likelihood_fit();
  const std::optional<Solution> witness = search_.witness();
  if (!likelihood_fit || !witness) {
    throw FitError(search_.refused()
                       ? kRefusedBySite
                       : fmt::format("no fit exists: --objective wasserstein needs mixtures of {} "
                                     "and of {} components, and every start of one of them lost a "
                                     "component; try a smaller k",
                                     options.k, options.k + 1));
  }
  if (problem.shapes > 0 &&
      witness->theta.row(problem.shape_row()).minCoeff() < std::log(kLeastDegrees)) {
    result_.warnings.push_back(fmt::format(
        "some of the noise has under {} degrees of freedom, so its distance from any model may be "
        "infinite; prefer --objective likelihood",
        kLeastDegrees));
  }
  if (search_.cut_short()) {
    result_.warnings.push_back(fmt::format(
        "the critic's mixture stopped at {} components, and the data may hold more, so the true "
        "distance may be larger",
        witness->theta.cols()));
  }
  models_.emplace_back().theta = model_.map.constrained(likelihood_fit->theta);
  witnesses_ = {witness_.map.constrained(witness->theta)};

  begin(Stage::kStarts, options.start ? problem.from_model(*options.start) : models_[0].theta);
  const std::size_t merges = options.starts.value_or(options.start ? 1 : 1 + kMergedStarts) - 1;
  for (const Parameters& start : merged_starts(problem, {witness_, witnesses_[0]}, merges)) {
    descents_.emplace_back(model_, start);
  }
}

void Game::after_starts() {
  const Descent& best = lowest(descents_);
  result_.search.starts = descents_.size();
  for (const Descent& descent : descents_) {
    result_.search.reached += descent.value() <= (1 + kSameMinimum) * best.value() ? 1 : 0;
    result_.search.failed += std::isfinite(descent.value()) ? 0 : 1;
  }
  begin(Stage::kModel, best.theta());
}

void Game::after_model() {
  const Descent& descent = lowest(descents_);
  Solution& model = models_.emplace_back();
  model.theta = descent.theta();
  model.converged = descent.settled(least_gain(model_.problem, descent, kModelPrecision));
  model.termination = model.converged
                          ? "the distance stopped falling"
                          : fmt::format("the limit of {} iterations was reached", descent.rounds());
  if (witnesses_.size() < kMostWitnesses) {
    return begin(Stage::kCritic, witnesses_.back());
  }
  descents_.clear();
  stage_ = Stage::kVerdict;
}

// A climb that gains no more than chance would only add noise to the witness.
void Game::after_critic() {
  const Descent& climb = lowest(descents_);
  if (climb.gain(climb.rounds() - 1) > kBeyondChance * climb.gain_by_chance()) {
    witnesses_.push_back(climb.theta());
    return begin(Stage::kModel, models_.back().theta);
  }
  descents_.clear();
  stage_ = Stage::kVerdict;
}

// Every critic bounds a model's distance from below, so the highest speaks for it.
void Game::judge(std::span<const double>& sums) {
  std::vector<Reading> duals(models_.size());
  for (std::size_t index = 0; index < asked_.size(); ++index) {
    const Reading reading = witness_.read(asked_[index], sums);
    if (!std::isfinite(reading.value + reading.std_error)) {
      throw FitError(kRefusedBySite);
    }
    Reading& highest = duals[index / witnesses_.size()];
    highest = highest.value >= reading.value ? highest : reading;
  }
  const auto least = std::ranges::min_element(duals.begin() + 1, duals.end(), {}, &Reading::value);
  const Solution& chosen = models_[to_size(least - duals.begin())];
  const Problem& problem = model_.problem;
  result_.theta = chosen.theta;
  result_.mass = problem.priors(chosen.theta) * problem.totals.weight;
  result_.converged = chosen.converged;
  result_.termination = chosen.termination;

  const auto root = [&](double square) { return problem.scale * std::sqrt(std::max(square, 0.0)); };
  const double margin = least->std_error *
                        normal_family().quantile(Tail::kUpper, (1 - problem.options.level) / 2, {});
  distance_ = {root(least->value), root(least->value - margin), root(least->value + margin),
               root(duals[0].value), to_size(witnesses_[0].cols())};
  stage_ = Stage::kDone;
}

void Game::report(Progress& progress) const {
  search_.report(progress);
  progress.stage = stage_ <= Stage::kStarts ? "search" : "finish";
}

std::optional<Solution> Game::solution() const { return result_; }

}  // namespace wmlr::wasserstein
