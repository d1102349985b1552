// Special functions on vectors. Highway includes this once per instruction set.
#if defined(WMLR_FAMILIES_SPECIAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WMLR_FAMILIES_SPECIAL_INL
#undef WMLR_FAMILIES_SPECIAL_INL
#else
#define WMLR_FAMILIES_SPECIAL_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <cmath>
#include <numbers>

#include "base/kernels/vector-inl.hpp"
#include "model/families/special.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// Within e^±200, so that products neither overflow nor become subnormal numbers, which are slow.
HWY_INLINE Vec bounded_exp(Vec x) {
  return hn::Exp(Tag(), hn::Min(hn::Max(x, splat(-200)), splat(200)));
}

HWY_INLINE Vec log_normal_density(Vec z) {
  return splat(-0.5) * z * z - splat(std::log(2 * std::numbers::pi) / 2);
}

HWY_INLINE Vec bounded_logit(Vec eta) {
  return hn::Min(hn::Max(eta, splat(-kLargestLogit)), splat(kLargestLogit));
}

// The chances of a success and of a failure at these log odds. Each keeps its precision.
HWY_INLINE std::array<Vec, 2> chances(Vec eta) {
  const Vec odds = hn::Exp(Tag(), bounded_logit(eta));
  const Vec failure = splat(1) / (splat(1) + odds);
  return {odds * failure, failure};
}

// As half_deviance(), for a μ above 0.
HWY_INLINE Vec half_deviances(Vec y, Vec mu, Vec gap) {
  const Vec positive = hn::Max(y, splat(1));
  const Vec log_ratio = hn::IfThenElse(mu + mu > positive, hn::Log1p(Tag(), gap / positive),
                                       hn::Log(Tag(), mu / positive));
  return hn::IfThenElse(y > splat(0), gap - y * log_ratio, mu);
}

// Lane by lane, `usual` or, where the count is large, large(). Most vectors need only the first.
HWY_INLINE Vec by_size(Vec count, Vec usual, const auto& large) {
  const auto is_large = count >= splat(kLargeCount);
  return HWY_LIKELY(hn::AllFalse(Tag(), is_large)) ? usual
                                                   : hn::IfThenElse(is_large, large(), usual);
}

// How log Γ and its first two derivatives rise from x to x + y. Each is Stirling's series eight
// steps on, less the steps, arranged so that a large x cancels nothing.
struct GammaRise {
  Vec log_gamma;
  Vec digamma;
  Vec trigamma;

  HWY_INLINE GammaRise(double x, Vec y) : GammaRise(splat(x), splat(std::log(x + kSteps)), y) {}
  HWY_INLINE GammaRise(Vec x, Vec y) : GammaRise(x, hn::Log(Tag(), x + splat(kSteps)), y) {}

 private:
  static constexpr int kSteps = 8;

  HWY_INLINE GammaRise(Vec x, Vec log_later, Vec y) {
    const Tails from(x);
    const Tails to(x + y);
    const Vec log_ratio = hn::Log1p(Tag(), y * (splat(1) / (x + splat(kSteps))));
    log_gamma = (x + splat(kSteps - 0.5) + y) * log_ratio + y * (log_later - splat(1)) + to.series -
                from.series - hn::Log(Tag(), to.steps / from.steps);
    digamma = log_ratio + (to.slope - from.slope);
    trigamma = to.curvature - from.curvature;
  }

  // a + b r² + c r⁴ + d r⁶ + e r⁸
  static HWY_INLINE Vec even(Vec r, double a, double b, double c, double d, double e) {
    const Vec square = r * r;
    return splat(a) +
           square * (splat(b) + square * (splat(c) + square * (splat(d) + square * splat(e))));
  }

  struct Tails {
    Vec steps;  // x (x + 1) ... (x + 7)
    Vec series;
    Vec slope;
    Vec curvature;

    HWY_INLINE explicit Tails(Vec x) : steps(x) {
      Vec first = splat(1);  // The derivatives of `steps`.
      Vec second = splat(0);
      WMLR_UNROLL
      for (int step = 1; step < kSteps; ++step) {
        const Vec factor = x + splat(step);
        second = hn::MulAdd(second, factor, first + first);
        first = hn::MulAdd(first, factor, steps);
        steps *= factor;
      }
      const Vec r = splat(1) / (x + splat(kSteps));
      const Vec reciprocals = first / steps;
      series = r * even(r, 1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188);
      slope =
          r * (splat(-0.5) - r * even(r, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132)) -
          reciprocals;
      curvature = r * (splat(1) + r * (splat(0.5) + r * even(r, 1.0 / 6, -1.0 / 30, 1.0 / 42,
                                                             -1.0 / 30, 5.0 / 66))) +
                  reciprocals * reciprocals - second / steps;
    }
  };
};

// S(a) = log Γ(a) − (a − 1/2) log a + a − log(2π)/2, which is what Stirling's formula lacks.
struct StirlingRest {
  Vec value;
  Vec slope;      // a S′(a)
  Vec curvature;  // a² S″(a)

