// Whether a column holds numbers or levels. A column is never taken for levels in silence.
#pragma once

#include <cstddef>
#include <string>

#include "design/cells.hpp"
#include "formula/plan.hpp"
#include "io/raw_table.hpp"

namespace wmlr {

struct ColumnType {
  bool text = false;  // Otherwise any word in it spells a missing cell.

  bool is_missing(double cell) const { return cell != cell && !(text && is_word(cell)); }
};

[[noreturn]] void refuse_infinity(const std::string& place);

// Throws InputError, naming the line, if the cells do not suit the column's use.
ColumnType judge_column(const RawTable& table, std::size_t column, const PlannedColumn& use);

}  // namespace wmlr
