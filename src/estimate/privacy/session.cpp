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
constexpr int kSampledProbeSteps = 12;  // Where no budget limits them, any more take a lap each.
constexpr int kMostProbeSteps = 40;
constexpr int kOneClassSteps = 8;
constexpr int kStartSteps = 18;
constexpr int kAveragedStartSteps = 4;  // The last, whose ends are averaged.
constexpr double kMostPrivateStarts = 3;
constexpr double kStride = 1.4;  // EM's steps are too short wherever the classes overlap.

// A step pools rounds until it has so many agents, and so many rows for each parameter. A few sites
// are no sample of each other, so each of their steps takes a whole lap.
constexpr double kLeastAgentsInStep = 200;
constexpr double kLeastRowsInStep = 10;

// A start whose steps have more noise than this, beside that of the response, finds no classes.
constexpr double kMostStepNoise = 0.3;

constexpr std::size_t kMostPrivateClasses = 6;
constexpr std::size_t kMostChoices = 4;
constexpr std::size_t kDefaultLargestK = 3;

constexpr double kMostProductNoise = 0.4;
constexpr double kCoarsestProbe = 0.8;
constexpr double kWhiteEnough = 0.5;       // The least eigenvalue of the products.
constexpr double kMostSpreadNoise = 0.25;  // In a mean of z.
constexpr double kClearWin = 3;            // In standard deviations of the noise.

// The sum for a contest of `later` against `earlier`.
double lead_of(std::span<const double> sums, std::size_t later, std::size_t earlier) {
  return later > earlier ? sums[later * (later - 1) / 2 + earlier] : -lead_of(sums, earlier, later);
}

}  // namespace

FitOptions PrivateSession::checked(FitOptions options) {
  options.validate();
  const FitOptions usual;
  const Constraints& constraints = options.constraints;
  const std::pair<bool, const char*> refused[] = {
      {options.shape == Shape::kAuto, "[[--shape auto]]"},
      {options.method == Method::kWmlrPaper, "[[--method wmlr-paper]]"},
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
          "a private or sampled fit has steps and starts of its own, so it takes no {}", flag));
    }
  }
  options.k_max = options.k_max.value_or(options.k == kChooseK ? kDefaultLargestK : options.k);
  options.k = std::max<std::size_t>(options.k, 1);
  if (*options.k_max > kMostPrivateClasses || *options.k_max - options.k >= kMostChoices) {
    throw InputError(fmt::format(
        "a private or sampled fit tries every k at once, so it takes at most {} of them, up to {}",
        kMostChoices, kMostPrivateClasses));
  }
  return options;
}

PrivateSession::PrivateSession(PublicTerms terms, const FitOptions& options, Agents agents,
                               std::optional<double> pace)
    : terms_(std::move(terms)),
      options_(checked(options)),
      each_adds_noise_(agents.each_adds_noise),
      goes_on_(!terms_.is_private && !pace),
      pace_{.multiple = pace.value_or(1)},
      rota_(agents.count, options_.participation.value_or(1), options_.seed),
      population_(terms_) {
  const Specification& specification = terms_.specification;
  if (terms_.family->has_trials() && !terms_.plan().trials && !has_groups(specification)) {
    if (options_.k > 1) {
      throw InputError("single trials cannot show classes; give [[--group]] or [[--trials]]");
    }
    options_.k_max = 1;
  }
  outline_model(specification, terms_.schema, options_, terms_.layout->terms, model_);
  model_.sites = agents.sites;
  model_.participation = options_.participation;
  if (model_.covariance == Covariance::kAuto) {
    model_.covariance = Covariance::kObserved;
  }
}

PrivateSession::PrivateSession(const Specification& specification, const FitOptions& options,
                               const PrivacyOptions& privacy, Agents agents,
                               std::optional<double> pace)
    : PrivateSession(PublicTerms(specification, privacy.facts), options, agents, pace) {
  if (!privacy.epsilon) {
    throw InputError(
        "[[--delta]], [[--bounds]] and [[--public-levels]] are for a private fit, which needs "
        "[[--epsilon]]");
  }
  const double delta = privacy.delta.value_or(kDefaultDelta);
  model_.privacy = {*privacy.epsilon, delta, rho_of(*privacy.epsilon, delta)};
  unspent_ = rho() * (1 - 1e-9);  // So that no rounding takes the total past a site's budget.
  ask();
}

