// What the families of counts share.
#pragma once

#include "model/families/special.hpp"

namespace wmlr {

class CountFamily : public Family {
 public:
  using Family::Family;

  virtual const FamilyKernel& count_kernel(bool zero_inflated) const = 0;
  const FamilyKernel& kernel() const override { return count_kernel(false); }
  std::unique_ptr<Family> make_variant(const FamilyVariant& variant) const override;

  std::string_view fault(double y, double trials) const override;
  double quantile(Tail tail, double probability, const Conditional& at) const override;

  // These three are for a log link.
  double working_response(double y, double trials) const override;
  double working_noise(const Conditional& at) const override;
  double mean(const Conditional& at) const override;

  double log_constant(double y, double trials) const override;  // −log y!
};

}  // namespace wmlr
