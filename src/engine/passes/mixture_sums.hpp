// The sums behind every solver's round.
#pragma once

#include "engine/passes/query.hpp"

namespace wmlr {

// Where each sum starts. w_j is a class's posterior, π_j its prior, s_j its gradient in η, and φ
// the critic. All sums carry the row weights.
struct MixtureLayout {
  std::size_t log_likelihood = 0;
  std::size_t gradient_sums;  // GradientSums, per class
  std::size_t moments;        // Σ w_j s_j x
  std::size_t pull;           // kCritic: Σ π_j ∂E[φ | j]/∂η x
  std::size_t own_pull;       // kCritic: Σ π_j ∂E[φ | j]/∂(own parameters)
  std::size_t class_moments;  // Σ w_j c over units
  std::size_t prior_moments;  // Σ π_j c
  std::size_t class_pull;     // kCritic: Σ π_j (E[φ | j] − E φ) c
  std::size_t grams;          // kStatistics: Σ w_j x xᵀ × the curvature that a step assumes
  std::size_t prior_grams;    // kStatistics, per pair j > l: Σ π_j π_l c cᵀ
  std::size_t size;

  MixtureLayout(const Query& query, const Dimensions& dimensions);
};

}  // namespace wmlr
