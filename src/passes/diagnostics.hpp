// The sums behind the criteria, the report's histograms and the warnings.
#pragma once

#include <cstddef>
#include <optional>

#include "passes/classifier.hpp"

namespace wmlr {

// kEntropy has the first two sums alone.
struct DiagnosticsLayout {
  static constexpr std::size_t kResidualBins = 32;
  static constexpr double kResidualRange = 4;
  static constexpr std::size_t kCertaintyBins = 20;

  static constexpr std::size_t kLogLikelihood = 0;
  static constexpr std::size_t kEntropy = 1;
  static constexpr std::size_t kOutliers = 2;   // Their weight.
  static constexpr std::size_t kCertainty = 3;  // The largest posterior, from 0 to 1.
  static constexpr std::size_t kResiduals = kCertainty + kCertaintyBins;  // z_j, weighted by w_j.

  std::size_t far_rows;     // Per predictor, their weight.
  std::size_t class_means;  // Σ w_j x, per class.
  std::size_t size;

  DiagnosticsLayout(std::size_t k, const Shape& shape)
      : far_rows(kResiduals + k * kResidualBins),
        class_means(far_rows + shape.predictors),
        size(class_means + k * shape.term_width()) {}
};

// The settings of kDiagnostics are limits: each class's on the size of a residual, which is 0 if
// the class explains no row, and then each predictor's on the distance from its centre.
class RowLimits {
 public:
  RowLimits(const Query& query, const Chunk& chunk, const Classifier& classes)
      : limits_(&query.settings[query.family().traits.settings]),
        k_(query.k),
        chunk_(chunk),
        classes_(classes) {}

  // Whether no class explains the response. A row of a group has only its group's likely classes.
  bool is_outlier(std::size_t row) const;

  bool is_far(std::size_t row, std::size_t predictor) const {
    return std::abs(chunk_.rows().centred(row, predictor)) > limits_[k_ + predictor];
  }

 private:
  const double* limits_;
  std::size_t k_;
  const Chunk& chunk_;
  const Classifier& classes_;
};

}  // namespace wmlr
