#include "engine/passes/products.hpp"

#include "engine/passes/mixture_sums.hpp"

namespace wmlr {

std::vector<Products> products_in(const Query& query, const Dimensions& dimensions) {
  std::vector<Products> all;
  if (!query.parts.empty()) {  // A site withholds the whole of a joint reply, or none of it.
    return all;
  }
  if (query.kind == QueryKind::kStatistics) {
    const std::size_t first = MixtureLayout(query, dimensions).grams;
    for (std::size_t j = 0; j < query.regressions(); ++j) {
      all.push_back(
          {first + j * triangle(dimensions.term_width()), {{0, 0, dimensions.predictors}}});
    }
  } else if (query.multiplies_gradients()) {
    std::vector<Products::Run>& runs = all.emplace_back().runs;
    const std::size_t width = gradient_width(query, dimensions);
    for (std::size_t j = 0; j < query.k; ++j) {
      runs.push_back({j * width, 0, dimensions.predictors});
      runs.push_back({(j + 1) * width - dimensions.class_width(), dimensions.predictors,
                      dimensions.covariates});
    }
  }
  return all;
}

}  // namespace wmlr
