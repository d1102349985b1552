// Text to cells, by libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wmlr {

struct CsvRecord {
  std::vector<std::string> cells;  // Without their quotes and the blanks around them.
  std::size_t bytes = 0;
  std::size_t lines = 0;
  std::string fault;  // Empty if it could be read.
};

// The first record. Quotes follow RFC 4180 strictly: a lenient reading of a stray one swallows rows
// in silence. A run of spaces is one delimiter, since spaces line columns up.
CsvRecord read_record(std::string_view text, char delimiter);

// The length of the first line, with its LF, CRLF or CR.
std::size_t line_length(std::string_view text);

}  // namespace wmlr
