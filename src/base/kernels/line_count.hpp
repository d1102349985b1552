// Counts the lines of a text.
#pragma once

#include <cstddef>
#include <string_view>

namespace wmlr {

struct LineCount {
  std::size_t breaks = 0;  // Each an LF, a CRLF or a CR.
  bool has_quotes = false;
};

LineCount count_lines(std::string_view text);

}  // namespace wmlr
