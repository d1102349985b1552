// What the set-up rounds establish, and the whitened coordinates in which the solvers work.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/passes/query.hpp"
#include "estimate/optimize/algebra.hpp"
#include "estimate/optimize/basis.hpp"
#include "estimate/optimize/parameter_map.hpp"
#include "model/terms.hpp"
#include "wmlr/fit.hpp"

namespace wmlr {

// A mixture in whitened coordinates, or a vector in the space of mixtures. Column j is
// (b_j, log σ_j, shapes, η_j), where class j has the line r = b_j·x and log prior η_j·c + constant.
// x and c are orthonormal, and r is the working response less its least-squares fit, scaled to
// variance 1. The shapes are the links of the family's, the slopes γ_j of any formulas for those or
// for log σ in their orthonormal terms, the random effects' Λ and, if the classes share Λ, each
// one's w (model/families/scaled_effects.hpp).
// In a family of counts σ is fixed at the working response's typical noise, as a unit of distance.
// A point mass is one more column, which has only η.
using Parameters = Matrix;

// What kind of numbers the response holds.
struct ResponseValues {
  double at_point = 0;    // The share of the rows that are at the point mass, or else at 0.
  bool negative = false;  // Whether any is.
  double step = 0;        // Of the grid on which nearly all of them lie, or 0.
  bool has_few_levels = false;
  std::vector<double> levels = {};  // If they are few, and the sites gave them.
  std::vector<double> strays = {};  // Those of the levels that are as rare as typos.
};

struct Totals {
  std::size_t rows = 0;
  double weight = 0;  // The sum of the row weights.
  double units = 0;   // The sum of the groups' weights, or else that sum.
  bool grouped = false;
  std::vector<double> centre;
  std::optional<double> design_effect = {};  // Of survey weights: n Σ w² / (Σ w)².
  double typical_weight = 1;                 // Σ w² / Σ w over the rows.
  ResponseValues values = {};
  std::size_t smallest_remote_site = 0;  // Its rows; 0 unless the sites are other organisations'.

  bool has_repeats() const { return grouped && weight > units * (1 + 1e-9); }  // Within groups.
};

// The formula for one of a family's own parameters, in whitened coordinates.
struct ParameterFormula {
  ParameterTerms terms;
  std::size_t first_column = 0;  // In the design.
  Basis basis;                   // Its first coordinate is the constant.
  std::vector<Index> rows;  // Of θ, for each coordinate: the parameter's own, and then its γ.

  // From γ to the change in the link across each term: from 0 to 1 for an indicator, and over two
  // standard deviations for any other.
  Matrix contrasts;

  std::vector<Index> slope_rows() const { return {rows.begin() + 1, rows.end()}; }
};

struct Problem {
  // `second_moments` is the mean of a aᵀ.
  Problem(const Specification& specification, const Terms& names, Totals counted,
          Matrix second_moments, FitOptions chosen);

  FitOptions options;
  Totals totals;
  Dimensions dimensions;
  bool intercept;
  const Family& family;
  Measurement measurement;
  std::optional<double> point_mass;
  bool labelled;  // Whether the first start is from known classes.
  Matrix moments;
  Basis basis;
  Basis class_basis;
  Basis effect_basis;
  std::vector<ParameterFormula> formulas;  // In the order of the family's own parameters.
  Matrix slope_forms;  // A column for each γ: its term, on (1, the columns of all those formulas).
  Index shapes = 0;
  double time_spread = 1;  // The standard deviation of the time of serial noise.
  Vector least_squares;    // Of y on x. It is 0 for the pair ±β, whose symmetry it would break.
  double scale = 1;        // y = least_squares·x + scale × r
  Vector residual_coefficients;  // Of r, on a row's a.
  Vector offset_coefficients;
  double response_spread = 1;  // The standard deviation of y, in units of r.
  double response_step = 0;    // Between the values of y near its mean, in its standard deviations.
  ParameterMap map;

  // For a model with an intercept of its own and no shared term, the map from coefficients on the
  // centred columns to b. Otherwise empty.
  Matrix from_centred;

  // The weight that is one row's worth of evidence when optima and values of k are compared.
  double evidence_weight = 1;

  // Under this σ the response's grid would show, and the likelihood would gain by its ties.
  double log_sigma_resolution = 0;

  // With several responses: see joint_problem.hpp. The three after this are set in each part.
  std::vector<Problem> parts;
  std::vector<Index> rows_in_whole;  // Of θ, for each of its own.
  Index whole_height = 0;
  PartColumns in_design;

