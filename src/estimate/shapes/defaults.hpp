// Whether a fit chooses k and the shape, where the user has not said.
#pragma once

#include "wmlr/fit.hpp"

namespace wmlr::shapes {

// Sets FitOptions::shape, and sets k if the other options leave no room to choose it.
// Throws InputError if the options are bad, or ask for a shape that cannot be chosen.
FitOptions with_default_choices(const Specification& specification, FitOptions options);

}  // namespace wmlr::shapes
