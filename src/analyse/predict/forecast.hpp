// The law of a response that has yet to be seen: a mixture of the classes' laws.
#pragma once

#include <optional>
#include <span>

#include "model/families/recorded.hpp"

namespace wmlr {

struct Forecast {
  const RecordedLaw& law;
  std::span<const double> weights;  // A point mass has one more, the last.
  std::span<const Conditional> classes;
  std::optional<double> point;

  double cdf(double y) const;  // P(Y ≤ y)
  double quantile(double probability) const;
  double variance(double mean) const;
};

}  // namespace wmlr
