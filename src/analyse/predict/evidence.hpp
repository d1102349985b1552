// What some rows of a unit say about its class and its random effects.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "analyse/predict/dependent_rows.hpp"
#include "analyse/predict/effect_sums.hpp"
#include "model/families/recorded.hpp"

namespace wmlr {

// The evidence of two sets of rows adds. It holds their sums or, if the model has DependentRows,
// the rows themselves.
class Evidence {
 public:
  explicit Evidence(const Model& model);  // Of no rows, and with no prior.

  void restart(std::span<const double> log_priors);

  // A missing response says nothing. `classes` leaves out a point mass.
  void add_row(double y, std::span<const ClassAtRow> classes, double times);
  void add(const Evidence& other);

  // Writes the class probabilities. Returns the log density of the rows, plus the prior's constant.
  // A caller that adds rows without their classes gives each class's log density of them here.
  double classify(std::span<double> probabilities, std::span<const double> of_rows = {}) const;

  // These two are not for DependentRows.
  EffectVector mean_effects(std::size_t j) const;  // Standardised, if the unit is of class j.

  // The law of one more response of the unit, if it is of class j.
  Conditional law_given_rows(std::size_t j, const ClassAtRow& at) const;

 private:
  RecordedLaw law_;
  std::optional<double> point_;
  std::vector<double> logs_;  // Per class, as if the effects were 0.
  std::vector<EffectSums> effects_;
  std::size_t random_terms_;
  std::vector<std::vector<UnitRow>> rows_;  // Per class.
  bool on_point_ = false;                   // Some row is at the point mass.
  bool off_point_ = false;
};

}  // namespace wmlr
