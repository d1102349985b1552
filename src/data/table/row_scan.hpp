// The first pass over a table: which rows are complete, and what levels and groups they hold.
#pragma once

#include <map>

#include "data/table/column_type.hpp"
#include "data/table/label_index.hpp"

namespace wmlr {

struct Range {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;

  void add(double value) {  // NaN changes nothing.
    lowest = value < lowest ? value : lowest;
    highest = value > highest ? value : highest;
  }
};

struct KeptRows {
  std::size_t first = 0;  // Its place among all kept rows.
  std::size_t count = 0;
  std::vector<bool> dropped;  // Empty when every row is kept.

  bool keeps(std::size_t row) const { return dropped.empty() || !dropped[row]; }
};

struct RowScan {
  // The table holds plan.columns, in order, and `uses` says what they are for.
  RowScan(const RawTable& table, const Plan& plan, const std::vector<PlannedColumn>& uses,
          Purpose purpose, const ReadOptions& options);
  RowScan() = default;

  // Calls visit(block, row) in the table's order.
  template <typename Visit>
  void for_each_kept_row(const RawTable& table, const ReadOptions& options,
                         const Visit& visit) const {
    table.for_each_block({1, options.poll}, [&](std::size_t index) {
      for (std::size_t row = 0; row < table.blocks[index].rows; ++row) {
        if (kept[index].keeps(row)) {
          visit(table.blocks[index], row);
        }
      }
    });
  }

  // Whether the column's values are dates, be they written out or given as days.
  bool holds_dates(const RawTable& table, std::size_t column) const {
    return types[column].dates || table.columns[column].dates;
  }

  std::vector<ColumnType> types;  // Per column, as are the missing cells and the ranges.
  std::vector<std::size_t> missing;
  std::vector<Range> ranges;
  std::vector<KeptRows> kept;  // Per block.
  std::size_t rows = 0;
  std::size_t incomplete_rows = 0;
  std::map<std::size_t, LabelIndex> levels;  // By column, for the categorical ones.
  LabelIndex groups;
  std::vector<std::uint32_t> group_of;  // Per kept row. Numbers past the labels are lone rows.
};

}  // namespace wmlr