PrivateSession::PrivateSession(PublicTerms terms, const FitOptions& options,
                               const std::vector<Description>& sites, Agents agents,
                               std::optional<double> pace)
    : PrivateSession(std::move(terms), options, agents, pace) {
  record_sites(terms_.specification, sites, model_);
  plain_.emplace(population_);
  ask();
}

// Of a whole lap's sum.
double PrivateSession::noise_at(double rho) const {
  const std::size_t noises = each_adds_noise_ ? rota_.agents() : rota_.turns();
  return plain_ ? 0 : noise_of(rho / static_cast<double>(noises));
}

double PrivateSession::probe_share() const {
  return kMostProductRounds * kProductsShare / pace_.laps(kSampledProbeSteps);
}

// Without a budget, the search can afford to be longer.
int PrivateSession::search_steps() const {
  return stage_ == Stage::kStarts ? pace_.steps(goes_on_ ? 2 * kStartSteps : kStartSteps)
                                  : kOneClassSteps;
}

std::size_t PrivateSession::steps_in_lap() const {
  const bool sampled = stage_ == Stage::kOneClass || stage_ == Stage::kStarts ||
                       (stage_ == Stage::kProbes && step_ < kSampledProbeSteps);
  return finish_ ? finish_->steps_in_lap() : sampled ? pace_.steps_in_lap : 1;
}

void PrivateSession::enter(Stage stage) {
  stage_ = stage;
  step_ = 0;
}

std::vector<PrivateQuery> PrivateSession::queries() const {
  std::vector<PrivateQuery> asked;
  std::vector<Mixture> mixtures;
  for (const Walker& walker : walkers_) {
    mixtures.push_back(walker.mixture());
  }
  const auto count = static_cast<double>(walkers_.size());
  switch (stage_) {
    case Stage::kPeople:
      return {{Sum::kPeople, kPeopleShare * rho()}};
    case Stage::kSpreads:
      return {{Sum::kSpreads, kSpreadsShare * rho()}};
    case Stage::kProducts:
      return {{Sum::kProducts, kProductsShare * rho()}};
    case Stage::kProbes:
      return {{Sum::kProbes, probe_share() * rho(), {probes_->directions()}}};
    case Stage::kOneClass:
    case Stage::kStarts:
      for (const Walker& walker : walkers_) {
        const double share = stage_ == Stage::kStarts ? kStartsShare : kOneClassShare;
        asked.push_back(walker.query(share * rho() / pace_.laps(search_steps()) / count));
      }
      return asked;
    case Stage::kBestStarts:
      for (auto first = mixtures.begin(); first != mixtures.end(); first += to_index(starts_)) {
        asked.push_back({Sum::kContests,
                         kContestShare * rho() * static_cast<double>(starts_) / count,
                         {first, first + to_index(starts_)}});
      }
      return asked;
    case Stage::kBestK:
      return {{Sum::kContests, kContestShare * rho(), mixtures}};
    default:
      return finish_->done() ? asked : std::vector{finish_->query()};
  }
}

// Nobody is asked twice in a lap, so a lap costs what one of its rounds does.
void PrivateSession::ask() {
  request_ = {population_.frame, queries()};
  const bool afresh = finish_ ? finish_->begins_lap()
                              : step_ == 0 || (stage_ == Stage::kProbes && steps_in_lap() == 1);
  if (rota_.begin_step(steps_in_lap(), afresh)) {
    unspent_ -= request_.rho();
  }
  tallies_.clear();
  for (const PrivateQuery& query : request_.queries) {
    tallies_.push_back({plain_ ? plain_->reply_size(query) : part_size(query, terms_)});
  }
}

