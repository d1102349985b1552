// Text and numbers on their way into HTML or SVG.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wmlr::report {

// Safe as an element's content and as a quoted attribute. Control characters become spaces.
std::string escape(std::string_view text);

// <tag>text</tag>, with the text escaped.
std::string element(std::string_view tag, std::string_view text);

// Four significant digits, or as many more as show two digits of `error`. A dash if not finite.
std::string significant(double value, double error = 0);

std::string two_decimals(double value);

// "1 row", "2 rows".
std::string counted(std::size_t count, std::string_view noun);

// The room that each column of plain text takes in a terminal, which is the measure that fmt pads
// by.
std::vector<std::size_t> column_widths(const std::vector<std::vector<std::string>>& lines);

// A table's cell holds text, never markup. The detail goes below it in small type.
struct Cell {
  std::string text;
  std::string detail = {};
};
using Row = std::vector<Cell>;

// The first cell of each row is that row's heading.
std::string table(const Row& header, const std::vector<Row>& rows);

}  // namespace wmlr::report
