// Giving the classes of one fit the numbers that they have in another.
#pragma once

#include <cstddef>
#include <vector>

#include "estimate/optimize/problem.hpp"

namespace wmlr {

// For each row of a square matrix a column of its own, such that those entries have the largest
// sum.
std::vector<std::size_t> best_match(const Matrix& gains);

// For each of the model's classes, the place in θ of the one that is most like it.
std::vector<Index> order_like(const Model& model, const Problem& problem, const Parameters& theta);

}  // namespace wmlr
