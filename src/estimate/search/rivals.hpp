// What a user should know of the optima that lost.
#pragma once

#include "estimate/search/race.hpp"
#include "estimate/search/solver.hpp"

namespace wmlr {

// Counts the starts that reached the winner and its rivals.
void add_rivals(const Problem& problem, const Race& race, Solution& solution);

}  // namespace wmlr
