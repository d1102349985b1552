// A text file, parsed in parallel.
#pragma once

#include "data/io/input_file.hpp"
#include "data/io/raw_table.hpp"

namespace wmlr {

RawTable read_csv(InputFile& input, const CsvFormat& format, const ColumnRequest& request,
                  const ReadOptions& options);

}  // namespace wmlr
