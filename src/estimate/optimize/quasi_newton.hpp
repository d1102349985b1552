// Limited-memory BFGS for a maximum, with a rule's step P g in place of the gradient g as its first
// guess (after Jamshidian and Jennrich 1997).
//
// Anderson's method seeks a point where the step is 0, and is at a loss on a ridge that has none,
// as when a class formula separates the classes. This one follows the objective's own curvature.
#pragma once

#include <vector>

#include "estimate/optimize/algebra.hpp"

namespace wmlr {

class QuasiNewton {
 public:
  void forget();

  // An uphill move from `point`, which is remembered for the next.
  Vector move(const Vector& point, const Vector& gradient, const Vector& step);

 private:
  struct Visit {
    Vector point;
    Vector gradient;
    Vector step;
  };

  Visit last_;
  std::vector<Visit> changes_;  // The rise in the point, and the falls in the others. Oldest first.
};

}  // namespace wmlr
