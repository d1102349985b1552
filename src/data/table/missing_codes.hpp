// Numbers such as -999, and group labels such as "?", that stand for a missing cell.
#pragma once

#include "data/table/row_scan.hpp"

namespace wmlr {

// Names the rows in use that hold such a code, and the flags that settle it. A number counts if it
// is a customary code, lies far from the others of its column, and was not passed to --real.
std::optional<Message> missing_code_message(const RawTable& table, const RowScan& scan,
                                            const std::vector<PlannedColumn>& uses,
                                            const ReadOptions& options);

// Throws that message, if there is one.
void refuse_missing_codes(const RawTable& table, const RowScan& scan,
                          const std::vector<PlannedColumn>& uses, const ReadOptions& options);

}  // namespace wmlr
