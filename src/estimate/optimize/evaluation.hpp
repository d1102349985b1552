// A mixture's sums from one round, in whitened coordinates.
#pragma once

#include <cstddef>
#include <span>

#include "engine/passes/mixture_sums.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr {

// For the pair ±β, the first column of a gradient holds the derivative in β and the second is 0.
class Evaluation {
 public:
  // `sums` answers the query, which was made from `theta`. It must outlive this object.
  Evaluation(const Problem& problem, const Parameters& theta, const Query& query,
             std::span<const double> sums);

  double log_likelihood;  // In the data's units.
  RowVector mass;         // Σ w_j over rows
  RowVector unit_mass;    // Σ w_j over units
  RowVector prior_mass;   // Σ π_j over units

  // Of the log-likelihood in θ. It is also the derivative of Σ_data φ − Σ_model φ in the tilt.
  Parameters gradient;

  // D, the information on each parameter were the classes known and x alike in each. For normal
  // noise it is n_j/σ_j² for b_j, 2 n_j for log σ_j, and the class's units for η_j.
  Parameters information;

  RowVector log_sigma_floors;  // Under which no step may lead.

  // For kCritic: the derivative of Σ_model φ in θ, with the critic φ held still.
  Parameters pull;

  std::vector<Evaluation> parts;      // Of a joint problem. What is above is then of the whole.
  std::vector<Index> order_of_whole;  // In such a part, once the classes have been numbered.

  // On the centred columns: the moments and the grams of MixtureLayout.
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
