// y ~ Binomial(n, P), where P is beta with mean p = 1/(1 + e^−η) and shapes a = θp and b = θ(1 −
// p). The variance of y is np(1 − p)(θ + n)/(θ + 1).
//
// With R(x, m) = log Γ(x + m) − log Γ(x),
//   log f = log C(n, y) + R(a, y) + R(b, n − y) − R(θ, n).
#include <algorithm>
#include <cmath>

#include "base/kernels/targets.hpp"
#include "model/families/counts.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/beta_binomial.cpp"
#include <hwy/foreach_target.h>

#include "model/families/special-inl.hpp"
#include "model/families/zero_inflated-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

struct BetaBinomialLaw {
  const ClassRows& rows;
  double theta = std::exp(rows.parameters[0]);

  // It is too long to be worth a copy in each loop.
  HWY_NOINLINE RowTerms<1> at(std::size_t i) const {
    const Vec y = load(rows.outcome(Outcome::kResponse, i));
    const Vec n = load(rows.outcome(Outcome::kTrials, i));
    const auto [p, q] = chances(load(rows.index + i));
    const Vec t = rows.shifts[0] == nullptr ? splat(theta) : bounded_exp(own_link(rows, 0, i));
    const Vec a = t * p;
    const Vec b = t * q;
    const GammaRise successes(a, y);
    const GammaRise failures(b, n - y);
    const GammaRise all(t, n);
    const Vec rate = a * q;  // ∂a/∂η
    const Vec of_eta = rate * (successes.digamma - failures.digamma);
    const Vec of_theta = a * successes.digamma + b * failures.digamma - t * all.digamma;
    const Vec information = hn::Neg(rate * rate * (successes.trigamma + failures.trigamma));
    return {.log_density = load(rows.outcome(Outcome::kLogConstant, i)) + successes.log_gamma +
                           failures.log_gamma - all.log_gamma,
            .gradient = {of_eta, of_theta},
            .information = {hn::Max(information, n * p * q * (t + splat(1)) / (t + n)),
                            of_theta * of_theta + splat(1e-30)},
            .curvature = {information - (q - p) * of_eta,
                          rate * (b * failures.trigamma - a * successes.trigamma) - of_eta,
                          t * t * all.trigamma - a * a * successes.trigamma -
                              b * b * failures.trigamma - of_theta}};
  }
};

const FamilyKernel& beta_binomial_kernel(bool zero_inflated) {
  return count_kernel_of<BetaBinomialLaw>(zero_inflated);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(beta_binomial_kernel);

class BetaBinomial final : public CountFamily {
 public:
  using CountFamily::CountFamily;

  const FamilyKernel& count_kernel(bool zero_inflated) const override {
    return HWY_DYNAMIC_DISPATCH(beta_binomial_kernel)(zero_inflated);
  }

  double working_response(double y, double trials) const override {
    return binomial_family().working_response(y, trials);
  }

  double log_constant(double y, double trials) const override {
    return log_gamma(trials + 1) - log_gamma(y + 1) - log_gamma(trials - y + 1);
  }

  double working_noise(const Conditional& at) const override {
    return binomial_family().working_noise(at) *
           std::sqrt((at.shapes[0] + at.trials) / (at.shapes[0] + 1));
  }

  double noise_slope(const Conditional& at) const override {
    const double theta = at.shapes[0];
    return (theta / (theta + at.trials) - theta / (theta + 1)) / 2;
  }

  double mean(const Conditional& at) const override { return binomial_family().mean(at); }

  double log_density(double y, const Conditional& at) const override {
    const auto rise = [](double x, double m) { return log_gamma(x + m) - log_gamma(x); };
    const auto [a, b] = beta_shapes(at.eta, at.shapes[0]);
    return log_constant(y, at.trials) + rise(a, y) + rise(b, at.trials - y) -
           rise(at.shapes[0], at.trials);
  }

  // A tail has no closed form. Where both are too long to sum, y/n is as good as beta.
  double probability(Tail tail, double y, const Conditional& at) const override {
    constexpr double kMostTerms = 2000;
    const double n = at.trials;
    if (y < 0 || y >= n) {
      return static_cast<double>((y < 0) == (tail == Tail::kUpper));
    }
    const auto terms = [&, below = std::floor(y) + 1](Tail of) {
      return of == Tail::kLower ? below : n + 1 - below;
    };
    if (terms(tail) <= kMostTerms) {
      return sum_from_end(tail, terms(tail), at);
    }
    if (terms(opposite(tail)) <= kMostTerms) {
      return 1 - sum_from_end(opposite(tail), terms(opposite(tail)), at);
    }
    const auto [a, b] = beta_shapes(at.eta, at.shapes[0] * (n - 1) / (at.shapes[0] + n));
    const double share = (std::floor(y) + 0.5) / n;
    return incomplete_beta(tail, a, b, share, 1 - share);
  }

  double draw(const Conditional& at, Random& random) const override {
    const auto [a, b] = beta_shapes(at.eta, at.shapes[0]);
    return binomial_family().draw({.eta = draw_beta_logit(a, b, random), .trials = at.trials},
                                  random);
  }

 private:
  // The first terms may underflow, so the recurrence between neighbours keeps a scale apart.
  double sum_from_end(Tail tail, double terms, const Conditional& at) const {
    constexpr double kRescale = 1e100;
    const double n = at.trials;
    const auto [a, b] = beta_shapes(-sign(tail) * at.eta, at.shapes[0]);
    double log_scale = log_density(tail == Tail::kLower ? 0 : n, at);
    double term = 1;
    double sum = 1;
    for (int count = 1; count < terms; ++count) {
      term *= (n - count + 1) * (a + (count - 1)) / (count * (b + (n - count)));
      sum += term;
      if (sum > kRescale) {
        log_scale += std::log(sum);
        term /= std::exchange(sum, 1);
      }
    }
    return std::min(1.0, std::exp(log_scale + std::log(sum)));
  }
};

const Family& beta_binomial_family() {
  static const BetaBinomial family(
      {.name = "beta-binomial",
       .domain = Domain::kCounts,
       .link = Link::kLogit,
       .shapes = {{.name = "theta",
                   .title = "θ, in the variance np(1 − p)(θ + n)/(θ + 1)",
                   .start = 5,
                   .lowest = 1e-4,
                   .highest = 1e6,
                   .at_highest = "the binomial family may suit it better",
                   .sets_spread = true,
                   .row_range = std::pair(1e-6, 1e9)}},
       .first_outcome = Outcome::kTrials});
  return family;
}

}  // namespace wmlr
#endif
