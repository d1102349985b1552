// Kernels that treat each row alone. Sheets have one line per class, and z is the residual / σ.
#pragma once

#include <array>
#include <cstddef>

#include "base/kernels/sheet.hpp"

namespace wmlr {

// probability_j = exp(score_j − log_total), where log_total = log Σ_j exp(score_j).
// `probability` may be `scores`.
void softmax(Sheet scores, std::size_t count, Sheet probability, double* log_total,
             Lookahead& ahead);

// values_j ← weights × prior_j × (values_j − Σ_l prior_l values_l)
void weigh_excess(Sheet prior, const double* weights, std::size_t count, Sheet values);

// Gauss-Hermite quadrature for a standard normal, exact up to degree 5.
inline constexpr std::array<double, 3> kNoiseNodes = {-1.7320508075688772, 0, 1.7320508075688772};
inline constexpr std::array<double, 3> kNoiseWeights = {1.0 / 6, 2.0 / 3, 1.0 / 6};

// For the normal family. The critic is φ(x, y) = Σ_l P(l | x, y) T_l,
// with T_l = class_l + mean_l z_l + scale_l (z_l² − 1).
struct CriticLines {
  Sheet z;
  Sheet log_prior;
  Sheet mean_tilt;
  Sheet class_tilt;
  const double* log_sigma = nullptr;
  const double* scale_tilt = nullptr;
  const double* sigma = nullptr;
};

// Expectations at each row's x over y = mean_j + σ_j ε, the model's own class j.
struct CriticResponse {
  double* value = nullptr;  // E φ
  double* pull = nullptr;   // mass × E σ_j ∂φ/∂y
  double spread = 0;        // Σ mass × E ε σ_j ∂φ/∂y, added to what is there.
};

void probe_critic(const CriticLines& critic, std::size_t j, const double* mass, std::size_t count,
                  CriticResponse& response, Lookahead& ahead);

}  // namespace wmlr
