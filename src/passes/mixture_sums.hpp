// The sums behind every solver's round.
#pragma once

#include "passes/query.hpp"

namespace wmlr {

// Where each sum starts. w_j is a class's posterior, π_j its prior, s_j its score in η, and φ the
// critic. All sums carry the row weights.
struct MixtureLayout {
  std::size_t log_likelihood = 0;
  std::size_t score_sums;     // ScoreSums, per class
  std::size_t moments;        // Σ w_j s_j x
  std::size_t pull;           // kCritic: Σ π_j ∂E[φ | j]/∂η x
  std::size_t own_pull;       // kCritic: Σ π_j ∂E[φ | j]/∂(own parameters)
  std::size_t class_moments;  // Σ w_j c over units
  std::size_t prior_moments;  // Σ π_j c
  std::size_t class_pull;     // kCritic: Σ π_j (E[φ | j] − E φ) c
  std::size_t grams;          // Σ w_j × curvature, per class, as a triangle of gram_width
  std::size_t prior_grams;    // With the grams, per pair j > l: Σ π_j π_l c cᵀ
  std::size_t size;

  // kStatistics has x, with the curvature that a step assumes. kCurvature has x and the own
  // parameters, with the observed curvature. The other kinds have 0.
  std::size_t gram_width = 0;

  MixtureLayout(const Query& query, const Shape& shape);
};

}  // namespace wmlr
