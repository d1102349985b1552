// Where a reply holds products of two terms.
//
// If both terms have levels, such a sum reaches a cell, such as the women in ward B. A class may
// have few people there though it has plenty in each level. These sums set only the length of a
// step and the standard errors. So a site withholds just them, as NaN, and the fit goes on with
// estimates: see estimate/session/withheld_products.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "engine/passes/query.hpp"

namespace wmlr {

// A lower triangle Σ m v vᵀ, for some weights m that depend on each unit's class.
struct Products {
  // A stretch of v that is a multiple of (1, some adjacent columns of the design).
  struct Run {
    std::size_t line;  // The place of its 1 in v.
    std::size_t first_column;
    std::size_t columns;
  };

  std::size_t first;  // In the reply.
  std::vector<Run> runs;

  std::size_t entry(std::size_t a, std::size_t b) const {
    return first + triangle(std::max(a, b)) + std::min(a, b);
  }
};

std::vector<Products> products_in(const Query& query, const Dimensions& dimensions);

}  // namespace wmlr
