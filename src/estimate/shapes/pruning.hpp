// Which of a probe's bends, or slopes of log σ, are worth their price.
//
// In orthonormal coordinates the log-likelihood near the probe's maximum is about −|θ − θ̂|² I/2,
// with one information I for all of them. So choosing among its terms is choosing among the columns
// of a least-squares fit to √I θ̂, which needs no further round. The shape that results is then
// fitted and scored as any other.
#pragma once

#include <array>

#include "estimate/shapes/candidates.hpp"

namespace wmlr::shapes {

// As multiples of the score's price. The information is only roughly the same for every term, and
// uneven noise makes the finer ones look better than they are. So a stricter choice is tried too.
inline constexpr std::array kPruningPrices{1.0, 4.0};

Specification pruned(const Candidates& candidates, const Candidate& probe, const Problem& problem,
                     const Parameters& theta, double prices);

}  // namespace wmlr::shapes
