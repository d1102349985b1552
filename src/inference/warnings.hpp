// What a user should know about a fit before trusting it.
#pragma once

#include <utility>
#include <vector>

#include "optimize/problem.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// The components that are as good as the same.
std::vector<std::pair<Index, Index>> duplicate_pairs(const Problem& problem,
                                                     const Parameters& theta);

// For a model that is otherwise complete. θ's columns are in the order of its components.
void add_warnings(const Problem& problem, const Parameters& theta, Model& model);

}  // namespace wmlr
