// Histograms of y less its mean under the model, in slices of the rows along one direction of x:
// one of the data, and several of the model's own draws at the same rows.
//
// Its settings are DrawSettings; the number of slices; the scale of the bins; and the direction, as
// weights on the centred predictors that give it variance 1.
#pragma once

#include <cmath>
#include <cstddef>

namespace wmlr {

struct SlicesLayout {
  static constexpr std::size_t kMostSlices = 12;
  static constexpr std::size_t kDrawnSets = 6;  // The draws are dealt to these in turn.

  // Even in asinh(residual/scale), so that they are fine in the middle and still reach far.
  static constexpr std::size_t kBins = 384;
  static constexpr double kReach = 8;

  // Within a slice, each a weighted sum over its rows.
  static constexpr std::size_t kDirection = 0;
  static constexpr std::size_t kMean = 1;     // The model's.
  static constexpr std::size_t kSquares = 2;  // Of a draw less the mean of its class.
  static constexpr std::size_t kData = 3;
  static constexpr std::size_t kDrawn = kData + kBins;
  static constexpr std::size_t kSlice = kDrawn + kDrawnSets * kBins;

  static double lower_edge(std::size_t bin) {
    return std::sinh(kReach * (2 * static_cast<double>(bin) / kBins - 1));
  }
};

}  // namespace wmlr
