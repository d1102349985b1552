#include "analyse/transport/separation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analyse/transport/coupling.hpp"

namespace wmlr::transport {

// Only t = |β·x|/‖β‖ matters, and it is half normal. The pieces start on the scale where the wider
// pair overlaps, and double until t has no mass left or neither pair overlaps.
SoftmaxError symmetric_pair_error(double snr, double offset) {
  require_finite({snr, snr + offset}, "snr or offset");
  const double narrow = std::min(std::abs(snr), std::abs(snr + offset));
  const double wide = std::max(std::abs(snr), std::abs(snr + offset));
  SoftmaxError sum;
  double lower = 0;
  double upper = 3 / std::max(1.0, wide);
  while (lower < 6 && lower * narrow < 7) {
    for (const auto [t, width] : legendre_nodes(lower, upper)) {
      const double mass =
          width * std::exp(-t * t / 2) * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
      const double from = snr * t;
      const double to = (snr + offset) * t;
      const SoftmaxError error = softmax_error({-from, from}, {-to, to}, 1);
      sum.classification += mass * error.classification;
      sum.map += mass * error.map * error.map;
      sum.potential += mass * error.potential * error.potential;
    }
    lower = upper;
    upper *= 2;
  }
  return {sum.classification, std::sqrt(sum.map), std::sqrt(sum.potential)};
}

}  // namespace wmlr::transport
