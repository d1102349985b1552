// A positive amount with mean μ and standard deviation σ μ, where log μ = η. Its shape is a = 1/σ².
//
// With t = log y − η, and S(a) for what log Γ(a) has beyond Stirling's formula,
//   log f = −log y − log σ − log(2π)/2 − a (eᵗ − 1 − t) − S(a).
// No large terms cancel in this form, however small σ is.
#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "base/kernels/targets.hpp"
#include "model/families/amounts.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/gamma.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// All that depends on σ alone.
struct GammaNoise {
  Vec sigma;
  Vec shape;
  StirlingRest rest;
  Vec log_peak;

  HWY_INLINE explicit GammaNoise(Vec log_sigma)
      : sigma(bounded_exp(log_sigma)),
        shape(splat(1) / (sigma * sigma)),
        rest(shape),
        log_peak(log_normal_density(splat(0)) - log_sigma - rest.value) {}
};

struct GammaLaw {
  const ClassRows& rows;
  GammaNoise of_class{splat(rows.parameters[0])};

  // A step weighs a row by (eᵗ − 1)/t, which makes it least squares in log y.
  HWY_INLINE RowTerms<1> at(std::size_t i) const {
    const GammaNoise noise = rows.shifts[0] == nullptr ? of_class : GammaNoise(log_sigma(rows, i));
    const Vec t = hn::Min(noise.sigma * load(rows.index + i), splat(100));
    const Vec excess = hn::Expm1(Tag(), hn::Max(t, splat(-100)));
    const Vec deviance = splat(2) * noise.shape * (excess - t);
    const Vec of_eta = excess / noise.sigma;
    return {
        .log_density =
            load(rows.outcome(Outcome::kLogConstant, i)) + noise.log_peak - splat(0.5) * deviance,
        .gradient = {of_eta, deviance - splat(1) + splat(2) * noise.rest.slope},
        .information = {hn::IfThenElse(t == splat(0), splat(1), excess / t),
                        splat(2) + splat(4) * noise.rest.curvature},
        .curvature = {excess + splat(1), splat(2) * of_eta,
                      splat(2) * deviance + splat(4) * (noise.rest.slope + noise.rest.curvature)}};
  }
};

const FamilyKernel& gamma_kernel() { return KernelOf<GammaLaw>::instance(); }

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(gamma_kernel);

class Gamma final : public AmountFamily {
 public:
  using AmountFamily::AmountFamily;

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(gamma_kernel)(); }

  double mean(const Conditional& at) const override { return std::exp(at.eta); }

  double log_density(double y, const Conditional& at) const override {
    const double a = shape_of(at);
    const double t = std::log(y) - at.eta;
    return y > 0 ? std::log(a / y) - log_factorial_excess(a) - a * (std::expm1(t) - t) : -HUGE_VAL;
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    return incomplete_gamma(tail, shape_of(at), in_own_units(y, at));
  }

  double excess(double y, const Conditional& at) const override {
    return mean(at) * incomplete_gamma(Tail::kUpper, shape_of(at) + 1, in_own_units(y, at)) -
           y * probability(Tail::kUpper, y, at);
  }

  double quantile(Tail tail, double probability, const Conditional& at) const override {
    const double a = shape_of(at);
    return mean(at) / a *
           (tail == Tail::kLower ? boost::math::gamma_p_inv(a, probability, Quiet())
                                 : boost::math::gamma_q_inv(a, probability, Quiet()));
  }

  // With a small shape, a draw can underflow to 0.
  double draw(const Conditional& at, Random& random) const override {
    return std::max(1e-300, mean(at) * draw_gamma(shape_of(at), random) / shape_of(at));
  }

 private:
  static double shape_of(const Conditional& at) { return 1 / (at.sigma * at.sigma); }

  double in_own_units(double y, const Conditional& at) const {
    return shape_of(at) * std::max(y, 0.0) / mean(at);
  }
};

const Family& gamma_family() {
  static const Gamma family({.name = "gamma",
                             .domain = Domain::kPositive,
                             .link = Link::kLog,
                             .has_sigma = true,
                             .first_outcome = Outcome::kLogConstant});
  return family;
}

}  // namespace wmlr
#endif
