// From a private fit's mixture to the components that a user reads.
#pragma once

#include <optional>

#include "estimate/privacy/population.hpp"
#include "wmlr/model.hpp"

namespace wmlr::privacy {

// Fills a model that has its names. The covariance is of the θ of steps.hpp.
void add_estimates(const Mixture& mixture, const std::optional<Matrix>& covariance,
                   const Population& population, Model& model);

}  // namespace wmlr::privacy
