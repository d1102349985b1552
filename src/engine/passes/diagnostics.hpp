// The sums behind the criteria, the report's histograms and the warnings.
#pragma once

#include <cstddef>
#include <optional>

#include "engine/passes/unit_gradients.hpp"

namespace wmlr {

// kEntropy has the first two sums alone.
struct DiagnosticsLayout {
  static constexpr std::size_t kResidualBins = 32;
  static constexpr double kResidualRange = 4;
  static constexpr std::size_t kCertaintyBins = 20;

  static constexpr std::size_t kLogLikelihood = 0;
  static constexpr std::size_t kEntropy = 1;
  static constexpr std::size_t kOutliers = 2;   // Their number, whatever their weights.
  static constexpr std::size_t kCertainty = 3;  // The largest posterior, from 0 to 1.
  static constexpr std::size_t kResiduals =
      kCertainty + kCertaintyBins;  // Per class, weighted by w_j.

  std::size_t far_rows;     // The same for each predictor.
  std::size_t class_means;  // Σ w_j x, per class.
  std::size_t size;

  DiagnosticsLayout(std::size_t k, const Dimensions& dimensions)
      : far_rows(kResiduals + k * kResidualBins),
        class_means(far_rows + dimensions.predictors),
        size(class_means + k * dimensions.term_width()) {}
};

// The residuals of a classified chunk. The query's own settings are limits: each class's on the
// size of a residual, which is 0 if the class explains no row, and then each predictor's on the
// distance from its centre.
class Residuals {
 public:
  Residuals(const Query& query, const Chunk& chunk, const Classifier& classes,
            Workspace& workspace);

  void find();

  // The quantile residual Φ⁻¹(F(y)), given any random effects and serial noise. That of a count or
  // an interval is a range, from Φ⁻¹(P(Y < y)). A class that all but cannot hold the row gives it
  // an infinite one.
  double lowest(std::size_t j, std::size_t row) const { return lowest_[j][row]; }
  double highest(std::size_t j, std::size_t row) const { return highest_[j][row]; }

  // Whether no class explains the response. A row of a group has only its group's likely classes.
  bool is_outlier(std::size_t row) const;

  bool is_far(std::size_t row, std::size_t predictor) const {
    return std::abs(chunk_.rows().centred(row, predictor)) > limits_[query_.k + predictor];
  }
  void count_far_rows(double* counts) const;  // Adds each predictor's.

 private:
  void find_quantiles(std::size_t j, const ClassRows& rows) const;

  const Query& query_;
  const Chunk& chunk_;
  const Classifier& classes_;
  const double* limits_;
  Sheet lowest_;
  bool normal_;  // A residual is then an index.
  Sheet highest_;
  double* index_;
};

}  // namespace wmlr
