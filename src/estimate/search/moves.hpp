// Ways out of a local optimum.
#pragma once

#include <cstddef>

#include "base/random.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr {

// A start near `theta`. Most free one component, by merging two or dropping one, and then split
// another. The lowest numbers give the likeliest moves, and the rest choose at random.
Parameters make_move(const Problem& problem, const Parameters& theta, std::size_t number,
                     Random& random);

// Merges the closest two components, and adds a small flat one at this place: see flatten().
Parameters flat_move(const Problem& problem, const Parameters& theta, double place);

// One more component: the widest becomes a narrow core within a wide rest. Iterating then acts as
// robust regression, and draws the core onto the largest class that is still unexplained.
Parameters peel(const Problem& problem, const Parameters& theta, Random& random);

// One more component. Number 0 splits the widest so gently that the likelihood hardly falls.
// From number 3 on, each component in turn sheds a rare one, or is split.
Parameters grow(const Problem& problem, const Parameters& theta, std::size_t number,
                Random& random);

}  // namespace wmlr
