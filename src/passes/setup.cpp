// The passes that come before there is a model.
#include <algorithm>
#include <bit>
#include <limits>

#include "kernels/gram.hpp"
#include "kernels/linear.hpp"
#include "passes/pass.hpp"

namespace wmlr {
namespace {

// A unit goes to the class j with the highest mean of form_j·a + noise × U_j, or to none, k, unless
// U < keep. The scalars are (noise, keep, salt), and each U is uniform, from the unit's hash.
std::size_t partition_class(const Query& query, const Chunk& chunk, Sheet selectors,
                            std::size_t unit) {
  const double noise = query.scalars[0];
  const double keep = query.scalars[1];
  const std::uint64_t salt = scramble(std::bit_cast<std::uint64_t>(query.scalars[2]));
  const std::uint64_t key = chunk.key_of(unit);
  if (hashed_uniform(key, salt + query.k) >= keep) {
    return query.k;
  }
  const auto [begin, end] = chunk.rows_of(unit);
  std::size_t best = 0;
  double best_score = -std::numeric_limits<double>::infinity();
  for (std::size_t j = 0; j < query.k; ++j) {
    double sum = 0;
    double mass = 0;
    for (std::size_t row = begin; row < end; ++row) {
      sum += chunk.weights()[row] * selectors[j][row];
      mass += chunk.weights()[row];
    }
    const double score = sum / mass + noise * hashed_uniform(key, salt + j);
    if (score > best_score) {
      best = j;
      best_score = score;
    }
  }
  return best;
}

// Σ a, then the number of units.
void sum_totals(const Query& /*query*/, const Block& block, Workspace& workspace, double* sums) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  MomentSums totals(1, block.shape.width(), workspace);
  const Sheet weights = workspace.sheet(1, chunk.capacity());
  while (chunk.advance()) {
    std::copy_n(chunk.weights(), chunk.rows().count, weights[0]);
    totals.add(chunk.rows(), weights);
  }
  totals.add_to(sums);
  sums[block.shape.width()] += chunk.grouped() ? static_cast<double>(chunk.units()) : sums[0];
}

// Σ (form·a)² a aᵀ
void sum_gram(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  GramPanel panel(block.shape.width(), workspace);
  const Sheet mass = workspace.sheet(1, chunk.capacity());
  while (chunk.advance()) {
    const std::size_t count = chunk.rows().count;
    project(chunk.rows(), query.forms.data(), mass);
    multiply(mass[0], mass[0], count, mass[0]);
    multiply(mass[0], chunk.weights(), count, mass[0]);
    panel.add_rows(chunk.rows(), mass[0], 0, sums);
  }
}

// Per class of a made-up partition: its units, then Σ a aᵀ.
void sum_partition(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  GramPanel panel(block.shape.width(), workspace);
  const Sheet selectors = workspace.sheet(query.k, chunk.capacity());
  const Sheet members = workspace.sheet(query.k, chunk.capacity());
  const std::size_t per_class = 1 + triangle(block.shape.width());
  while (chunk.advance()) {
    project(chunk.rows(), query.forms.data(), selectors);
    std::fill_n(members.cells, members.lines * members.stride, 0.0);
    for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
      const double weight = chunk.unit_weights()[unit];
      const std::size_t j = weight > 0 ? partition_class(query, chunk, selectors, unit) : query.k;
      if (j < query.k) {
        const auto [begin, end] = chunk.rows_of(unit);
        std::copy(chunk.weights() + begin, chunk.weights() + end, members[j] + begin);
        sums[j * per_class] += weight;
      }
    }
    for (std::size_t j = 0; j < query.k; ++j) {
      panel.add_rows(chunk.rows(), members[j], 0, sums + j * per_class + 1);
    }
  }
}

}  // namespace

const Pass kTotalsPass = {[](const Query&, const Shape&) { return ListSizes{}; },
                          [](const Query&, const Shape& shape) { return shape.width() + 1; },
                          sum_totals};

const Pass kGramPass = {[](const Query&, const Shape& shape) { return ListSizes{shape.width()}; },
                        [](const Query&, const Shape& shape) { return triangle(shape.width()); },
                        sum_gram};

const Pass kPartitionPass = {
    [](const Query& query, const Shape& shape) {
      return ListSizes{query.k * shape.width(), 0, 3};
    },
    [](const Query& query, const Shape& shape) { return query.k * (1 + triangle(shape.width())); },
    sum_partition, [](const Query&, bool) { return true; }};

}  // namespace wmlr
