#include "analyse/simulate/recovery.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <vector>

namespace wmlr {

double relative_error(const Model& model, const Model& truth) {
  const std::size_t k = truth.components.size();
  std::vector<double> distances(k * k);
  double size = 0;
  for (std::size_t j = 0; j < k; ++j) {
    const std::vector<double>& wanted = truth.components[j].coefficients;
    size += std::inner_product(wanted.begin(), wanted.end(), wanted.begin(), 0.0);
    for (std::size_t l = 0; l < k; ++l) {
      for (std::size_t term = 0; term < wanted.size(); ++term) {
        distances[j * k + l] += std::pow(model.components[l].coefficients[term] - wanted[term], 2);
      }
    }
  }
  std::vector<std::size_t> match(k);
  std::iota(match.begin(), match.end(), 0);
  double least = std::numeric_limits<double>::infinity();
  do {
    double sum = 0;
    for (std::size_t j = 0; j < k; ++j) {
      sum += distances[j * k + match[j]];
    }
    least = std::min(least, sum);
  } while (std::next_permutation(match.begin(), match.end()));
  return std::sqrt(least / size);
}

}  // namespace wmlr
