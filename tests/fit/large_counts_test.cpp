// The log-likelihood of counts up to 2^53, against Boost's densities, which lose no digits there.
#include <gtest/gtest.h>

#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/negative_binomial.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <cmath>
#include <string>

#include "fit/everyday.hpp"
#include "model/families/family.hpp"

namespace wmlr::trial {
namespace {

double exact_log_density(const std::string& family, double y, const Conditional& at) {
  namespace math = boost::math;
  const long double mean = std::exp(static_cast<long double>(at.eta));
  const long double density =
      family == "poisson" ? pdf(math::poisson_distribution(mean), y)
      : family == "binomial"
          ? pdf(math::binomial_distribution<long double>(at.trials, mean / (1 + mean)), y)
          : pdf(math::negative_binomial_distribution<long double>(
                    at.shapes[0], at.shapes[0] / (at.shapes[0] + mean)),
                y);
  return static_cast<double>(std::log(density));
}

void expect_exact(Frame frame, const std::string& family) {
  const Model model = frame.fit(
      {.formula = "y ~ 1", .family = family, .trials = family == "binomial" ? "n" : ""}, with_k(1));
  const Component& line = model.components[0];
  const Conditional at{
      .eta = line.coefficients[0], .shapes = {line.theta.value_or(0)}, .trials = frame["n"][0]};
  double sum = 0;
  for (const double y : frame["y"]) {
    const double exact = exact_log_density(family, y, at);
    ASSERT_NEAR(family_named(family).log_density(y, at), exact, 1e-5) << family << " at " << y;
    sum += exact;
  }
  EXPECT_TRUE(model.converged);
  EXPECT_NEAR(model.criteria.log_likelihood, sum, 1e-4) << family << " near " << frame["y"][0];
}

// At 2^20 the counts lie on both sides of the change of formula.
TEST(LargeCounts, HaveTheirExactLogLikelihood) {
  for (const double mean : {0x1p20, 1e10, 1e14}) {
    Frame frame = on_lines(100, {{0, 0, 1}});
    frame.derive("n", [&](std::size_t /*row*/) { return std::round(1.5 * mean); });
    const auto draw = [&](const auto& of_noise) {
      frame.derive("y", [&](std::size_t row) { return std::round(of_noise(frame["x"][row])); });
      return frame;
    };
    expect_exact(draw([&](double z) { return mean + std::sqrt(mean) * z; }), "poisson");
    expect_exact(frame, "binomial");
    expect_exact(draw([](double z) { return z * z; }), "binomial");
    expect_exact(draw([&](double z) { return mean * std::exp(z / 2); }), "negative-binomial");
  }
}

}  // namespace
}  // namespace wmlr::trial
