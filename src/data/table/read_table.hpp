// A source's columns, as the user's reading options say that they are meant.
#pragma once

#include "data/io/raw_table.hpp"

namespace wmlr {

const CsvFormat& format_of(const Source& source);
std::string name_of(const Source& source);  // What messages call it.

// As read_source, but the cells that --na names are missing in every kind of source. A reader finds
// those spellings in RawColumn::missing, and may leave them in a table that is not text.
RawTable read_table(const Source& source, const ColumnRequest& request, const ReadOptions& options);

}  // namespace wmlr
