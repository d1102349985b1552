// One candidate, and its steps by gradient EM, EM or WMLR's game.
//
// EM solves for each line with the products of its own class, where gradient EM takes those of all
// the people. The game is that of estimate/optimize/wmlr.cpp, with the scores ψ as the critic's
// features: φ = t·ψ. The data's scores g say how the gap rises with t, and the pull p how it falls
// as the model's own samples move along t. The model follows the t that the request carried.
#pragma once

#include "estimate/privacy/steps.hpp"

namespace wmlr::privacy {

class Walker {
 public:
  // Method::kAuto is gradient EM here. The population must outlive it.
  Walker(const Population& population, Mixture start, Method method);

  const Mixture& mixture() const { return mixture_; }
  Method method() const { return method_; }

  PrivateQuery query(double rho) const;
  std::vector<double> scores_in(std::span<const double> sums) const;

  // The step is `gain` times the method's own. Only gradient EM takes a gain above 1. Each returns
  // the step at a gain of 1.
  Vector step(std::span<const double> sums, double noise, double gain);
  Vector move(const Vector& step, double gain, double longest);

 private:
  double tilt_factor() const;
  Vector play(std::vector<double> scores, std::span<const double> pull, double noise, double gain);
  Vector step_of_em(std::vector<double> scores, std::span<const double> products,
                    double noise) const;

  const Population* population_;
  Mixture mixture_;
  Method method_;
  Vector tilt_;  // The critic's t.
  Vector last_step_;
  double caution_ = 1;  // It shortens the steps while they swing to and fro.
};

}  // namespace wmlr::privacy
