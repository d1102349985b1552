// Columns that are nearly all 0, as the indicators of a factor with many levels are. Kernels visit
// only their other cells, uncentred, and allow for the centres afterwards.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/kernels/sheet.hpp"

namespace wmlr {

// Of one block. Rows count from the start of its first tile.
class SparseColumns {
 public:
  struct Cell {
    std::uint32_t row;
    std::uint32_t column;
    double value;
  };

  // Among the first `columns` columns, over rows begin to end. Nothing if they are too few to pay.
  static std::optional<SparseColumns> find(const Design& design, std::size_t columns,
                                           std::size_t begin, std::size_t end);

  const std::vector<std::uint32_t>& columns() const { return columns_; }

  // Those that are not 0, by row and then by column.
  std::span<const Cell> cells() const { return cells_; }
  std::span<const Cell> cells(std::size_t first_row, std::size_t end_row) const {
    return cells().subspan(starts_[first_row], starts_[end_row] - starts_[first_row]);
  }

 private:
  std::vector<std::uint32_t> columns_;
  std::vector<Cell> cells_;
  std::vector<std::uint32_t> starts_;  // Of each row's cells.
};

// The runs of adjacent columns that are not sparse: each one's first column and its end.
class DenseRuns {
 public:
  explicit DenseRuns(const Rows& rows) : all_{0, rows.columns} {
    if (rows.sparse == nullptr) {
      return;
    }
    std::size_t first = 0;
    for (const std::size_t column : rows.sparse->columns()) {
      if (column > first) {
        some_.emplace_back(first, column);
      }
      first = column + 1;
    }
    some_.emplace_back(first, rows.columns);
  }

  const auto* begin() const { return some_.empty() ? &all_ : some_.data(); }
  const auto* end() const { return begin() + std::max<std::size_t>(some_.size(), 1); }

 private:
  std::pair<std::size_t, std::size_t> all_;
  std::vector<std::pair<std::size_t, std::size_t>> some_;
};

// What the sparse columns add to project(), and to the sums of a MomentSums, which lie kMaxLanes
// apart.
void project_sparse(const Rows& rows, const double* forms, Sheet values);
void add_sparse_moments(const Rows& rows, Sheet loadings, double* lanes);

}  // namespace wmlr
