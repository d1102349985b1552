// Sums of outer products.
#pragma once

#include <cstddef>

#include "base/kernels/sheet.hpp"
#include "base/kernels/sparse_vectors.hpp"
#include "base/kernels/workspace.hpp"

namespace wmlr {

// Vectors wait in a panel, one line per coordinate, and are multiplied out a panel at a time.
class GramPanel {
 public:
  // `sparse` are the columns of that kind in the block whose rows it will take, if there are any.
  GramPanel(std::size_t width, Workspace& workspace, const SparseColumns* sparse = nullptr);

  // Adds Σ weights_i a_i a_iᵀ to a lower triangle, leaving out the rows whose weight is not above
  // `negligible`. The rows may be narrower than the panel.
  void add_rows(const Rows& rows, const double* weights, double negligible, double* sums);

  // For vectors of the caller's making: write coordinate c of vector i to line(c)[i], for i below
  // capacity(), and then add the first `count` of them.
  std::size_t capacity() const { return capacity_; }
  double* line(std::size_t coordinate) const { return panel_[coordinate]; }
  Sheet lines(std::size_t first, std::size_t count) const { return panel_.part(first, count); }
  SparseVectors& sparse() { return sparse_; }
  void add_vectors(std::size_t count, double* sums) { add_vectors(count, sums, width_); }
  void add_vectors(std::size_t count, double* sums, std::size_t coordinates);

 private:
  void add_sparse_rows(const Rows& rows, const double* weights, double negligible, double* sums);

  std::size_t width_;
  std::size_t capacity_;
  Sheet panel_;
  SparseVectors sparse_;
};

}  // namespace wmlr
