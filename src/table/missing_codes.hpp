// Numbers such as -999 that stand for a missing cell.
#pragma once

#include "table/row_scan.hpp"

namespace wmlr {

// A warning for each customary code that lies far from the other numbers of a column.
std::vector<std::string> missing_code_warnings(const RawTable& table, const RowScan& scan,
                                               std::size_t column, const ReadOptions& options);

}  // namespace wmlr
