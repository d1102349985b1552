// The last steps of a fit on noisy sums, and the covariance of where they end.
//
// With the slopes A of steps.hpp, Newton's step from any θ nearby ends at the root of the scores
// plus A⁻¹ times that query's noise. So after a few steps to come near, the i-th goes 1/i of the
// way, and θ is the mean of all those ends (Robbins and Monro 1951). Its covariance is
// A⁻¹ (B/n + N) A⁻ᵀ, where B is one person's variance and N that of the mean noise.
//
// In a sampled fit those steps make whole laps, so that each agent counts equally and the noise of
// sampling cancels. Where no budget limits it, steps of a lap each then go on until they are small.
//
// Only Method::kAuto takes Newton's steps, and only where it knows the products of the terms.
// Otherwise the steps are the walker's own, and there is no covariance.
#pragma once

#include <optional>

#include "estimate/privacy/rota.hpp"
#include "estimate/privacy/walker.hpp"

namespace wmlr::privacy {

class PrivateFinish {
 public:
  // It spends this ρ in all. The population must outlive it.
  PrivateFinish(const Population& population, Walker start, double rho, Pace pace, bool goes_on);

  bool done() const;
  bool begins_lap() const;
  std::size_t steps_in_lap() const { return further_steps() < 0 ? pace_.steps_in_lap : 1; }
  PrivateQuery query() const;

  // The turnover is that of Rota.
  void accept(std::span<const double> sums, double noise, double turnover);

  const Mixture& mixture() const { return walker_.mixture(); }

  // Once done. It has settled if the last scores are no larger than the noise and the draw of the
  // people explain.
  bool settled() const { return at_rest_; }
  std::optional<Matrix> covariance() const;

 private:
  int further_steps() const { return steps_ - approach_ - averaged_; }
  int late_steps() const { return (averaged_ + 1) / 2; }
  Index parameters() const;
  bool uses_slopes() const;
  Vector newton_step(const Vector& scores);
  void judge(const Vector& step, double turnover);
  bool has_small_scores() const;
  void drop_unseen_classes();

  const Population& population_;
  Walker walker_;
  double rho_;
  Pace pace_;
  bool goes_on_;
  int approach_;  // These three count steps.
  int averaged_;
  int steps_ = 0;
  double noise_ = 0;  // Of the latest sums.
  Matrix slopes_;
  Vector late_scores_;  // These two are sums over the last half of the averaged steps.
  RowVector late_masses_;
  double length_ = 0;  // Of the last further step, in standard errors were the classes known.
  bool at_rest_ = false;
};

}  // namespace wmlr::privacy
