// The sums of a score test that two responses are independent within a class.
//
// Were the two linear predictors of a unit shifted by random amounts with covariance ψ, the
// gradient of its log-likelihood at ψ = 0 would be t = Σ_j w_j s_aj s_bj, where s is a response's
// gradient in η. Let v be the unit's gradient in the model's parameters, and then t for each pair
// of responses by pair_index. The reply is a triangle over (1, v): Σ weight × v in its first
// column, and then Σ weight × v vᵀ. If the query has a setting, that has the weights squared, as a
// survey needs. A second triangle is the same for the model's own draws, or for the data again if a
// response is censored, which the model cannot draw. The parts are those of a joint kGradient.
#pragma once

#include "engine/passes/pass.hpp"

namespace wmlr {

// The numbers in (1, v).
std::size_t links_width(const Query& query);

extern const Pass kLinksPass;

}  // namespace wmlr
