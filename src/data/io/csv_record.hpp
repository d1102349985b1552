// Text to cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wmlr {

// A cell costs more memory than its delimiter, so the bytes of a row are not limit enough.
inline constexpr std::size_t kMaxRowCells = 1'000'000;

struct CsvRecord {
  std::vector<std::string> cells;  // Without their quotes and the blanks around them.
  std::size_t bytes = 0;
  std::size_t lines = 0;
  std::string fault;        // Empty if it could be read.
  bool past_limit = false;  // The fault is the size of its first line, under any reading of quotes.
};

// The first record. Quotes follow RFC 4180 strictly: a lenient reading of a stray one swallows rows
// in silence. Unless `quoting`, they are characters like any other. A run of spaces is one
// delimiter, since spaces line columns up.
CsvRecord read_record(std::string_view text, char delimiter, bool quoting);

// The length of the first line, with its LF, CRLF or CR.
std::size_t line_length(std::string_view text);

}  // namespace wmlr
