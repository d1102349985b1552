// The moments from which the solvers' coordinates are made.
#include <algorithm>
#include <numeric>

#include "kernels/gram.hpp"
#include "kernels/linear.hpp"
#include "passes/pass.hpp"

namespace wmlr {
namespace {

// Σ a. Then, over the units: their number, Σ weight² and Σ weight.
void sum_totals(const Query& /*query*/, const Block& block, Workspace& workspace, double* sums) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  MomentSums totals(1, block.shape.width(), workspace);
  const Sheet weights = workspace.sheet(1, chunk.capacity());
  Support units;
  while (chunk.advance()) {
    std::copy_n(chunk.weights(), chunk.rows().count, weights[0]);
    totals.add(chunk.rows(), weights);
    units.add(chunk.unit_weights(), chunk.covariates().count);
  }
  totals.add_to(sums);
  sums += block.shape.width();
  sums[0] += static_cast<double>(chunk.grouped() ? chunk.units() : block.end - block.begin);
  sums[1] += units.squares;
  sums[2] += units.sum;
}

// Calls use(chunk, its weights × (form·a)²) for each chunk.
template <typename Use>
void weigh_by_form(const Query& query, const Block& block, Workspace& workspace, const Use& use) {
  Chunk chunk(block, Chunk::Length::kLong, workspace);
  const Sheet mass = workspace.sheet(1, chunk.capacity());
  while (chunk.advance()) {
    const std::size_t count = chunk.rows().count;
    project(chunk.rows(), query.forms.data(), mass);
    multiply(mass[0], mass[0], count, mass[0]);
    multiply(mass[0], chunk.weights(), count, mass[0]);
    use(chunk, mass[0]);
  }
}

}  // namespace

const Pass kTotalsPass = {[](const Query&, const Shape&) { return ListSizes{}; },
                          [](const Query&, const Shape& shape) { return shape.width() + 3; },
                          sum_totals, support_of_rows};

// Σ (form·a)² a aᵀ
const Pass kGramPass = {
    [](const Query&, const Shape& shape) { return ListSizes{shape.width()}; },
    [](const Query&, const Shape& shape) { return triangle(shape.width()); },
    [](const Query& query, const Block& block, Workspace& workspace, double* sums) {
      GramPanel panel(block.shape.width(), workspace, block.sparse);
      weigh_by_form(query, block, workspace, [&](const Chunk& chunk, const double* mass) {
        panel.add_rows(chunk.rows(), mass, 0, sums);
      });
    },
    [](const Query& query, const Block& block, Workspace& workspace, const TakeWeights& take) {
      weigh_by_form(query, block, workspace,
                    [&](const Chunk& chunk, const double* mass) { take(0, chunk, mass); });
    }};

}  // namespace wmlr
