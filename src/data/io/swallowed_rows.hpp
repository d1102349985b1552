// Two ditto marks in a column are legal CSV: all that lies between them is one quoted cell.
#pragma once

#include <string_view>

#include "data/io/csv_dialect.hpp"

namespace wmlr {

// Whether most further lines of one record are rows in their own right, and not lines of a note.
bool swallows_rows(std::string_view record, const CsvDialect& dialect);

}  // namespace wmlr
