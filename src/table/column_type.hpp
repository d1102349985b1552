// Whether a column holds numbers or levels. A column is never taken for levels in silence.
#pragma once

#include "formula/plan.hpp"
#include "io/raw_table.hpp"

namespace wmlr {

struct ColumnType {
  bool text = false;  // Otherwise any word in it spells a missing cell.

  bool is_missing(double cell) const { return cell != cell && !(text && is_word(cell)); }
};

[[noreturn]] void refuse_infinity(const std::string& place);

// Throws InputError, naming the line, if the cells do not suit the column's use.
ColumnType column_type(const RawTable& table, std::size_t column, const PlannedColumn& use);

// Makes labels of text in memory that nobody declared categorical, by the rules for a file's cells.
// Numbers in it are refused: one stray word makes a data frame keep a whole column as text.
Labels labels_of_text(const std::string& site, const PlannedColumn& use, Labels text);

}  // namespace wmlr
