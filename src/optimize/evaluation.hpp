// A mixture's sums from one round, in whitened coordinates.
#pragma once

#include <cstddef>
#include <span>

#include "optimize/problem.hpp"
#include "passes/query.hpp"

namespace wmlr {

// For the pair ±β, the first column of a gradient holds the derivative in β and the second is 0.
class Evaluation {
 public:
  // `sums` answers the query, which was made from `theta`. It must outlive this object.
  Evaluation(const Problem& problem, const Parameters& theta, const Query& query,
             std::span<const double> sums);

  double log_likelihood;  // In the data's units.
  RowVector mass;         // Σ w_j over rows
  RowVector squares;      // Σ w_j z_j²
  RowVector unit_mass;    // Σ w_j over units
  RowVector prior_mass;   // Σ π_j over units

  // Of the log-likelihood in θ. It is also the derivative of Σ_data φ − Σ_model φ in the tilt.
  Parameters gradient;

  // For kCritic: the derivative of Σ_model φ in θ, with the critic φ held still.
  Parameters pull;

  // For kStatistics, on the centred columns: Σ w_j z_j x and Σ w_j x xᵀ.
  Vector centred_moment(Index j) const;
  Matrix centred_gram(Index j) const;

  // For kStatistics: Σ (diag π − π πᵀ) ⊗ c cᵀ, the information on η were the classes known.
  Matrix class_information() const;

 private:
  const Problem& problem_;
  MixtureLayout layout_;
  const double* sums_;
};

}  // namespace wmlr
