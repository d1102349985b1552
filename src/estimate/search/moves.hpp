// Ways out of a local optimum.
#pragma once

#include <cstddef>

#include "base/random.hpp"
#include "estimate/optimize/problem.hpp"
#include "estimate/search/rules.hpp"

namespace wmlr {

// A start near `theta`. It frees one component, by merging two or dropping one, and then splits
// another. The lowest numbers give the likeliest moves, and the rest choose at random.
Parameters make_move(const Problem& problem, const Parameters& theta, std::size_t number,
                     Random& random, const SearchRules& rules = {});

// Merges the closest two components, and adds a small flat one at this place: see flatten().
Parameters flat_move(const Problem& problem, const Parameters& theta, double place);

// One more component. The first few numbers split the loosest component, and number 0 does it so
// gently that the likelihood hardly falls. After those, each component has its turn.
inline constexpr std::size_t kFirstGrowths = 3;
Parameters grow(const Problem& problem, const Parameters& theta, std::size_t number,
                Random& random);

}  // namespace wmlr
