// What the estimation of the model's parameters does to the gaps of the test.
#pragma once

#include "analyse/fit_check/chi_square.hpp"
#include "engine/passes/misfit.hpp"
#include "estimate/optimize/problem.hpp"

namespace wmlr {

struct FeatureMoments {
  Matrix slopes;  // Σ w C. Its columns for the gradients are how each mean moves with a parameter.
  Matrix variance;  // Of the data's sums.
  Matrix of_model;  // The slopes without the data's share.
};

// The model's covariance alone makes too much of a rare row, and the data's alone of the lack of
// one. So the data's gets a share. As in any test of two samples, that grows with the new rows'
// share of both. The constants were set by simulation, on other seeds than those of
// bench/check.cpp.
inline double data_share(double of_new_rows) { return 0.05 + 0.25 * of_new_rows; }

// From one reply of the misfit pass, whose weights add to `weight`. A guarded reply has only the
// model's.
Matrix blended_covariance(const MisfitLayout& layout, const double* reply, double weight,
                          double draws, double share);

// `fitted` has the model's restrictions, and θ is the model in its coordinates.

// The fit has set the gradients of its free parameters to 0, and moved every other gap with them.
// Combinations of the gradients with under `least` of their variance are left in the gaps.
void allow_for_fitting(const Problem& fitted, const Parameters& theta,
                       const FeatureMoments& moments, double least, Gaps& gaps);

// On new rows, the error of the earlier fit is noise in the gaps: G V Gᵀ, with G their slopes and V
// the model's saved covariance. Returns false if V had to be inferred from these rows instead.
bool allow_for_earlier_fit(const Model& model, const Problem& fitted, const Parameters& theta,
                           const FeatureMoments& moments, Gaps& gaps);

// The standard deviation of each predictor, or 0 if it is constant.
Vector predictor_deviations(const Problem& problem);

}  // namespace wmlr
