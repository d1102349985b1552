// One round of the minimax game between a model θ and a critic φ = t·∂ log p_θ(y | x)/∂θ.
//
// The critic's tilt t raises the gap G = E_data φ − E_model φ, less the penalty ½ E_model φ², and
// the model lowers G. A round brings back, with φ held still,
//   g = ∂G/∂t                 from the data's rows, and
//   p = ∂ E_model φ/∂θ = F t  from the model's own samples, moved along the map y + ∂φ/∂y,
// where F is the model's Fisher information. Then both players step:
//   strength   s = G / t·p    the multiple of this critic that does best
//   model      θ += s t       its natural gradient, F⁻¹ s p
//   critic     t = D⁻¹ (g − s p)   ascent on what that move leaves of the gap.
// So the model follows the critic that the request carried, and stands still if that is 0.
#pragma once

#include "optimize/evaluation.hpp"
#include "optimize/problem.hpp"

namespace wmlr {

class MinimaxRound {
 public:
  // The state is θ and, in k more columns, t.
  MinimaxRound(const Problem& problem, const Matrix& state, const Evaluation& at);

  double best_strength() const { return best_strength_; }

  // The change of state.
  Matrix step(double strength) const;

 private:
  const Problem* problem_;
  Parameters theta_;
  Parameters tilt_;
  Parameters ascent_;     // D⁻¹ g
  Parameters transport_;  // D⁻¹ p
  double best_strength_ = 0;
};

}  // namespace wmlr
