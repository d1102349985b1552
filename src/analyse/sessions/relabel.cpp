#include "analyse/sessions/relabel.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace wmlr {

// Rows join one by one, each by the best chain of displacements, which Bellman and Ford's method
// finds. The match so far is the best there is, so no cycle gains.
std::vector<std::size_t> best_match(const Matrix& gains) {
  const Index size = gains.rows();
  const double rounding = 1e-12 * gains.cwiseAbs().maxCoeff();
  std::vector<std::size_t> column_of;
  for (Index joining = 0; joining < size; ++joining) {
    RowVector best = gains.row(joining);  // Of a chain that ends in each column.
    std::vector<Index> taker(to_size(size), joining);
    for (Index length = 0; length < joining; ++length) {
      for (Index row = 0; row < joining; ++row) {
        const Index held = to_index(column_of[to_size(row)]);
        for (Index column = 0; column < size; ++column) {
          const double gain = best[held] - gains(row, held) + gains(row, column);
          if (gain > best[column] + rounding) {
            best[column] = gain;
            taker[to_size(column)] = row;
          }
        }
      }
    }
    for (const std::size_t held : column_of) {
      best[to_index(held)] = -HUGE_VAL;
    }
    std::size_t column = to_size(std::max_element(best.begin(), best.end()) - best.begin());
    while (taker[column] != joining) {
      std::swap(column, column_of[to_size(taker[column])]);
    }
    column_of.push_back(column);
  }
  return column_of;
}

void relabel(const std::vector<std::size_t>& order, Model& model) {
  const std::vector<Component> before = model.components;
  for (std::size_t j = 0; j < order.size(); ++j) {
    model.components[j] = before[order[j]];
  }
  for (Component& component : model.components) {
    std::ranges::transform(component.class_coefficients, before[order[0]].class_coefficients,
                           component.class_coefficients.begin(), std::minus());
  }
}

}  // namespace wmlr
