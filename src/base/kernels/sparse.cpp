#include "base/kernels/sparse.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

namespace wmlr {
namespace {

// A cell that is visited alone costs about as much as this many in vectors.
constexpr std::size_t kCellCost = 16;

// A row's outer product over fewer columns costs less than listing its cells.
constexpr std::size_t kFewestColumns = 32;

// Calls visit(row, value) for each cell of the column that is not 0, until it returns false.
bool all_filled(const Design& design, std::size_t column, std::size_t begin, std::size_t end,
                const auto& visit) {
  constexpr std::size_t kAtOnce = 8;
  for (std::size_t first = begin / kAtOnce * kAtOnce; first < end; first += kAtOnce) {
    const double* cells = design.tile(first / kTileRows) + column * kTileRows + first % kTileRows;
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < kAtOnce; ++i) {
      bits |= std::bit_cast<std::uint64_t>(cells[i]);
    }
    for (std::size_t row = first; bits != 0 && row < std::min(first + kAtOnce, end); ++row) {
      if (cells[row - first] != 0 && row >= begin && !visit(row, cells[row - first])) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

// A block with sparse columns is one chunk, too long for the cache if many of its columns are
// dense.
std::optional<SparseColumns> SparseColumns::find(const Design& design, std::size_t columns,
                                                 std::size_t begin, std::size_t end) {
  const std::size_t fewest = std::max(kFewestColumns, design.columns() / 2);
  const std::size_t origin = begin / kTileRows * kTileRows;
  if ((end - origin) * columns > std::numeric_limits<std::uint32_t>::max()) {
    return std::nullopt;
  }
  SparseColumns sparse;
  std::vector<Cell> by_column;
  for (std::size_t column = 0; column < columns; ++column) {
    if (sparse.columns_.size() + columns - column < fewest) {
      break;
    }
    const std::size_t before = by_column.size();
    if (all_filled(design, column, begin, end, [&](std::size_t row, double value) {
          by_column.push_back({static_cast<std::uint32_t>(row - origin),
                               static_cast<std::uint32_t>(column), value});
          return (by_column.size() - before) * kCellCost <= end - begin;
        })) {
      sparse.columns_.push_back(static_cast<std::uint32_t>(column));
    } else {
      by_column.resize(before);
    }
  }
  if (sparse.columns_.size() < fewest) {
    return std::nullopt;
  }
  sparse.starts_.resize(round_up(end, kTileRows) - origin + 1);
  for (const Cell& cell : by_column) {
    ++sparse.starts_[cell.row + 1];
  }
  std::partial_sum(sparse.starts_.begin(), sparse.starts_.end(), sparse.starts_.begin());
  sparse.cells_.resize(by_column.size());
  std::vector<std::uint32_t> next = sparse.starts_;
  for (const Cell& cell : by_column) {
    sparse.cells_[next[cell.row]++] = cell;
  }
  return sparse;
}

void project_sparse(const Rows& rows, const double* forms, Sheet values) {
  for (std::size_t line = 0; line < values.lines; ++line) {
    const double* form = forms + line * rows.width() + 1;
    double* value = values[line];
    double at_centre = 0;
    for (const std::size_t column : rows.sparse->columns()) {
      at_centre += form[column] * rows.centre[column];
    }
    for (std::size_t row = 0; row < rows.count; ++row) {
      value[row] -= at_centre;
    }
    for (const SparseColumns::Cell& cell : rows.sparse->cells()) {
      value[cell.row] += form[cell.column] * cell.value;
    }
  }
}

void add_sparse_moments(const Rows& rows, Sheet loadings, double* lanes) {
  for (std::size_t line = 0; line < loadings.lines; ++line) {
    const double* loading = loadings[line];
    double* sums = lanes + (line * rows.width() + 1) * kMaxLanes;
    const double total = std::reduce(loading, loading + rows.count);
    for (const std::size_t column : rows.sparse->columns()) {
      sums[column * kMaxLanes] -= total * rows.centre[column];
    }
    for (const SparseColumns::Cell& cell : rows.sparse->cells()) {
      sums[cell.column * kMaxLanes] += loading[cell.row] * cell.value;
    }
  }
}

}  // namespace wmlr
