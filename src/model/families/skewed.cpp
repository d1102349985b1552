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

// The places of the derivatives. The last is in log t.
constexpr std::size_t kEta = 0;
constexpr std::size_t kSigma = 1;
constexpr std::size_t kSkew = 2;
constexpr std::size_t kTail = 3;

// x and u at some value of the response, with their first and second derivatives.
struct SkewedPoint {
  Vec x;
  Vec r;  // 1/√(1 + x²)
  Vec sinh;
  Vec cosh;
  std::array<Vec, 4> dx;
  std::array<Vec, 4> du;
  std::array<Vec, triangle(4)> dxx;
  std::array<Vec, triangle(4)> duu;

  // `z` is the value less η, over σ.
  HWY_INLINE SkewedPoint(const SinhArcsinh& noise, Vec z) {
    const InShapes& m = noise.mean;
    const InShapes& d = noise.deviation;
    const Vec one = splat(1);
    x = hn::MulAdd(splat(d.value), z, splat(m.value));
    const Vec root = hn::Sqrt(one + x * x);
    r = one / root;
    const Vec per_tail = splat(1 / noise.tail);
    const Vec arc = hn::CopySign(hn::Log(Tag(), hn::Abs(x) + root), x);
    const Vec u =
        hn::Min(hn::Max((arc - splat(noise.skew)) * per_tail, splat(-SinhArcsinh::kFarthest)),
                splat(SinhArcsinh::kFarthest));
    const Vec e = hn::Exp(Tag(), u);
    cosh = splat(0.5) * (e + one / e);
    sinh = e - cosh;

    dx = {splat(-d.value), splat(-d.value) * z, splat(m.slope[0]) + splat(d.slope[0]) * z,
          splat(m.slope[1]) + splat(d.slope[1]) * z};
    std::array<Vec, 4> at_fixed_tail;  // The derivatives of u, but for its factor 1/t.
    WMLR_UNROLL
    for (std::size_t a = 0; a <= kTail; ++a) {
      at_fixed_tail[a] = (r * dx[a] - splat(a == kSkew ? 1 : 0)) * per_tail;
      du[a] = a == kTail ? at_fixed_tail[a] - u : at_fixed_tail[a];
      WMLR_UNROLL
      for (std::size_t b = 0; b <= a; ++b) {
        const std::size_t entry = triangle(a) + b;
        dxx[entry] = a == kEta ? splat(0) : hn::Neg(dx[b]);
        if (b >= kSkew) {
          const std::size_t pair = a + b - 2 * kSkew;
          dxx[entry] = splat(m.bend[pair]) + splat(d.bend[pair]) * z;
        } else if (a >= kSkew) {
          dxx[entry] = splat(-d.slope[a - kSkew]) * (b == kEta ? one : z);
        }
        duu[entry] = r * (dxx[entry] - x * r * r * dx[a] * dx[b]) * per_tail;
        if (a == kTail) {
          duu[entry] -= b == kTail ? at_fixed_tail[b] + du[b] : at_fixed_tail[b];
        }
      }
    }
  }

  // Z″ − Z Z′Z′ for Z = sinh u, which is the second derivative of Φ(Z) over φ(Z).
  HWY_INLINE Vec bend_of_probability(std::size_t a, std::size_t b) const {
    return cosh * duu[triangle(a) + b] - sinh * sinh * sinh * du[a] * du[b];
  }
};

struct SkewedLaw {
  const ClassRows& rows;
  SinhArcsinh noise{rows.parameters[1], std::exp(rows.parameters[2])};
  double log_scale = std::log(noise.deviation.value / noise.tail);

  HWY_INLINE RowTerms<3> at(std::size_t i) const { return at_index(load(rows.index + i), i); }

  HWY_INLINE RowTerms<3> at_index(Vec z, std::size_t i) const {
    const InShapes& d = noise.deviation;
    const SkewedPoint point(noise, z);
    const auto& [x, r, sinh, cosh, dx, du, dxx, duu] = point;

    // The first and second derivatives of log f in u, and in x where that stands alone.
    const Vec tanh = sinh / cosh;
    const Vec of_u = tanh - sinh * cosh;
    const Vec of_uu = hn::Neg(tanh * tanh + splat(2) * sinh * sinh);
    const Vec of_x = hn::Neg(x * r * r);
    const Vec of_xx = (x * x - splat(1)) * r * r * r * r;

    RowTerms<3> terms;
    terms.log_density =
        log_normal_density(sinh) + hn::Log(Tag(), cosh * r) + splat(log_scale) - log_sigma(rows, i);
    WMLR_UNROLL
    for (std::size_t a = 0; a <= kTail; ++a) {
      const double of_scale =
          (a >= kSkew ? d.slope[a - kSkew] / d.value : 0) - (a == kSigma || a == kTail ? 1 : 0);
      terms.gradient[a] = of_u * du[a] + of_x * dx[a] + splat(of_scale);
      WMLR_UNROLL
      for (std::size_t b = 0; b <= a; ++b) {
        const std::size_t entry = triangle(a) + b;
        const double bend_of_scale =
            b < kSkew
                ? 0
                : (d.bend[a + b - 2 * kSkew] - d.slope[a - kSkew] * d.slope[b - kSkew] / d.value) /
                      d.value;
        terms.curvature[entry] =
            hn::Neg(of_uu * du[a] * du[b] + of_u * duu[entry] + of_xx * dx[a] * dx[b] +
                    of_x * dxx[entry] + splat(bend_of_scale));
      }
      // A step is that of Gauss and Newton for the residual Z, unless the curvature is greater.
      const Vec of_residual = cosh * du[a];
      terms.information[a] = hn::Max(of_residual * of_residual + splat(a == kSigma ? 1 : 1e-12),
                                     terms.curvature[triangle(a) + a]);
    }
    return terms;
  }
};

