// The second pass over a table: its kept rows become the tiles of a design matrix.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "formula/layout.hpp"
#include "io/raw_table.hpp"
#include "table/survey.hpp"

namespace wmlr {

// For each column of the layout's plan, its place in the table, whose order may be another.
std::vector<std::size_t> match_columns(const RawTable& table, const Layout& layout);

// Whether a converted file's tiles are, as they stand, those that fill_tiles() would write.
bool is_stored_as_design(const RawTable& table, const Survey& survey, const Layout& layout);

// Writes the rows in the table's order, and releases each block when it is done.
void fill_tiles(RawTable& table, const Survey& survey, const Layout& layout, double* tiles,
                const ReadOptions& options);

}  // namespace wmlr
