// The model's response to a critic that judges whole groups.
#pragma once

#include <cstddef>

#include "base/kernels/mixture.hpp"
#include "engine/passes/block.hpp"

namespace wmlr {

// As probe_critic, with T_l = class_l + Σ_rows [mean_l z_l + scale_l (z_l² − 1)] and one posterior
// per group. No quadrature covers a group's noise, so the expectation is over the two vectors ±ε,
// whose entries are signs from the group's hash. It stays linear in the tilts, and so the signs do
// not move WMLR's fixed points. `mass`, the value and the critic's class lines are per group.
void probe_group_critic(const CriticLines& critic, std::size_t j, const Chunk& chunk,
                        const double* mass, CriticResponse& response);

}  // namespace wmlr
