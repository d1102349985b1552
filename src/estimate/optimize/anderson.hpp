// Anderson acceleration of an iteration x ← x + step(x).
#pragma once

#include <optional>

#include "estimate/optimize/algebra.hpp"

namespace wmlr {

class Anderson {
 public:
  // Records a point and its step. Returns the move from that point to the mix of the recent points
  // whose step is least, each coordinate times its `scale`, and on by `damping` times that step.
  std::optional<Vector> extrapolate(const Vector& point, const Vector& step, const Vector& scale,
                                    double damping);

  void forget();

  // The steps have shifted by a constant, so the changes so far still hold.
  void skip() { last_point_.resize(0); }

 private:
  Vector last_point_;
  Vector last_step_;
  Matrix point_changes_;
  Matrix step_changes_;
  Index changes_ = 0;
};

}  // namespace wmlr
