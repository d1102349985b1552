// From whitened parameters to the components that a user reads.
#pragma once

#include <optional>
#include <vector>

#include "optimize/evaluation.hpp"
#include "optimize/problem.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// The components' places in θ, in order of falling weight. Ties fall to the coefficients.
std::vector<Index> reporting_order(const Problem& problem, const Parameters& theta,
                                   const Evaluation& at);

// In that order. `covariance` is of θ's entries; without it there are no standard errors.
std::vector<Component> components_of(const Problem& problem, const Parameters& theta,
                                     const Evaluation& at, const std::optional<Matrix>& covariance);

}  // namespace wmlr
