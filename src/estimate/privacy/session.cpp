#include "estimate/privacy/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/privacy/budget.hpp"
#include "estimate/privacy/estimates.hpp"
#include "estimate/session/outline.hpp"
#include "wmlr/error.hpp"

namespace wmlr::privacy {
namespace {

// Shares of the budget. The first three are for each round, and the rest for a whole stage.
constexpr double kPeopleShare = 0.02;
constexpr double kSpreadsShare = 0.015;
constexpr double kProductsShare = 0.035;
constexpr double kOneClassShare = 0.05;
constexpr double kStartsShare = 0.25;
constexpr double kContestShare = 0.035;

constexpr int kSpreadRounds = 3;
constexpr int kMostProductRounds = 4;
constexpr int kOneClassSteps = 8;
constexpr int kStartSteps = 18;
constexpr int kAveragedStartSteps = 4;  // The last, whose ends are averaged.
constexpr double kMostPrivateStarts = 3;
constexpr double kStride = 1.4;  // EM's steps are too short wherever the classes overlap.

// A start whose steps have more noise than this, beside that of the response, finds no classes.
constexpr double kMostStepNoise = 0.3;

constexpr std::size_t kMostPrivateClasses = 6;
constexpr std::size_t kMostChoices = 4;
constexpr std::size_t kDefaultLargestK = 3;

constexpr double kMostProductNoise = 0.4;
constexpr double kWhiteEnough = 0.5;       // The least eigenvalue of the products.
constexpr double kMostSpreadNoise = 0.25;  // In a mean of z.
constexpr double kClearWin = 3;            // In standard deviations of the noise.

FitOptions private_options(FitOptions options) {
  options.validate();
  const FitOptions usual;
  const Constraints& constraints = options.constraints;
  const std::pair<bool, const char*> refused[] = {
      {options.shape == Shape::kAuto, "[[--shape auto]]"},
      {options.method != usual.method, "[[--method]]"},
      {options.objective != usual.objective, "[[--objective]]"},
      {options.criterion != usual.criterion, "[[--criterion]]"},
      {options.covariance != usual.covariance && options.covariance != Covariance::kNone,
       "[[--covariance]]"},
      {constraints.symmetric, "[[--symmetric]]"},
      {constraints.equal_sigma, "[[--equal-sigma]]"},
      {constraints.equal_shape, "[[--equal-shape]]"},
      {constraints.sigma.has_value(), "[[--sigma]]"},
      {constraints.df.has_value(), "[[--df]]"},
      {constraints.random_covariance != RandomCovariance::kEach, "[[--random-covariance]]"},
      {options.starts.has_value(), "[[--starts]]"},
      {options.start.has_value(), "[[--start]]"},
      {options.class_order.has_value(), "[[--class-order]]"},
      {options.max_iterations.has_value(), "[[--max-iterations]]"},
      {options.tolerance != usual.tolerance, "[[--tolerance]]"},
      {options.drop_redundant, "[[--drop-redundant]]"},
      {options.min_class_size > 0, "[[--min-class-size]]"},
      {options.keep_all, "[[--keep-all]]"},
  };
  for (const auto& [given, flag] : refused) {
    if (given) {
      throw InputError(fmt::format(
          "a private fit shares its budget among fixed steps of its own, so it takes no {}", flag));
    }
  }
  options.k_max = options.k_max.value_or(options.k == kChooseK ? kDefaultLargestK : options.k);
  options.k = std::max<std::size_t>(options.k, 1);
  if (*options.k_max > kMostPrivateClasses || *options.k_max - options.k >= kMostChoices) {
    throw InputError(fmt::format(
        "a private fit pays for each k that it tries, so it takes at most {} of them, up to {}",
        kMostChoices, kMostPrivateClasses));
  }
  return options;
}

// The sum for a contest of `later` against `earlier`.
double lead_of(std::span<const double> sums, std::size_t later, std::size_t earlier) {
  return later > earlier ? sums[later * (later - 1) / 2 + earlier] : -lead_of(sums, earlier, later);
}

}  // namespace

PrivateSession::PrivateSession(const Specification& specification, const FitOptions& options,
                               const PrivacyOptions& privacy, std::size_t sites, std::size_t noises)
    : terms_(specification, privacy.facts),
      options_(private_options(options)),
      noises_(static_cast<double>(noises)),
      population_(terms_) {
  if (!privacy.epsilon) {
    throw InputError(
        "[[--delta]], [[--bounds]] and [[--public-levels]] are for a private fit, which needs "
        "[[--epsilon]]");
  }
  if (terms_.family->has_trials() && !terms_.plan().trials && !terms_.grouped()) {
    if (options_.k > 1) {
      throw InputError("single trials cannot show classes; give [[--group]] or [[--trials]]");
    }
    options_.k_max = 1;
  }
  const double delta = privacy.delta.value_or(kDefaultDelta);
  model_.privacy = {*privacy.epsilon, delta, rho_of(*privacy.epsilon, delta)};
  unspent_ = rho() * (1 - 1e-9);  // So that no rounding takes the total past a site's budget.
  outline_model(specification, terms_.schema, options_, terms_.layout->terms, model_);
  model_.sites = sites;
  if (model_.covariance == Covariance::kAuto) {
    model_.covariance = Covariance::kObserved;
  }
  ask();
}

double PrivateSession::noise_at(double rho) const { return noise_of(rho / noises_); }

bool PrivateSession::affords_products() const {
  return population_.noise_in_products(noise_at(kProductsShare * rho())) < kMostProductNoise;
}

void PrivateSession::enter(Stage stage) {
  stage_ = stage;
  round_ = 0;
}

void PrivateSession::add_query(Sum sum, double share, std::vector<Mixture> mixtures) {
  request_.queries.push_back({sum, share * rho(), std::move(mixtures)});
  unspent_ -= share * rho();
}

void PrivateSession::ask() {
  request_ = {population_.frame};
  const auto count = static_cast<double>(candidates_.size());
  switch (stage_) {
    case Stage::kPeople:
      return add_query(Sum::kPeople, kPeopleShare);
    case Stage::kSpreads:
      return add_query(Sum::kSpreads, kSpreadsShare);
    case Stage::kProducts:
      return add_query(Sum::kProducts, kProductsShare);
    case Stage::kOneClass:
      return add_query(Sum::kScores, kOneClassShare / kOneClassSteps, candidates_);
    case Stage::kStarts:
      for (const Mixture& start : candidates_) {
        add_query(Sum::kScores, kStartsShare / kStartSteps / count, {start});
      }
      return;
    case Stage::kBestStarts:
      for (auto first = candidates_.begin(); first != candidates_.end();
           first += to_index(starts_)) {
        add_query(Sum::kContests, kContestShare * static_cast<double>(starts_) / count,
                  {first, first + to_index(starts_)});
      }
      return;
    case Stage::kBestK:
      return add_query(Sum::kContests, kContestShare, candidates_);
    case Stage::kFinish:
      if (!finish_->done()) {
        request_.queries = {finish_->query()};
      }
  }
}

void PrivateSession::accept(std::span<const double> totals) {
  const auto is_finite = [](double total) { return std::isfinite(total); };
  if (done() || totals.size() != request_.reply_size(terms_) ||
      !std::ranges::all_of(totals, is_finite)) {
    throw InputError("the sums do not answer the last request");
  }
  ++model_.communication.rounds;
  model_.communication.values_per_site += totals.size();
  std::vector<std::vector<double>> sums;
  for (const PrivateQuery& query : request_.queries) {
    std::vector<double>& own = sums.emplace_back(part_size(query, terms_));
    std::ranges::transform(totals.first(own.size()), own.begin(),
                           [](double total) { return std::round(total) / kStepsInPart; });
    totals = totals.subspan(own.size());
  }
  ++round_;
  take(sums, noise_at(request_.queries[0].rho));
  ask();
}

void PrivateSession::take(const std::vector<std::vector<double>>& sums, double noise) {
  switch (stage_) {
    case Stage::kPeople:
      return take_people(sums[0]);
    case Stage::kSpreads:
      population_.take_spreads(sums[0], noise);
      if (round_ == kSpreadRounds) {
        candidates_ = {first_guess(population_)};
        enter(affords_products() ? Stage::kProducts : Stage::kOneClass);
      }
      return;
    case Stage::kProducts:
      return take_products(sums[0], noise);
    case Stage::kOneClass:
    case Stage::kStarts:
      return take_steps(sums);
    case Stage::kBestStarts:
      return keep_best_starts(sums);
    case Stage::kBestK:
      return choose_k(sums[0], noise);
    case Stage::kFinish:
      finish_->accept(sums[0], noise);
      if (finish_->done()) {
        complete_model();
      }
  }
}

void PrivateSession::take_people(std::span<const double> sums) {
  population_.take_people(sums);
  const double needed = spread_radius(terms_) * noise_at(kSpreadsShare * rho()) / kMostSpreadNoise;
  if (population_.people < needed) {
    throw FitError(fmt::format(
        "with this [[--epsilon]], so many terms need about {:.0f} people in complete rows, and a "
        "noisy count found {:.0f}; raise it, use fewer terms, or check [[--public-levels]]",
        needed, std::max(population_.people, 0.0)));
  }
  enter(Stage::kSpreads);
}

// The products that the fit uses must be measured in the frame that it uses.
void PrivateSession::take_products(std::span<const double> sums, double noise) {
  population_.take_products(sums, noise);
  const bool serves = population_.least_product() > kWhiteEnough && population_.knows_products();
  if (!serves && round_ < kMostProductRounds) {
    return population_.turn_frame_by_products();
  }
  candidates_ = {first_guess(population_)};
  enter(Stage::kOneClass);
}

void PrivateSession::take_steps(const std::vector<std::vector<double>>& sums) {
  const bool of_one = stage_ == Stage::kOneClass;
  const int left = (of_one ? kOneClassSteps : kStartSteps) - round_;
  const int averaged = (of_one ? kAveragedStartSteps - 1 : kAveragedStartSteps) - left;
  const double gain = averaged > 0 ? 1.0 / averaged : of_one || starts_ == 1 ? 1 : kStride;
  for (std::size_t index = 0; index < candidates_.size(); ++index) {
    Mixture& mixture = candidates_[index];
    mixture = moved(mixture, gain * em_step(mixture, sums[index], population_), population_);
  }
  if (left > 0) {
    return;
  }
  if (of_one) {
    one_class_ = candidates_[0];
    options_.k_max == 1 ? begin_finish(one_class_) : draw_starts();
  } else if (starts_ > 1) {
    enter(Stage::kBestStarts);
  } else {
    candidates_.insert(candidates_.begin(), one_class_);
    enter(Stage::kBestK);
  }
}

// The starts share one budget, so noisy steps can afford only one.
void PrivateSession::draw_starts() {
  const std::size_t first_k = std::max<std::size_t>(options_.k, 2);
  const auto last_k = static_cast<double>(*options_.k_max);
  const double rho_of_step =
      kStartsShare * rho() / kStartSteps / (last_k + 1 - static_cast<double>(first_k));
  const double noise =
      noise_at(rho_of_step) * last_k *
      std::sqrt(static_cast<double>(terms_.row_layout.terms) / population_.rows_each) /
      (ScoreLayout(terms_).line_factor * population_.people);
  starts_ = static_cast<std::size_t>(
      std::clamp(std::pow(kMostStepNoise / noise, 2), 1.0, kMostPrivateStarts));
  Random random(options_.seed);
  candidates_.clear();
  for (std::size_t k = first_k; k <= options_.k_max; ++k) {
    for (std::size_t start = 0; start < starts_; ++start) {
      const bool parallel = start == 0 && terms_.layout->terms.intercept;
      candidates_.push_back(start_around(one_class_[0], k, parallel, population_, random));
    }
  }
  enter(Stage::kStarts);
}

// The best start is the one whose worst contest is the best.
void PrivateSession::keep_best_starts(const std::vector<std::vector<double>>& sums) {
  std::vector<Mixture> kept{one_class_};
  for (std::size_t index = 0; index < sums.size(); ++index) {
    std::vector<double> worst(starts_, HUGE_VAL);
    for (std::size_t a = 0; a < starts_; ++a) {
      for (std::size_t b = 0; b < starts_; ++b) {
        worst[a] = a == b ? worst[a] : std::min(worst[a], lead_of(sums[index], a, b));
      }
    }
    const std::size_t best = to_size(std::ranges::max_element(worst) - worst.begin());
    kept.push_back(candidates_[index * starts_ + best]);
  }
  candidates_ = std::move(kept);
  enter(Stage::kBestK);
}

// Between close models a contest is half the gain in log-likelihood, so BIC's price is a quarter of
// log n for each parameter.
void PrivateSession::choose_k(std::span<const double> sums, double noise) {
  const double price = static_cast<double>(ScoreLayout(terms_).width) *
                       std::log(population_.people) / 4 /
                       std::sqrt(static_cast<double>(sums.size()));
  std::size_t best = 0;
  for (std::size_t index = 1; index < candidates_.size(); ++index) {
    const auto more = static_cast<double>(candidates_[index].size() - candidates_[best].size());
    best = lead_of(sums, index, best) > kClearWin * noise + more * price ? index : best;
  }
  if (best == 0) {
    model_.warnings.push_back({"no-private-classes", {}});
  }
  begin_finish(candidates_[best]);
}

void PrivateSession::begin_finish(const Mixture& start) {
  finish_.emplace(population_, start, std::exchange(unspent_, 0));
  enter(Stage::kFinish);
}

void PrivateSession::complete_model() {
  const Mixture& mixture = finish_->mixture();
  model_.observations = std::round(population_.people);
  model_.rows = static_cast<std::size_t>(std::round(population_.people * population_.rows_each));
  model_.criteria = {
      mixture.size(), mixture.size() * ScoreLayout(terms_).width - 1, NAN, NAN, NAN, NAN, NAN};
  model_.converged = finish_->settled();
  model_.termination = {model_.converged ? "private-steps" : "unsettled-private-steps", {}};
  std::optional<Matrix> covariance;
  if (!model_.converged) {
    model_.warnings.push_back({"not-converged", {.detail = to_string(model_.termination)}});
  } else if (options_.covariance != Covariance::kNone) {
    covariance = finish_->covariance();
    if (!covariance) {
      model_.warnings.push_back(
          {"no-standard-errors",
           {.detail = "the terms are too many or too collinear for the budget to show how they "
                      "are correlated"}});
    }
  }
  add_estimates(mixture, covariance, population_, model_);
}

Progress PrivateSession::progress() const {
  return {stage_ < Stage::kOneClass ? "set-up"
          : stage_ < Stage::kFinish ? "search"
                                    : "finish",
          model_.communication.rounds + 1, request_.queries.size(), std::nullopt};
}

}  // namespace wmlr::privacy
