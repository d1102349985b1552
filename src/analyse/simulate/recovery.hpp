// How far a fit is from the truth of a simulation.
#pragma once

#include "wmlr/model.hpp"

namespace wmlr {

// ‖B − B*‖/‖B*‖ over all coefficients, under the best of the k! matchings of components.
double relative_error(const Model& model, const Model& truth);

}  // namespace wmlr
