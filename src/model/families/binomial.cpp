// y ~ Binomial(n, p), with log(p/(1 − p)) = η
#include <boost/random/binomial_distribution.hpp>
#include <cmath>

#include "base/kernels/targets.hpp"
#include "model/families/counts.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/binomial.cpp"
#include <hwy/foreach_target.h>

#include "model/families/special-inl.hpp"
#include "model/families/zero_inflated-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

struct BinomialLaw {
  const ClassRows& rows;

  HWY_INLINE RowTerms<0> at(std::size_t i) const {
    const Vec y = load(rows.outcome(Outcome::kResponse, i));
    const Vec n = load(rows.outcome(Outcome::kTrials, i));
    const Vec eta = load(rows.index + i);
    // In terms of the less likely outcome, whose probability keeps its precision.
    const auto mostly_success = eta > splat(0);
    const Vec rare = hn::IfThenElse(mostly_success, n - y, y);
    const Vec odds = bounded_exp(hn::Neg(hn::Abs(eta)));
    const Vec likely = splat(1) / (splat(1) + odds);
    const Vec surplus = rare - n * odds * likely;
    const Vec variance = n * odds * likely * likely;
    const Vec usual = hn::Neg(rare * hn::Abs(eta) + n * hn::Log1p(Tag(), odds));
    const auto large = [&]() HWY_ATTR {
      return hn::Neg(half_deviances(rare, n * odds * likely, hn::Neg(surplus)) +
                     half_deviances(n - rare, n * likely, surplus));
    };
    return {.log_density = load(rows.outcome(Outcome::kLogConstant, i)) + by_size(n, usual, large),
            .gradient = {hn::IfThenElse(mostly_success, hn::Neg(surplus), surplus)},
            .information = {variance},
            .curvature = {variance}};
  }
};

const FamilyKernel& binomial_kernel(bool zero_inflated) {
  return count_kernel_of<BinomialLaw>(zero_inflated);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(binomial_kernel);

class Binomial final : public CountFamily {
 public:
  using CountFamily::CountFamily;

  const FamilyKernel& count_kernel(bool zero_inflated) const override {
    return HWY_DYNAMIC_DISPATCH(binomial_kernel)(zero_inflated);
  }

  double working_response(double y, double trials) const override {
    return std::log((y + 0.5) / (trials - y + 0.5));
  }

  // For many trials it is the log density at p = y/n, from which the deviance is taken.
  double log_constant(double y, double trials) const override {
    if (trials >= kLargeCount) {
      return log_factorial_excess(trials) - log_factorial_excess(y) -
             log_factorial_excess(trials - y);
    }
    return y == 0 || y == trials
               ? 0
               : log_gamma(trials + 1) - log_gamma(y + 1) - log_gamma(trials - y + 1);
  }

  double working_noise(const Conditional& at) const override {
    return 1 / std::sqrt(at.trials * chance(at.eta) * chance(-at.eta));
  }

  double mean(const Conditional& at) const override { return at.trials * chance(at.eta); }

  double log_density(double y, const Conditional& at) const override {
    const double n = at.trials;
    if (n < kLargeCount) {
      return log_constant(y, n) - y * softplus(-at.eta) - (n - y) * softplus(at.eta);
    }
    const double rare = at.eta > 0 ? n - y : y;
    const double expected = n * chance(-std::abs(at.eta));
    return log_constant(y, n) - half_deviance(rare, expected, expected - rare) -
           half_deviance(n - rare, n - expected, rare - expected);
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    if (y < 0 || y >= at.trials) {
      return static_cast<double>((y < 0) == (tail == Tail::kUpper));
    }
    return incomplete_beta(tail, at.trials - std::floor(y), std::floor(y) + 1, chance(-at.eta),
                           chance(at.eta));
  }

  double draw(const Conditional& at, Random& random) const override {
    RandomBits bits{random};
    const auto trials = static_cast<std::int64_t>(at.trials);
    return static_cast<double>(
        boost::random::binomial_distribution<std::int64_t>(trials, chance(at.eta))(bits));
  }

 private:
  static double chance(double eta) { return 1 / (1 + std::exp(-eta)); }
};

const Family& binomial_family() {
  static const Binomial family({.name = "binomial",
                                .domain = Domain::kCounts,
                                .link = Link::kLogit,
                                .first_outcome = Outcome::kTrials});
  return family;
}

}  // namespace wmlr
#endif
