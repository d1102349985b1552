// y = η + σ ε, where ε has Student's t law with ν degrees of freedom
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numbers>

#include "base/kernels/targets.hpp"
#include "model/families/special.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/t.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// All that depends on ν alone, by way of Γ((ν + 1)/2) against Γ(ν/2).
struct StudentDegrees {
  Vec log_nu;
  Vec nu = bounded_exp(log_nu);
  Vec inverse = splat(1) / nu;
  Vec half_nu = splat(0.5) * nu;
  GammaRise rise{half_nu, splat(0.5)};
  Vec log_peak = rise.log_gamma - splat(0.5) * (log_nu + splat(std::log(std::numbers::pi)));
  Vec peak_slope = half_nu * rise.digamma - splat(0.5);
  Vec peak_curvature = hn::Neg(half_nu * (rise.digamma + half_nu * rise.trigamma));
  Vec fisher = hn::Neg(
      half_nu * (half_nu * rise.trigamma + (nu + splat(5)) / ((nu + splat(1)) * (nu + splat(3)))));
};

template <bool kVaries>
struct StudentTLaw {
  const ClassRows& rows;
  StudentDegrees of_class{splat(rows.parameters[1])};

  // A step weighs a row by u = (ν + 1)/(ν + z²), as EM does.
  HWY_INLINE RowTerms<2> at(std::size_t i) const {
    const StudentDegrees degrees = kVaries ? StudentDegrees{own_link(rows, 1, i)} : of_class;
    const Vec z = load(rows.index + i);
    const Vec one = splat(1);
    const Vec half = splat(0.5);
    const Vec v = degrees.nu;
    const Vec inverse = one / (v + z * z);
    const Vec u = (v + one) * inverse;
    const Vec core = v * inverse;
    const Vec log_ratio = hn::Log1p(Tag(), z * z * degrees.inverse);
    const Vec of_nu = half * (u * z * z - v * log_ratio);
    const Vec mixed = z * core * (u - one);  // −∂(u z)/∂ log ν
    return {
        .log_density = degrees.log_peak - log_sigma(rows, i) - half * (v + one) * log_ratio,
        .gradient = {u * z, u * z * z - one, degrees.peak_slope + of_nu},
        .information = {u, splat(2), degrees.fisher},
        .curvature = {u * (core + core - one), splat(2) * u * z * core, splat(2) * u * z * z * core,
                      mixed, z * mixed,
                      degrees.peak_curvature + half * (z * mixed + v * log_ratio - z * z * core)}};
  }
};

const FamilyKernel& t_kernel() {
  return KernelOf<StudentTLaw<false>, StudentTLaw<true>>::instance();
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(t_kernel);

class StudentT final : public Family {
 public:
  using Family::Family;

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(t_kernel)(); }

  double mean(const Conditional& at) const override { return at.eta; }

  double log_density(double y, const Conditional& at) const override {
    const double z = (y - at.eta) / at.sigma;
    const double nu = at.shapes[0];
    return log_gamma((nu + 1) / 2) - log_gamma(nu / 2) -
           std::log(at.sigma * std::sqrt(nu * std::numbers::pi)) -
           (nu + 1) / 2 * std::log1p(z * z / nu);
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    const double z = sign(tail) * (y - at.eta) / at.sigma;
    const double odds = z * z / at.shapes[0];
    const double beyond =
        incomplete_beta(Tail::kLower, at.shapes[0] / 2, 0.5, 1 / (1 + odds), 1 / (1 + 1 / odds)) /
        2;
    return z > 0 ? beyond : 1 - beyond;
  }

  // The law has a mean only if ν is above 1.
  double excess(double y, const Conditional& at) const override {
    const Conditional law{at.eta, at.sigma, {std::max(at.shapes[0], 1.001)}};
    const double gap = y - at.eta;
    return (law.shapes[0] * at.sigma * at.sigma + gap * gap) / (law.shapes[0] - 1) *
               std::exp(log_density(y, law)) -
           gap * probability(Tail::kUpper, y, law);
  }

  double quantile(Tail tail, double probability, const Conditional& at) const override {
    const boost::math::students_t_distribution<double, Quiet> law(at.shapes[0]);
    return at.eta - sign(tail) * at.sigma * boost::math::quantile(law, probability);
  }

  double draw(const Conditional& at, Random& random) const override {
    const double normal = random.normal();
    return at.eta +
           at.sigma * normal / std::sqrt(2 * draw_gamma(at.shapes[0] / 2, random) / at.shapes[0]);
  }
};

const Family& t_family() {
  static const StudentT family({.name = "t",
                                .has_sigma = true,
                                .shapes = {{.name = "df",
                                            .title = "Degrees of freedom",
                                            .start = 5,
                                            .lowest = 1,
                                            .highest = 1000,
                                            .at_highest = "its noise is as good as normal",
                                            .row_range = std::pair(0.1, 1e6),
                                            .known = &Constraints::df}}});
  return family;
}

}  // namespace wmlr
#endif
