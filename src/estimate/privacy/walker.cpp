#include "estimate/privacy/walker.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace wmlr::privacy {
namespace {

constexpr double kWalkerReach = 2;        // The longest step or tilt, by length_of().
constexpr double kAskedTilt = 0.7;        // A pull is asked at this length, to stand out of noise.
constexpr double kLeastPullShare = 0.05;  // Of the complete information.
constexpr double kSwing = 0.8;            // A step that undoes so much of the last has overshot.

}  // namespace

Walker::Walker(const Population& population, Mixture start, Method method)
    : population_(&population),
      mixture_(std::move(start)),
      method_(method),
      tilt_(Vector::Zero(to_index(mixture_.size() * ScoreLayout(population.terms).width) - 1)),
      last_step_(tilt_) {}

double Walker::tilt_factor() const {
  return kAskedTilt / std::max(length_of(tilt_, mixture_, *population_), 1e-100);
}

PrivateQuery Walker::query(double rho) const {
  if (method_ != Method::kWmlr) {
    return {method_ == Method::kEm ? Sum::kStatistics : Sum::kScores, rho, {mixture_}};
  }
  const Mixture zeros(mixture_.size(), {std::vector<double>(mixture_[0].line.size())});
  return {Sum::kCritic, rho, {mixture_, shifted(zeros, tilt_factor() * tilt_, *population_)}};
}

std::vector<double> Walker::scores_in(std::span<const double> sums) const {
  std::vector<double> scores;
  const double factor = sums.size() > to_size(tilt_.size()) + 1 ? kScoresFactor : 1;
  append(matrix_from(sums.data(), to_size(tilt_.size()) + 1, 1) / factor, scores);
  return scores;
}

Vector Walker::step(std::span<const double> sums, double noise, double gain) {
  const std::vector<double> scores = scores_in(sums);
  const std::span sequel = sums.subspan(scores.size());
  const double of_scores = sequel.empty() ? noise : noise / kScoresFactor;
  if (method_ == Method::kWmlr) {
    return play(scores, sequel, of_scores, gain);
  }
  const bool exact = method_ == Method::kEm;
  const Vector own =
      exact ? step_of_em(scores, sequel, noise) : em_step(mixture_, scores, *population_);
  return move(shrunk(own, mixture_, *population_, of_scores), exact ? std::min(gain, 1.0) : gain,
              kWalkerReach);
}

Vector Walker::move(const Vector& step, double gain, double longest) {
  if (step.allFinite()) {
    const Vector dual = information_of(mixture_, *population_) * last_step_;
    const bool swings = step.dot(dual) < -kSwing * last_step_.dot(dual);
    caution_ = swings && gain >= 1 ? caution_ / 2 : std::min(1.0, 1.2 * caution_);
    const double most = longest / length_of(step, mixture_, *population_);
    const double share = gain < 1 ? std::min(gain, caution_) : gain * caution_;
    mixture_ = moved(mixture_, std::min(share, most) * step, *population_);
    last_step_ = step;
  }
  return step;
}

// The best multiple of the critic is t·g / t·p. While steps are averaged, this round's noise in t·g
// would weigh the last round's sums at random, so the gap is taken to be that which chose t.
Vector Walker::play(std::vector<double> scores, std::span<const double> pull, double noise,
                    double gain) {
  const Population& population = *population_;
  const Vector moves = matrix_from(pull.data(), pull.size(), 1) / (kSequelFactor * tilt_factor());
  Eigen::Map<Vector> gaps(scores.data(), moves.size());
  const Vector weighing = scores_from_sums(mixture_, population).transpose() *
                          tilt_.cwiseQuotient(score_units(mixture_, population));
  const double complete =
      population.people * tilt_.dot(information_of(mixture_, population) * tilt_);
  const double variance = std::max(weighing.dot(moves), kLeastPullShare * complete);
  const Vector tilt = tilt_;
  double strength = 0;
  if (variance > 0) {
    const double room = kWalkerReach / length_of(tilt, mixture_, population);
    const double gap = gain < 1 ? gain * complete : weighing.dot(gaps);
    strength = std::clamp(gap / variance, -room, room);
  }
  Vector unplayed = em_step(mixture_, scores, population);
  gaps -= strength * moves;
  const Vector ascent = shrunk(em_step(mixture_, scores, population), mixture_, population, noise);
  if (ascent.allFinite()) {
    tilt_ = ascent / std::max(1.0, length_of(ascent, mixture_, population) / kWalkerReach);
    mixture_ = moved(mixture_, strength * tilt, population);
  }
  return unplayed;
}

// Each line's scores are turned so that em_step(), which divides by everyone's products, divides by
// the class's. No direction counts for less than the noise in those.
Vector Walker::step_of_em(std::vector<double> scores, std::span<const double> products,
                          double noise) const {
  const Population& population = *population_;
  const ScoreLayout layout(population.terms);
  const std::size_t p = population.terms.row_layout.terms;
  for (std::size_t j = 0; j < mixture_.size(); ++j) {
    const double mass = scores[(j + 1) * layout.width - 1] / layout.weight_factor;
    const double share = std::max(mass / population.people, kLeastClassWeight) * kSequelFactor;
    const auto [values, vectors] = eigen_decomposition(
        population.products_in(products.subspan(j * products.size() / mixture_.size())) / share);
    const double least = std::max(population.noise_in_products(noise) / share, 1e-12);
    Eigen::Map<Vector> line(&scores[j * layout.width], to_index(p));
    const Vector solved =
        vectors * (vectors.transpose() * line).cwiseQuotient(values.cwiseMax(least));
    line = population.products * solved;
  }
  return em_step(mixture_, scores, population);
}

}  // namespace wmlr::privacy
