// A text file, parsed in parallel.
#pragma once

#include "io/input_file.hpp"
#include "io/raw_table.hpp"

namespace wmlr {

RawTable read_csv(InputFile& input, const CsvFormat& format, const ColumnRequest& request,
                  const ReadOptions& options);

}  // namespace wmlr
