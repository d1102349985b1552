// The steps of EM and gradient EM, and the scaling that they share with WMLR.
#pragma once

#include "optimize/evaluation.hpp"
#include "optimize/problem.hpp"

namespace wmlr {

// D, the information per parameter were the classes known and x alike in each:
// n_j/σ_j² for b_j, 2 n_j for log σ_j, and the class's units for η_j.
Parameters known_class_information(const Problem& problem, const Parameters& theta,
                                   const Evaluation& at);

// D⁻¹ force, within the constraints: tied parameters pool their force and their information.
Parameters natural_step(const Problem& problem, const Parameters& information, Parameters force);

// Gradient EM: b += D⁻¹ gradient, with the exact update of σ and of the weights at the old b.
Parameters gem_step(const Problem& problem, const Parameters& theta, const Evaluation& at);

// EM: weighted least squares, then σ at the new b. A class formula takes one Newton step.
Parameters em_step(const Problem& problem, const Parameters& theta, const Evaluation& at);

}  // namespace wmlr
