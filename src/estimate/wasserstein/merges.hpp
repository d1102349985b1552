// Starts for the model, made from the witness.
#pragma once

#include <cstddef>
#include <vector>

#include "estimate/wasserstein/player.hpp"

namespace wmlr::wasserstein {

// Each deals the witness's classes among the model's, and matches their means and variances. The
// first half deal whole classes, each in another way while there is one, and the rest deal shares.
std::vector<Parameters> merged_starts(const Problem& problem, const Position& witness,
                                      std::size_t count);

}  // namespace wmlr::wasserstein
