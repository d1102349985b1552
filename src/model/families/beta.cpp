// A share between 0 and 1, which is beta with mean p = 1/(1 + e^−η) and shapes a = φp and
// b = φ(1 − p). Its precision is φ = 1/σ², so its variance is p(1 − p)σ²/(1 + σ²).
//
// With S(x) for what log Γ(x) has beyond Stirling's formula,
//   log f = −log(y (1 − y)) + log(p (1 − p)/2π)/2 − log σ − D − S(a) − S(b) + S(φ),
// where D = a log(p/y) + b log((1 − p)/(1 − y)). No large terms cancel in the derivatives of this.
#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numbers>

#include "base/kernels/targets.hpp"
#include "model/families/special.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/beta.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

struct BetaLaw {
  const ClassRows& rows;

  // It is too long to be worth a copy in each loop.
  HWY_NOINLINE RowTerms<1> at(std::size_t i) const {
    const Vec one = splat(1);
    const Vec half = splat(0.5);
    const Vec two = splat(2);
    // The rows of a point mass at 0 or 1 have the working response of 1/2.
    const Vec given = load(rows.outcome(Outcome::kResponse, i));
    const Vec y = hn::IfThenElse(given * (one - given) > splat(0), given, half);
    const Vec sigma = bounded_exp(log_sigma(rows, i));
    const Vec logit = hn::Log(Tag(), y / (one - y));
    const Vec eta = bounded_logit(logit - sigma * load(rows.index + i));
    const Vec gap = logit - eta;
    const auto [p, q] = chances(eta);
    const Vec phi = one / (sigma * sigma);
    const StirlingRest a(phi * p);
    const StirlingRest b(phi * q);
    const StirlingRest all(phi);
    // D/φ = log(1 − p + p e^gap) − p gap, which is taken from the side where p is under 1/2.
    const Vec rare = hn::Min(p, q);
    const Vec toward =
        hn::Min(hn::Max(hn::IfThenElse(p < q, gap, hn::Neg(gap)), splat(-300)), splat(300));
    const Vec deviance = phi * (hn::Log1p(Tag(), rare * hn::Expm1(Tag(), toward)) - rare * toward);
    const Vec variance = p * q;
    const Vec of_eta = phi * variance * gap + half * (q - p) - q * a.slope + p * b.slope;
    const Vec fisher = phi * variance + q * q * (half + a.curvature) + p * p * (half + b.curvature);
    const Vec slopes = a.slope + b.slope - all.slope;
    const Vec curvatures = a.curvature + b.curvature - all.curvature;
    const Vec cross =
        two * (phi * variance * gap - q * (a.slope + a.curvature) + p * (b.slope + b.curvature));
    return {.log_density = load(rows.outcome(Outcome::kLogConstant, i)) - log_sigma(rows, i) +
                           half * hn::Log(Tag(), variance * splat(0.5 / std::numbers::pi)) -
                           deviance - a.value - b.value + all.value,
            .gradient = {sigma * of_eta, two * (deviance + slopes) - one},
            .information = {fisher / phi, two + splat(4) * curvatures},
            .curvature = {(fisher - (q - p) * of_eta) / phi, sigma * cross,
                          splat(4) * (deviance + slopes + curvatures)}};
  }
};

const FamilyKernel& beta_kernel() { return KernelOf<BetaLaw>::instance(); }

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(beta_kernel);

class Beta final : public Family {
 public:
  using Family::Family;

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(beta_kernel)(); }

  std::string_view fault(double y, double /*trials*/) const override {
    return is_inside(y) ? ""
           : y == 0     ? "is not above 0, as the family needs; [[--point-mass 0]] allows zeros"
           : y == 1     ? "is not under 1, as the family needs; [[--point-mass 1]] allows ones"
                        : "is not between 0 and 1, as the family needs";
  }

  double working_response(double y, double /*trials*/) const override {
    return y == 0 || y == 1 ? 0 : linked(Link::kLogit, y);
  }
  double log_constant(double y, double /*trials*/) const override {
    return is_inside(y) ? -std::log(y * (1 - y)) : 0;
  }

  double mean(const Conditional& at) const override { return unlinked(Link::kLogit, at.eta); }

  double log_density(double y, const Conditional& at) const override {
    const auto [a, b] = shapes_of(at);
    return is_inside(y) ? (a - 1) * std::log(y) + (b - 1) * std::log1p(-y) + log_gamma(a + b) -
                              log_gamma(a) - log_gamma(b)
                        : -HUGE_VAL;
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    const auto [a, b] = shapes_of(at);
    const double share = std::clamp(y, 0.0, 1.0);
    return incomplete_beta(tail, a, b, share, 1 - share);
  }

  double excess(double y, const Conditional& at) const override {
    const auto [a, b] = shapes_of(at);
    return mean(at) * incomplete_beta(Tail::kUpper, a + 1, b, y, 1 - y) -
           y * probability(Tail::kUpper, y, at);
  }

  // Boost's own inverse can fail to end when a shape is tiny, so this bisects the logit.
  double quantile(Tail tail, double probability, const Conditional& at) const override {
    constexpr int kHalvings = 56;
    const auto [a, b] = shapes_of(at);
    double low = kLowestLogit;
    double high = kHighestLogit;
    for (int halving = 0; halving < kHalvings; ++halving) {
      const double middle = (low + high) / 2;
      const double beyond = incomplete_beta(tail, a, b, unlinked(Link::kLogit, middle),
                                            unlinked(Link::kLogit, -middle));
      (sign(tail) * (beyond - probability) <= 0 ? high : low) = middle;
    }
    return unlinked(Link::kLogit, high);
  }

  double draw(const Conditional& at, Random& random) const override {
    const auto [a, b] = shapes_of(at);
    return unlinked(Link::kLogit,
                    std::clamp(draw_beta_logit(a, b, random), kLowestLogit, kHighestLogit));
  }

 private:
  // Beyond these, a share would round to 0 or 1.
  static constexpr double kLowestLogit = -690;
  static constexpr double kHighestLogit = 36;

  static bool is_inside(double y) { return y > 0 && y < 1; }

  static std::pair<double, double> shapes_of(const Conditional& at) {
    return beta_shapes(at.eta, 1 / (at.sigma * at.sigma));
  }
};

const Family& beta_family() {
  static const Beta family({.name = "beta",
                            .domain = Domain::kShares,
                            .link = Link::kLogit,
                            .has_sigma = true,
                            .first_outcome = Outcome::kLogConstant});
  return family;
}

}  // namespace wmlr
#endif