std::size_t PrivateSession::reply_size() const {
  std::size_t size = 0;
  for (const Tally& tally : tallies_) {
    size += tally.reply_size;
  }
  return size;
}

void PrivateSession::add(std::span<const std::size_t> agents, std::span<const double> totals) {
  const auto is_sound = [this](double total) { return plain_ || std::isfinite(total); };
  if (done() || totals.size() != reply_size() || !std::ranges::all_of(totals, is_sound) ||
      !std::ranges::includes(asked(), agents)) {
    throw InputError("the sums do not answer the last request");
  }
  for (std::size_t q = 0; Tally & tally : tallies_) {
    const PrivateQuery& query = request_.queries[q++];
    const std::span reply =
        std::exchange(totals, totals.subspan(tally.reply_size)).first(tally.reply_size);
    std::vector<double> sums(reply.size());
    std::ranges::transform(reply, sums.begin(),
                           [](double total) { return std::round(total) / kStepsInPart; });
    sums = plain_ ? plain_->addend(query, reply) : sums;
    if (sums.empty()) {
      continue;
    }
    tally.sums.resize(sums.size());
    std::ranges::transform(tally.sums, sums, tally.sums.begin(), std::plus());
    tally.agents += static_cast<double>(agents.size());
    tally.noises += each_adds_noise_ ? static_cast<double>(agents.size()) : 1;
    std::ranges::for_each(agents, [this](std::size_t agent) { rota_.hear(agent); });
  }
}

void PrivateSession::end_round() {
  ++model_.communication.rounds;
  values_ +=
      static_cast<double>(reply_size() * asked().size()) / static_cast<double>(rota_.agents());
  if (!rota_.end_round()) {
    return;
  }
  double noise = 0;
  for (std::size_t q = 0; Tally & tally : tallies_) {
    const PrivateQuery& query = request_.queries[q++];
    if (tally.sums.empty()) {  // Only a probe or a start can do without a step.
      if (stage_ != Stage::kStarts && stage_ != Stage::kProbes) {
        throw FitError("every site was late, or withheld its sums");
      }
    } else if (!plain_) {  // Those who were heard stand for everybody.
      const double scale = static_cast<double>(rota_.agents()) / tally.agents;
      std::ranges::for_each(tally.sums, [scale](double& sum) { sum *= scale; });
      noise = scale * noise_of(query.rho / tally.noises);
    } else if (stage_ > Stage::kSpreads) {
      tally.sums = plain_->sums_from(query, tally.sums);
    }
  }
  take(noise);
  ask();
}

void PrivateSession::accept(std::span<const double> totals) {
  add(asked(), totals);
  end_round();
}

void PrivateSession::take(double noise) {
  const std::vector<double>& sums = tallies_[0].sums;
  const double share = 1 / static_cast<double>(steps_in_lap());
  ++step_;
  switch (stage_) {
    case Stage::kPeople:
      return take_people(sums);
    case Stage::kSpreads:
      plain_ ? plain_->take_spreads(sums) : population_.take_spreads(sums, noise);
      if (plain_ || step_ == kSpreadRounds) {
        begin_products();
      }
      return;
    case Stage::kProducts:
      return take_products(sums, noise);
    case Stage::kProbes:
      if (!sums.empty()) {
        probes_->accept(sums, noise, share);
      }
      if (probes_->satisfied() || step_ == (plain_ ? kMostProbeSteps : kSampledProbeSteps)) {
        population_.has_probed = true;
        begin_one_class();
      }
      return;
    case Stage::kOneClass:
    case Stage::kStarts:
      return take_steps(noise);
    case Stage::kBestStarts:
      return keep_best_starts();
    case Stage::kBestK:
      return choose_k(sums, noise);
    case Stage::kFinish:
      finish_->accept(sums, noise, rota_.turnover());
      if (finish_->done()) {
        complete_model();
      }
  }
}

