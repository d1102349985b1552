#include "check/displacement.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "passes/slices.hpp"

namespace wmlr {
namespace {

constexpr std::array kMoveLevels = {0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98};

// The law that is even within each bin of a histogram.
class BinnedLaw {
 public:
  explicit BinnedLaw(std::span<const double> counts) : below_(counts.size() + 1) {
    std::partial_sum(counts.begin(), counts.end(), below_.begin() + 1);
    for (const double total = below_.back(); double& share : below_) {
      share /= total;
    }
  }

  double quantile(double level) const {
    const auto above = std::ranges::upper_bound(below_, level);
    return within(static_cast<std::size_t>(above - below_.begin()) - 1, level);
  }

  // ∫ (F⁻¹ − G⁻¹)², where the difference is linear between the levels at which either changes bin.
  double squared_distance(const BinnedLaw& other) const {
    double sum = 0;
    std::size_t own = 0;
    std::size_t its = 0;
    for (double from = 0; from < 1;) {
      const double to = std::min(below_[own + 1], other.below_[its + 1]);
      if (to > from) {
        const double a = within(own, from) - other.within(its, from);
        const double b = within(own, to) - other.within(its, to);
        sum += (to - from) * (a * a + a * b + b * b) / 3;
      }
      ++(below_[own + 1] == to ? own : its);
      from = to;
    }
    return sum;
  }

 private:
  double within(std::size_t bin, double level) const {
    return std::lerp(SlicesLayout::lower_edge(bin), SlicesLayout::lower_edge(bin + 1),
                     (level - below_[bin]) / (below_[bin + 1] - below_[bin]));
  }

  std::vector<double> below_;
};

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
  return BinnedLaw(counts);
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
    const BinnedLaw data(counts);
    const double share = weight * scale * scale / Layout::kDrawnSets;
    for (std::size_t set = 0; set < Layout::kDrawnSets; ++set) {
      const BinnedLaw others = drawn_law(sums, set);
      const BinnedLaw own(sums.subspan(Layout::kDrawn + set * Layout::kBins, Layout::kBins));
      result.squared += share * data.squared_distance(others);
      result.squared_by_chance += share * own.squared_distance(others);
    }
    const BinnedLaw model = drawn_law(sums, Layout::kDrawnSets);
    const double mean = sums[Layout::kMean] / weight;
    for (const double level : kMoveLevels) {
      result.moves.push_back({sums[Layout::kDirection] / weight, level,
                              mean + scale * data.quantile(level),
                              mean + scale * model.quantile(level)});
    }
  }
  result.squared /= total;
  result.squared_by_chance /= total;
  result.noise_variance /= total;
  return result;
}

}  // namespace wmlr
