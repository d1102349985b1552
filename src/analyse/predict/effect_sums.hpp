// What independent rows with normal noise say of their group's random effects.
#pragma once

#include <Eigen/Cholesky>
#include <cmath>

#include "analyse/predict/class_at_row.hpp"

namespace wmlr {

// With u a row's loadings and r its residual, both over σ, these are Σ u uᵀ and c = Σ u r. Given
// the rows, the standardised effects have the precision S = I + Σ u uᵀ and the mean S⁻¹c.
struct EffectSums {
  EffectMatrix gram = EffectMatrix::Zero();
  EffectVector moment = EffectVector::Zero();

  void add(double y, const ClassAtRow& at, double times) {
    const EffectVector u = at.loadings / at.law.sigma;
    gram += times * u * u.transpose();
    moment += times * (y - at.law.eta) / at.law.sigma * u;
  }

  Eigen::LLT<EffectMatrix> precision() const {
    return Eigen::LLT<EffectMatrix>(EffectMatrix::Identity() + gram);
  }

  EffectVector mean() const { return precision().solve(moment); }

  // What integrating the effects out adds to the log density: (cᵀS⁻¹c − log |S|)/2.
  double log_factor() const {
    const auto factors = precision();
    return moment.dot(factors.solve(moment)) / 2 - std::log(factors.matrixLLT().diagonal().prod());
  }

  // The law of one more response.
  Conditional law_given_rows(const ClassAtRow& at) const {
    const EffectVector solved = precision().solve(at.loadings);
    Conditional law = at.law;
    law.eta += solved.dot(moment);
    law.sigma = std::hypot(law.sigma, std::sqrt(solved.dot(at.loadings)));
    return law;
  }
};

}  // namespace wmlr
