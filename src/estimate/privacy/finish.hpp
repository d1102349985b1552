// The last steps of a private fit, and the covariance of where they end.
//
// With the slopes A of steps.hpp, Newton's step from any θ nearby ends at the root of the scores
// plus A⁻¹ times that query's noise. So after a few steps to come near, the i-th goes 1/i of the
// way, and θ is the mean of all those ends (Robbins and Monro 1951). Its covariance is
// A⁻¹ (B/n + N) A⁻ᵀ, where B is one person's variance and N that of the mean noise.
//
// Where the products of the terms are not known, the steps are EM's, and there is no covariance.
#pragma once

#include <optional>

#include "estimate/privacy/steps.hpp"

namespace wmlr::privacy {

class PrivateFinish {
 public:
  // It spends this ρ in all. The population must outlive it.
  PrivateFinish(const Population& population, Mixture start, double rho);

  bool done() const;
  PrivateQuery query() const;
  void accept(std::span<const double> sums, double noise);

  const Mixture& mixture() const { return mixture_; }

  // Once done. It has settled if the last scores are no larger than the noise and the draw of the
  // people explain.
  bool settled() const;
  std::optional<Matrix> covariance() const;

 private:
  Index parameters() const;
  bool uses_slopes() const;
  Vector newton_step(const Vector& scores);

  const Population& population_;
  Mixture mixture_;
  double rho_;
  int steps_ = 0;
  double noise_ = 0;  // Of the latest sums.
  Matrix slopes_;
  Vector late_scores_;  // Their sum over the last half of the averaged steps.
};

}  // namespace wmlr::privacy
