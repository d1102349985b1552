#pragma once

#include <vector>

#include "wmlr/questions.hpp"

namespace wmlr {

// For each term of the formula, and for σ: that it is the same in all regressions. What is tied or
// cannot be estimated is left out, and without a covariance matrix all is.
std::vector<HypothesisTest> class_differences(const Model& model);

}  // namespace wmlr
