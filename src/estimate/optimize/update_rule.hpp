// A way to go from one round's sums to the next model. Climb guards and accelerates any such rule.
#pragma once

#include <functional>

#include "estimate/optimize/evaluation.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr {

// A rule's state is θ, followed by the critic's tilt if its query has one.
struct Proposal {
  Matrix step;  // Of the state. It is smooth in the state, so that steps can be extrapolated.

  // The move to make at a share of the full length, which falls after each rejected move.
  // If it is empty, the move is that share of the step.
  std::function<Matrix(double share)> move = {};
};

struct UpdateRule {
  QueryKind (*query)(const Problem&);
  Proposal (*propose)(const Problem&, const Matrix& state, const Evaluation&);
  double linear_within;  // Under this length a step is nearly linear in the state.
};

extern const UpdateRule kEm, kGradientEm, kWmlr;

// D⁻¹ gradient, with the exact updates of σ and of the class weights. `fitted` is how far a step in
// b lowers each class's Σ w z².
Parameters gradient_em_step(const Problem& problem, const Parameters& theta, const Evaluation& at,
                            const RowVector& fitted);

// Shortens the steps in b that would take a count's η beyond where its curvature holds.
void limit_count_steps(const Problem& problem, Parameters& step);

}  // namespace wmlr
