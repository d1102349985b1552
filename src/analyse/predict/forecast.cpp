#include "analyse/predict/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "analyse/predict/quantile.hpp"

namespace wmlr {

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
  return law.reported(probability <= 0.5 ? lower : upper);
}

double Forecast::variance(double mean) const {
  const auto square = [mean](double y) { return (y - mean) * (y - mean); };
  double sum = point ? weights.back() * square(law.reported(*point)) : 0;
  for (std::size_t j = 0; j < classes.size(); ++j) {
    sum += weights[j] * law.mean_of(square, classes[j]);
  }
  return sum;
}

}  // namespace wmlr
