// A share between 0 and 1, which is beta with mean p = 1/(1 + e^−η) and shapes a = φp and
// b = φ(1 − p). Its precision is φ = 1/σ², so its variance is p(1 − p)σ²/(1 + σ²). A score
// between other ends is taken as its share of that scale.
//
// With S(x) for what log Γ(x) has beyond Stirling's formula,
//   log f = −log(y (1 − y)) + log(p (1 − p)/2π)/2 − log σ − D − S(a) − S(b) + S(φ),
// where D = a log(p/y) + b log((1 − p)/(1 − y)). No large terms cancel in the derivatives of this.
#include <fmt/format.h>

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numbers>
#include <string>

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
    // The rows of a point mass at an end have the working response of 1/2.
    const Vec given = (load(rows.outcome(Outcome::kResponse, i)) - splat(rows.scale.low)) /
                      splat(rows.scale.width());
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
  explicit Beta(Interval scale)
      : Family({.name = "beta",
                .domain = Domain::kShares,
                .link = Link::kLogit,
                .has_sigma = true,
                .first_outcome = Outcome::kLogConstant,
                .variant = {.scale = scale}}),
        scale_(scale),
        beyond_scale_(
            fmt::format("is not strictly between {} and {}, the ends of the scale; fit with "
                        "[[--family beta]], and put [[--scale-min]] and [[--scale-max]] "
                        "half a step beyond the least and the greatest possible score",
                        scale.low, scale.high)),
        lowest_logit_(log_of_least_gap(scale.low)),
        highest_logit_(-log_of_least_gap(std::max(-scale.low, scale.high))) {}

  std::unique_ptr<Family> make_variant(const FamilyVariant& variant) const override {
    const double width = variant.scale.width();
    return variant == FamilyVariant{.scale = variant.scale} && width > 0 && std::isfinite(width)
               ? std::make_unique<Beta>(variant.scale)
               : nullptr;
  }

  const FamilyKernel& kernel() const override { return HWY_DYNAMIC_DISPATCH(beta_kernel)(); }

  std::string_view fault(double y, double /*trials*/) const override {
    if (is_inside(y)) {
      return "";
    }
    if (scale_ != kScaleOfShares) {
      return beyond_scale_;
    }
    return y == 0   ? "is not above 0, as the family needs; [[--point-mass 0]] allows zeros"
           : y == 1 ? "is not under 1, as the family needs; [[--point-mass 1]] allows ones"
                    : "is not between 0 and 1, as the family needs; for other ends, give "
                      "[[--scale-min]] and [[--scale-max]]";
  }

  double working_response(double y, double /*trials*/) const override {
    return is_at_edge(y) ? 0 : link_of(y);
  }
  double log_constant(double y, double /*trials*/) const override {
    const double share = scale_.share_at(y);
    return is_inside(y) ? -std::log(share * (1 - share)) - std::log(scale_.width()) : 0;
  }

  double mean(const Conditional& at) const override { return mean_at(at.eta); }

  double log_density(double y, const Conditional& at) const override {
    const auto [a, b] = shapes_of(at);
    const double share = scale_.share_at(y);
    return is_inside(y)
               ? (a - 1) * std::log(share) + (b - 1) * std::log1p(-share) + log_gamma(a + b) -
                     log_gamma(a) - log_gamma(b) - std::log(scale_.width())
               : -HUGE_VAL;
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    const auto [a, b] = shapes_of(at);
    const double share = std::clamp(scale_.share_at(y), 0.0, 1.0);
    return incomplete_beta(tail, a, b, share, 1 - share);
  }

  double excess(double y, const Conditional& at) const override {
    const auto [a, b] = shapes_of(at);
    const double share = scale_.share_at(y);
    return scale_.width() * (unlinked(Link::kLogit, at.eta) *
                                 incomplete_beta(Tail::kUpper, a + 1, b, share, 1 - share) -
                             share * probability(Tail::kUpper, y, at));
  }

  // Boost's own inverse can fail to end when a shape is tiny, so this bisects the logit.
  double quantile(Tail tail, double probability, const Conditional& at) const override {
    constexpr int kHalvings = 56;
    const auto [a, b] = shapes_of(at);
    double low = lowest_logit_;
    double high = highest_logit_;
    for (int halving = 0; halving < kHalvings; ++halving) {
      const double middle = (low + high) / 2;
      const double beyond = incomplete_beta(tail, a, b, unlinked(Link::kLogit, middle),
                                            unlinked(Link::kLogit, -middle));
      (sign(tail) * (beyond - probability) <= 0 ? high : low) = middle;
    }
    return mean_at(high);
  }

  double draw(const Conditional& at, Random& random) const override {
    const auto [a, b] = shapes_of(at);
    return mean_at(std::clamp(draw_beta_logit(a, b, random), lowest_logit_, highest_logit_));
  }

 private:
  // Of a share from an end of this size. Any nearer, and the response would round to the end.
  double log_of_least_gap(double end) const {
    return std::log(std::max(1e-299, 0x1p-51 * std::abs(end) / scale_.width()));
  }

  bool is_inside(double y) const { return scale_.share_at(y) > 0 && scale_.share_at(y) < 1; }

  static std::pair<double, double> shapes_of(const Conditional& at) {
    return beta_shapes(at.eta, 1 / (at.sigma * at.sigma));
  }

  Interval scale_;
  std::string beyond_scale_;
  double lowest_logit_;
  double highest_logit_;
};

const Family& beta_family() {
  static const Beta family(kScaleOfShares);
  return family;
}

}  // namespace wmlr
#endif
