// The default standard errors, against least squares and by how often their intervals cover.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "common/visits.hpp"
#include "estimate/optimize/algebra.hpp"
#include "present/summary.hpp"
#include "wmlr/questions.hpp"

namespace wmlr::trial {
namespace {

// y = 1 + x/2 + noise. In a funnel x is exponential, and the noise grows with it.
Frame one_line(std::size_t rows, bool funnel, std::uint64_t seed) {
  Frame frame;
  Random random(seed);
  for (std::size_t row = 0; row < rows; ++row) {
    const double x = funnel ? -std::log(random.uniform()) : random.normal();
    frame["x"].push_back(x);
    frame["y"].push_back(1 + x / 2 + (funnel ? 0.5 + x : 1) * random.normal());
  }
  return frame;
}

Model one_class(const Frame& frame, const Specification& roles,
                Covariance covariance = Covariance::kAuto) {
  FitOptions options;
  options.k = 1;
  options.covariance = covariance;
  options.threads = 1;
  return frame.fit(roles, options);
}

// The variances of the slope by least squares, and by HC4.
std::pair<double, double> slope_variances(Frame& frame) {
  const Index n = to_index(frame.rows());
  Vector x = matrix_from(frame["x"].data(), frame.rows(), 1);
  Vector y = matrix_from(frame["y"].data(), frame.rows(), 1);
  x.array() -= x.mean();
  y.array() -= y.mean();
  const Vector residuals = y - x * (x.dot(y) / x.squaredNorm());
  double robust = 0;
  for (Index row = 0; row < n; ++row) {
    const double h = 1 / static_cast<double>(n) + x[row] * x[row] / x.squaredNorm();
    robust += std::pow(x[row] * residuals[row] / x.squaredNorm(), 2) /
              std::pow(1 - h, std::clamp(h * static_cast<double>(n) / 2, 1.0, 4.0));
  }
  return {residuals.squaredNorm() / static_cast<double>(n - 2) / x.squaredNorm(), robust};
}

TEST(DefaultErrors, OfOneSoundLineAreThoseOfLeastSquares) {
  constexpr double kQuantile = 2.1603686565;  // Of t with 13 degrees of freedom, at 0.975.
  Frame frame = one_line(15, false, 1);
  const Model model = model_from_json(to_json(one_class(frame, {"y ~ x"})));
  const double slope = model.components[0].coefficients[1];
  const ErrorInterval interval = model.components[0].uncertainty.value().coefficients[1];
  EXPECT_EQ(model.covariance, Covariance::kAdjusted);
  EXPECT_NEAR(interval.std_error, std::sqrt(slope_variances(frame).first), 1e-7);
  EXPECT_NEAR(interval.degrees.value_or(0), 13, 1e-9);
  EXPECT_NEAR(interval.upper, slope + kQuantile * interval.std_error, 1e-8);

  // A test, a p-value and a band are by the same law.
  EXPECT_NEAR(wald_test(model, fmt::format("x@1 = {}", interval.upper)).p_value, 0.05, 1e-8);
  EXPECT_NEAR(report::estimates_of(model, 0)[1].p_value(), wald_test(model, "x@1 = 0").p_value,
              1e-10);
}

// With balanced visits, REML gives the errors of the mean of the subjects' own lines.
TEST(DefaultErrors, OfAFewSubjectsWithRandomSlopesAreThoseOfReml) {
  constexpr Index kSubjects = 6;
  Frame frame;
  Random random(1);
  Matrix lines = Matrix::Zero(kSubjects, 2);
  for (Index subject = 0; subject < kSubjects; ++subject) {
    const double level = 20 * random.normal();
    const double slope = 10 * random.normal();
    for (const double t : {-2, -1, 0, 1, 2}) {
      frame["id"].push_back(static_cast<double>(subject));
      frame["t"].push_back(t);
      const double y = frame["y"].emplace_back(level + slope * t + random.normal());
      lines(subject, 0) += y / 5;
      lines(subject, 1) += y * t / 10;
    }
  }
  const Model model =
      one_class(frame, by_subject("y ~ t", "normal", "~ 1 + t"), Covariance::kAdjusted);
  lines.rowwise() -= RowVector(lines.colwise().mean());
  for (const Index term : {0, 1}) {
    const ErrorInterval found = model.components[0].uncertainty.value().coefficients[to_size(term)];
    EXPECT_NEAR(found.std_error * std::sqrt(kSubjects * (kSubjects - 1.0)) / lines.col(term).norm(),
                1, 0.002);
    EXPECT_NEAR(found.degrees.value_or(0), kSubjects - 1, 0.1);
  }
}

TEST(DefaultErrors, OfCountsAreTheObservedOnes) {
  Frame frame = one_line(200, false, 1);
  Random random(2);
  frame.derive("y", [&](std::size_t row) {
    return poisson_by_waiting(std::exp(frame["x"][row] / 2), random);
  });
  const Model model = one_class(frame, {.formula = "y ~ x", .family = "poisson"});
  EXPECT_EQ(model.covariance, Covariance::kObserved);
  EXPECT_FALSE(model.components[0].uncertainty.value().coefficients[1].degrees);
}

TEST(DefaultErrors, OfAFunnelAreRobustAndAllowForLeverage) {
  Frame frame = one_line(100, true, 1);
  const Model model = one_class(frame, {"y ~ x"});
  const double variance =
      std::pow(model.components[0].uncertainty.value().coefficients[1].std_error, 2);
  EXPECT_EQ(model.covariance, Covariance::kRobust);
  EXPECT_THAT(variance / slope_variances(frame).second,
              testing::AllOf(testing::Ge(1), testing::Le(1.05)));
  EXPECT_THAT(report::summarize(model).course[0].text, testing::HasSubstr("uneven noise"));
}

// Over 200 data sets, chance moves a share of 95% by 1.5 points.
TEST(DefaultErrors, CoverWhereTheObservedOnesDoNot) {
  constexpr std::size_t kSets = 200;
  const auto coverage = [](const auto& draw, const Specification& roles, std::size_t term) {
    double held = 0;
    for (std::size_t seed = 0; seed < kSets; ++seed) {
      const ErrorInterval interval =
          one_class(draw(seed), roles).components[0].uncertainty.value().coefficients[term];
      const double truth = term == 0 ? 1 : 0.5;
      held += interval.lower < truth && truth < interval.upper ? 1 : 0;
    }
    return held / kSets;
  };
  EXPECT_GE(coverage([](std::size_t seed) { return one_line(150, true, seed); }, {"y ~ x"}, 1),
            0.92);
  EXPECT_GE(coverage([](std::size_t seed) { return visits_frame(25, 1, seed); },
                     by_subject("level ~ t", "normal", ""), 0),
            0.92);
}

}  // namespace
}  // namespace wmlr::trial
