#include "estimate/optimize/gram_memory.hpp"

#include <algorithm>

#include "engine/passes/mixture_sums.hpp"

namespace wmlr {

std::vector<double> GramMemory::completed(const Query& query, const Dimensions& dimensions,
                                          std::span<const double> gradients) const {
  const MixtureLayout layout(query, dimensions);
  const std::size_t size = triangle(dimensions.term_width());
  std::vector<double> sums = kept_;
  std::ranges::copy(gradients, sums.begin());
  for (std::size_t j = 0; j < query.regressions(); ++j) {
    const std::size_t weight = layout.gradient_sums +
                               j * GradientSums::size(query.own_parameters()) +
                               GradientSums::kInformation;
    for (double& entry : std::span(sums).subspan(layout.grams + j * size, size)) {
      entry *= sums[weight] / kept_[weight];
    }
  }
  return sums;
}

}  // namespace wmlr
