// From the sums of engine/passes/misfit.hpp to a χ² test, and to the features that carry it.
#pragma once

#include <cstddef>
#include <vector>

#include "estimate/inference/student.hpp"
#include "estimate/optimize/algebra.hpp"

namespace wmlr {

inline constexpr double kCheckLevel = 0.05;

// What is left of a feature below this share of its variance is a few rare rows, and the terms of
// second order in the fit's error. Neither is normal.
inline constexpr double kLeastVariance = 0.02;

inline constexpr double kRoundingVariance = 1e-10;

// How far each feature's sum is from the model's, and the covariance of that if the model is right.
// Each is in units of its standard deviation were the model's parameters known.
class Gaps {
 public:
  Gaps(Vector gaps, Matrix covariance);

  // Replaces the gaps g by g − A Bᵀ g: what is left once the fit has answered them.
  void project_out(const Matrix& a, const Matrix& b);

  void add_covariance(const Matrix& extra);

  ChiSquare test(const std::vector<Index>& features) const;

  // Leaves in every feature only what these do not explain.
  void condition_on(const std::vector<Index>& features);

  double operator[](Index feature) const { return gaps_[feature]; }

 private:
  Vector per_unit_;
  Vector gaps_;
  Matrix covariance_;
};

// Of a covariance matrix, whatever the units of its variables. It leaves out the combinations that
// have under `least` of the variables' variance.
Matrix pseudo_inverse(const Matrix& covariance, double least = kRoundingVariance);

}  // namespace wmlr
