// What a component of a model says about one row.
#pragma once

#include <Eigen/Core>
#include <cstddef>

#include "model/families/family.hpp"

namespace wmlr {

// Entries past the model's random terms are 0.
using EffectVector = Eigen::Matrix<double, GroupEffects::kMost, 1>;
using EffectMatrix = Eigen::Matrix<double, GroupEffects::kMost, GroupEffects::kMost>;

// A group's random effects are σ Λ e, with e ~ N(0, I). At a row whose random terms are z they add
// σ u·e to η, where u = Λᵀz are the row's loadings.
struct ClassAtRow {
  Conditional law;  // Where the effects are 0.
  EffectVector loadings = EffectVector::Zero();

  Conditional given(const EffectVector& effects) const;
};

// A Λ with σ² Λ Λᵀ equal to the component's random_covariance, which may be singular.
EffectMatrix effect_factor(const Component& component);

EffectVector draw_effects(std::size_t count, Random& random);  // e

}  // namespace wmlr
