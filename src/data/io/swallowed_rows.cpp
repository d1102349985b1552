#include "data/io/swallowed_rows.hpp"

#include <algorithm>

#include "base/cells.hpp"
#include "data/io/csv_record.hpp"

namespace wmlr {
namespace {

// Prose may have as many commas as a row, but it does not have its numbers in the same places.
bool has_numbers_alike(const std::vector<std::string>& row, const std::vector<std::string>& other) {
  int balance = 0;
  for (std::size_t cell = 0; cell < std::min(row.size(), other.size()); ++cell) {
    const bool number = parse_number(row[cell]).has_value();
    if (number != parse_number(other[cell]).has_value()) {
      const std::string& word = number ? other[cell] : row[cell];
      balance -= spells_missing(word) || word.find('"') != std::string::npos ? 0 : 1;
    } else if (number) {
      ++balance;
    }
  }
  return balance > 0;
}

}  // namespace

bool swallows_rows(std::string_view record, const CsvDialect& dialect) {
  const auto take_line = [&] {
    CsvRecord line = read_record(record, dialect.delimiter, false);
    record.remove_prefix(line.bytes);
    return std::move(line.cells);
  };
  const auto is_whole = [&dialect](const std::vector<std::string>& cells) {
    return cells.size() >= dialect.narrowest_row && cells.size() <= dialect.widest_row;
  };
  const std::vector<std::string> first = take_line();
  const auto ditto = static_cast<std::size_t>(std::ranges::find(first, "\"") - first.begin());
  std::size_t lines = 0;
  std::size_t rows = 0;
  std::vector<std::string> cells;
  while (!record.empty()) {
    cells = take_line();
    lines += cells.empty() ? 0 : 1;
    rows += is_whole(cells) && has_numbers_alike(first, cells) ? 1 : 0;
  }
  const bool ditto_marks = first.size() > 1 && is_whole(first) && is_whole(cells) &&
                           ditto < std::min(first.size(), cells.size()) && cells[ditto] == "\"";
  return ditto_marks || 2 * rows > lines;
}

}  // namespace wmlr
