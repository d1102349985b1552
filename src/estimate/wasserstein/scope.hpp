// What Objective::kWasserstein can fit.
#pragma once

#include <cstddef>

#include "wmlr/fit.hpp"

namespace wmlr::wasserstein {

// Turns the standard errors off. Another objective's options come back as they are.
// Throws InputError, with the reason, on a model that the objective cannot fit.
FitOptions within_scope(const Specification& specification, FitOptions options);

}  // namespace wmlr::wasserstein
