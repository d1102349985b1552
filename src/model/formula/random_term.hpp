// lme4's notation for random effects: y ~ t + (1 + t | id).
#pragma once

#include "wmlr/data.hpp"

namespace wmlr {

// Moves such a term out of the formula, and into `group` and `random`, so that the rest of the
// library and the model's file know one spelling. Throws InputError for what wmlr cannot fit.
Specification with_random_term_as_options(Specification specification);

}  // namespace wmlr
