// The arithmetic of class probabilities.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

namespace wmlr {

// Turns logs of unscaled probabilities into probabilities, and returns the log of their sum.
inline double logs_to_probabilities(std::span<double> logs) {
  const double largest = *std::max_element(logs.begin(), logs.end());
  double sum = 0;
  for (double& value : logs) {
    value = std::exp(value - largest);
    sum += value;
  }
  for (double& value : logs) {
    value /= sum;
  }
  return largest + std::log(sum);
}

// The class that a uniform number in (0, 1) selects.
inline std::size_t class_at(double uniform, std::span<const double> probabilities) {
  std::size_t index = 0;
  while (index + 1 < probabilities.size() && uniform >= probabilities[index]) {
    uniform -= probabilities[index++];
  }
  return index;
}

}  // namespace wmlr
