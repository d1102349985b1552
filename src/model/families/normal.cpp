// y ~ N(η, σ²)
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

#include "base/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/normal.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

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

// The density is P(a < z < b)/step for the level's cell, which is open at the ends of the scale.
// A response one step past an end counts as that end. One further out has a cell of its own.
// The derivatives are the normal ones, averaged over that cell, less their variance within it.
struct RatedNormalLaw {
  const ClassRows& rows;
  double step = rows.settings[0];
  double half_cell = step / 2 * std::exp(-rows.parameters[0]);
  double log_step = std::log(step);
  const MillsRatio& mills = MillsRatio::instance();

  HWY_INLINE RowTerms<1> at(std::size_t i) const {
    const Vec y = load(rows.outcome(Outcome::kWorking, i));
    const Vec one = splat(1);
    const Vec below = (splat(rows.settings[1]) - y) * splat(1 / step);  // In steps past each end.
    const Vec above = (y - splat(rows.settings[2])) * splat(1 / step);
    const auto at_bottom = hn::Abs(below - splat(0.5)) < one;
    const auto at_top = hn::Abs(above - splat(0.5)) < one;
    const Vec past = hn::IfThenElseZero(at_top, above) - hn::IfThenElseZero(at_bottom, below);
    const Vec z = hn::NegMulAdd(past, splat(2 * half_cell), load(rows.index + i));
    const Vec beyond = hn::Abs(z) + splat(half_cell + 40);
    const Vec a = hn::IfThenElse(at_bottom, hn::Neg(beyond), z - splat(half_cell));
    const Vec b = hn::IfThenElse(at_top, beyond, z + splat(half_cell));

    // Mirrored so that |near| ≤ far. With r = φ(far)/φ(near), each tail is φ × Mills' ratio.
    const Vec side = hn::CopySign(one, a + b);
    const Vec near = hn::Min(side * a, side * b);
    const Vec far = hn::Max(side * a, side * b);
    const Vec log_phi = splat(-0.5) * near * near - splat(std::log(2 * std::numbers::pi) / 2);
    const Vec r = bounded_exp(splat(0.5) * (near - far) * (near + far));
    const Vec near_tail = mills(hn::Abs(near));
    const Vec far_tail = r * mills(far);
    const auto holds_mean = near < splat(0);
    const Vec phi = hn::IfThenElse(holds_mean, bounded_exp(log_phi), one);
    const Vec share = hn::Max(
        hn::IfThenElse(holds_mean, one - phi * (near_tail + far_tail), near_tail - far_tail),
        splat(1e-100));

    const Vec at_near = phi / share;
    const Vec at_far = at_near * r;
    const Vec z1 = side * (at_near - at_far);  // E z, and so on.
    const Vec z2 = one + at_near * near - at_far * far;
    const Vec z3 = splat(2) * z1 + side * (at_near * near * near - at_far * far * far);
    const Vec z4 = splat(3) * z2 + at_near * near * near * near - at_far * far * far * far;
    return {.log_density =
                hn::IfThenZeroElse(holds_mean, log_phi) + hn::Log(Tag(), share) - splat(log_step),
            .score = {z1, z2 - one},
            .information = {one, splat(2)},
            .curvature = {one - z2 + z1 * z1, splat(2) * z1 - z3 + z1 * z2,
                          splat(2) * z2 - z4 + z2 * z2}};
  }
};

const FamilyKernel& normal_kernel() { return KernelOf<NormalLaw>::instance(); }
const FamilyKernel& rated_normal_kernel() { return KernelOf<RatedNormalLaw>::instance(); }

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(normal_kernel);
HWY_EXPORT(rated_normal_kernel);

class Normal : public Family {
 public:
  using Family::Family;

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

class RatedNormal final : public Normal {
 public:
  using Normal::Normal;
  const FamilyKernel& kernel() const override {
    return HWY_DYNAMIC_DISPATCH(rated_normal_kernel)();
  }
};

const Family& normal_family() {
  static const Normal family({.name = "normal", .has_scale = true});
  return family;
}

const Family& rated_normal_family() {
  static const RatedNormal family({.name = "", .has_scale = true, .settings = 3});
  return family;
}

}  // namespace wmlr
#endif