// An interval has the probability Φ(Z) at its upper end, less that at its lower end.
struct SkewedIntervalLaw {
  static constexpr double kNarrow = 1e-4;  // In σ. The density times the step is then as exact.
  static constexpr double kFar = 1e3;      // In Z. The density there falls as the probability does.

  const ClassRows& rows;
  const Measurement& measurement = rows.measurement;
  SkewedLaw exact{rows};
  double log_step = measurement.step > 0 ? std::log(measurement.step) : 0;

  HWY_NOINLINE RowTerms<3> at(std::size_t i) const {
    const Vec y = load(rows.outcome(Outcome::kResponse, i));
    const Vec precision = bounded_exp(hn::Neg(log_sigma(rows, i)));
    const Vec half = splat(measurement.step / 2) * precision;
    const auto at_lower = y <= splat(measurement.at_lower());
    const auto at_upper = y >= splat(measurement.at_upper());
    const Vec level = hn::IfThenElse(at_lower, splat(measurement.lower),
                                     hn::IfThenElse(at_upper, splat(measurement.upper), y));
    const Vec z = hn::MulAdd(level - y, precision, load(rows.index + i));
    RowTerms<3> terms = exact.at_index(z, i);
    terms.log_density += splat(log_step);
    const auto is_wide = hn::Or(hn::Or(at_lower, at_upper), half > splat(kNarrow));
    if (hn::AllFalse(Tag(), is_wide)) {
      return terms;
    }
    const SkewedPoint low(exact.noise, z - half);
    const SkewedPoint high(exact.noise, z + half);
    const Vec endless = hn::Abs(low.sinh) + hn::Abs(high.sinh) + splat(SinhArcsinh::kFarthest);
    const Vec from = hn::IfThenElse(at_lower, hn::Neg(endless), low.sinh);
    const Vec to = hn::IfThenElse(at_upper, endless, high.sinh);
    const auto is_interval = hn::And(is_wide, hn::Max(from, hn::Neg(to)) < splat(kFar));
    const auto take = [&](Vec& term, Vec of_interval)
                          HWY_ATTR { term = hn::IfThenElse(is_interval, of_interval, term); };

    const NormalInterval interval(from, to);
    const auto mirrored = interval.side < splat(0);
    const Vec of_low =
        hn::IfThenZeroElse(at_lower, hn::IfThenElse(mirrored, interval.at_far, interval.at_near));
    const Vec of_high =
        hn::IfThenZeroElse(at_upper, hn::IfThenElse(mirrored, interval.at_near, interval.at_far));
    take(terms.log_density, interval.log_probability);
    for (std::size_t a = 0; a <= kTail; ++a) {
      take(terms.gradient[a], of_high * high.cosh * high.du[a] - of_low * low.cosh * low.du[a]);
      for (std::size_t b = 0; b <= a; ++b) {
        take(terms.curvature[triangle(a) + b], terms.gradient[a] * terms.gradient[b] -
                                                   of_high * high.bend_of_probability(a, b) +
                                                   of_low * low.bend_of_probability(a, b));
      }
      // A step takes an interval to be at least as informative as an exact normal value.
      const Vec least = a <= kSigma ? splat(a == kEta ? 1 : 2)
                                    : terms.gradient[a] * terms.gradient[a] + splat(1e-12);
      take(terms.information[a], hn::Max(least, terms.curvature[triangle(a) + a]));
    }
    return terms;
  }
};

const FamilyKernel& skewed_kernel() { return KernelOf<SkewedLaw, RowByRow<SkewedLaw>>::instance(); }
const FamilyKernel& skewed_interval_kernel() {
  return KernelOf<SkewedIntervalLaw, RowByRow<SkewedIntervalLaw>>::instance();
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(skewed_kernel);
HWY_EXPORT(skewed_interval_kernel);

class Skewed final : public Family {
 public:
  using Family::Family;

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(skewed_kernel)(); }
  const FamilyKernel* interval_kernel() const override {
    return &HWY_DYNAMIC_DISPATCH(skewed_interval_kernel)();
  }

  double log_sharpness(const Conditional& at) const override {
    return std::log(noise_of(at).information());
  }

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