  bool is_joint() const { return !parts.empty(); }
  std::span<const Problem> responses() const {
    return is_joint() ? std::span(parts).subspan(1) : std::span(this, 1);
  }
  // A part's rows of the whole θ, and where one of its rows or entries lies there.
  Parameters part_of(const Parameters& whole) const;
  Index row_in_whole(Index row) const {
    return rows_in_whole.empty() ? row : rows_in_whole[to_size(row)];
  }
  Index entry_in_whole(Index j, Index row) const {
    return j * std::max(whole_height, height()) + row_in_whole(row);
  }

  bool symmetric() const { return options.constraints.symmetric; }
  bool lines_tied() const { return basis.own < terms() || map.restrictions(); }
  bool sigma_fixed() const { return map.rule(sigma_row()).tie == Tie::kFixed; }
  bool sigma_tied() const { return map.rule(sigma_row()).tie != Tie::kFree; }
  double log_sigma_floor() const { return map.rule(sigma_row()).lowest; }

  Index terms() const { return basis.size(); }
  Index sigma_row() const { return terms(); }
  Index shape_row() const { return terms() + 1; }
  Index own_row() const { return family.traits.has_sigma ? sigma_row() : shape_row(); }
  Index own_rows() const { return class_row() - own_row(); }
  Index slopes() const { return slope_forms.cols(); }
  Index slope_row() const { return shape_row() + family_shapes(); }
  Index effect_row() const { return slope_row() + slopes(); }
  const ParameterFormula* formula_of(Index row) const;  // It is null if that row's has none.
  Index effect_entries() const { return to_index(triangle(to_size(effect_basis.size()))); }
  bool shares_effects() const {
    return effect_basis.size() > 0 &&
           options.constraints.random_covariance != RandomCovariance::kEach;
  }
  Index family_shapes() const { return std::ssize(family.traits.shapes); }
  const ShapeParameter& family_shape(Index s) const { return family.traits.shapes[to_size(s)]; }
  // The link of a shape's start or bound.
  double shape_link(Index s, double value) const {
    return linked(family_shape(s).link, value / (family_shape(s).per_time ? time_spread : 1));
  }
  Index class_row() const { return shape_row() + shapes; }
  Index class_terms() const { return class_basis.size(); }
  Index height() const { return class_row() + class_terms(); }

  double mean(Outcome which) const { return totals.centre[dimensions.column(which)]; }

  // With a formula for σ, these are at the mean of its terms.
  RowVector sigmas(const Parameters& theta) const { return theta.row(sigma_row()).array().exp(); }

  // The change in b·x that is one unit of each class's index.
  RowVector index_units(const Parameters& theta) const {
    return family.traits.has_sigma ? sigmas(theta) : RowVector::Constant(theta.cols(), 1 / scale);
  }

  // In a family of counts: a class with this shape at the mean of the rows.
  Conditional typical_count(double of_shape) const;

  // The columns of θ for k components, and the reverse.
  Index classes(std::size_t k) const { return to_index(k) + (point_mass ? 1 : 0); }
  Index components(const Parameters& theta) const { return theta.cols() - (point_mass ? 1 : 0); }

  // Starts and moves are made without the point mass, which is added at its likely weight.
  Parameters regressions(const Parameters& theta) const {
    return theta.leftCols(components(theta));
  }
  Parameters with_point_mass(const Parameters& regressions) const;

  // k copies of the least-squares line, with the usual shapes.
  Parameters pooled(Index k) const;

  // Class j's random effects have the covariance u² m² T Λ Λᵀ Tᵀ, where T is the basis of their
  // terms. The unit u is the class's σ unless the classes share Λ, and the multiple m is 1 + w.
  Matrix lambda(const Parameters& theta, Index j) const;
  double effect_unit(const Parameters& theta, Index j) const;
  double effect_multiple(const Parameters& theta, Index j) const {
    return shares_effects() ? 1 + theta(class_row() - 1, j) : 1;
  }
  bool effects_follow_sigma() const { return family.traits.has_sigma && !shares_effects(); }
  Matrix effect_factor(const Parameters& theta, Index j) const {  // m T Λ
    return effect_multiple(theta, j) * effect_basis.in_terms * lambda(theta, j);
  }

  // The class priors at the mean of the covariates.
  RowVector priors(const Parameters& theta) const;

  std::size_t free_parameters(std::size_t k) const { return to_size(map.count(classes(k))); }

  // In the data's units: a column per component.
  Matrix coefficients(const Parameters& theta) const;

  // A class's line in the data's units, on the centred columns. So its first entry is its mean.
  Vector centred_line(const Vector& component) const;

  Parameters from_model(const Model& model) const;

  Query outline(QueryKind kind, Index classes) const;  // A query without its numbers.

  // `tilt` is for kCritic alone.
  Query query(QueryKind kind, const Parameters& theta, const Parameters& tilt = {}) const;
};

// Whether a column of the design holds only 0 and 1.
bool is_indicator(const Problem& problem, std::size_t column);

}  // namespace wmlr
