#include "engine/sites/level_products.hpp"

#include <algorithm>

#include "engine/passes/misfit.hpp"

namespace wmlr {

void erase_products_of_levels(const Query& query, const Shape& shape, const Census& census,
                              std::span<double> sums) {
  const auto divides = [&](double term) {
    return census.divides_rows(static_cast<std::size_t>(term));
  };
  const MisfitLayout layout(query, shape);
  const std::span pairs = std::span(query.settings).last(2 * layout.products);
  for (std::size_t product = 0; product < layout.products; ++product) {
    if (std::ranges::any_of(pairs.subspan(2 * product, 2), divides)) {
      for (std::size_t j = 0; j < query.k; ++j) {
        layout.erase(layout.of_product(j, product), sums);
      }
    }
  }
}

}  // namespace wmlr
