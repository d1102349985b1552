// log y = η + σ z, as in R's survreg. In the lognormal family z is standard normal, and in the
// Weibull family P(z > u) = exp(−eᵘ).
//
// With g(z) for the log density of z, a row has the log density g − log σ − log y. If it is
// censored, g is the log of the upper tail, and is all that the row has.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/kernels/targets.hpp"
#include "model/families/amounts.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/families/lifetimes.cpp"
#include <hwy/foreach_target.h>

#include "model/families/kernel-inl.hpp"
#include "model/families/special-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace wmlr::HWY_NAMESPACE {

struct LogTime {
  Vec value;   // g
  Vec fall;    // −g′
  Vec bend;    // −g″
  Vec weight;  // What a step takes that to be.
};

struct NormalLogTime {
  static HWY_INLINE LogTime seen(Vec z) { return {log_normal_density(z), z, splat(1), splat(1)}; }

  static HWY_INLINE LogTime censored(Vec z) {
    const NormalTail tail(z);
    const Vec bend = hn::Min(hn::Max(tail.hazard * (tail.hazard - z), splat(1e-30)), splat(1));
    return {tail.log_probability, tail.hazard, bend, bend};
  }
};

struct WeibullLogTime {
  static HWY_INLINE Vec growth(Vec z) { return bounded_exp(hn::Min(z, splat(100))); }

  // A step weighs a row by (eᶻ − 1)/z, which makes it least squares in log y.
  static HWY_INLINE LogTime seen(Vec z) {
    const Vec e = growth(z);
    const Vec fall = e - splat(1);
    return {z - e, fall, e, hn::IfThenElse(hn::Abs(z) < splat(1e-6), splat(1), fall / z)};
  }

  static HWY_INLINE LogTime censored(Vec z) {
    const Vec e = growth(z);
    return {hn::Neg(e), e, e, e / hn::Max(z, splat(1))};
  }
};

template <typename Noise, bool Censored>
struct LifetimeLaw {
  const ClassRows& rows;

  HWY_INLINE RowTerms<1> at(std::size_t i) const {
    const Vec z = load(rows.index + i);
    const Vec event = Censored ? load(rows.outcome(Outcome::kTrials, i)) : splat(1);
    LogTime g = Noise::seen(z);
    if constexpr (Censored) {
      const LogTime tail = Noise::censored(z);
      const auto seen = event > splat(0);
      g = {hn::IfThenElse(seen, g.value, tail.value), hn::IfThenElse(seen, g.fall, tail.fall),
           hn::IfThenElse(seen, g.bend, tail.bend), hn::IfThenElse(seen, g.weight, tail.weight)};
    }
    const Vec cross = g.fall + z * g.bend;
    const Vec of_tail = g.weight * (splat(1) + hn::Min(z * z, splat(4)));
    return {.log_density = g.value + event * (load(rows.outcome(Outcome::kLogConstant, i)) -
                                              log_sigma(rows, i)),
            .gradient = {g.fall, z * g.fall - event},
            .information = {g.weight, hn::IfThenElse(event > splat(0), splat(2), of_tail)},
            .curvature = {g.bend, cross, z * cross}};
  }
};

template <typename Noise>
const FamilyKernel& lifetime_kernel(bool censored) {
  return censored ? KernelOf<LifetimeLaw<Noise, true>>::instance()
                  : KernelOf<LifetimeLaw<Noise, false>>::instance();
}

const FamilyKernel& lognormal_kernel(bool censored) {
  return lifetime_kernel<NormalLogTime>(censored);
}
const FamilyKernel& weibull_kernel(bool censored) {
  return lifetime_kernel<WeibullLogTime>(censored);
}

}  // namespace wmlr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wmlr {

HWY_EXPORT(lognormal_kernel);
HWY_EXPORT(weibull_kernel);

template <typename Kind>
class Lifetime : public AmountFamily {
 public:
  explicit Lifetime(std::string_view name, bool censored = false)
      : AmountFamily({.name = name,
                      .domain = Domain::kPositive,
                      .link = Link::kLog,
                      .has_sigma = true,
                      .first_outcome = censored ? Outcome::kTrials : Outcome::kLogConstant,
                      .variant = {.censored = censored}}) {}

  std::unique_ptr<Family> make_variant(const FamilyVariant& variant) const override {
    return variant == FamilyVariant{.censored = true} ? std::make_unique<Kind>(traits.name, true)
                                                      : nullptr;
  }

  std::string_view fault(double y, double event) const override {
    if (has_events() && event != 0 && event != 1) {
      return "has an event that is not 0 or 1; name the code of an event, as in "
             "Surv(time, status == 2)";
    }
    return has_events() && y <= 0 ? "is not above 0, as a survival time must be"
                                  : AmountFamily::fault(y, event);
  }

 protected:
  static double index_of(double y, const Conditional& at) {
    return (std::log(std::max(y, 0.0)) - at.eta) / at.sigma;
  }

  // A draw must not underflow to 0.
  static double time_at(double z, const Conditional& at) {
    return std::max(1e-300, std::exp(at.eta + at.sigma * z));
  }
};

class Lognormal final : public Lifetime<Lognormal> {
 public:
  using Lifetime::Lifetime;

  const FamilyKernel& kernel() const override {
    return HWY_DYNAMIC_DISPATCH(lognormal_kernel)(has_events());
  }

  double mean(const Conditional& at) const override {
    return std::exp(at.eta + at.sigma * at.sigma / 2);
  }

  double log_density(double y, const Conditional& at) const override {
    return y > 0 ? normal_family().log_density(std::log(y), at) - std::log(y) : -HUGE_VAL;
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    return normal_family().probability(tail, index_of(y, at), {});
  }

  double excess(double y, const Conditional& at) const override {
    return mean(at) * normal_family().probability(Tail::kUpper, index_of(y, at) - at.sigma, {}) -
           y * probability(Tail::kUpper, y, at);
  }

  double quantile(Tail tail, double probability, const Conditional& at) const override {
    return time_at(normal_family().quantile(tail, probability, {}), at);
  }

  double draw(const Conditional& at, Random& random) const override {
    return time_at(random.normal(), at);
  }
};

class Weibull final : public Lifetime<Weibull> {
 public:
  using Lifetime::Lifetime;

  const FamilyKernel& kernel() const override {
    return HWY_DYNAMIC_DISPATCH(weibull_kernel)(has_events());
  }

  double mean(const Conditional& at) const override {
    return std::exp(at.eta + log_gamma(1 + at.sigma));
  }

  double log_density(double y, const Conditional& at) const override {
    const double z = index_of(y, at);
    return y > 0 ? z - std::exp(std::min(z, 100.0)) - std::log(at.sigma * y) : -HUGE_VAL;
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    const double hazard = std::exp(index_of(y, at));
    return tail == Tail::kUpper ? std::exp(-hazard) : -std::expm1(-hazard);
  }

  double excess(double y, const Conditional& at) const override {
    return mean(at) * incomplete_gamma(Tail::kUpper, 1 + at.sigma, std::exp(index_of(y, at))) -
           y * probability(Tail::kUpper, y, at);
  }

  double quantile(Tail tail, double probability, const Conditional& at) const override {
    return time_at(
        std::log(tail == Tail::kUpper ? -std::log(probability) : -std::log1p(-probability)), at);
  }

  double draw(const Conditional& at, Random& random) const override {
    return quantile(Tail::kUpper, random.uniform(), at);
  }
};

const Family& lognormal_family() {
  static const Lognormal family("lognormal");
  return family;
}

const Family& weibull_family() {
  static const Weibull family("weibull");
  return family;
}

}  // namespace wmlr
#endif
