// The rows of one unit in one class, where no sums over the rows give their joint density: under
// serial noise, or under random effects that have no closed form.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "analyse/predict/class_at_row.hpp"
#include "model/families/recorded.hpp"

namespace wmlr {

struct UnitRow {
  double y;       // NaN if it is missing.
  double copies;  // 0 if it is missing.
  ClassAtRow at;
};

// The law of a response, as a mixture.
struct WeightedLaws {
  std::vector<double> weights;
  std::vector<Conditional> laws;

  void add(double weight, const Conditional& law) {
    weights.push_back(weight);
    laws.push_back(law);
  }
};

class DependentRows {
 public:
  static bool are_in(const Model& model);

  // The rows must be in order of time, and outlive the result.
  static std::unique_ptr<DependentRows> of(const RecordedLaw& law, std::size_t effects,
                                           std::span<const UnitRow> rows);

  virtual ~DependentRows() = default;

  // Of the first `count` rows. The counts of successive calls must not fall.
  virtual double log_density_of_first(std::size_t count) = 0;

  // Once that has had all the rows: appends the law of a row's response given the unit's rows, with
  // or without one copy of its own. Returns the log density of those rows.
  virtual double forecast(std::size_t row, bool without_own, WeightedLaws& laws) = 0;

  virtual EffectVector mean_effects() const = 0;  // Standardised, and given all the rows.
};

}  // namespace wmlr
