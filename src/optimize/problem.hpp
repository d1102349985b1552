// What the set-up rounds establish, and the whitened coordinates in which the solvers work.
#pragma once

#include <cstddef>
#include <vector>

#include "design/terms.hpp"
#include "optimize/algebra.hpp"
#include "optimize/basis.hpp"
#include "optimize/parameter_map.hpp"
#include "passes/query.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

// A mixture in whitened coordinates, or a vector in the space of mixtures. Column j is
// (b_j, log σ_j, η_j), where class j has r = b_j·x + N(0, σ_j²) and log prior η_j·c + constant.
// x and c are orthonormal, and r is y less its least-squares fit, scaled to variance 1.
using Parameters = Matrix;

struct Totals {
  std::size_t rows = 0;
  double weight = 0;  // The sum of the row weights.
  double units = 0;   // The groups, or else that sum.
  bool grouped = false;
  std::vector<double> centre;
};

struct Problem {
  // `second_moments` is the mean of a aᵀ.
  Problem(const Terms& names, Totals counted, Matrix second_moments, FitOptions chosen);

  FitOptions options;
  Totals totals;
  Shape shape;
  std::size_t family_number = 0;
  Matrix moments;
  Basis basis;
  Basis class_basis;
  Vector least_squares;  // Of y on x. It is 0 for the pair ±β, whose symmetry it would break.
  double scale = 1;      // y = least_squares·x + scale × r
  Vector residual_form;  // r, as a form.
  double response_spread = 1;  // The standard deviation of y, in units of r.
  ParameterMap map;

  // For a model with an intercept of its own and no shared term, the map from coefficients on the
  // centred columns to b. Otherwise empty.
  Matrix from_centred;

  // Turns a sum of weights into rows: 1, unless the weights are fractions on average.
  double rows_per_weight() const;

  bool symmetric() const { return options.constraints.symmetric; }
  bool sigma_fixed() const { return map.rule(sigma_row()).tie == Tie::kFixed; }
  bool sigma_tied() const { return map.rule(sigma_row()).tie != Tie::kFree; }
  double log_sigma_floor() const { return map.rule(sigma_row()).lowest; }

  Index terms() const { return basis.size(); }
  Index sigma_row() const { return terms(); }
  Index class_row() const { return terms() + 1; }
  Index class_terms() const { return class_basis.size(); }
  Index height() const { return class_row() + class_terms(); }

  RowVector sigmas(const Parameters& theta) const { return theta.row(sigma_row()).array().exp(); }

  // The class priors at the mean of the covariates.
  RowVector priors(const Parameters& theta) const;

  std::size_t free_parameters(std::size_t k) const {
    return to_size(map.free_parameters(to_index(k)).count);
  }

  // In the data's units: a column per component.
  Matrix coefficients(const Parameters& theta) const;
  Parameters from_model(const Model& model) const;

  // `tilt` is for kCritic alone.
  Query query(QueryKind kind, const Parameters& theta, const Parameters& tilt = {}) const;
};

}  // namespace wmlr
