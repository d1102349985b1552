// Data from a mixture of linear regressions whose parameters are known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "wmlr/data.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

enum class PredictorLaw : std::uint8_t {
  kNormal,     ///< N(0, I).
  kLogNormal,  ///< The exponential of that.
};

enum class NoiseLaw : std::uint8_t {
  kNormal,
  kHeavyTailed,  ///< Student's t with 3 degrees of freedom, scaled to the standard deviation σ.
  kOutliers,     ///< Normal, but 10 times as wide in a share of the rows.
};

struct SimulateOptions {
  std::size_t n = 1000;  ///< Rows.
  std::size_t d = 2;     ///< Predictors.
  std::size_t k = 2;
  std::vector<double> weights = {};  ///< One per component, in any scale. Empty means equal.
  double norm = 5;                   ///< Of each β, intercept included. Its direction is random.
  std::vector<double> sigmas = {1};  ///< One for all components, or one each.
  bool symmetric = false;            ///< The pair ±β.
  bool intercept = false;
  PredictorLaw x = PredictorLaw::kNormal;
  double class_shift = 0;  ///< How far each class's x is moved from 0, in a direction of its own.
  NoiseLaw noise = NoiseLaw::kNormal;
  double outlier_share = 0.05;
  std::size_t group_size = 1;  ///< This many consecutive rows share a class.
  std::uint64_t seed = 1;

  std::string family = "normal";  ///< As in Specification. For counts, a norm near 1 is realistic.
  double df = 4;                  ///< Of the t family.
  double theta = 2;               ///< Of the negative binomial.
  std::size_t trials = 1;         ///< Of the binomial. More than one adds the column `trials`.
  bool offset = false;            ///< Adds the column `offset`, which is N(0, 1/4).
  std::optional<double> point_mass = {};  ///< One more class, whose response is exactly this.
  double point_mass_weight = 0.2;         ///< The other weights share the rest.

  /// The standard deviations of each group's independent random effects: of the intercept, and then
  /// of the slopes of x1, x2 and x3.
  std::vector<double> random = {};

  /// Throws InputError naming the field, its value and the constraint.
  void validate() const;
};

struct Simulation {
  /// Its specification fits these tables. Its log-likelihood is that of these rows under its
  /// family, whatever the NoiseLaw, and it counts no parameter as estimated.
  Model truth;
  std::vector<double> x;  ///< Column by column: row i of predictor c is x[c * n + i].
  std::vector<double> y;
  std::vector<std::int32_t> classes;  ///< Per row, an index into truth.components.
  std::size_t group_size = 1;
  std::vector<double> offset = {};  ///< Per row, or empty, as are the trials.
  std::vector<double> trials = {};

  /// The columns y, x1..xd and any of `offset`, `trials` and `group`. It is a view of this object.
  Table table() const&;
  Table table() && = delete;

  /// The same rows in `count` consecutive Tables of nearly equal size. Groups stay whole.
  std::vector<Source> sites(std::size_t count) const&;
  std::vector<Source> sites(std::size_t count) && = delete;
};

/// The truth does not depend on n, and a larger n adds rows after the same first ones.
Simulation simulate(const SimulateOptions& options);

}  // namespace wmlr
