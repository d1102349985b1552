#include "model/families/counts.hpp"

#include <algorithm>
#include <cmath>

namespace wmlr {
namespace {

// The classes share π. Without groups, a π of each class's own could not be told from its weight.
Family::Traits with_extra_zeros(Family::Traits traits) {
  traits.variant.zero_inflated = true;
  traits.shapes.push_back({.name = "zero_share",
                           .title = "Share of extra zeros",
                           .link = Link::kLogit,
                           .start = 0.1,
                           .lowest = 1e-6,
                           .highest = 1 - 1e-6,
                           .at_lowest = "the counts explain all their zeros",
                           .shared = true,
                           .row_range = std::pair(1e-12, 1 - 1e-12)});
  return traits;
}

// With probability π, a row's count is replaced by 0. See zero_inflated-inl.hpp.
class ZeroInflated final : public CountFamily {
 public:
  explicit ZeroInflated(const CountFamily& inner)
      : CountFamily(with_extra_zeros(inner.traits)), inner_(inner) {}

  const FamilyKernel& count_kernel(bool /*zero_inflated*/) const override {
    return inner_.count_kernel(true);
  }

  double working_response(double y, double trials) const override {
    return inner_.working_response(y, trials);
  }
  double log_constant(double y, double trials) const override {
    return inner_.log_constant(y, trials);
  }
  double working_noise(const Conditional& at) const override { return inner_.working_noise(at); }
  double noise_slope(const Conditional& at) const override { return inner_.noise_slope(at); }
  double mean(const Conditional& at) const override { return (1 - share(at)) * inner_.mean(at); }

  double log_density(double y, const Conditional& at) const override {
    const double as_count = std::log1p(-share(at)) + inner_.log_density(y, at);
    return y == 0 ? std::log(share(at) + std::exp(as_count)) : as_count;
  }

  double probability(Tail tail, double y, const Conditional& at) const override {
    return (1 - share(at)) * inner_.probability(tail, y, at) +
           ((y >= 0) == (tail == Tail::kLower) ? share(at) : 0);
  }

  double draw(const Conditional& at, Random& random) const override {
    return random.uniform() < share(at) ? 0 : inner_.draw(at, random);
  }

 private:
  double share(const Conditional& at) const { return at.shapes[inner_.traits.shapes.size()]; }

  const CountFamily& inner_;
};

}  // namespace

std::unique_ptr<Family> CountFamily::make_variant(const FamilyVariant& variant) const {
  return variant == FamilyVariant{.zero_inflated = true} ? std::make_unique<ZeroInflated>(*this)
                                                         : nullptr;
}

std::string_view CountFamily::fault(double y, double trials) const {
  if (y < 0 || y != std::floor(y) || y > kLargestExactCount) {
    return y > 0 && y < 1 && has_trials()
               ? "is a fraction; give the number of successes, with [[--trials]]"
               : "is not a count, which is a whole number from 0 to 2^53";
  }
  if (trials < 0 || trials != std::floor(trials) || trials > kLargestExactCount) {
    return "has [[--trials]] that are not a whole number from 0 to 2^53";
  }
  if (has_trials() && y > trials) {
    return trials == 1 ? "has more successes than trials; code it 0 and 1, or give [[--trials]]"
                       : "has more successes than trials";
  }
  return {};
}

double CountFamily::quantile(Tail tail, double probability, const Conditional& at) const {
  const auto reached = [&](double y) {
    return sign(tail) * (this->probability(tail, y, at) - probability) <= 0;
  };
  double low = -1;
  double high = std::ceil(std::min(mean(at), kLargestExactCount));
  for (; high < kLargestExactCount && !reached(high); high = 2 * high + 1) {
    low = high;
  }
  while (high - low > 1 + high * 0x1p-50) {
    const double middle = std::floor((low + high) / 2);
    (reached(middle) ? high : low) = middle;
  }
  return high;
}

double CountFamily::working_response(double y, double /*trials*/) const {
  return std::log(y + 0.5);
}
double CountFamily::working_noise(const Conditional& at) const { return std::exp(-at.eta / 2); }
double CountFamily::mean(const Conditional& at) const { return std::exp(at.eta); }
double CountFamily::log_constant(double y, double /*trials*/) const { return -log_gamma(y + 1); }

}  // namespace wmlr
