// A positive amount with mean μ and standard deviation σ μ, where log μ = η. Its shape is a = 1/σ².
//
// With t = log y − η, and S(a) for what log Γ(a) has beyond Stirling's formula,
//   log f = −log y − log σ − log(2π)/2 − a (eᵗ − 1 − t) − S(a).
// No large terms cancel in this form, however small σ is.
#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

#include "base/kernels/targets.hpp"
#include "model/families/special.hpp"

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
  Vec log_peak;
  Vec slope;      // a S′(a)
  Vec curvature;  // a² S″(a)

  HWY_INLINE explicit GammaNoise(Vec log_sigma)
      : sigma(bounded_exp(log_sigma)), shape(splat(1) / (sigma * sigma)) {
    constexpr double kLargeShape = 100;  // From here, two terms of S's series are enough.
    const Vec log_root = splat(std::log(2 * std::numbers::pi) / 2);
    const Vec a = hn::Min(hn::Max(shape, splat(1e-10)), splat(kLargeShape));
    const Vec log_a = hn::Log(Tag(), a);
    const GammaRise rise(1, a - splat(1));
    const auto or_series = [&](Vec exact, double first, double third) HWY_ATTR {
      const Vec r = sigma * sigma;
      return hn::IfThenElse(shape < splat(kLargeShape), exact,
                            r * (splat(first) + r * r * splat(third)));
    };
    log_peak =
        hn::Neg(log_sigma + log_root) -
        or_series(rise.log_gamma - (a - splat(0.5)) * log_a + a - log_root, 1.0 / 12, -1.0 / 360);
    slope = or_series(a * (rise.digamma - splat(std::numbers::egamma) - log_a) + splat(0.5),
                      -1.0 / 12, 1.0 / 120);
    const Vec trigamma = rise.trigamma + splat(std::numbers::pi * std::numbers::pi / 6);
    curvature = or_series(a * a * trigamma - a - splat(0.5), 1.0 / 6, -1.0 / 30);
  }
};

struct GammaLaw {
  const ClassRows& rows;
  GammaNoise of_class{splat(rows.parameters[0])};

  // A step weighs a row by (eᵗ − 1)/t, which makes it least squares in log y.
  HWY_INLINE RowTerms<1> at(std::size_t i) const {
    const GammaNoise noise =
        rows.log_sigma_shifts == nullptr ? of_class : GammaNoise(log_sigma(rows, i));
    const Vec t = hn::Min(noise.sigma * load(rows.index + i), splat(100));
    const Vec excess = hn::Expm1(Tag(), hn::Max(t, splat(-100)));
    const Vec deviance = splat(2) * noise.shape * (excess - t);
    const Vec of_eta = excess / noise.sigma;
    return {.log_density = load(rows.outcome(Outcome::kLogConstant, i)) + noise.log_peak -
                           splat(0.5) * deviance,
            .gradient = {of_eta, deviance - splat(1) + splat(2) * noise.slope},
            .information = {hn::IfThenElse(t == splat(0), splat(1), excess / t),
                            splat(2) + splat(4) * noise.curvature},
            .curvature = {excess + splat(1), splat(2) * of_eta,
                          splat(2) * deviance + splat(4) * (noise.slope + noise.curvature)}};
  }
};

const FamilyKernel& gamma_kernel() { return KernelOf<GammaLaw>::instance(); }

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(gamma_kernel);

class Gamma final : public Family {
 public:
  using Family::Family;

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(gamma_kernel)(); }

  double working_response(double y, double /*trials*/) const override { return std::log(y); }
  double log_constant(double y, double /*trials*/) const override { return -std::log(y); }
  double mean(const Conditional& at) const override { return std::exp(at.eta); }

  double log_density(double y, const Conditional& at) const override {
    const double a = shape_of(at);
    const double t = std::log(y) - at.eta;
    return std::log(a / y) - log_factorial_excess(a) - a * (std::expm1(t) - t);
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
