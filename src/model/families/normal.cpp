// y ~ N(η, σ²)
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

#include "base/kernels/targets.hpp"
#include "model/families/serial.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/normal.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// It holds a copy of the rows, whose members then stay in registers through a loop.
struct NormalLaw {
  ClassRows rows;

  HWY_INLINE RowTerms<1> at(std::size_t i) const {
    const Vec z = load(rows.index + i);
    return {.log_density = log_normal_density(z) - log_sigma(rows, i),
            .gradient = {z, z * z - splat(1)},
            .information = {splat(1), splat(2)},
            .curvature = {splat(1), splat(2) * z, splat(2) * z * z}};
  }
};

// A row whose response is an interval has the probability P(a < z < b). Its derivatives are the
// normal ones, averaged over the interval, less their variance within it.
struct NormalIntervalLaw {
  static constexpr double kNarrow = 5e-4;  // In σ. The density times the step is then as exact.
  static constexpr double kEndless = 40;   // In σ. No probability lies further out.

  const ClassRows& rows;
  const Measurement& measurement = rows.measurement;
  NormalLaw exact{rows};
  double log_step = measurement.step > 0 ? std::log(measurement.step) : 0;
  double class_precision = std::exp(-rows.parameters[0]);

  HWY_INLINE RowTerms<1> at(std::size_t i) const {
    RowTerms<1> terms = exact.at(i);
    terms.log_density += splat(log_step);
    const Vec y = load(rows.outcome(Outcome::kResponse, i));
    const Vec precision = rows.shifts[0] == nullptr ? splat(class_precision)
                                                    : bounded_exp(hn::Neg(log_sigma(rows, i)));
    const Vec half = splat(measurement.step / 2) * precision;
    const auto at_lower = y <= splat(measurement.at_lower());
    const auto at_upper = y >= splat(measurement.at_upper());
    const auto is_interval = hn::Or(hn::Or(at_lower, at_upper), half > splat(kNarrow));
    if (hn::AllFalse(Tag(), is_interval)) {
      return terms;
    }
    const Vec level = hn::IfThenElse(at_lower, splat(measurement.lower),
                                     hn::IfThenElse(at_upper, splat(measurement.upper), y));
    const Vec z = hn::MulAdd(level - y, precision, load(rows.index + i));
    const Vec beyond = hn::Abs(z) + half + splat(kEndless);
    const RowTerms<1> wide = between(hn::IfThenElse(at_lower, hn::Neg(beyond), z - half),
                                     hn::IfThenElse(at_upper, beyond, z + half));
    const auto take = [&](Vec& term, Vec of_interval)
                          HWY_ATTR { term = hn::IfThenElse(is_interval, of_interval, term); };
    take(terms.log_density, wide.log_density);
    take(terms.gradient[0], wide.gradient[0]);
    take(terms.gradient[1], wide.gradient[1]);
    take(terms.curvature[0], wide.curvature[0]);
    take(terms.curvature[1], wide.curvature[1]);
    take(terms.curvature[2], wide.curvature[2]);
    return terms;
  }

  static HWY_INLINE RowTerms<1> between(Vec a, Vec b) {
    const Vec one = splat(1);
    const auto [side, near, far, log_probability, at_near, at_far] = NormalInterval(a, b);
    const Vec z1 = side * (at_near - at_far);  // E z, and so on.
    const Vec z2 = one + at_near * near - at_far * far;
    const Vec z3 = splat(2) * z1 + side * (at_near * near * near - at_far * far * far);
    const Vec z4 = splat(3) * z2 + at_near * near * near * near - at_far * far * far * far;
    return {.log_density = log_probability,
            .gradient = {z1, z2 - one},
            .information = {one, splat(2)},
            .curvature = {one - z2 + z1 * z1, splat(2) * z1 - z3 + z1 * z2,
                          splat(2) * z2 - z4 + z2 * z2}};
  }
};

const FamilyKernel& normal_kernel() { return KernelOf<NormalLaw>::instance(); }
const FamilyKernel& normal_interval_kernel() { return KernelOf<NormalIntervalLaw>::instance(); }

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(normal_kernel);
HWY_EXPORT(normal_interval_kernel);

class Normal final : public Family {
 public:
  using Family::Family;

  std::unique_ptr<Family> make_variant(const FamilyVariant& variant) const override {
    Traits serial = traits;
    serial.shapes = serial_shapes();
    serial.variant.serial = true;
    return variant == serial.variant ? std::make_unique<Normal>(serial) : nullptr;
  }

  const FamilyKernel& kernel() const override {
    return traits.variant.serial ? serial_kernel() : HWY_DYNAMIC_DISPATCH(normal_kernel)();
  }

  const FamilyKernel* interval_kernel() const override {
    return &HWY_DYNAMIC_DISPATCH(normal_interval_kernel)();
  }

  double mean(const Conditional& at) const override { return at.eta; }

  double log_density(double y, const Conditional& at) const override {
    const double z = (y - at.eta) / at.sigma;
    return -0.5 * (z * z + std::log(2 * std::numbers::pi)) - std::log(at.sigma);
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    return std::erfc(sign(tail) * (y - at.eta) / at.sigma / std::numbers::sqrt2) / 2;
  }

  double excess(double y, const Conditional& at) const override {
    return at.sigma * at.sigma * std::exp(log_density(y, at)) -
           (y - at.eta) * probability(Tail::kUpper, y, at);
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
  static const Normal family({.name = "normal", .has_sigma = true});
  return family;
}

}  // namespace wmlr
#endif
