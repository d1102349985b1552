// B-splines and natural cubic splines, in the bases of R's bs() and ns().
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "base/limits.hpp"

namespace wmlr {

class Spline {
 public:
  // The knots rise from one boundary to the other, and no inner knot is at a boundary. Beyond them
  // a natural spline is straight, and any other continues its last polynomial.
  Spline(std::span<const double> knots, std::size_t degree, bool natural, bool intercept);

  // Column j goes to out[j * stride].
  void evaluate(double x, double* out, std::size_t stride) const;

 private:
  // The degree + 1 B-splines that are not 0 near a point.
  struct Local {
    std::size_t first = 0;
    std::array<double, kMaxDegree + 1> values{};
  };

  Local b_splines(double x, std::size_t derivative) const;
  void make_natural(std::size_t count);

  std::size_t degree_;
  bool natural_;
  std::vector<double> knots_;                 // With each boundary degree + 1 times.
  std::vector<std::vector<double>> columns_;  // Each as weights on the B-splines.
};

}  // namespace wmlr
