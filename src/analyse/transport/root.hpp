#pragma once

#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <cstdint>

namespace wmlr::transport {

// Where f turns from negative to positive, or the end nearest to that. It is found to the last
// digits of the root or of `unit`, whichever is larger.
template <typename Function>
double rising_root(const Function& f, double lower, double upper, double unit) {
  const double at_lower = f(lower);
  if (at_lower >= 0) return lower;
  const double at_upper = f(upper);
  if (at_upper <= 0) return upper;
  std::uintmax_t evaluations = 2000;
  const auto [left, right] = boost::math::tools::toms748_solve(
      f, lower, upper, at_lower, at_upper,
      [&](double a, double b) { return b - a <= 2e-15 * (std::abs(a) + unit); }, evaluations);
  return (left + right) / 2;
}

}  // namespace wmlr::transport
