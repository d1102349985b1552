#include "passes/diagnostics.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/linear.hpp"
#include "passes/pass.hpp"

namespace wmlr {
namespace {

// `place` runs from 0 to 1 across the bins.
std::size_t bin_at(double place, std::size_t bins) {
  const auto count = static_cast<double>(bins);
  return place > 0 ? static_cast<std::size_t>(std::min(place * count, count - 1)) : 0;
}

void add_entropy(const Chunk& chunk, Sheet posterior, double* sums, double* certainty) {
  for (std::size_t unit = 0; unit < chunk.units(); ++unit) {
    const double weight = chunk.unit_weights()[unit];
    double largest = 0;
    for (std::size_t j = 0; j < posterior.lines; ++j) {
      const double w = posterior[j][unit];
      largest = std::max(largest, w);
      *sums -= w > 1e-17 && w < 1 ? weight * w * std::log(w) : 0;
    }
    certainty[bin_at(largest, DiagnosticsLayout::kCertaintyBins)] += weight;
  }
}

void sum_diagnostics(const Query& query, const Block& block, Workspace& workspace, double* sums) {
  using Layout = DiagnosticsLayout;
  const Layout layout(query.k, block.shape);
  const bool whole = query.kind == QueryKind::kDiagnostics;
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  Classifier classes(query, chunk, workspace);
  const Sheet mass = workspace.sheet(query.k, chunk.capacity());
  MomentSums means(query.k, block.shape.term_width(), workspace);
  double* certainty = whole ? sums + Layout::kCertainty : workspace.zeros(Layout::kCertaintyBins);
  while (chunk.advance()) {
    sums[Layout::kLogLikelihood] += classes.classify();
    add_entropy(chunk, classes.posterior(), sums + Layout::kEntropy, certainty);
    if (!whole) {
      continue;
    }
    const std::size_t count = chunk.rows().count;
    for (std::size_t j = 0; j < query.k; ++j) {
      multiply(chunk.weights(), classes.row_posterior()[j], count, mass[j]);
      double* counts = sums + Layout::kResiduals + j * Layout::kResidualBins;
      for (std::size_t row = 0; row < count; ++row) {
        const double place = 0.5 + classes.index()[j][row] / (2 * Layout::kResidualRange);
        counts[bin_at(place, Layout::kResidualBins)] += mass[j][row];
      }
    }
    means.add(chunk.terms(), mass);
    const RowLimits limits(query, chunk, classes);
    for (std::size_t row = 0; row < count; ++row) {
      sums[Layout::kOutliers] += limits.is_outlier(row) ? chunk.weights()[row] : 0;
      for (std::size_t column = 0; column < block.shape.predictors; ++column) {
        if (limits.is_far(row, column)) {
          sums[layout.far_rows + column] += chunk.weights()[row];
        }
      }
    }
  }
  if (whole) {
    means.add_to(sums + layout.class_means);
  }
}

}  // namespace

bool RowLimits::is_outlier(std::size_t row) const {
  constexpr double kLikely = 1e-3;
  for (std::size_t j = 0; j < k_; ++j) {
    const bool likely = !chunk_.grouped() || classes_.row_posterior()[j][row] > kLikely;
    if (likely && std::abs(classes_.index()[j][row]) < limits_[j]) {
      return false;
    }
  }
  return true;
}

const Pass kDiagnosticsPass = {
    [](const Query& query, const Shape& shape) {
      ListSizes sizes = mixture_lists(query, shape);
      sizes.back() += query.kind == QueryKind::kDiagnostics ? query.k + shape.predictors : 0;
      return sizes;
    },
    [](const Query& query, const Shape& shape) {
      return query.kind == QueryKind::kDiagnostics ? DiagnosticsLayout(query.k, shape).size
                                                   : DiagnosticsLayout::kOutliers;
    },
    sum_diagnostics, support_of_classes};

}  // namespace wmlr
