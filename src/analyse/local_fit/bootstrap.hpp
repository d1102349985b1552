// The two bootstraps. Both draw from all the rows, so only the holder of those can run them.
#pragma once

#include "analyse/local_fit/replicates.hpp"
#include "estimate/session/checks.hpp"

namespace wmlr {

// Gives the fitted model the errors, percentile intervals and covariance of refits to resamples of
// its rows or groups. Throws FitError if most resamples have no fit.
void add_bootstrap_errors(const Original& original, Model& model);

// The parametric bootstrap of the likelihood ratio (McLachlan 1987): the p-value of `smaller`
// against the fit with one more component.
double likelihood_ratio_p_value(const Original& original, const Model& smaller,
                                const Model& larger);

}  // namespace wmlr
