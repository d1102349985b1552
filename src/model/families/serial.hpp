// Normal noise that persists within a group. Rows that are d apart in time have the correlation
// a exp(−ρ d), so a share a of σ² is an Ornstein-Uhlenbeck process and the rest is independent.
// a and ρ are the shapes of a variant of the normal family.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "model/families/family.hpp"

namespace wmlr {

std::vector<ShapeParameter> serial_shapes();

const FamilyKernel& serial_kernel();  // With any random effects.

// The places of these times, from the earliest. Ties keep their order.
std::vector<std::size_t> in_order_of_time(std::span<const double> times);

// A group's noise in units of σ, under a law that has these shapes.
std::vector<double> draw_serial_noise(const Conditional& law, std::span<const double> times,
                                      Random& random);

// Kalman's filter for the process, in units of σ. It is linear in the values, so it runs at once on
// a row's residual and on each of its random terms. Time may run either way.
template <typename Real>
struct SerialFilter {
  using Values = std::array<double, 1 + GroupEffects::kMost>;

  Real share;  // a
  Real rate;   // ρ
  std::array<Real, 1 + GroupEffects::kMost> means;
  Real doubt = Real(1);  // The variance of the process given the rows so far, over a.

  SerialFilter(const Real& of_variance, const Real& per_time) : share(of_variance), rate(per_time) {
    means.fill(Real(0));
  }

  // Of the next row, given those so far.
  Real variance() const { return 1 - share + share * doubt; }
  Real gain() const { return share * doubt / variance(); }

  // Returns the share of the process that remains.
  Real wait(double time) {
    using std::exp;
    Real kept = exp(-std::abs(time) * rate);
    for (Real& mean : means) {
      mean *= kept;
    }
    doubt = 1 - kept * kept * (1 - doubt);
    return kept;
  }

  void observe(const Values& values) {
    const Real weight = gain();
    for (std::size_t line = 0; line < means.size(); ++line) {
      means[line] = Real(means[line] + weight * (values[line] - means[line]));
    }
    doubt = Real(doubt * (1 - weight));
  }
};

}  // namespace wmlr
