#include "estimate/optimize/peak.hpp"

#include <algorithm>
#include <cmath>

namespace wmlr {
namespace {

double toward(const ShapeParameter& own, double bound, double reach) {
  return reach == 1 ? bound
                    : unlinked(own.link, std::lerp(linked(own.link, own.start),
                                                   linked(own.link, bound), reach));
}

// The peak is sharpest where every shape is at its highest.
double peak_height(const Family& family, double reach) {
  constexpr int kPercentiles = 100;
  Conditional at;
  std::ranges::transform(family.traits.shapes, at.shapes.begin(),
                         [reach](const auto& own) { return toward(own, own.highest, reach); });
  double highest = -HUGE_VAL;
  for (int percentile = 1; percentile < kPercentiles; ++percentile) {
    const double y = family.quantile(Tail::kLower, 1.0 * percentile / kPercentiles, at);
    highest = std::max(highest, family.log_density(y, at));
  }
  return std::exp(highest - normal_family().log_density(0, {}));
}

}  // namespace

PeakLimit PeakLimit::within(const Family& family, double room) {
  constexpr int kHalvings = 12;
  if (&family != &skewed_family()) {
    return {};
  }
  // With no room at all the shapes could not move, so the peak may always double.
  const double allowed = std::max(2.0, std::sqrt(room));
  double reach = 0;
  double beyond = 1;
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double middle = (reach + beyond) / 2;
    (peak_height(family, middle) <= allowed ? reach : beyond) = middle;
  }
  return {reach, peak_height(family, reach)};
}

// Skew to either side sharpens the peak, but a light tail flattens it.
double PeakLimit::lowest(const ShapeParameter& own) const {
  return toward(own, own.lowest, own.link == Link::kIdentity ? reach : 1);
}

double PeakLimit::highest(const ShapeParameter& own) const {
  return toward(own, own.highest, reach);
}

}  // namespace wmlr
