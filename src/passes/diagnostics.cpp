#include "passes/diagnostics.hpp"

#include <algorithm>
#include <cmath>

#include "passes/classifier.hpp"
#include "passes/pass.hpp"

namespace wmlr {
namespace {

// `place` runs from 0 to 1 across the bins.
std::size_t bin_at(double place, std::size_t bins) {
  const auto count = static_cast<double>(bins);
  return place > 0 ? static_cast<std::size_t>(std::min(place * count, count - 1)) : 0;
}

void sum_diagnostics(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  using Layout = DiagnosticsLayout;
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  Classifier classes(query, chunk, workspace);
  while (chunk.advance()) {
    classes.classify();
    for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
      double largest = 0;
      double entropy = 0;
      for (std::size_t j = 0; j < query.k; ++j) {
        const double w = classes.posterior()[j][unit];
        largest = std::max(largest, w);
        entropy -= w > 1e-17 && w < 1 ? w * std::log(w) : 0;
      }
      const double weight = chunk.unit_weights()[unit];
      sums[Layout::kEntropy] += weight * entropy;
      sums[Layout::kCertainty + bin_at(largest, Layout::kCertaintyBins)] += weight;
    }
    for (std::size_t j = 0; j < query.k; ++j) {
      double* counts = sums + Layout::kResiduals + j * Layout::kResidualBins;
      for (std::size_t row = 0; row < chunk.rows().count; ++row) {
        const double place = 0.5 + classes.index()[j][row] / (2 * Layout::kResidualRange);
        counts[bin_at(place, Layout::kResidualBins)] +=
            chunk.weights()[row] * classes.row_posterior()[j][row];
      }
    }
  }
}

}  // namespace

const Pass kDiagnosticsPass = {mixture_lists,
                               [](const Query& query, const Shape&) {
                                 return DiagnosticsLayout::kResiduals +
                                        query.k * DiagnosticsLayout::kResidualBins;
                               },
                               sum_diagnostics};

}  // namespace wmlr
