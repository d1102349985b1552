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

std::size_t people_to_rehearse(Index parameters) {
  return std::max<std::size_t>(2000, 20 * to_size(parameters));
}

}  // namespace

PrivateFinish::PrivateFinish(const Population& population, Mixture start, double rho)
    : population_(population),
      mixture_(std::move(start)),
      rho_(rho),
      late_scores_(Vector::Zero(parameters())) {}

Index PrivateFinish::parameters() const {
  return to_index(mixture_.size() * ScoreLayout(population_.terms).width) - 1;
}

bool PrivateFinish::uses_slopes() const {
  return population_.knows_products() && parameters() <= kMostRehearsedParameters;
}

bool PrivateFinish::done() const { return steps_ == kApproachSteps + kAveragedSteps; }

PrivateQuery PrivateFinish::query() const {
  const double share = steps_ < kApproachSteps ? kApproachShare / kApproachSteps
                                               : (1 - kApproachShare) / kAveragedSteps;
  return {Sum::kScores, share * rho_, {mixture_}};
}

Vector PrivateFinish::newton_step(const Vector& scores) {
  if (steps_ % 2 == 0) {
    slopes_ = rehearse(mixture_, population_, people_to_rehearse(parameters())).slopes +
              (steps_ < kApproachSteps ? kApproachDamping : kAveragedDamping) *
                  complete_slopes(mixture_, population_);
  }
  return slopes_.partialPivLu().solve(scores);
}

void PrivateFinish::accept(std::span<const double> sums, double noise) {
  noise_ = noise;
  const Vector scores = scores_from_sums(mixture_, population_) *
                        matrix_from(sums.data(), sums.size(), 1) / population_.people;
  Vector step = uses_slopes() ? newton_step(scores) : em_step(mixture_, sums, population_);
  step /= std::max(++steps_ - kApproachSteps, 1);
  if (step.allFinite()) {
    const double length = uses_slopes() ? length_of(step, mixture_, population_) : 0;
    mixture_ = moved(mixture_, step / std::max(1.0, length / kLongestStep), population_);
  }
  if (steps_ > kApproachSteps + kAveragedSteps / 2) {
    late_scores_ += scores;
  }
}

// The mean of the late scores has its own noise, and that of the θ at which they were taken. A
// person's part has a length of up to 1, which its entries share.
bool PrivateFinish::settled() const {
  const double late = kAveragedSteps / 2.0;
  const auto entries = static_cast<double>(parameters());
  const double n = population_.people;
  const double variance = 2 * noise_ * noise_ / late / (n * n) + 0.25 / (entries * n);
  return (late_scores_ / late).squaredNorm() / variance < entries + 5 * std::sqrt(2 * entries);
}

std::optional<Matrix> PrivateFinish::covariance() const {
  if (!uses_slopes()) {
    return std::nullopt;
  }
  const auto [slopes, variance] =
      rehearse(mixture_, population_, 4 * people_to_rehearse(parameters()));
  const double n = population_.people;
  const Matrix map = scores_from_sums(mixture_, population_);
  const Matrix noise = map * Matrix(map.transpose()) * (noise_ * noise_ / kAveragedSteps / (n * n));
  const Matrix inverse = slopes.partialPivLu().inverse();
  Matrix covariance = Matrix(inverse * Matrix(variance / n + noise)) * Matrix(inverse.transpose());
  return covariance.allFinite() ? std::optional(std::move(covariance)) : std::nullopt;
}

}  // namespace wmlr::privacy
