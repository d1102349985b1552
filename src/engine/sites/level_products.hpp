// The test of fit multiplies its features in pairs, and some features are products of two terms.
// With levels in them, the sums would reach cells of three or four terms, which nobody has counted.
#pragma once

#include <span>

#include "engine/passes/query.hpp"
#include "engine/sites/census.hpp"

namespace wmlr {

// From a kMisfit reply, erases each product with a term that divides the rows.
void erase_products_of_levels(const Query& query, const Shape& shape, const Census& census,
                              std::span<double> sums);

}  // namespace wmlr
