// One site's rows as numbers, laid out for the kernels.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace wmlr {

inline constexpr std::size_t kTileRows = 64;

constexpr std::size_t tiles_of(std::size_t rows) { return (rows + kTileRows - 1) / kTileRows; }

// Columns are the predictors, class covariates, random effects and extras of Terms, and then the
// working response. No intercept is stored.
// A tile holds kTileRows rows, column by column, so a vector register spans rows for any width.
// The rows that pad the last tile are finite, and no sum counts them.
class Design {
 public:
  Design() = default;

  // All zeros. Memory is committed as it is first written.
  Design(std::size_t rows, std::size_t columns);

  // Over read-only tiles that `cells` keeps alive, such as a mapped file. Aligned to 64 bytes.
  Design(std::size_t rows, std::size_t columns, std::shared_ptr<const double> cells);

  Design(Design&&) = default;
  Design& operator=(Design&&) = default;
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;
  ~Design() = default;

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t tiles() const { return tiles_of(rows_); }

  const double* tile(std::size_t index) const {
    return cells_.get() + index * columns_ * kTileRows;
  }
  double* writable_tile(std::size_t index) { return writable_ + index * columns_ * kTileRows; }

  double at(std::size_t row, std::size_t column) const {
    return tile(row / kTileRows)[column * kTileRows + row % kTileRows];
  }
  void set(std::size_t row, std::size_t column, double value) {
    writable_tile(row / kTileRows)[column * kTileRows + row % kTileRows] = value;
  }

  // One positive weight per row, or empty when each row counts once.
  std::vector<double> weights;

  // Group g is rows group_starts[g] to group_starts[g + 1], so the last entry is rows().
  // Empty when rows are independent.
  std::vector<std::size_t> group_starts;

  // One positive weight per group, or empty when each group counts once.
  std::vector<double> group_weights;

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::shared_ptr<const double> cells_;
  double* writable_ = nullptr;
};

}  // namespace wmlr
