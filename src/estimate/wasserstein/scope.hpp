// What Objective::kWasserstein can fit.
#pragma once

#include <cstddef>

#include "wmlr/fit.hpp"

namespace wmlr::wasserstein {

// Turns the standard errors off. Another objective's options come back as they are.
// Throws InputError, with the reason, on a model that the objective cannot fit.
FitOptions within_scope(const Specification& specification, FitOptions options);

// The witness has none of the model's constraints, and its own starts.
FitOptions witness_options(FitOptions options);

// Its largest k, where the rows would allow `by_rows`. Throws InputError if that is not above k.
std::size_t largest_witness(std::size_t k, std::size_t by_rows);

}  // namespace wmlr::wasserstein
