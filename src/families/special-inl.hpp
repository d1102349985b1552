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

#include "kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

// Within e^±200, so that products neither overflow nor become subnormal numbers, which are slow.
HWY_INLINE Vec bounded_exp(Vec x) {
  return hn::Exp(Tag(), hn::Min(hn::Max(x, splat(-200)), splat(200)));
}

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

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
