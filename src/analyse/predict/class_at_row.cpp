#include "analyse/predict/class_at_row.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace wmlr {

Conditional ClassAtRow::given(const EffectVector& effects) const {
  Conditional own = law;
  own.eta += loadings.dot(effects);
  return own;
}

EffectMatrix effect_factor(const Component& component) {
  EffectMatrix covariance = EffectMatrix::Zero();
  const auto& rows = component.random_covariance;
  if (rows.empty()) {
    return covariance;
  }
  for (Eigen::Index a = 0; a < std::ssize(rows); ++a) {
    std::ranges::copy(rows[static_cast<std::size_t>(a)], covariance.col(a).data());
  }
  // Pᵀ L D Lᵀ P. The pivots put a variance of 0, such as those that pad the matrix, last.
  const Eigen::LDLT<EffectMatrix> parts(covariance);
  const EffectMatrix lower = parts.matrixL();
  const EffectMatrix factor = lower * parts.vectorD().cwiseMax(0).cwiseSqrt().asDiagonal();
  return parts.transpositionsP().transpose() * factor;
}

EffectVector draw_effects(std::size_t count, Random& random) {
  EffectVector effects = EffectVector::Zero();
  std::generate_n(effects.data(), count, [&] { return random.normal(); });
  return effects;
}

}  // namespace wmlr
