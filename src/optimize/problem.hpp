// What the set-up rounds establish, and the whitened coordinates in which the solvers work.
#pragma once

#include <cstddef>
#include <vector>

#include "design/terms.hpp"
#include "optimize/algebra.hpp"
#include "optimize/basis.hpp"
#include "optimize/parameter_map.hpp"
#include "optimize/repeats.hpp"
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
  double units = 0;   // The sum of the groups' weights, or else that sum.
  bool grouped = false;
  std::vector<double> centre;
  std::optional<double> design_effect = {};  // Of survey weights: n Σ w² / (Σ w)².
  Ties ties = {};
  std::optional<std::array<double, 3>> rating = {};  // See rating_scale().
  std::size_t smallest_remote_site = 0;  // Its rows; 0 unless the sites are other organisations'.
};

struct Problem {
  // `second_moments` is the mean of a aᵀ.
  Problem(const Terms& names, Totals counted, Matrix second_moments, FitOptions chosen);

  FitOptions options;
  Totals totals;
  Shape shape;
  bool intercept;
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

  // The weight that is one distinct row's worth of evidence. It is 1 for plain rows.
  double row_weight = 1;

  // Under this σ the response's grid would show, and the likelihood would gain by its ties.
  double log_sigma_resolution = 0;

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

  // `tilt` is for kCritic alone. A bounded query scores a rating by the probability of its level.
  Query query(QueryKind kind, const Parameters& theta, const Parameters& tilt = {},
              bool bounded = false) const;
};

}  // namespace wmlr
