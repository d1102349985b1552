// The sparse coordinates of the vectors on a GramPanel, and their outer products.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/kernels/sheet.hpp"

namespace wmlr {

class SparseVectors {
 public:
  // The coordinates from `first` on are a sum of multiples of these rows' columns, and the one at
  // `total` is the sum of the multipliers. Those of the sparse columns are then not on the panel.
  void begin_rows(const Rows& rows, std::size_t first, std::size_t total) {
    parts_.push_back({rows, first, total});
  }

  // Adds multiplier × the sparse cells of a row of the latest rows to a vector.
  void add_row(std::size_t vector, std::size_t row, double multiplier);

  bool empty() const { return parts_.empty(); }

  // Moves the panel's lines that are in use together, and returns them.
  Sheet close_up(Sheet panel, std::size_t count);

  // Adds the outer products to a triangle, given those of the lines alone. It leaves no vectors.
  void add_products(Sheet lines, const double* of_lines, double* sums);

 private:
  struct Part {
    Rows rows;
    std::size_t first;
    std::size_t total;
  };
  struct Entry {
    std::size_t vector;
    std::size_t coordinate;
    double value;
  };

  void merge_entries();
  void centre(std::span<const double> by_line, double* sums) const;

  std::vector<Part> parts_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> coordinate_of_;  // Each line's.
  std::size_t width_ = 0;
};

}  // namespace wmlr
