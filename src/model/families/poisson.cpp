// y ~ Poisson(μ), with log μ = η
#include <cmath>

#include "base/kernels/targets.hpp"
#include "model/families/counts.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/poisson.cpp"
#include <hwy/foreach_target.h>

#include "model/families/special-inl.hpp"
#include "model/families/zero_inflated-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

struct PoissonLaw {
  const ClassRows& rows;

  HWY_INLINE RowTerms<0> at(std::size_t i) const {
    const Vec y = load(rows.outcome(Outcome::kResponse, i));
    // A class's probability is never under e⁻²⁰⁰. So μ must stay far below e²⁰⁰, or a row that is
    // not of the class would add to its gradient.
    const Vec eta = hn::Min(load(rows.index + i), splat(100));
    const Vec mu = bounded_exp(eta);
    const auto large = [&]() HWY_ATTR { return hn::Neg(half_deviances(y, mu, mu - y)); };
    return {.log_density =
                by_size(y, y * eta - mu, large) + load(rows.outcome(Outcome::kLogConstant, i)),
            .gradient = {y - mu},
            .information = {mu},
            .curvature = {mu}};
  }
};

const FamilyKernel& poisson_kernel(bool zero_inflated) {
  return count_kernel_of<PoissonLaw>(zero_inflated);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(poisson_kernel);

class Poisson final : public CountFamily {
 public:
  using CountFamily::CountFamily;

  const FamilyKernel& count_kernel(bool zero_inflated) const override {
    return HWY_DYNAMIC_DISPATCH(poisson_kernel)(zero_inflated);
  }

  // For a large count it is the log density at the mean y, from which the deviance is taken.
  double log_constant(double y, double trials) const override {
    return y < kLargeCount ? CountFamily::log_constant(y, trials) : -log_factorial_excess(y);
  }

  double log_density(double y, const Conditional& at) const override {
    const double mu = mean(at);
    return log_constant(y, 1) + (y < kLargeCount ? y * at.eta - mu : -half_deviance(y, mu, mu - y));
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    return y < 0 ? static_cast<double>(tail == Tail::kUpper)
                 : incomplete_gamma(opposite(tail), std::floor(y) + 1, mean(at));
  }

  double draw(const Conditional& at, Random& random) const override {
    return draw_poisson(mean(at), random);
  }
};

const Family& poisson_family() {
  static const Poisson family({.name = "poisson",
                               .domain = Domain::kCounts,
                               .link = Link::kLog,
                               .first_outcome = Outcome::kLogConstant});
  return family;
}

}  // namespace wmlr
#endif
