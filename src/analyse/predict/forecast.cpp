#include "analyse/predict/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "analyse/predict/quantile.hpp"

namespace wmlr {
namespace {

// The mean of (Y − centre)², for any family. Counts are summed, at a stride if they are many. Any
// other law is integrated over the normal scores of its quantiles, by the trapezoidal rule.
double mean_square(const RecordedLaw& law, const Conditional& at, double centre) {
  constexpr double kNegligibleTail = 1e-13;
  constexpr int kMostCounts = 2000;
  constexpr int kScores = 60;  // On each side, up to 7.5.
  const Family& family = law.family();
  double mass = 0;
  double sum = 0;
  const auto add = [&](double y, double weight) {
    mass += weight;
    sum += weight * (y - centre) * (y - centre);
  };
  if (family.is_ordinal()) {
    for (const double level : family.traits.variant.levels) {
      add(level, std::exp(family.log_density(level, at)));
    }
  } else if (family.is_discrete()) {
    const double lowest = family.quantile(Tail::kLower, kNegligibleTail, at);
    const double range = family.quantile(Tail::kUpper, kNegligibleTail, at) - lowest;
    const double stride = std::max(1.0, std::ceil(range / kMostCounts));
    for (int step = 0; step * stride <= range; ++step) {
      const double y = lowest + step * stride;
      add(y, std::exp(family.log_density(y, at)) * (y == 0 ? 1 : stride));  // 0 may be inflated.
    }
  } else {
    for (int step = -kScores; step <= kScores; ++step) {
      const double z = step / 8.0;
      const Tail tail = z < 0 ? Tail::kLower : Tail::kUpper;
      const double beyond = normal_family().probability(tail, z, {});
      add(law.measurement().recorded(family.quantile(tail, beyond, at)), std::exp(-z * z / 2));
    }
  }
  return sum / mass;
}

}  // namespace

double Forecast::cdf(double y) const {
  double below = point && *point <= y ? weights.back() : 0;
  for (std::size_t j = 0; j < classes.size() && !std::isnan(y); ++j) {
    below += weights[j] * law.probability(Tail::kLower, y, classes[j]);
  }
  return std::isnan(y) ? y : std::min(below, 1.0);
}

double Forecast::quantile(double probability) const {
  const auto [lower, upper] =
      central_interval(law.family(), std::abs(2 * probability - 1), weights, classes, point);
  return law.measurement().recorded(probability <= 0.5 ? lower : upper);
}

double Forecast::variance(double mean) const {
  double sum = point ? weights.back() * std::pow(*point - mean, 2) : 0;
  for (std::size_t j = 0; j < classes.size(); ++j) {
    sum += weights[j] * mean_square(law, classes[j], mean);
  }
  return sum;
}

}  // namespace wmlr
