// What a user should know of the optima that lost. Each function takes them all, the best first.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "search/field.hpp"

namespace wmlr {

// Gaps in log-likelihood.
inline constexpr double kSameOptimum = 0.01;
inline constexpr double kRivalGap = 10;

// Counts the starts that reached the winner, its rivals and degenerate fits.
SearchSummary summarise_search(std::span<const Contender> optima);

// A warning, if a far more likely fit with no small component lost for its narrow noise.
std::vector<std::string> warn_of_narrow_optimum(const Problem& problem,
                                                std::span<const Contender> optima);

}  // namespace wmlr
