#include "engine/sites/level_products.hpp"

#include <algorithm>

#include "engine/passes/misfit.hpp"

namespace wmlr {

void erase_products_of_levels(const Query& query, const Shape& shape, const Census& census,
                              std::span<double> sums) {
  const auto divides = [&census](double term) {
    const auto number =
        std::ranges::find(census.numbers, static_cast<std::size_t>(term), &NumericColumn::column);
    return number == census.numbers.end() ||
           std::ranges::count(census.divisions, std::vector{number->variable},
                              &Division::variables) > 0;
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
