// The second pass over a table: its kept rows become the tiles of a design matrix.
#pragma once

#include "data/table/row_scan.hpp"
#include "model/formula/layout.hpp"

namespace wmlr {

// A stable counting sort of rows by group. Groups are numbered from 0, with no gaps.
struct GroupOrder {
  explicit GroupOrder(const std::vector<std::uint32_t>& group_of);

  std::vector<std::size_t> starts;
  std::vector<std::size_t> destination;  // Empty when the rows are in order already.
};

// It releases each block of the table when it is done.
Design build_design(RawTable& table, const RowScan& scan, const Layout& layout,
                    const GroupOrder& order, const ReadOptions& options);

// One value for each row of that design: read(block, row).
template <typename Read>
auto values_by_design_row(const RawTable& table, const RowScan& scan, const GroupOrder& order,
                          const Read& read) {
  std::vector<decltype(read(table.blocks[0], 0))> values(scan.rows);
  std::size_t kept = 0;
  scan.for_each_kept_row(table, {}, [&](const RawBlock& block, std::size_t row) {
    values[order.destination.empty() ? kept++ : order.destination[kept++]] = read(block, row);
  });
  return values;
}

}  // namespace wmlr
