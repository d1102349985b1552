// What some rows of a unit say about its class and its random effects.
#pragma once

#include <Eigen/Cholesky>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "analyse/predict/class_at_row.hpp"
#include "model/families/recorded.hpp"

namespace wmlr {

// With u a row's loadings and r its residual over σ, these are Σ u uᵀ and c = Σ u r. Given the
// rows, the standardised effects have the precision S = I + Σ u uᵀ and the mean S⁻¹c.
struct EffectSums {
  EffectMatrix gram = EffectMatrix::Zero();
  EffectVector moment = EffectVector::Zero();

  Eigen::LLT<EffectMatrix> precision() const;
};

// It holds sums over rows, so the evidence of two sets of rows adds.
class Evidence {
 public:
  explicit Evidence(const Model& model);  // Of no rows, and with no prior.

  void restart(std::span<const double> log_priors);

  // A missing response says nothing. `classes` leaves out a point mass.
  void add_row(double y, std::span<const ClassAtRow> classes, double times);
  void add(const Evidence& other);

  // Writes the class probabilities. Returns the log density of the rows, plus the prior's constant.
  double classify(std::span<double> probabilities) const;

  EffectVector mean_effects(std::size_t j) const;  // Standardised, if the unit is of class j.

  // The law of one more response of the unit, if it is of class j.
  Conditional law_given_rows(std::size_t j, const ClassAtRow& at) const;

 private:
  RecordedLaw law_;
  std::optional<double> point_;
  std::vector<double> logs_;  // Per class, as if the effects were 0.
  std::vector<EffectSums> effects_;
  bool on_point_ = false;  // Some row is at the point mass.
  bool off_point_ = false;
};

}  // namespace wmlr
