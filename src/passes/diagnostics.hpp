// The sums behind the entropy and the report's histograms.
#pragma once

#include <cstddef>

namespace wmlr {

struct DiagnosticsLayout {
  static constexpr std::size_t kResidualBins = 32;
  static constexpr double kResidualRange = 4;
  static constexpr std::size_t kCertaintyBins = 20;

  static constexpr std::size_t kEntropy = 0;
  static constexpr std::size_t kCertainty = 1;  // The largest posterior, from 0 to 1.
  static constexpr std::size_t kResiduals = kCertainty + kCertaintyBins;  // z_j, weighted by w_j.
};

}  // namespace wmlr
