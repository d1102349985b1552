// Which of a probe's bends, or slopes of log σ, are worth their price.
//
// In orthonormal coordinates the log-likelihood near the probe's maximum is about −|θ − θ̂|² I/2,
// with one information I for all of them. So choosing among its terms is choosing among the columns
// of a least-squares fit to √I θ̂, which needs no further round. The shape that results is then
// fitted and scored as any other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "estimate/shapes/candidates.hpp"

namespace wmlr::shapes {

// Uneven noise breaks that, and makes a bend's finer columns look better than they are. So coarser
// bends are tried too, with at most so many columns.
inline constexpr std::array<std::size_t, 3> kColumnLimits{SIZE_MAX, 4, 2};

Specification pruned(const Candidates& candidates, const Candidate& probe, const Problem& problem,
                     const Parameters& theta, std::size_t most_columns);

}  // namespace wmlr::shapes
