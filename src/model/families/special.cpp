#include "model/families/special.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>
#include <cmath>
#include <numbers>

namespace wmlr {

double incomplete_beta(Tail tail, double a, double b, double x, double complement) {
  if (x > complement) {
    return incomplete_beta(opposite(tail), b, a, complement, x);
  }
  return tail == Tail::kLower ? boost::math::ibeta(a, b, x, Quiet())
                              : boost::math::ibetac(a, b, x, Quiet());
}

double incomplete_gamma(Tail tail, double a, double x) {
  return tail == Tail::kLower ? boost::math::gamma_p(a, x, Quiet())
                              : boost::math::gamma_q(a, x, Quiet());
}

double log_gamma(double x) { return boost::math::lgamma(x, Quiet()); }

double log_factorial_excess(double y) {
  if (y >= kLargeCount) {
    return std::log(2 * std::numbers::pi * y) / 2 + 1 / (12 * y);
  }
  return y > 0 ? log_gamma(y + 1) - y * (std::log(y) - 1) : 0;
}

double half_deviance(double y, double mu, double gap) {
  if (y == 0 || std::isinf(mu)) {
    return mu;
  }
  return gap - y * (2 * mu > y ? std::log1p(gap / y) : std::log(mu / y));
}

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

std::pair<double, double> beta_shapes(double eta, double sum) {
  const double odds = std::exp(std::clamp(eta, -kLargestLogit, kLargestLogit));
  return {sum * odds / (1 + odds), sum / (1 + odds)};
}

// A gamma draw of a small shape a would underflow. It is one of shape a + 1, times U^(1/a).
double draw_beta_logit(double a, double b, Random& random) {
  const auto log_draw = [&random](double shape) {
    const double larger = std::log(draw_gamma(shape + 1, random));
    return larger + std::log(random.uniform()) / shape;
  };
  const double first = log_draw(a);
  return first - log_draw(b);
}

double draw_poisson(double mean, Random& random) {
  if (!(mean > 0 && mean < kLargestExactCount)) {
    return std::round(mean);
  }
  RandomBits bits{random};
  return static_cast<double>(boost::random::poisson_distribution<std::int64_t>(mean)(bits));
}

double draw_gamma(double shape, Random& random) {
  RandomBits bits{random};
  return boost::random::gamma_distribution<>(shape)(bits);
}

}  // namespace wmlr
