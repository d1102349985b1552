// A count with mean μ and variance μ + μ²/θ, where log μ = η
//
// For a large count, Stirling's series gives log Γ(y + θ) − log y! without cancellation, as
//   (y + θ − 1/2) log(1 + θ/y) + (θ − 1) log y − θ − θ/(12 y (y + θ)).
#include <cmath>

#include "base/kernels/targets.hpp"
#include "model/families/counts.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/negative_binomial.cpp"
#include <hwy/foreach_target.h>

#include "model/families/special-inl.hpp"
#include "model/families/zero_inflated-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

template <bool kVaries>
struct NegativeBinomialLaw {
  const ClassRows& rows;
  double log_theta = rows.parameters[0];
  double theta = std::exp(log_theta);

  HWY_INLINE RowTerms<1> at(std::size_t i) const {
    const Vec y = load(rows.outcome(Outcome::kResponse, i));
    const Vec eta = hn::Min(load(rows.index + i), splat(200));
    const Vec mu = bounded_exp(eta);
    const Vec log_t = kVaries ? own_link(rows, 0, i) : splat(log_theta);
    const Vec t = kVaries ? bounded_exp(log_t) : splat(theta);
    const GammaRise rise = kVaries ? GammaRise(t, y) : GammaRise(theta, y);
    const Vec log_ratio = hn::Log1p(Tag(), mu * (splat(1) / t));  // Of θ + μ to θ.
    const Vec share = t / (t + mu);
    const Vec of_eta = share * (y - mu);
    const Vec of_theta = t * (rise.digamma - log_ratio) - of_eta;
    const Vec variance = mu * share;
    const Vec usual = load(rows.outcome(Outcome::kLogConstant, i)) + rise.log_gamma +
                      y * (eta - log_t) - y * log_ratio;
    const auto large = [&]() HWY_ATTR {
      return (y + t - splat(0.5)) * hn::Log1p(Tag(), t / y) + (t - splat(1)) * hn::Log(Tag(), y) -
             t / (splat(12) * y * (y + t)) - (t + GammaRise(1, t).log_gamma - log_t) -
             y * hn::Log1p(Tag(), t / mu);
    };
    return {.log_density = by_size(y, usual, large) - t * log_ratio,
            .gradient = {of_eta, of_theta},
            .information = {variance, of_theta * of_theta + splat(1e-30)},
            .curvature = {variance * (t + y) / (t + mu), hn::Neg(of_eta) * mu / (t + mu),
                          hn::Neg(of_theta + t * t * rise.trigamma + variance + of_eta * share)}};
  }
};

const FamilyKernel& negative_binomial_kernel(bool zero_inflated) {
  return count_kernel_of<NegativeBinomialLaw<false>, NegativeBinomialLaw<true>>(zero_inflated);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(negative_binomial_kernel);

class NegativeBinomial final : public CountFamily {
 public:
  using CountFamily::CountFamily;

  const FamilyKernel& count_kernel(bool zero_inflated) const override {
    return HWY_DYNAMIC_DISPATCH(negative_binomial_kernel)(zero_inflated);
  }

  double working_noise(const Conditional& at) const override {
    return std::sqrt(1 / mean(at) + 1 / at.shapes[0]);
  }

  double noise_slope(const Conditional& at) const override {
    return -0.5 / (1 + at.shapes[0] / mean(at));
  }

  double log_density(double y, const Conditional& at) const override {
    const double theta = at.shapes[0];
    const double odds = at.eta - std::log(theta);
    const double rise = y < kLargeCount ? log_gamma(y + theta) + log_constant(y, 1)
                                        : (y + theta - 0.5) * std::log1p(theta / y) +
                                              (theta - 1) * std::log(y) - theta -
                                              theta / (12 * y * (y + theta));
    return rise - log_gamma(theta) - y * softplus(-odds) - theta * softplus(odds);
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    const double odds = mean(at) / at.shapes[0];
    return y < 0 ? static_cast<double>(tail == Tail::kUpper)
                 : incomplete_beta(tail, at.shapes[0], std::floor(y) + 1, 1 / (1 + odds),
                                   1 / (1 + 1 / odds));
  }

  double draw(const Conditional& at, Random& random) const override {
    return draw_poisson(mean(at) * draw_gamma(at.shapes[0], random) / at.shapes[0], random);
  }
};

const Family& negative_binomial_family() {
  static const NegativeBinomial family(
      {.name = "negative-binomial",
       .domain = Domain::kCounts,
       .link = Link::kLog,
       .shapes = {{.name = "theta",
                   .title = "θ, in the variance μ + μ²/θ",
                   .start = 5,
                   .lowest = 1e-4,
                   .highest = 1e6,
                   .at_highest = "the poisson family may suit it better",
                   .sets_spread = true,
                   .row_range = std::pair(1e-6, 1e9)}},
       .first_outcome = Outcome::kLogConstant});
  return family;
}

}  // namespace wmlr
#endif
