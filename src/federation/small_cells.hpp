// Cells of a site's table that hold so few rows that a sum over one would give those rows away.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "design/design.hpp"
#include "federation/site.hpp"
#include "formula/layout.hpp"

namespace wmlr {

// A covariance multiplies two terms, so its rows are a cell of the variables in both. Gives the
// names of some variables that have a cell of 1 to `least` − 1 rows, or nothing. A numeric variable
// counts if it has two values, or one fills most of its rows, or it has pieces, as a spline does.
// `values` is SiteTable::variable_values().
std::vector<std::string> variables_with_small_cell(const Design& values, const Layout& layout,
                                                   std::size_t least);

// The same cells, of the terms that a class's sums multiply. Those leave out the response.
TermCells cells_of_terms(const Design& values, const Layout& layout);

// Whether all rows hold one value but for some, and those are fewer than `least`.
bool marks_few_rows(const Design& design, std::size_t column, std::size_t least);

}  // namespace wmlr
