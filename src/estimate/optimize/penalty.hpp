// What bounds the likelihood. The search climbs the log-likelihood less this penalty, which is, in
// rows of evidence and summed over the classes j,
//
//   (K/2) log(1 + (ν/K)(ρ_j − log ρ_j − 1))   with ρ_j = s²/σ_j² and s² = Σ π_l σ_l²
//   + (d/2) log((1 + I/σ_j²)/2)               with d coefficients, and σ = 1 for a single line
//   − log(k π_j)
//   + Σ c²/2                                  over the contrasts c of any parameter's formula.
//
// The first term adds ν rows of the pooled variance to each class (Chen, Tan and Zhang 2008), and
// flattens so that a class of over K rows can still be exact. The second is the price of stating a
// line more precisely, as in Laplace's approximation. The third keeps a class from emptying. The
// fourth keeps σ from collapsing, or a shape from running off, in the few rows of one level.
// I is 1 unless the family's shapes give it a sharp peak or edge: see Family::log_sharpness.
// Where a shape sets the spread of counts, σ_j is the noise that it leaves in η.
#pragma once

#include "estimate/optimize/problem.hpp"

namespace wmlr {

struct Penalty {
  double value = 0;
  Parameters gradient;
  Parameters information;  // What it adds to the diagonal that scales a step.

  Penalty(const Problem& problem, const Parameters& theta);
};

// K, for classes with so many coefficients of their own.
double rows_to_be_exact(Index coefficients);

// BIC for a log-likelihood less its penalty, in rows of evidence. A model reports it times
// Problem::evidence_weight, which puts it beside the BIC of the plain log-likelihood.
double bounded_score(const Problem& problem, double penalised, std::size_t k);

}  // namespace wmlr
