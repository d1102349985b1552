#include "model/families/counts.hpp"

#include <algorithm>
#include <cmath>

namespace wmlr {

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
