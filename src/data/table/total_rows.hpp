// Rows that sum up other rows, as spreadsheets put them below a table or after each part of it.
#pragma once

#include "data/io/raw_table.hpp"

namespace wmlr {

// Those of which it is all but sure, in rising order. The first column should be the response.
// If only the last blocks of the table are left, it goes by labels alone.
std::vector<std::size_t> find_total_rows(const RawTable& table, const ReadOptions& options);

// Empties such rows or keeps them, as the user chose. Without a choice, it throws InputError if one
// of them would be used.
void settle_total_rows(RawTable& table, std::optional<TotalRows> choice,
                       const ReadOptions& options);

}  // namespace wmlr
