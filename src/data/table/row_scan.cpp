#include "data/table/row_scan.hpp"

#include <fmt/format.h>

#include <cmath>
#include <mutex>
#include <utility>

#include "base/cell_error.hpp"
#include "base/kernels/range.hpp"
#include "base/limits.hpp"

namespace wmlr {
namespace {

// Widens the range, and tells whether every cell is finite. That is one bit test a cell, with no
// branch: an exponent of all ones carries into the sign bit.
bool measure(const Numbers& column, std::size_t rows, Range& range) {
  if (const auto ends =
          column.stride == 1 && rows == kTileRows ? finite_range(column.values) : std::nullopt) {
    range.add(ends->first);
    range.add(ends->second);
    return true;
  }
  constexpr std::uint64_t kExponent = 0x7FFULL << 52U;
  std::uint64_t carries = 0;
  Range wider = range;
  for (std::size_t row = 0; row < rows; ++row) {
    const double cell = column.values[static_cast<std::ptrdiff_t>(row) * column.stride];
    carries |= (std::bit_cast<std::uint64_t>(cell) & kExponent) + (1ULL << 52U);
    wider.add(cell);
  }
  range = wider;
  return carries >> 63U == 0;
}

// What one block adds to the scan.
struct BlockTotals {
  std::vector<std::size_t> missing;
  std::vector<Range> ranges;
  std::size_t incomplete_rows = 0;
};

void drop(KeptRows& kept, const RawBlock& block, std::size_t row) {
  kept.dropped.resize(block.rows);
  kept.count -= kept.dropped[row] ? 0 : 1;
  kept.dropped[row] = true;
}

BlockTotals drop_incomplete_rows(const RawTable& table, const RawBlock& block,
                                 const std::vector<ColumnType>& types, KeptRows& kept) {
  BlockTotals totals{std::vector<std::size_t>(types.size()), std::vector<Range>(types.size())};
  // Tile by tile, so that the rows of a row-major array stay in cache from column to column.
  for (std::size_t first = 0; first < block.rows; first += kTileRows) {
    const std::size_t end = std::min(first + kTileRows, block.rows);
    for (std::size_t column = 0; column < types.size(); ++column) {
      if (measure(block.from(first, column), end - first, totals.ranges[column])) {
        continue;
      }
      for (std::size_t row = first; row < end; ++row) {
        const double cell = block.cell(row, column);
        if (std::isinf(cell)) {
          refuse_infinity(table.place(block, row, column));
        }
        if (is_in_empty_row(cell)) {
          drop(kept, block, row);
        } else if (types[column].is_missing(cell) && !table.columns[column].optional) {
          ++totals.missing[column];
          totals.incomplete_rows += kept.keeps(row) ? 1 : 0;
          drop(kept, block, row);
        }
      }
    }
  }
  return totals;
}

// In a model of several responses, a row that has any of them is kept. The gaps count as missing
// cells only in the rows that are dropped.
void drop_rows_without_responses(const Plan& plan, const RawBlock& block,
                                 const std::vector<ColumnType>& types, KeptRows& kept,
                                 BlockTotals& totals) {
  for (std::size_t row = 0; row < block.rows; ++row) {
    const auto lacks = [&](std::size_t column) {
      const double cell = block.cell(row, column);
      return types[column].is_missing(cell) && !is_in_empty_row(cell);
    };
    const auto lacks_response = [&](const PlannedResponse& response) {
      return std::ranges::any_of(response.outcomes, [&](std::size_t variable) {
        return std::ranges::any_of(plan.inputs[variable], lacks);
      });
    };
    if (kept.keeps(row) && std::ranges::all_of(plan.responses, lacks_response)) {
      ++totals.incomplete_rows;
      drop(kept, block, row);
    }
    for (std::size_t column = 0; column < types.size() && !kept.keeps(row); ++column) {
      totals.missing[column] += plan.columns[column].may_lack && lacks(column) ? 1 : 0;
    }
  }
}

void number_groups(const RawTable& table, std::size_t column, const ReadOptions& options,
                   RowScan& scan) {
  constexpr std::uint32_t kUnlabelled = std::numeric_limits<std::uint32_t>::max();
  scan.group_of.reserve(scan.rows);
  scan.for_each_kept_row(table, options, [&](const RawBlock& block, std::size_t row) {
    scan.group_of.push_back(scan.types[column].is_missing(block.cell(row, column))
                                ? kUnlabelled
                                : scan.groups.add(table, block, row, column));
  });
  auto next = static_cast<std::uint32_t>(scan.groups.labels.size());
  for (std::uint32_t& group : scan.group_of) {
    group = group == kUnlabelled ? next++ : group;
  }
}

}  // namespace

RowScan::RowScan(const RawTable& table, const Plan& plan, const std::vector<PlannedColumn>& uses,
                 Purpose purpose, const ReadOptions& options)
    : missing(uses.size()), ranges(uses.size()), kept(table.blocks.size()) {
  for (std::size_t column = 0; column < uses.size(); ++column) {
    types.push_back(column_type(table, column, uses[column], purpose));
  }
  std::mutex totals;
  table.for_each_block(options, [&](std::size_t index) {
    const RawBlock& block = table.blocks[index];
    kept[index].count = block.rows;
    BlockTotals here = drop_incomplete_rows(table, block, types, kept[index]);
    if (!plan.responses.empty() && purpose == Purpose::kFit) {
      drop_rows_without_responses(plan, block, types, kept[index], here);
    }
    for (const std::optional<std::size_t> column : {plan.weights, plan.group_weights}) {
      for (std::size_t row = 0; column && row < block.rows; ++row) {
        const double weight = block.cell(row, *column);
        if (weight < 0) {
          throw CellError(table.place(block, row, *column) + "holds ", number_label(weight),
                          ", but weights cannot be negative");
        }
        if (weight == 0 && purpose == Purpose::kFit) {
          drop(kept[index], block, row);
        }
      }
    }
    const std::lock_guard lock(totals);
    incomplete_rows += here.incomplete_rows;
    for (std::size_t column = 0; column < uses.size(); ++column) {
      missing[column] += here.missing[column];
      ranges[column] = {std::min(ranges[column].lowest, here.ranges[column].lowest),
                        std::max(ranges[column].highest, here.ranges[column].highest)};
    }
  });
  for (KeptRows& block : kept) {
    block.first = std::exchange(rows, rows + block.count);
  }
  for (std::size_t column = 0; column < uses.size(); ++column) {
    const bool may_be_levels = types[column].dates && !uses[column].numeric &&
                               table.columns[column].words.size() <= kMaxLevels;
    if (uses[column].factor || (uses[column].as_is && (types[column].text || may_be_levels))) {
      LabelIndex& seen = levels[column];
      for_each_kept_row(table, options, [&](const RawBlock& block, std::size_t row) {
        // Only a response that is being scored can be missing.
        if (!types[column].is_missing(block.cell(row, column)) &&
            seen.add(table, block, row, column) == kMaxLevels && purpose == Purpose::kFit) {
          throw InputError(fmt::format("{}reaches {} levels{}", table.place(block, row, column),
                                       kMaxLevels + 1,
                                       identifier_advice(uses[column], kMaxLevels + 1)));
        }
      });
    }
  }
  if (plan.group && table.columns[*plan.group].place) {
    number_groups(table, *plan.group, options, *this);
  }
}

}  // namespace wmlr
