#include "predict/quantile.hpp"

#include <algorithm>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <cstdint>
#include <limits>

namespace wmlr {

std::pair<double, double> central_interval(const Family& family, double level,
                                           std::span<const double> weights,
                                           std::span<const Conditional> classes) {
  const double share = (1 - level) / 2;
  const double resolution = 1e-12 * std::ranges::min(classes, {}, &Conditional::sigma).sigma;
  const auto quantile = [&](Tail tail) {
    // It rises with y, through 0 at the quantile.
    const auto excess = [&](double y) {
      double beyond = 0;
      for (std::size_t j = 0; j < classes.size(); ++j) {
        beyond += weights[j] * family.probability(tail, y, classes[j]);
      }
      return sign(tail) * (share - beyond);
    };
    // A mixture's quantile lies between the least and the greatest of its components' quantiles.
    double low = std::numeric_limits<double>::infinity();
    double high = -low;
    for (const Conditional& at : classes) {
      const double own = family.quantile(tail, share, at);
      low = std::min(low, own);
      high = std::max(high, own);
    }
    const double at_low = excess(low);
    const double at_high = excess(high);
    if (!std::isfinite(high - low) || std::isnan(at_low + at_high)) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    if (at_low >= 0 || at_high <= 0) {
      return at_low >= 0 ? low : high;
    }
    const auto close = [&](double a, double b) {
      return b - a <= resolution + 4 * std::numeric_limits<double>::epsilon() * std::abs(a);
    };
    std::uintmax_t evaluations = 10'000;
    const auto [a, b] =
        boost::math::tools::toms748_solve(excess, low, high, at_low, at_high, close, evaluations);
    return a + (b - a) / 2;
  };
  return {quantile(Tail::kLower), quantile(Tail::kUpper)};
}

}  // namespace wmlr
