#pragma once

#include "data/io/raw_table.hpp"

namespace wmlr {

// Reads the chosen columns of a text file, a converted file or a table in memory. It finds them by
// name, and sets their places.
RawTable read_source(const Source& source, const ColumnRequest& request,
                     const ReadOptions& options);

}  // namespace wmlr
