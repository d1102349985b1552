// y ~ N(η, σ²)
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "families/normal.cpp"
#include <hwy/foreach_target.h>

#include "families/kernel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

struct NormalLaw {
  const double* index;
  double log_peak;

  explicit NormalLaw(const ClassRows& rows)
      : index(rows.index), log_peak(-rows.parameters[0] - std::log(2 * std::numbers::pi) / 2) {}

  HWY_INLINE RowTerms<1> at(std::size_t i) const {
    const Vec z = load(index + i);
    return {.log_density = splat(log_peak) - splat(0.5) * z * z,
            .score = {z, z * z - splat(1)},
            .information = {splat(1), splat(2)},
            .curvature = {splat(1), splat(2) * z, splat(2) * z * z}};
  }
};

const FamilyKernel& normal_kernel() { return KernelOf<NormalLaw>::instance(); }

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(normal_kernel);

class Normal final : public Family {
 public:
  Normal() : Family({.name = "normal", .has_scale = true}) {}

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(normal_kernel)(); }

  double mean(const Conditional& at) const override { return at.eta; }

  double log_density(double y, const Conditional& at) const override {
    const double z = (y - at.eta) / at.sigma;
    return -0.5 * (z * z + std::log(2 * std::numbers::pi)) - std::log(at.sigma);
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    return std::erfc(sign(tail) * (y - at.eta) / at.sigma / std::numbers::sqrt2) / 2;
  }

  double quantile(Tail tail, double probability, const Conditional& at) const override {
    return at.eta +
           sign(tail) * at.sigma * std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability);
  }

  double draw(const Conditional& at, Random& random) const override {
    return at.eta + at.sigma * random.normal();
  }
};

const Family& normal_family() {
  static const Normal family;
  return family;
}

}  // namespace wmlr
#endif
