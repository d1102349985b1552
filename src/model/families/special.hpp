// Special functions and draws for single numbers.
#pragma once

#include <boost/math/policies/policy.hpp>

#include "model/families/family.hpp"

namespace wmlr {

// A start may try any parameters, so Boost's functions must not throw.
namespace policies = boost::math::policies;
using Quiet = policies::policy<
    policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
    policies::overflow_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>>;

inline constexpr double kLargestExactCount = 0x1p53;

// The regularised incomplete beta function I_x(a, b), or 1 less that, given both x and 1 − x.
double incomplete_beta(Tail tail, double a, double b, double x, double complement);

// The same for the gamma function, P(a, x).
double incomplete_gamma(Tail tail, double a, double x);

double log_gamma(double x);

// A log density of counts is a small difference of terms as large as y log y. From this count, or
// number of trials, their rounding would show, so the families arrange the terms not to cancel.
inline constexpr double kLargeCount = 0x1p20;

// log y! − (y log y − y), which is about log(2πy)/2.
double log_factorial_excess(double y);

// y log(y/μ) + μ − y, which is how far a Poisson log density at the mean μ lies below that at the
// mean y. It takes gap = μ − y too, which the caller may know better than their difference.
double half_deviance(double y, double mu, double gap);

double softplus(double x);  // log(1 + eˣ)

inline constexpr double kLargestLogit = 60;  // So that a shape of a beta law stays above 0.

// The two shapes of the beta law whose mean has these log odds, and whose shapes have this sum.
std::pair<double, double> beta_shapes(double eta, double sum);

double draw_beta_logit(double a, double b, Random& random);  // The log odds of a beta draw.
double draw_poisson(double mean, Random& random);
double draw_gamma(double shape, Random& random);

// A Random as Boost's distributions take it. Unlike the standard's, they are the same everywhere.
struct RandomBits {
  using result_type = std::uint64_t;

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() const { return random.word(); }

  Random& random;
};

}  // namespace wmlr
