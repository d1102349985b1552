// What a component of a model says about one row.
#pragma once

#include <cstddef>

#include "model/families/effects.hpp"

namespace wmlr {

// A group's random effects are Λ e, with e ~ N(0, I). At a row whose random terms are z they add
// u·e to η, where u = Λᵀz are the row's loadings.
struct ClassAtRow {
  Conditional law;  // Where the effects are 0.
  EffectVector loadings = EffectVector::Zero();
  double time = 0;  // For serial noise.

  Conditional given(const EffectVector& effects) const;
};

// A Λ with Λ Λᵀ equal to the component's random_covariance, which may be singular.
EffectMatrix effect_factor(const Component& component);

EffectVector draw_effects(std::size_t count, Random& random);  // e

}  // namespace wmlr
