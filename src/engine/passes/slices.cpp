#include "engine/passes/slices.hpp"

#include <algorithm>

#include "engine/passes/replica.hpp"

namespace wmlr {
namespace {

std::size_t slice_count(const DrawSettings& settings) {
  return static_cast<std::size_t>(
      std::clamp(settings.rest[0], 1.0, static_cast<double>(SlicesLayout::kMostSlices)));
}

// `share` runs from 0 to 1 across the parts.
std::size_t part_at(double share, std::size_t parts) {
  const auto count = static_cast<double>(parts);
  return share > 0 ? static_cast<std::size_t>(std::min(share * count, count - 1)) : 0;
}

// Calls visit(unit, row, weight) for each row of the block in the chunk.
template <typename Visit>
void for_each_weighted_row(const Chunk& chunk, const Visit& visit) {
  for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
    const auto [begin, end] = chunk.rows_of(unit);
    for (std::size_t row = begin; row < end && chunk.unit_weights()[unit] > 0; ++row) {
      visit(unit, row, chunk.weights()[row]);
    }
  }
}

void sum_slices(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  using Layout = SlicesLayout;
  const DrawSettings settings(query, block.dimensions);
  Replica replica(query, block, workspace);
  const Chunk& chunk = replica.chunk();
  std::vector<double*> slice_of(chunk.capacity());
  double* means = workspace.take(chunk.capacity());
  const auto bin_of = [&](std::size_t row) {
    const double warped = std::asinh((replica.response(row) - means[row]) / settings.rest[1]);
    return part_at(0.5 + warped / (2 * Layout::kReach), Layout::kBins);
  };
  while (replica.advance()) {
    for_each_weighted_row(chunk, [&](std::size_t unit, std::size_t row, double weight) {
      double along = 0;
      for (std::size_t term = 0; term < block.dimensions.predictors; ++term) {
        along += settings.rest[2 + term] * chunk.terms().centred(row, term);
      }
      means[row] = replica.response(row);
      for (std::size_t j = 0; j < query.k; ++j) {
        means[row] -= replica.classes().prior()[j][unit] * replica.residual(j, row);
      }
      const double below = normal_family().probability(Tail::kLower, along, {});
      double* slice = slice_of[row] = sums + part_at(below, slice_count(settings)) * Layout::kSlice;
      slice[Layout::kDirection] += weight * along;
      slice[Layout::kMean] += weight * means[row];
      slice[Layout::kData + bin_of(row)] += weight;
    });
    for (std::size_t draw = 0; draw < settings.draws; ++draw) {
      replica.redraw();
      const std::size_t set = Layout::kDrawn + draw % Layout::kDrawnSets * Layout::kBins;
      for_each_weighted_row(chunk, [&](std::size_t unit, std::size_t row, double weight) {
        const double noise = replica.residual(replica.drawn_class(unit), row);
        slice_of[row][Layout::kSquares] +=
            weight * noise * noise / static_cast<double>(settings.draws);
        slice_of[row][set + bin_of(row)] += weight;
      });
    }
  }
}

}  // namespace

const Pass kSlicesPass = {[](const Query& query, const Dimensions& dimensions) {
                            ListSizes sizes = mixture_lists(query, dimensions);
                            sizes.back() += DrawSettings::kSize + 2 + dimensions.predictors;
                            return sizes;
                          },
                          [](const Query& query, const Dimensions& dimensions) {
                            return slice_count(DrawSettings(query, dimensions)) *
                                   SlicesLayout::kSlice;
                          },
                          sum_slices, nullptr, [](const Query&, bool) { return true; }};

}  // namespace wmlr
