// The delta method for any function of a model, whatever its family and parameters.
//
// With Σ = L Lᵀ the covariance of the estimates, a function f has the variance Σ_c (∂f/∂L_c)², over
// the columns of L. Each derivative is a finite difference. A step along a column keeps all that
// the model ties together, such as shared terms, and weights that sum to 1.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "estimate/optimize/algebra.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

class Nudges {
 public:
  static constexpr double kStep = 1e-5;  // In standard errors.

  // There are none without a covariance matrix. A parameter that has no error is held still.
  explicit Nudges(Model model, double step = kStep);

  std::size_t size() const { return to_size(steps_.cols()); }
  Model operator[](std::size_t direction) const;

  // The model at the sum of the steps, each so many times.
  Model at(const Vector& multiples) const;

 private:
  Model model_;
  Vector values_;
  Matrix steps_;
};

// The standard error of each of the function's values. NaN without a covariance matrix.
std::vector<double> delta_errors(const Model& model,
                                 const std::function<std::vector<double>(const Model&)>& function,
                                 double step = Nudges::kStep);

}  // namespace wmlr