void PrivateSession::take_people(std::span<const double> sums) {
  plain_ ? plain_->take_people(sums) : population_.take_people(sums);
  const double needed = spread_radius(terms_) * noise_at(kSpreadsShare * rho()) / kMostSpreadNoise;
  if (population_.people < needed) {
    throw FitError(fmt::format(
        "with this [[--epsilon]]{}, so many terms need about {:.0f} people in complete rows, and a "
        "noisy count found {:.0f}; raise it, use fewer terms, or check [[--public-levels]]",
        options_.participation ? " and [[--participation]]" : "", needed,
        std::max(population_.people, 0.0)));
  }
  const double rows = population_.people * population_.rows_each;
  const auto width = static_cast<double>(ScoreLayout(terms_).width);
  if (plain_ && rows < static_cast<double>(*options_.k_max) * width) {
    throw InputError(fmt::format("{:.0f} rows are too few for so many terms and classes", rows));
  }
  const double agents = std::min(population_.people, static_cast<double>(rota_.agents()));
  const double parts =
      std::min({agents / kLeastAgentsInStep, static_cast<double>(rota_.full_turns()),
                rows / (kLeastRowsInStep * static_cast<double>(*options_.k_max) * width)});
  pace_.steps_in_lap = static_cast<std::size_t>(std::max(parts, 1.0));
  enter(Stage::kSpreads);
}

// A sampled fit never asks for all the products. A fit that can afford neither way takes its terms
// to be uncorrelated.
void PrivateSession::begin_products() {
  if (!options_.participation) {
    const double noise = population_.noise_in_products(noise_at(kProductsShare * rho()));
    return noise < kMostProductNoise ? enter(Stage::kProducts) : begin_one_class();
  }
  const auto parts = static_cast<double>(pace_.steps_in_lap);
  const double noise = std::sqrt(parts) * noise_at(probe_share() * rho());
  probes_.emplace(population_, options_.seed);
  probes_->resolution(noise, 1 / parts) < kCoarsestProbe ? enter(Stage::kProbes)
                                                         : begin_one_class();
}

// The products that the fit uses must be measured in the frame that it uses.
void PrivateSession::take_products(std::span<const double> sums, double noise) {
  population_.take_products(sums, noise);
  const bool serves = population_.least_product() > kWhiteEnough && population_.knows_products();
  !serves&& step_ < kMostProductRounds ? population_.turn_frame_by_products() : begin_one_class();
}

void PrivateSession::begin_one_class() {
  walkers_ = {{population_, first_guess(population_), Method::kGem}};
  enter(Stage::kOneClass);
}

