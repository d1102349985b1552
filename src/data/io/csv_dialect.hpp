// How a text file is written, read off its first lines.
#pragma once

#include <string>
#include <vector>

#include "data/io/input_file.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

struct CsvDialect {
  char delimiter = ',';
  char decimal = '.';
  std::vector<std::string> header;  // A column may have the empty name.
  std::size_t lines_read = 0;
  std::size_t narrowest_row = 0;  // The header's cells, up to the last that is not blank.
  std::size_t widest_row = 0;     // More than the header if rows, as a rule, end in a delimiter.
  std::vector<Message> warnings;
  std::optional<char> thousands = {};
  std::optional<Quotes> quotes = {};
  bool marks_given = false;   // The user said what a mark within a number means.
  bool decimal_seen = false;  // The first rows, or commas between cells, show the decimal mark.

  bool quoting() const { return quotes != Quotes::kText; }
};

// Reads up to the end of the header, which is the line that holds the most of the expected names.
// Throws InputError, naming the flag, where the file is ambiguous.
CsvDialect read_dialect(InputFile& input, const CsvFormat& format,
                        const std::vector<std::string>& expected);

}  // namespace wmlr
