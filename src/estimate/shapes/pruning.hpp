// Which of a probe's bends, or slopes of log σ, are worth their price.
//
// In orthonormal coordinates the log-likelihood near the probe's maximum is about −|θ − θ̂|² I/2,
// with one information I for all of them. So choosing among its terms is choosing among the columns
// of a least-squares fit to √I θ̂, which needs no further round. The shape that results is then
// fitted and scored as any other.
#pragma once

#include <vector>

#include "estimate/shapes/candidates.hpp"

namespace wmlr::shapes {

// The shapes to try, from the finest down. They need not all differ.
std::vector<Specification> pruned(const Candidates& candidates, const Candidate& probe,
                                  const Problem& problem, const Parameters& theta);

}  // namespace wmlr::shapes
