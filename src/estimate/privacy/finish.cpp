#include "estimate/privacy/finish.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <utility>

namespace wmlr::privacy {
namespace {

constexpr int kApproachSteps = 6;
constexpr int kAveragedSteps = 8;
constexpr double kApproachShare = 0.2;

// A step adds so much of the complete slopes, which bounds it where the classes overlap.
constexpr double kApproachDamping = 0.03;
constexpr double kAveragedDamping = 0.003;
constexpr double kLongestStep = 0.5;

constexpr Index kMostRehearsedParameters = 400;
constexpr double kMostRehearsedRows = 100;  // Larger groups leave no doubt of their classes.

constexpr double kClearMass = 3;  // In standard deviations of its noise.

constexpr int kMostFurtherSteps = 60;
constexpr double kNearEnough = 0.05;  // In standard errors.
constexpr double kSlowestRate = 0.98;

std::size_t people_to_rehearse(Index parameters) {
  return std::max<std::size_t>(2000, 20 * to_size(parameters));
}

}  // namespace

PrivateFinish::PrivateFinish(const Population& population, Walker start, double rho, Pace pace,
                             bool goes_on)
    : population_(population),
      walker_(std::move(start)),
      rho_(rho),
      pace_(pace),
      goes_on_(goes_on),
      approach_(pace.steps(kApproachSteps)),
      averaged_(pace.steps(pace.laps(kAveragedSteps) * static_cast<int>(pace.steps_in_lap))),
      late_scores_(Vector::Zero(parameters())),
      late_masses_(RowVector::Zero(std::ssize(mixture()))) {
  if (population.terms.is_private && !uses_slopes()) {
    approach_ = 0;  // It would spend the budget on more of the steps that the search took.
  }
}

Index PrivateFinish::parameters() const {
  return to_index(mixture().size() * ScoreLayout(population_.terms).width) - 1;
}

// Newton's steps would magnify the noise of a sample wherever the classes overlap. Where they do
// not, two laps of the walker's own steps end the fit, and spare it the rehearsals.
bool PrivateFinish::uses_slopes() const {
  return walker_.method() == Method::kAuto && parameters() <= kMostRehearsedParameters &&
         population_.rows_each <= kMostRehearsedRows &&
         (population_.knows_products() || population_.has_probed) &&
         (pace_.steps_in_lap == 1 || further_steps() >= 2);
}

bool PrivateFinish::done() const {
  return at_rest_ || further_steps() == (goes_on_ ? kMostFurtherSteps : 0);
}

bool PrivateFinish::begins_lap() const {
  return steps_ == 0 || steps_ == approach_ || further_steps() == 0;
}

PrivateQuery PrivateFinish::query() const {
  const double first = approach_ > 0 ? kApproachShare : 0;
  return walker_.query(rho_ * (steps_ < approach_ ? first / pace_.laps(approach_)
                                                  : (1 - first) / pace_.laps(averaged_)));
}

Vector PrivateFinish::newton_step(const Vector& scores) {
  if (steps_ % 2 == 0 || slopes_.size() == 0) {
    slopes_ = rehearse(mixture(), population_, people_to_rehearse(parameters())).slopes +
              (steps_ < approach_ ? kApproachDamping : kAveragedDamping) *
                  complete_slopes(mixture(), population_);
  }
  return slopes_.partialPivLu().solve(scores);
}

void PrivateFinish::accept(std::span<const double> sums, double noise, double turnover) {
  const std::vector<double> own = walker_.scores_in(sums);
  noise_ = own.size() < sums.size() ? noise / kScoresFactor : noise;
  const Vector scores = scores_from_sums(mixture(), population_) *
                        matrix_from(own.data(), own.size(), 1) / population_.people;
  const double gain = further_steps() < 0 ? 1.0 / std::max(steps_ + 1 - approach_, 1) : 1;
  const Vector step = uses_slopes() ? walker_.move(newton_step(scores), gain, kLongestStep)
                                    : walker_.step(sums, noise, gain);
  if (further_steps() >= 0) {
    judge(step, turnover);
  } else if (further_steps() >= -late_steps()) {
    late_scores_ += scores;
    late_masses_ +=
        matrix_from(own.data(), own.size() / mixture().size(), mixture().size()).bottomRows(1);
  }
  ++steps_;
  if (done() && !goes_on_) {
    at_rest_ = has_small_scores();
    drop_unseen_classes();
  }
}

// Nobody may be in a class whose mass is within the noise, and then its line is noise too.
void PrivateFinish::drop_unseen_classes() {
  const double least =
      std::min(kClearMass * noise_ * std::sqrt(late_steps()), late_masses_.maxCoeff());
  Mixture seen;
  for (Index j = 0; const PrivateClass& each : mixture()) {
    if (late_masses_[j++] >= least) {
      seen.push_back(each);
    }
  }
  if (seen.size() < mixture().size()) {
    walker_ = {population_, normalised(std::move(seen)), walker_.method()};
  }
}

// Steps that shrink at a steady rate have rate/(1 − rate) of the last still to go. But while the
// agents come and go, each lap is of other data, and the steps cannot shrink beyond that.
void PrivateFinish::judge(const Vector& step, double turnover) {
  const double squared =
      population_.people * step.dot(information_of(mixture(), population_) * step);
  const double before =
      std::exchange(length_, std::sqrt(squared / static_cast<double>(step.size())));
  const double rate = std::fmin(length_ / before, kSlowestRate);
  at_rest_ = length_ * rate / (1 - rate) < kNearEnough ||
             (further_steps() > 2 && length_ * length_ < 3 * turnover);
}

// The mean of the late scores has its own noise, and that of the θ at which they were taken. A
// person's part has a length of up to 1, which its entries share.
bool PrivateFinish::has_small_scores() const {
  const double late = late_steps();
  const auto entries = static_cast<double>(parameters());
  const double n = population_.people;
  const double of_people = 0.25 + 2 * static_cast<double>(pace_.steps_in_lap - 1) / late;
  const double variance = 2 * noise_ * noise_ / late / (n * n) + of_people / (entries * n);
  return (late_scores_ / late).squaredNorm() / variance < entries + 5 * std::sqrt(2 * entries);
}

std::optional<Matrix> PrivateFinish::covariance() const {
  if (!uses_slopes()) {
    return std::nullopt;
  }
  const auto [slopes, variance] =
      rehearse(mixture(), population_, 4 * people_to_rehearse(parameters()));
  const double n = population_.people;
  const Matrix map = scores_from_sums(mixture(), population_);
  const Matrix noise = map * Matrix(map.transpose()) * (noise_ * noise_ / averaged_ / (n * n));
  const Matrix inverse = slopes.partialPivLu().inverse();
  Matrix covariance = Matrix(inverse * Matrix(variance / n + noise)) * Matrix(inverse.transpose());
  return covariance.allFinite() ? std::optional(std::move(covariance)) : std::nullopt;
}

}  // namespace wmlr::privacy
