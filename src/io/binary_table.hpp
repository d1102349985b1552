// A table as it is stored by convert(): every cell already parsed, and no formula applied.
#pragma once

#include "io/input_file.hpp"
#include "io/raw_table.hpp"

namespace wmlr {

// The table's blocks are views of the mapped file.
RawTable map_table(const InputFile& input, const ColumnRequest& request,
                   const ReadOptions& options);

}  // namespace wmlr
