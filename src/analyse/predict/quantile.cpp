#include "analyse/predict/quantile.hpp"

#include <algorithm>
#include <boost/math/tools/toms748_solve.hpp>
#include <cmath>
#include <cstdint>
#include <limits>

namespace wmlr {

namespace {

// The classes that are no point mass. Their weights sum to `mass`.
struct Regressions {
  const Family& family;
  std::span<const double> weights;
  std::span<const Conditional> classes;
  double mass = 1;

  // Where `share` of the whole mixture's weight lies in their tail.
  double quantile(Tail tail, double share) const {
    if (share <= 0 || share >= mass) {
      return (share <= 0 ? 1 : -1) * sign(tail) * std::numeric_limits<double>::infinity();
    }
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
      const double own = family.quantile(tail, share / mass, at);
      low = std::min(low, own);
      high = std::max(high, own);
    }
    const double at_low = excess(low);
    const double at_high = excess(high);
    if (!std::isfinite(high - low) || std::isnan(at_low + at_high)) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    if (at_low >= 0 || at_high < 0) {
      return at_low >= 0 ? low : high;
    }
    if (family.is_ordinal()) {
      return *std::ranges::find_if(family.traits.variant.levels,
                                   [&](double level) { return excess(level) >= 0; });
    }
    if (family.is_discrete()) {
      while (high - low > 1 + high * 0x1p-50) {
        const double middle = std::floor((low + high) / 2);
        (excess(middle) >= 0 ? high : low) = middle;
      }
      return high;
    }
    // With the log link, σ is relative to the response.
    const double resolution = 1e-12 * std::ranges::min(classes, {}, &Conditional::sigma).sigma *
                              (family.traits.link == Link::kLog ? low : 1);
    const auto close = [&](double a, double b) {
      return b - a <= resolution + 4 * std::numeric_limits<double>::epsilon() * std::abs(a);
    };
    std::uintmax_t evaluations = 10'000;
    const auto [a, b] =
        boost::math::tools::toms748_solve(excess, low, high, at_low, at_high, close, evaluations);
    return a + (b - a) / 2;
  }
};

}  // namespace

std::pair<double, double> central_interval(const Family& family, double level,
                                           std::span<const double> weights,
                                           std::span<const Conditional> classes,
                                           std::optional<double> point) {
  const double share = (1 - level) / 2;
  const Regressions regressions{family, weights, classes, point ? 1 - weights.back() : 1};
  const auto quantile = [&](Tail tail) {
    // The point is outside the tail, or inside it, or else is its end.
    const double without = regressions.quantile(tail, share);
    if (!point || std::isnan(without) || sign(tail) * (without - *point) >= 0) {
      return without;
    }
    const double with = regressions.quantile(tail, share - weights.back());
    return sign(tail) * (with - *point) < 0 ? with : *point;
  };
  return {quantile(Tail::kLower), quantile(Tail::kUpper)};
}

}  // namespace wmlr
