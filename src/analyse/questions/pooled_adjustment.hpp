// A pooled outcome that is adjusted for covariates, by BCH's least squares.
//
// A unit's BCH weights sum to 1, so that needs only each class's means, which a profile gives, and
// the products of the columns over everyone. The products less those of the classes' means are the
// products W within classes, and the covariates' slopes are γ = W_cc⁻¹ W_cz.
#pragma once

#include <span>

#include "analyse/questions/profiles.hpp"

namespace wmlr {

struct Adjustment {
  Matrix shifts;      // To take from each class's mean of each line of the outcome.
  Vector explained;   // Of each line's variance within classes.
  Matrix covariance;  // What the error of γ adds to the means', for weights that count copies.
};

// The analyst's side. The first column is the outcome, and the products are GuardedColumns'.
Adjustment adjustment_of(std::span<const ProfileSums> columns, std::span<const double> products,
                         const Misclassification& errors);

}  // namespace wmlr
