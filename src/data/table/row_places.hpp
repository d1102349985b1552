// Where the rows of a design came from, so that a message can name them.
#pragma once

#include <span>
#include <string>

#include "data/io/row_numbers.hpp"

namespace wmlr {

class RowPlaces {
 public:
  RowPlaces() = default;
  RowPlaces(std::string source, bool are_lines, RowNumbers numbers)
      : source_(std::move(source)), are_lines_(are_lines), numbers_(std::move(numbers)) {}

  const std::string& source() const { return source_; }
  bool are_lines() const { return are_lines_; }  // Of a file. Otherwise they are rows of a table.
  std::size_t number(std::size_t design_row) const { return numbers_[design_row]; }  // From 1.

  // "data.csv, line 6", "data.csv, lines 6 and 17" or "the data, rows 6, 17 and 3 more". The first
  // `shown` of the rows are named, in rising order. There must be at least one.
  std::string describe(std::span<const std::size_t> design_rows, std::size_t shown = 5) const;

 private:
  std::string source_;
  bool are_lines_ = false;
  RowNumbers numbers_;
};

}  // namespace wmlr
