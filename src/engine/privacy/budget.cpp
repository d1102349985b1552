#include "engine/privacy/budget.hpp"

#include <algorithm>
#include <cmath>

#include "model/options/options.hpp"

namespace wmlr::privacy {
namespace {

// The largest x between the ends, to the last digits, at which a rising function is negative.
double last_below_zero(double low, double high, const auto& function) {
  for (int step = 0; step < 100; ++step) {
    const double middle = std::sqrt(low * high);
    (function(middle) < 0 ? low : high) = middle;
  }
  return low;
}

}  // namespace

// Every order α > 1 gives ε = αρ + log(1 − 1/α) − (log δ + log α)/(α − 1). Its slope in α is
// ρ + (log δ + log α)/(α − 1)², which is 0 at the best.
double epsilon_of(double rho, double delta) {
  const double beyond = last_below_zero(1e-9, 1 / delta, [&](double above_one) {
    return rho * above_one * above_one + std::log(delta) + std::log1p(above_one);
  });
  return std::max(0.0, (1 + beyond) * rho - std::log1p(1 / beyond) -
                           (std::log(delta) + std::log1p(beyond)) / beyond);
}

double rho_of(double epsilon, double delta) {
  require_option(epsilon >= 0.01 && epsilon <= 1000, "--epsilon", epsilon, "from 0.01 to 1000");
  require_option(delta >= 1e-30 && delta <= 1e-3, "--delta", delta, "from 1e-30 to 0.001");
  return last_below_zero(1e-12, epsilon,
                         [&](double rho) { return epsilon_of(rho, delta) - epsilon; });
}

}  // namespace wmlr::privacy
