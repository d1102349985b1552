#include "estimate/inference/matching.hpp"

#include <algorithm>
#include <cmath>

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

// By the squared 2-Wasserstein distance between two normal regressions, which is that between their
// lines plus that between their σ. All the other parameters break a tie.
std::vector<Index> order_like(const Model& model, const Problem& problem, const Parameters& theta) {
  constexpr double kTieBreak = 1e-4;
  const Parameters other = problem.from_model(model);
  const Index k = problem.components(theta);
  Matrix distances = Matrix::Zero(k, k);
  for (const Problem& response : problem.responses()) {
    const Parameters own = response.part_of(theta);
    const Parameters theirs = response.part_of(other);
    const RowVector sigmas = response.sigmas(own);
    const RowVector other_sigmas = response.sigmas(theirs);
    for (Index j = 0; j < k; ++j) {
      for (Index l = 0; l < k; ++l) {
        Vector gap = theirs.col(j) - own.col(l);
        gap = gap.array().isFinite().select(gap, 0);  // A shape may lie at the end of its range.
        distances(j, l) += gap.head(response.terms()).squaredNorm() +
                           std::pow(other_sigmas[j] - sigmas[l], 2) + kTieBreak * gap.squaredNorm();
      }
    }
  }
  const std::vector<std::size_t> match = best_match(-distances);
  std::vector<Index> order(match.begin(), match.end());
  order.resize(to_size(theta.cols()), k);  // A point mass stays last.
  return order;
}

}  // namespace wmlr
