// The first pass over a table: which rows are complete, and what levels and groups they hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "formula/plan.hpp"
#include "io/raw_table.hpp"
#include "table/column_type.hpp"
#include "table/label_index.hpp"

namespace wmlr {

// Scoring needs neither the response, the group nor the weight of a row.
enum class Purpose : std::uint8_t { kFit, kScore };

struct KeptRows {
  std::size_t first = 0;  // Its place among all kept rows.
  std::size_t count = 0;
  std::vector<bool> dropped;  // Empty when every row is kept.

  bool keeps(std::size_t row) const { return dropped.empty() || !dropped[row]; }
};

struct Survey {
  std::vector<ColumnType> types;  // Per column, as are the missing cells.
  std::vector<std::size_t> missing;
  std::vector<KeptRows> kept;  // Per block.
  std::size_t rows = 0;
  std::size_t incomplete_rows = 0;
  std::map<std::size_t, LabelIndex> levels;  // By column, for the categorical ones.
  LabelIndex groups;
  std::vector<std::uint32_t> group_of;  // Per kept row. Numbers past the labels are lone rows.
};

// The table holds plan.columns, in order, and `uses` says what they are for.
Survey survey_rows(const RawTable& table, const Plan& plan, const std::vector<PlannedColumn>& uses,
                   Purpose purpose, const ReadOptions& options);

}  // namespace wmlr
