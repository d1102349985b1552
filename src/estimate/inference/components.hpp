// From whitened parameters to the components that a user reads.
#pragma once

#include <optional>
#include <vector>

#include "estimate/inference/information.hpp"
#include "estimate/optimize/evaluation.hpp"
#include "estimate/optimize/problem.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// The components' places in θ, in order of falling weight. Ties fall to the coefficients.
std::vector<Index> reporting_order(const Problem& problem, const Parameters& theta,
                                   const Evaluation& at);

// In that order. Without a covariance there are no standard errors.
std::vector<Component> components_of(const Problem& problem, const Parameters& theta,
                                     const Evaluation& at,
                                     const std::optional<ThetaCovariance>& covariance);

// By the delta method, for a model that has those components.
void add_covariance_matrix(const Problem& problem, const Parameters& theta, const Evaluation& at,
                           const ThetaCovariance& covariance, Model& model);

}  // namespace wmlr
