// Kernels that are linear in a row a: from forms to values per row, and from those back to sums.
#pragma once

#include <cstddef>

#include "base/kernels/sheet.hpp"
#include "base/kernels/workspace.hpp"

namespace wmlr {

// values[f][i] = forms[f]·a_i, for one form of rows.width() numbers per line of `values`.
void project(const Rows& rows, const double* forms, Sheet values);

// Σ x_i y_i. Here and below, `count` is a multiple of kTileRows.
double dot(const double* x, const double* y, std::size_t count);

// out = a x + b y
void combine(double a, const double* x, double b, const double* y, std::size_t count, double* out);

// out_i = x_i y_i
void multiply(const double* x, const double* y, std::size_t count, double* out);

// out[c][i] = factors_i × the centred cell of row i in column c
void scale_columns(const Rows& rows, const double* factors, Sheet out);

// y += a x, for any count and alignment.
void add_multiple(double a, const double* x, std::size_t count, double* y);

// Σ_i loadings[g][i] a_i for each line g, over many runs of rows.
class MomentSums {
 public:
  MomentSums(std::size_t lines, std::size_t width, Workspace& workspace)
      : MomentSums(lines, width, workspace.take(lines * width * kMaxLanes)) {}
  MomentSums(std::size_t lines, std::size_t width, double* lanes)
      : lines_(lines), width_(width), lanes_(lanes) {
    std::fill_n(lanes, lines * width * kMaxLanes, 0.0);
  }

  void add(const Rows& rows, Sheet loadings);

  // Adds lines × width numbers to `sums`.
  void add_to(double* sums) const;

 private:
  std::size_t lines_;
  std::size_t width_;
  double* lanes_;  // Each sum stays a whole register until the end.
};

}  // namespace wmlr
