// What a user should know of the optima that lost. Each function takes them all, the best first.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "search/race.hpp"

namespace wmlr {

// Counts the starts that reached the winner, its rivals and degenerate fits.
SearchSummary summarise_search(std::span<const Candidate> optima);

// A warning, if a far more likely fit with no small component lost for its narrow noise.
std::vector<std::string> warn_of_narrow_optimum(const Problem& problem,
                                                std::span<const Candidate> optima);

}  // namespace wmlr
