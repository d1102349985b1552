// How sharp a family's peak may become on a response that lies on a grid.
//
// A density stands for the probability of a step only while it is wide beside the step. A floor for
// σ sees to that in most families. But skewed noise can keep its σ and still gather its mass into a
// spike on one value, so its shapes must be held back too.
#pragma once

#include "model/families/family.hpp"

namespace wmlr {

struct PeakLimit {
  double reach = 1;   // The share of the way from its start to its bounds that a shape may go.
  double height = 1;  // The peak is then at most so many times that of a normal with its σ.

  // `room` is how many times narrower than one line's noise a normal law could be, and still be
  // wide beside the step. The shapes get its square root, and σ the rest.
  static PeakLimit within(const Family& family, double room);

  double lowest(const ShapeParameter& own) const;
  double highest(const ShapeParameter& own) const;
};

}  // namespace wmlr
