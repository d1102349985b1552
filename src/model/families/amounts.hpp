// What the families of amounts above 0 share. Their link is the log.
#pragma once

#include <cmath>

#include "model/families/special.hpp"

namespace wmlr {

class AmountFamily : public Family {
 public:
  using Family::Family;

  std::string_view fault(double y, double /*trials*/) const override {
    return y < 0    ? "is not above 0, as the family needs"
           : y == 0 ? "is not above 0, as the family needs; [[--point-mass 0]] allows zeros"
                    : "";
  }

  // A point mass may lie at 0. Its rows count for nothing in any line, but must be finite.
  double working_response(double y, double /*trials*/) const override {
    return y == 0 ? 0 : std::log(y);
  }
  double log_constant(double y, double trials) const override {
    return -working_response(y, trials);
  }
};

}  // namespace wmlr
