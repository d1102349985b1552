// Giving the classes of one fit the numbers that they have in another.
#pragma once

#include <cstddef>
#include <vector>

#include "estimate/optimize/algebra.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

// For each row of a square matrix a column of its own, such that those entries have the largest
// sum.
std::vector<std::size_t> best_match(const Matrix& gains);

// Component order[j] becomes component j, and the log odds are against the new first. Only the
// estimates follow.
void relabel(const std::vector<std::size_t>& order, Model& model);

}  // namespace wmlr
