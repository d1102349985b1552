// With P(t) = E cosh(t W), the mean of X is P(t) sinh s, and that of X² is (P(2t) cosh 2s − 1)/2.
#include "model/families/sinh_arcsinh.hpp"

#include <numbers>

namespace wmlr {
namespace {

constexpr double kStep = 0.125;  // Between the nodes of an integral over W.

// P(t), and its first two derivatives in log t. The density of W falls so fast that the trapezoid
// rule is exact but for rounding.
std::array<double, 3> mean_cosh(double t) {
  static const auto kWeights = [] {
    std::array<double, static_cast<std::size_t>(SinhArcsinh::kReach / kStep)> weights{};
    for (std::size_t node = 0; node < weights.size(); ++node) {
      weights[node] = kStep * SinhArcsinh::density(kStep * (static_cast<double>(node) + 0.5));
    }
    return weights;
  }();
  std::array<double, 3> sums{};
  const double growth = std::exp(t * kStep);
  double up = std::sqrt(growth);
  double tw = t * kStep / 2;
  for (const double weight : kWeights) {
    const double down = 1 / up;
    sums[0] += weight * (up + down);
    sums[1] += weight * tw * (up - down);
    sums[2] += weight * tw * (up - down + tw * (up + down));
    up *= growth;
    tw += t * kStep;
  }
  return sums;
}

// A function of s times one of log t, each given with its first two derivatives.
InShapes product_of(const std::array<double, 3>& f, const std::array<double, 3>& g) {
  return {f[0] * g[0], {f[1] * g[0], f[0] * g[1]}, {f[2] * g[0], f[1] * g[1], f[0] * g[2]}};
}

}  // namespace

double SinhArcsinh::density(double w) {
  return std::cosh(w) * std::exp(-std::pow(std::sinh(w), 2) / 2) / std::sqrt(2 * std::numbers::pi);
}

// The variance of X times the mean square of the derivative of its log density.
double SinhArcsinh::information() const {
  double sum = 0;
  for (int node = 0; node < 2 * kReach / kStep; ++node) {
    const double w = (node + 0.5) * kStep - kReach;
    const double arc = tail * w + skew;
    const double of_arc = (std::tanh(w) - std::sinh(2 * w) / 2) / tail - std::tanh(arc);
    sum += kStep * density(w) * std::pow(of_arc / std::cosh(arc), 2);
  }
  return sum * deviation.value * deviation.value;
}

SinhArcsinh::SinhArcsinh(double s, double t)
    : skew(s), tail(t), mean(product_of({std::sinh(s), std::cosh(s), std::sinh(s)}, mean_cosh(t))) {
  const InShapes square =
      product_of({std::cosh(2 * s) / 2, std::sinh(2 * s), 2 * std::cosh(2 * s)}, mean_cosh(2 * t));
  // Differentiate m² + d² = E X², once and twice.
  deviation.value = std::sqrt(square.value - 0.5 - mean.value * mean.value);
  for (std::size_t a = 0; a < 2; ++a) {
    deviation.slope[a] = (square.slope[a] / 2 - mean.value * mean.slope[a]) / deviation.value;
    for (std::size_t b = 0; b <= a; ++b) {
      deviation.bend[a + b] =
          (square.bend[a + b] / 2 - mean.value * mean.bend[a + b] - mean.slope[a] * mean.slope[b] -
           deviation.slope[a] * deviation.slope[b]) /
          deviation.value;
    }
  }
}

}  // namespace wmlr
