// y = η + σ (X − m)/d, where X = sinh(t asinh Z + s) for a standard normal Z, and m and d are the
// mean and the standard deviation of X. So η is the mean of y, and σ is its standard deviation.
//
// This is the sinh-arcsinh law of Jones and Pewsey (2009), whose δ is 1/t and whose ε is s/t. It
// has one mode. The skew s is 0 and the tail t is 1 for normal noise, and a larger t is heavier.
// With x = m + d (y − η)/σ and u = (asinh x − s)/t, which is asinh Z,
//   log f = log φ(sinh u) + log cosh u − log(1 + x²)/2 + log(d/(t σ)).
#include <algorithm>
#include <array>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <numbers>

#include "base/kernels/targets.hpp"
#include "model/families/sinh_arcsinh.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/skewed.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

struct SkewedLaw {
  // The places of the derivatives. The last is in log t.
  static constexpr std::size_t kEta = 0;
  static constexpr std::size_t kSigma = 1;
  static constexpr std::size_t kSkew = 2;
  static constexpr std::size_t kTail = 3;

  const ClassRows& rows;
  SinhArcsinh noise{rows.parameters[1], std::exp(rows.parameters[2])};
  double log_scale = std::log(noise.deviation.value / noise.tail);

  HWY_INLINE RowTerms<3> at(std::size_t i) const {
    const InShapes& m = noise.mean;
    const InShapes& d = noise.deviation;
    const Vec one = splat(1);
    const Vec z = load(rows.index + i);
    const Vec x = hn::MulAdd(splat(d.value), z, splat(m.value));
    const Vec root = hn::Sqrt(one + x * x);
    const Vec r = one / root;
    const Vec per_tail = splat(1 / noise.tail);
    const Vec arc = hn::CopySign(hn::Log(Tag(), hn::Abs(x) + root), x);
    const Vec u =
        hn::Min(hn::Max((arc - splat(noise.skew)) * per_tail, splat(-SinhArcsinh::kFarthest)),
                splat(SinhArcsinh::kFarthest));
    const Vec e = hn::Exp(Tag(), u);
    const Vec cosh = splat(0.5) * (e + one / e);
    const Vec sinh = e - cosh;
    const Vec tanh = sinh / cosh;

    // The first and second derivatives of log f in u, and in x where that stands alone.
    const Vec of_u = tanh - sinh * cosh;
    const Vec of_uu = hn::Neg(tanh * tanh + splat(2) * sinh * sinh);
    const Vec of_x = hn::Neg(x * r * r);
    const Vec of_xx = (x * x - one) * r * r * r * r;

    const std::array<Vec, 4> dx = {splat(-d.value), splat(-d.value) * z,
                                   splat(m.slope[0]) + splat(d.slope[0]) * z,
                                   splat(m.slope[1]) + splat(d.slope[1]) * z};
    std::array<Vec, 4> at_fixed_tail;  // The derivatives of u, but for its factor 1/t.
    std::array<Vec, 4> du;
    RowTerms<3> terms;
    terms.log_density =
        log_normal_density(sinh) + hn::Log(Tag(), cosh * r) + splat(log_scale) - log_sigma(rows, i);
    WMLR_UNROLL
    for (std::size_t a = 0; a <= kTail; ++a) {
      at_fixed_tail[a] = (r * dx[a] - splat(a == kSkew ? 1 : 0)) * per_tail;
      du[a] = a == kTail ? at_fixed_tail[a] - u : at_fixed_tail[a];
      const double of_scale =
          (a >= kSkew ? d.slope[a - kSkew] / d.value : 0) - (a == kSigma || a == kTail ? 1 : 0);
      terms.gradient[a] = of_u * du[a] + of_x * dx[a] + splat(of_scale);
      WMLR_UNROLL
      for (std::size_t b = 0; b <= a; ++b) {
        Vec dxx = a == kEta ? splat(0) : hn::Neg(dx[b]);
        double bend_of_scale = 0;
        if (b >= kSkew) {
          const std::size_t pair = a + b - 2 * kSkew;
          dxx = splat(m.bend[pair]) + splat(d.bend[pair]) * z;
          bend_of_scale =
              (d.bend[pair] - d.slope[a - kSkew] * d.slope[b - kSkew] / d.value) / d.value;
        } else if (a >= kSkew) {
          dxx = splat(-d.slope[a - kSkew]) * (b == kEta ? one : z);
        }
        Vec duu = r * (of_x * dx[a] * dx[b] + dxx) * per_tail;
        if (a == kTail) {
          duu -= b == kTail ? at_fixed_tail[b] + du[b] : at_fixed_tail[b];
        }
        terms.curvature[triangle(a) + b] =
            hn::Neg(of_uu * du[a] * du[b] + of_u * duu + of_xx * dx[a] * dx[b] + of_x * dxx +
                    splat(bend_of_scale));
      }
      // A step is that of Gauss and Newton for the residual Z, unless the curvature is greater.
      const Vec of_residual = cosh * du[a];
      terms.information[a] = hn::Max(of_residual * of_residual + splat(a == kSigma ? 1 : 1e-12),
                                     terms.curvature[triangle(a) + a]);
    }
    return terms;
  }
};

