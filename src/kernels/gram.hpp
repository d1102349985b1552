// Sums of outer products.
#pragma once

#include <cstddef>

#include "kernels/sheet.hpp"
#include "kernels/workspace.hpp"

namespace wmlr {

// Vectors wait in a panel, one line per coordinate, and are multiplied out a panel at a time.
class GramPanel {
 public:
  GramPanel(std::size_t width, Workspace& workspace);

  // Adds Σ weights_i a_i a_iᵀ to a lower triangle, leaving out the rows whose weight is not above
  // `negligible`. The rows may be narrower than the panel.
  void add_rows(const Rows& rows, const double* weights, double negligible, double* sums);

  // For vectors of the caller's making: write coordinate c of vector i to line(c)[i], for i below
  // capacity(), and then add the first `count` of them.
  std::size_t capacity() const { return capacity_; }
  double* line(std::size_t coordinate) const { return panel_[coordinate]; }
  void add_vectors(std::size_t count, double* sums) { add_vectors(count, sums, width_); }
  void add_vectors(std::size_t count, double* sums, std::size_t coordinates);

 private:
  std::size_t width_;
  std::size_t capacity_;
  Sheet panel_;
};

}  // namespace wmlr
