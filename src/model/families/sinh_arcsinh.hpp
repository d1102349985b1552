// The law of X = sinh(t W + s), where W = asinh Z for a standard normal Z. See skewed.cpp.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace wmlr {

// A function of (s, log t), with its first derivatives and the lower triangle of its second ones.
struct InShapes {
  double value = 0;
  std::array<double, 2> slope = {};
  std::array<double, 3> bend = {};
};

struct SinhArcsinh {
  static constexpr double kReach = 3.5;    // Of W. No moment that is needed has weight beyond it.
  static constexpr double kFarthest = 40;  // Of W, so that a wild start cannot overflow.

  double skew;
  double tail;
  InShapes mean;
  InShapes deviation;

  SinhArcsinh(double s, double t);

  static double density(double w);  // Of W.

  double information() const;  // Fisher's, of where X lies at variance 1.

  // From X at mean 0 and variance 1 to X, from X to W, and from W back to the first.
  double unscaled(double z) const { return mean.value + deviation.value * z; }
  double arc_of(double x) const {
    return std::clamp((std::asinh(x) - skew) / tail, -kFarthest, kFarthest);
  }
  double at_arc(double w) const {
    return (std::sinh(tail * w + skew) - mean.value) / deviation.value;
  }
};

}  // namespace wmlr
