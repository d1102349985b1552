#include "analyse/fit_check/displacement.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "engine/passes/slices.hpp"
#include "engine/passes/transport.hpp"

namespace wmlr {
namespace {

constexpr std::array kMoveLevels = {0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98};

using BinnedLaw = std::vector<HistogramMixture::Interval>;

BinnedLaw binned_law(std::span<const double> counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  BinnedLaw law;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const double start = SlicesLayout::lower_edge(bin);
    const double width = SlicesLayout::lower_edge(bin + 1) - start;
    law.push_back({start, width, counts[bin] / total / width, 0});
  }
  return law;
}

double quantile_of(const BinnedLaw& law, double level) {
  auto bin = law.begin();
  for (; bin + 1 != law.end() && level >= bin->width * bin->density; ++bin) {
    level -= bin->width * bin->density;
  }
  return bin->start + level / bin->density;
}

// All the sets of draws but one.
BinnedLaw drawn_law(std::span<const double> slice, std::size_t left_out) {
  using Layout = SlicesLayout;
  std::vector<double> counts(Layout::kBins);
  for (std::size_t set = 0; set < Layout::kDrawnSets; ++set) {
    if (set != left_out) {
      std::ranges::transform(counts, slice.subspan(Layout::kDrawn + set * Layout::kBins),
                             counts.begin(), std::plus());
    }
  }
  return binned_law(counts);
}

}  // namespace

Displacement displacement_of(std::span<const double> sums, double scale) {
  using Layout = SlicesLayout;
  Displacement result;
  double total = 0;
  for (; !sums.empty(); sums = sums.subspan(Layout::kSlice)) {
    const auto counts = sums.subspan(Layout::kData, Layout::kBins);
    const double weight = std::accumulate(counts.begin(), counts.end(), 0.0);
    if (weight == 0) {
      continue;
    }
    total += weight;
    result.noise_variance += sums[Layout::kSquares];
    const BinnedLaw data = binned_law(counts);
    const double share = weight * scale * scale / Layout::kDrawnSets;
    for (std::size_t set = 0; set < Layout::kDrawnSets; ++set) {
      const BinnedLaw others = drawn_law(sums, set);
      const BinnedLaw own =
          binned_law(sums.subspan(Layout::kDrawn + set * Layout::kBins, Layout::kBins));
      result.squared += share * squared_distance(data, others);
      result.squared_by_chance += share * squared_distance(own, others);
    }
    const BinnedLaw model = drawn_law(sums, Layout::kDrawnSets);
    const double mean = sums[Layout::kMean] / weight;
    for (const double level : kMoveLevels) {
      result.moves.push_back({sums[Layout::kDirection] / weight, level,
                              mean + scale * quantile_of(data, level),
                              mean + scale * quantile_of(model, level)});
    }
  }
  result.squared /= total;
  result.squared_by_chance /= total;
  result.noise_variance /= total;
  return result;
}

}  // namespace wmlr
