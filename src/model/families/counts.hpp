// What the families of counts share.
#pragma once

#include "model/families/special.hpp"

namespace wmlr {

class CountFamily : public Family {
 public:
  using Family::Family;

  std::string_view fault(double y, double trials) const override;
  double quantile(Tail tail, double probability, const Conditional& at) const override;

  // These three are for a log link.
  double working_response(double y, double trials) const override;
  double working_noise(const Conditional& at) const override;
  double mean(const Conditional& at) const override;

  double log_constant(double y, double trials) const override;  // −log y!
};

}  // namespace wmlr