void PrivateSession::take_steps(double noise) {
  const bool of_one = stage_ == Stage::kOneClass;
  const int left = search_steps() - step_;
  const int averaged = (of_one ? kAveragedStartSteps - 1 : pace_.steps(kAveragedStartSteps)) - left;
  const double gain = averaged > 0 ? 1.0 / averaged : of_one || starts_ == 1 ? 1 : kStride;
  for (std::size_t index = 0; index < walkers_.size(); ++index) {
    if (!tallies_[index].sums.empty()) {
      walkers_[index].step(tallies_[index].sums, noise, gain);
    }
  }
  if (left > 0) {
    return;
  }
  if (of_one) {
    one_class_ = walkers_[0].mixture();
    one_class_loss_ = population_.people * population_.rows_each *
                      std::pow(noise_in_line(one_class_[0], population_, noise), 2) / averaged / 2;
    options_.k_max == 1 ? begin_finish({population_, one_class_, options_.method}) : draw_starts();
  } else {
    starts_ > 1 ? enter(Stage::kBestStarts) : compare_k();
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
  walkers_.clear();
  for (std::size_t k = first_k; k <= options_.k_max; ++k) {
    for (std::size_t start = 0; start < starts_; ++start) {
      const bool parallel = start == 0 && terms_.layout->terms.intercept;
      walkers_.emplace_back(population_,
                            start_around(one_class_[0], k, parallel, population_, random),
                            options_.method);
    }
  }
  enter(Stage::kStarts);
}

// The best start is the one whose worst contest is the best.
void PrivateSession::keep_best_starts() {
  std::vector<Walker> kept;
  for (const Tally& contests : tallies_) {
    std::vector<double> worst(starts_, HUGE_VAL);
    for (std::size_t a = 0; a < starts_; ++a) {
      for (std::size_t b = 0; b < starts_; ++b) {
        worst[a] = a == b ? worst[a] : std::min(worst[a], lead_of(contests.sums, a, b));
      }
    }
    const std::size_t best = to_size(std::ranges::max_element(worst) - worst.begin());
    kept.push_back(walkers_[kept.size() * starts_ + best]);
  }
  walkers_ = std::move(kept);
  compare_k();
}

// Noise can pass for classes, so in a private fit one class competes even if more were asked for.
void PrivateSession::compare_k() {
  if (!plain_ || options_.k == 1) {
    walkers_.insert(walkers_.begin(), {population_, one_class_, options_.method});
  }
  walkers_.size() > 1 ? enter(Stage::kBestK) : begin_finish(walkers_[0]);
}

// Between close models a contest is half the gain in log-likelihood, so BIC's price is a quarter of
// log n for each parameter. Nor may more classes win only because one class had the noisier steps.
void PrivateSession::choose_k(std::span<const double> sums, double noise) {
  const double root_of_pairs = std::sqrt(static_cast<double>(sums.size()));
  const double price = static_cast<double>(ScoreLayout(terms_).width) *
                       std::log(population_.people) / 4 / root_of_pairs;
  std::size_t best = 0;
  for (std::size_t index = 1; index < walkers_.size(); ++index) {
    const auto more =
        static_cast<double>(walkers_[index].mixture().size() - walkers_[best].mixture().size());
    const double handicap = best == 0 ? one_class_loss_ / 2 / root_of_pairs : 0;
    best = lead_of(sums, index, best) > kClearWin * noise + more * price + handicap ? index : best;
  }
  begin_finish(walkers_[best]);
}

void PrivateSession::begin_finish(const Walker& start) {
  finish_.emplace(population_, start, unspent_, pace_, goes_on_);
  enter(Stage::kFinish);
}

const char* PrivateSession::why_no_errors() const {
  if (options_.participation) {
    return "they need the products of every two terms, which a sampled fit never asks for";
  }
  return options_.method != Method::kAuto
             ? "they hold only for the last steps of the default method"
             : "the terms are too many or too collinear for the budget to show how they are "
               "correlated";
}

void PrivateSession::complete_model() {
  const Mixture& mixture = finish_->mixture();
  model_.observations = std::round(population_.people);
  if (!plain_) {
    model_.rows = static_cast<std::size_t>(std::round(population_.people * population_.rows_each));
  }
  model_.communication.values_per_site += static_cast<std::size_t>(std::round(values_));
  model_.criteria = {
      mixture.size(), mixture.size() * ScoreLayout(terms_).width - 1, NAN, NAN, NAN, NAN, NAN};
  model_.converged = finish_->settled();
  const char* settled = plain_ ? "sampled-steps" : "private-steps";
  const char* unsettled = plain_ ? "unsettled-sampled-steps" : "unsettled-private-steps";
  model_.termination = {model_.converged ? settled : unsettled, {}};
  if (!plain_ && mixture.size() == 1 && options_.k_max > 1) {
    model_.warnings.push_back({"no-private-classes", {}});
  }
  if (const std::size_t missed = rota_.missed(); missed > 0) {
    model_.warnings.push_back(
        {"absent-sites", {.values = {{"count", missed}, {"sites", rota_.agents()}}}});
  }
  std::optional<Matrix> covariance;
  if (!model_.converged) {
    model_.warnings.push_back({"not-converged", {.detail = to_string(model_.termination)}});
  } else if (options_.covariance != Covariance::kNone) {
    covariance = options_.participation ? std::nullopt : finish_->covariance();
    if (!covariance) {
      model_.warnings.push_back({"no-standard-errors", {.detail = why_no_errors()}});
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
