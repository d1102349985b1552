// y = η + σ ε, where ε has the exponential-power law of Subbotin (1923) with variance 1. Its power
// p is 2 for normal noise, and the noise nears the uniform as p grows.
//
// With c² = Γ(3/p)/Γ(1/p) and g = |c ε|ᵖ,   log f = log(p c / (2 Γ(1/p) σ)) − g.
// So g has a gamma law with the shape 1/p.
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>

#include "base/kernels/targets.hpp"
#include "model/families/special.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/flat.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// log Γ(a), and its first two derivatives in log p if a is a multiple of 1/p.
struct GammaOfInverse {
  double a;
  double value = log_gamma(a);
  double slope = -a * boost::math::digamma(a, Quiet());
  double bend = a * a * boost::math::trigamma(a, Quiet()) - slope;
};

struct FlatLaw {
  const ClassRows& rows;
  double p = std::exp(rows.parameters[1]);
  GammaOfInverse one{1 / p};
  GammaOfInverse three{3 / p};
  double log_c = (three.value - one.value) / 2;
  double c_slope = (three.slope - one.slope) / 2;
  double c_bend = (three.bend - one.bend) / 2;
  double log_peak = std::log(p / 2) + log_c - one.value;

  // In the flat middle a row has no curvature, so a step assumes a little there.
  HWY_INLINE RowTerms<2> at(std::size_t i) const {
    const Vec z = hn::Min(hn::Max(load(rows.index + i), splat(-1e4)), splat(1e4));
    const Vec log_x = hn::Log(Tag(), hn::Max(hn::Abs(z), splat(1e-30))) + splat(log_c);
    const Vec over_square = bounded_exp(splat(p - 2) * log_x + splat(2 * log_c));  // g/z²
    const Vec g = over_square * z * z;
    const Vec of_eta = splat(p) * over_square * z;
    const Vec of_sigma = splat(p) * g;
    const Vec m = splat(p) * (log_x + splat(c_slope));  // The derivative of log g in log p.
    const Vec of_power = splat(1 + c_slope - one.slope) - g * m;
    const Vec eta_bend = splat(p * (p - 1)) * over_square;
    const Vec power_bend =
        g * (m * m + m + splat(p * (c_slope + c_bend))) - splat(c_bend - one.bend);
    return {.log_density = splat(log_peak) - log_sigma(rows, i) - g,
            .gradient = {of_eta, of_sigma - splat(1), of_power},
            .information = {eta_bend + splat(0.25), splat(p) * of_sigma + splat(0.5),
                            hn::Abs(power_bend) + splat(1e-3)},
            .curvature = {eta_bend, splat(p) * of_eta, splat(p) * of_sigma,
                          hn::Neg(of_eta * (splat(1) + m)), hn::Neg(of_sigma * (splat(1) + m)),
                          power_bend}};
  }
};

const FamilyKernel& flat_kernel() { return KernelOf<FlatLaw, RowByRow<FlatLaw>>::instance(); }

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(flat_kernel);

class Flat final : public Family {
 public:
  using Family::Family;

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(flat_kernel)(); }

  double log_sharpness(const Conditional& at) const override {
    const double p = at.shapes[0];
    return 2 * (std::log(p) - log_gamma(1 / p)) + log_gamma(3 / p) + log_gamma(2 - 1 / p);
  }

  double mean(const Conditional& at) const override { return at.eta; }

  double log_density(double y, const Conditional& at) const override {
    const double p = at.shapes[0];
    return std::log(p / (2 * unit(at))) - log_gamma(1 / p) - power_of(y, at);
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    const double beyond = incomplete_gamma(Tail::kUpper, 1 / at.shapes[0], power_of(y, at)) / 2;
    return sign(tail) * (y - at.eta) > 0 ? beyond : 1 - beyond;
  }

  // The mean of the noise beyond y is the same on either side of the line.
  double excess(double y, const Conditional& at) const override {
    const double p = at.shapes[0];
    const double beyond = unit(at) / 2 * std::exp(log_gamma(2 / p) - log_gamma(1 / p)) *
                          incomplete_gamma(Tail::kUpper, 2 / p, power_of(y, at));
    return beyond - (y - at.eta) * probability(Tail::kUpper, y, at);
  }

  double quantile(Tail tail, double probability, const Conditional& at) const override {
    const double p = at.shapes[0];
    const double g =
        boost::math::gamma_q_inv(1 / p, 2 * std::min(probability, 1 - probability), Quiet());
    return at.eta + sign(tail) * std::copysign(unit(at) * std::pow(g, 1 / p), 0.5 - probability);
  }

  double draw(const Conditional& at, Random& random) const override {
    const double size = unit(at) * std::pow(draw_gamma(1 / at.shapes[0], random), 1 / at.shapes[0]);
    return at.eta + (random.uniform() < 0.5 ? -size : size);
  }

 private:
  static double unit(const Conditional& at) {  // σ/c
    return at.sigma * std::exp((log_gamma(1 / at.shapes[0]) - log_gamma(3 / at.shapes[0])) / 2);
  }

  static double power_of(double y, const Conditional& at) {  // g
    return std::pow(std::abs(y - at.eta) / unit(at), at.shapes[0]);
  }
};

const Family& flat_family() {
  static const Flat family({.name = "flat",
                            .has_sigma = true,
                            .shapes = {{.name = "power",
                                        .title = "Power, which is 2 for normal noise",
                                        .start = 3,
                                        .lowest = 2,
                                        .highest = 20,
                                        .at_lowest = "its noise is as good as normal",
                                        .at_highest = "its noise is as good as uniform",
                                        .shared = true,
                                        .row_range = std::pair(1.2, 100.0)}}});
  return family;
}

}  // namespace wmlr
#endif
