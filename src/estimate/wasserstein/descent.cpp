#include "estimate/wasserstein/descent.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wmlr::wasserstein {
namespace {

constexpr double kRidge = 1e-3;          // Keeps a class that is empty, or a twin, from leaping.
constexpr std::size_t kIdleRounds = 10;  // At a kink the expected gain never vanishes.

}  // namespace

Descent::Descent(const Player& player, const Parameters& start)
    : player_(&player), theta_(player.map.constrained(start)), trial_(theta_) {}

double Descent::gain(std::size_t rounds) const {
  return rounds < values_.size() ? values_[values_.size() - 1 - rounds] - value() : HUGE_VAL;
}

bool Descent::settled(double least_gain) const {
  return !values_.empty() && (!std::isfinite(value()) || expected_gain_ <= least_gain ||
                              gain(kIdleRounds) <= kIdleRounds * least_gain);
}

std::vector<Index> Descent::pressed_on_bounds() const {
  std::vector<Index> entries;
  for (Index entry = 0; entry < theta_.size(); ++entry) {
    const RowRule& rule = player_->map.rule(entry % theta_.rows());
    if (gradient_[entry] > 0 ? theta_(entry) <= rule.lowest : theta_(entry) >= rule.highest) {
      entries.push_back(entry);
    }
  }
  return entries;
}

void Descent::reset_inverse() {
  const FreeParameters free = player_->map.free_parameters(theta_.cols(), held_);
  Matrix inverse = Matrix::Identity(free.count, free.count);
  if (!solve_definite(free.reduce(curvature_), inverse)) {
    inverse.setIdentity();
  }
  inverse_ = free.expand(inverse);
}

void Descent::learn(const Vector& step, const Vector& change) {
  const double bend = step.dot(change);
  if (!(bend > 0)) {
    return;
  }
  const Vector image = inverse_ * change / bend;
  const Vector half = (1 / bend + change.dot(image) / bend) / 2 * step - image;
  inverse_ += half * step.transpose() + step * half.transpose();
}

void Descent::propose() {
  const Vector step = -(inverse_ * gradient_);
  expected_gain_ = -step.dot(gradient_) / 2;
  trial_ = theta_;
  trial_.reshaped() += step * std::min(1.0, reach_ / step.lpNorm<Eigen::Infinity>());
  trial_ = trial_.allFinite() ? player_->map.constrained(std::move(trial_)) : theta_;
}

void Descent::accept(const Reading& reading) {
  const bool sound = std::isfinite(reading.value) && reading.gradient.allFinite();
  const bool lower = sound && reading.value < value();
  const bool first = values_.empty();
  values_.push_back(lower ? reading.value : value());
  if (first && !sound) {
    return;
  }
  if (first) {
    const Problem& problem = player_->problem;
    Matrix ridge = problem.sigmas(theta_).cwiseAbs2().replicate(theta_.rows(), 1);
    ridge.topRows(problem.terms()).setOnes();
    curvature_ = reading.curvature;
    curvature_.diagonal() += kRidge * ridge.reshaped();
  } else {
    const Vector step = (trial_ - theta_).reshaped();
    const double length = step.lpNorm<Eigen::Infinity>();
    reach_ = lower ? std::min(std::max(3 * length, reach_), 1.0) : length / 2;
    if (sound) {
      learn(step, reading.gradient - gradient_);
    }
  }
  if (lower) {
    theta_ = trial_;
    gradient_ = reading.gradient;
  }
  if (std::vector<Index> pressed = pressed_on_bounds(); first || pressed != held_) {
    held_ = std::move(pressed);
    reset_inverse();
  }
  if (first) {
    gain_by_chance_ = inverse_.cwiseProduct(reading.scatter).sum() / (2 * reading.rows);
  }
  propose();
}

}  // namespace wmlr::wasserstein