const FamilyKernel& skewed_kernel() { return KernelOf<SkewedLaw, RowByRow<SkewedLaw>>::instance(); }

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(skewed_kernel);

class Skewed final : public Family {
 public:
  using Family::Family;

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(skewed_kernel)(); }

  double mean(const Conditional& at) const override { return at.eta; }

  double log_density(double y, const Conditional& at) const override {
    const SinhArcsinh& noise = noise_of(at);
    const double x = noise.unscaled((y - at.eta) / at.sigma);
    const double u = noise.arc_of(x);
    return normal_family().log_density(std::sinh(u), {}) +
           std::log(std::cosh(u) * noise.deviation.value /
                    (std::hypot(1.0, x) * noise.tail * at.sigma));
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    const SinhArcsinh& noise = noise_of(at);
    return normal_family().probability(
        tail, std::sinh(noise.arc_of(noise.unscaled((y - at.eta) / at.sigma))), {});
  }

  // The integral is over asinh Z, on the side of y that is away from the median.
  double excess(double y, const Conditional& at) const override {
    const SinhArcsinh& noise = noise_of(at);
    const double z = (y - at.eta) / at.sigma;
    const double u = noise.arc_of(noise.unscaled(z));
    const double side = u < 0 ? -1 : 1;
    const double beyond = boost::math::quadrature::gauss<double, 30>::integrate(
        [&](double w) { return side * (noise.at_arc(side * w) - z) * SinhArcsinh::density(w); },
        std::min(std::abs(u), SinhArcsinh::kReach), SinhArcsinh::kReach);
    return at.sigma * (u < 0 ? beyond - z : beyond);
  }

  double quantile(Tail tail, double probability, const Conditional& at) const override {
    return moved(normal_family().quantile(tail, probability, {}), at);
  }

  double draw(const Conditional& at, Random& random) const override {
    return moved(random.normal(), at);
  }

 private:
  // Row after row asks for the same shapes.
  static const SinhArcsinh& noise_of(const Conditional& at) {
    thread_local SinhArcsinh last(0, 1);
    if (last.skew != at.shapes[0] || last.tail != at.shapes[1]) {
      last = {at.shapes[0], at.shapes[1]};
    }
    return last;
  }

  static double moved(double normal, const Conditional& at) {
    return at.eta + at.sigma * noise_of(at).at_arc(std::asinh(normal));
  }
};

const Family& skewed_family() {
  // A heavier tail gathers the other rows into a spike, which σ does not show and the score's
  // penalty does not see. The peak is 3 times a normal's at this tail, and over 100 times at 5.
  constexpr double kHeaviestTail = 2.5;
  static const Skewed family({.name = "skewed",
                              .has_sigma = true,
                              .shapes = {{.name = "skew",
                                          .title = "Skew, which is 0 for normal noise",
                                          .link = Link::kIdentity,
                                          .start = 0,
                                          .lowest = -3,
                                          .highest = 3,
                                          .shared = true,
                                          .row_range = std::pair(-6.0, 6.0)},
                                         {.name = "tail",
                                          .title = "Tail weight, which is 1 for normal noise",
                                          .start = 1,
                                          .lowest = 0.1,
                                          .highest = kHeaviestTail,
                                          .shared = true,
                                          .row_range = std::pair(0.02, 4.0)}}});
  return family;
}

}  // namespace wmlr
#endif