  HWY_INLINE explicit StirlingRest(Vec shape) {
    constexpr double kLargeShape = 100;  // From here, two terms of S's series are enough.
    const Vec a = hn::Min(hn::Max(shape, splat(1e-100)), splat(kLargeShape));
    const Vec log_a = hn::Log(Tag(), a);
    const GammaRise rise(1, a);  // To a + 1, since a − 1 would lose a tiny a.
    const Vec r = splat(1) / shape;
    const auto or_series = [&](Vec exact, double first, double third) HWY_ATTR {
      return hn::IfThenElse(shape < splat(kLargeShape), exact,
                            r * (splat(first) + r * r * splat(third)));
    };
    value = or_series(
        rise.log_gamma - (a + splat(0.5)) * log_a + a - splat(std::log(2 * std::numbers::pi) / 2),
        1.0 / 12, -1.0 / 360);
    slope = or_series(a * (rise.digamma - splat(std::numbers::egamma) - log_a) - splat(0.5),
                      -1.0 / 12, 1.0 / 120);
    const Vec trigamma = rise.trigamma + splat(std::numbers::pi * std::numbers::pi / 6);
    curvature = or_series(a * a * trigamma - a + splat(0.5), 1.0 / 6, -1.0 / 30);
  }
};

// P(Z > x)/φ(x) for x ≥ 0, to 11 digits: a Chebyshev series of (x + 4) times it, in (x − 4)/(x +
// 4).
class MillsRatio {
 public:
  static const MillsRatio& instance() {
    static const MillsRatio ratio;
    return ratio;
  }

  HWY_INLINE Vec operator()(Vec x) const {
    const Vec inverse = splat(1) / (x + splat(4));
    const Vec twice = splat(2) - splat(16) * inverse;
    Vec next = splat(0);
    Vec sum = splat(0);
    WMLR_UNROLL
    for (std::size_t n = kTerms - 1; n > 0; --n) {
      const Vec earlier = hn::MulAdd(twice, sum, splat(series_[n]) - next);
      next = sum;
      sum = earlier;
    }
    return (splat(0.5) * hn::MulAdd(twice, sum, splat(series_[0])) - next) * inverse;
  }

 private:
  static constexpr std::size_t kTerms = 17;

  MillsRatio() {
    for (std::size_t node = 0; node < kTerms; ++node) {
      const double angle = std::numbers::pi * (static_cast<double>(node) + 0.5) / kTerms;
      const double x = 4 * (1 + std::cos(angle)) / (1 - std::cos(angle));
      for (std::size_t n = 0; n < kTerms; ++n) {
        series_[n] += 2 * (x + 4) * exact(x) * std::cos(static_cast<double>(n) * angle) / kTerms;
      }
    }
  }

  // Far out, where the tail underflows, Laplace's continued fraction converges fast.
  static double exact(double x) {
    if (x < 10) {
      return std::sqrt(std::numbers::pi / 2) * std::exp(x * x / 2) *
             std::erfc(x / std::numbers::sqrt2);
    }
    double rest = x;
    for (int n = 30; n > 0; --n) {
      rest = x + n / rest;
    }
    return 1 / rest;
  }

  std::array<double, kTerms> series_{};
};

// log P(Z > z) for a standard normal Z, and φ(z) over that probability.
struct NormalTail {
  Vec log_probability;
  Vec hazard;

  HWY_INLINE explicit NormalTail(Vec z) {
    const Vec log_phi = log_normal_density(z);
    const Vec ratio = MillsRatio::instance()(hn::Abs(z));
    const auto is_large = z < splat(0);
    const Vec phi = hn::IfThenElse(is_large, bounded_exp(log_phi), splat(1));
    const Vec share = hn::IfThenElse(is_large, splat(1) - phi * ratio, ratio);
    log_probability = hn::IfThenZeroElse(is_large, log_phi) + hn::Log(Tag(), share);
    hazard = phi / share;
  }
};

// P(a < Z < b) for a standard normal Z. The interval is mirrored, if need be, so that |near| ≤ far.
struct NormalInterval {
  Vec side;  // −1 if it was mirrored, and otherwise 1.
  Vec near;
  Vec far;
  Vec log_probability;
  Vec at_near;  // These two are φ at that end, over the probability.
  Vec at_far;

  // With r = φ(far)/φ(near), each tail is φ(near) times a multiple of Mills' ratio.
  HWY_INLINE NormalInterval(Vec a, Vec b)
      : side(hn::CopySign(splat(1), a + b)),
        near(hn::Min(side * a, side * b)),
        far(hn::Max(side * a, side * b)) {
    const MillsRatio& mills = MillsRatio::instance();
    const Vec log_phi = log_normal_density(near);
    const Vec r = bounded_exp(splat(0.5) * (near - far) * (near + far));
    const Vec near_tail = mills(hn::Abs(near));
    const Vec far_tail = r * mills(far);
    const auto holds_mean = near < splat(0);
    const Vec phi = hn::IfThenElse(holds_mean, bounded_exp(log_phi), splat(1));
    const Vec share = hn::Max(
        hn::IfThenElse(holds_mean, splat(1) - phi * (near_tail + far_tail), near_tail - far_tail),
        splat(1e-100));
    log_probability = hn::IfThenZeroElse(holds_mean, log_phi) + hn::Log(Tag(), share);
    at_near = phi / share;
    at_far = at_near * r;
  }
};

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
