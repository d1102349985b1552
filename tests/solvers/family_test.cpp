// Each family's derivatives against finite differences, and its tails against its density.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>

#include "common/family_cases.hpp"
#include "common/rounds.hpp"
#include "common/visits.hpp"
#include "estimate/inference/information.hpp"

namespace wmlr::trial {
namespace {

// The fit of two classes, for asking single queries near it.
struct AtOptimum {
  Rounds rounds;
  const Problem& problem = rounds.problem();
  Parameters theta;

  AtOptimum(const Frame& frame, const Specification& specification, FitOptions options = {})
      : rounds({frame.table()}, specification, options) {
    options.k = 2;
    options.starts = options.starts.value_or(8);
    theta = problem.from_model(frame.fit(specification, options));
  }

  Parameters gradient_at(const Parameters& at) {
    return rounds.evaluate(QueryKind::kGradient, at).gradient;
  }

  // −∂² log-likelihood times a direction.
  Parameters curvature_along(const Parameters& direction) {
    return (gradient_at(theta - 1e-5 * direction) - gradient_at(theta + 1e-5 * direction)) / 2e-5;
  }

  Parameters numerical_gradient() {
    Parameters gradient = theta;
    for (Index entry = 0; entry < gradient.size(); ++entry) {
      const auto value = [&](double by) {
        return rounds.evaluate(QueryKind::kGradient, theta + by * unit(entry)).log_likelihood;
      };
      gradient(entry) = (value(1e-5) - value(-1e-5)) / 2e-5;
    }
    return gradient;
  }

  // Of the covariance that the sums give, against the inverse of the numerical curvature.
  double relative_error_of_covariance() {
    Matrix curvature(theta.size(), theta.size());
    for (Index entry = 0; entry < theta.size(); ++entry) {
      curvature.col(entry) = curvature_along(unit(entry)).reshaped();
    }
    const FreeParameters free = problem.map.free_parameters(theta.cols());
    const Matrix reduced = free.reduce(curvature);
    EXPECT_EQ(to_size(reduced.rows()), problem.free_parameters(2));
    Matrix inverse = Matrix::Identity(reduced.rows(), reduced.rows());
    EXPECT_TRUE(solve_definite(reduced, inverse));
    const std::vector<double> sums = rounds.ask(problem.query(QueryKind::kInformation, theta));
    const Matrix found =
        observed_covariance(problem, theta, rounds.evaluate(QueryKind::kGradient, theta), {},
                            sums.data())
            .value()
            .matrix;
    return (found - free.expand(inverse)).norm() / found.norm();
  }

  Parameters unit(Index entry) const {
    Parameters direction = Parameters::Zero(theta.rows(), theta.cols());
    direction(entry) = 1;
    return direction;
  }
};

TEST(Families, GradientsMatchFiniteDifferencesOnEveryInstructionSet) {
  const Frame frame = family_frame(200);
  const std::int64_t supported = hwy::SupportedTargets();
  for (const Specification& specification : family_specifications()) {
    AtOptimum at(frame, specification);
    Random random(2);
    at.theta += Parameters::NullaryExpr(at.theta.rows(), at.theta.cols(),
                                        [&random] { return 0.2 * random.normal(); });
    const Parameters expected = at.numerical_gradient();
    for (std::int64_t left = supported; left != 0; left &= left - 1) {
      hwy::SetSupportedTargetsForTest(left);
      EXPECT_LT((at.gradient_at(at.theta) - expected).norm(), 1e-7 * expected.norm())
          << name_of(specification);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Families, CovariancesInvertTheNumericalCurvature) {
  const Frame frame = family_frame(500);
  for (const Specification& specification : family_specifications()) {
    EXPECT_LT(AtOptimum(frame, specification).relative_error_of_covariance(), 1e-5)
        << name_of(specification);
  }
}

// Quadrature's derivatives are exact only as far as its integrals are.
TEST(Families, WithDependentRowsHaveTheirNumericalDerivatives) {
  using enum RandomCovariance;
  Specification weighted = by_subject("spread_count ~ t", "negative-binomial", "~ 1");
  weighted.row_weights = "w";
  Specification funnel = by_subject("funnel ~ t", "normal", "~ 1");
  funnel.sigma_formula = "~ t";
  funnel.lower_limit = 0;
  Specification uneven = by_subject("spread_count ~ t", "negative-binomial", "~ 1");
  uneven.parameter_formulas = {{"theta", "~ t"}};
  const Frame frame = visits_frame(50, 2);
  for (const auto& [specification, how] :
       {std::pair(by_subject("level_sloped ~ t", "normal", "~ 1 + t"), kProportional),
        {by_subject("count_sloped ~ t", "poisson", "~ 1 + t"), kProportional},
        {by_subject("amount ~ t", "gamma", "~ 1"), kCommon},
        {weighted, kCommon},
        {funnel, kEach},
        {uneven, kCommon},
        {by_subject("lasting ~ t", "normal", "~ 1", "t"), kCommon}}) {
    SCOPED_TRACE(name_of(specification));
    FitOptions options;
    options.starts = 2;
    options.constraints.random_covariance = how;
    options.constraints.equal_sigma = !specification.serial.empty();
    AtOptimum at(frame, specification, options);
    EXPECT_LT(at.relative_error_of_covariance(), 1e-4);
    Random random(2);
    at.theta += Parameters::NullaryExpr(at.theta.rows(), at.theta.cols(),
                                        [&random] { return -0.1 * random.uniform(); });
    const Parameters expected = at.numerical_gradient();
    EXPECT_LT((at.gradient_at(at.theta) - expected).norm(), 1e-5 * expected.norm());
  }
}

TEST(Families, WithFormulasForTheirShapesHaveTheirNumericalDerivatives) {
  const Frame frame = family_frame(400);
  for (const Specification& specification : std::vector<Specification>{
           {.formula = "inflated_spread ~ x",
         .group = "group",
         .family = "negative-binomial",
         .zero_inflated = true,
         .parameter_formulas = {{"theta", "~ other"}, {"zero_share", "~ x + other"}}},
           {.formula = "spread_successes ~ x",
           .group = "group",
           .family = "beta-binomial",
           .trials = "trials",
           .parameter_formulas = {{"theta", "~ x"}}},
           {.formula = "heavy ~ x",
           .row_weights = "w",
           .family = "t",
           .sigma_formula = "~ x",
           .upper_limit = 2.5,
           .parameter_formulas = {{"df", "~ offset"}}},
           {.formula = "lopsided ~ x",
           .family = "skewed",
           .parameter_formulas = {{"skew", "~ x"}, {"tail", "~ other"}}},
           {.formula = "even ~ x", .family = "flat", .parameter_formulas = {{"power", "~ x"}}}}) {
    SCOPED_TRACE(name_of(specification));
    FitOptions options;
    options.starts = 2;
    AtOptimum at(frame, specification, options);
    EXPECT_LT(at.relative_error_of_covariance(), 1e-4);

    // Slopes this steep take some rows' power to the end of its range.
    at.theta.middleRows(at.problem.slope_row(), at.problem.slopes()).array() += 0.5;
    const Parameters expected = at.numerical_gradient();
    for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
      hwy::SetSupportedTargetsForTest(left);
      EXPECT_LT((at.gradient_at(at.theta) - expected).norm(), 1e-7 * expected.norm());
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

// On data from the model, Fisher's information is the observed one but for chance.
TEST(Families, TheCriticsPullIsFishersInformationTimesItsTilt) {
  const Frame frame = family_frame(8000);
  for (const Specification& specification : family_specifications()) {
    if (specification.random == "~ 1" || !specification.row_weights.empty()) {
      continue;  // The data does not follow these.
    }
    if (has_survival_response(specification.formula)) {
      continue;  // The critic's draws are not censored, so they hold more information.
    }
    AtOptimum at(frame, specification);
    Random random(3);
    const Parameters scale =
        at.rounds.evaluate(QueryKind::kGradient, at.theta).information.cwiseSqrt().cwiseMax(1);
    const Parameters tilt = at.problem.map.natural_step(
        scale,
        Parameters::NullaryExpr(scale.rows(), scale.cols(), [&random] { return random.normal(); }));
    const Parameters expected = at.curvature_along(tilt).cwiseQuotient(scale);
    const Parameters pull =
        at.rounds.evaluate(QueryKind::kCritic, at.theta, tilt).pull.cwiseQuotient(scale);
    EXPECT_LT((pull - expected).norm(), 0.1 * expected.norm()) << name_of(specification);
  }
}

TEST(Families, ARatingHasTheProbabilityOfItsCell) {
  Frame frame = family_frame(100);
  frame.derive(
      "y", [&](std::size_t row) { return std::clamp(std::round(frame["curve"][row]), 0.0, 3.0); });
  frame["y"][0] = -1;  // These count as the ends.
  frame["y"][1] = 5;
  Rounds rounds({frame.table()},
                {.formula = "y ~ x", .lower_limit = 0, .upper_limit = 3, .rounded_to = 1}, {});
  const Problem& problem = rounds.problem();
  for (const double log_sigma : {-2.5, 0.0, 2.0}) {
    Parameters theta = problem.pooled(1);
    theta(problem.sigma_row(), 0) = log_sigma;
    const auto evaluate = [&](const Parameters& at) {
      const Evaluation found = rounds.evaluate(QueryKind::kGradient, at);
      return std::pair(found.log_likelihood, found.gradient);
    };
    const Vector line = problem.coefficients(theta);
    double expected = 0;
    for (std::size_t row = 0; row < frame.rows(); ++row) {
      const double y = std::clamp(frame["y"][row], 0.0, 3.0);
      const double mean = line[0] + line[1] * frame["x"][row];
      const double side = y > mean ? 1 : -1;
      const auto beyond = [&](long double edge) {  // A double would underflow.
        return std::erfc(side * (edge - mean) / (problem.scale * std::exp(log_sigma)) /
                         std::sqrt(2)) /
               2;
      };
      expected += static_cast<double>(
          std::log(side * (beyond(y == 0 ? -1e9 : y - 0.5) - beyond(y == 3 ? 1e9 : y + 0.5))));
    }
    const auto [value, gradient] = evaluate(theta);
    EXPECT_NEAR(value / expected, 1, 1e-9);
    for (Index entry = 0; entry <= problem.sigma_row(); ++entry) {
      const Parameters step = 1e-6 * Vector::Unit(theta.rows(), entry);
      EXPECT_NEAR(gradient(entry),
                  (evaluate(theta + step).first - evaluate(theta - step).first) / 2e-6,
                  1e-6 * gradient.norm());
    }
  }
}

TEST(Families, SharpnessIsTheMeanSquareOfTheSlopeOfTheLogDensity) {
  for (const auto& [family, at] : {std::pair(&skewed_family(), Conditional{.shapes = {0, 1}}),
                                   {&skewed_family(), {.shapes = {-1, 1.8}}},
                                   {&flat_family(), {.shapes = {6}}}}) {
    constexpr double kStep = 1e-3;
    double information = 0;
    for (int step = -8000; step < 8000; ++step) {
      const double low = family->log_density(step * kStep, at);
      const double high = family->log_density((step + 1) * kStep, at);
      information += std::exp((low + high) / 2) * (high - low) * (high - low) / kStep;
    }
    EXPECT_NEAR(family->log_sharpness(at), std::log(information), 1e-3) << family->traits.name;
  }
}

TEST(Families, TailsQuantilesAndDrawsFollowTheDensity) {
  std::vector all(families().begin(), families().end());
  all.push_back(&variant_of(beta_binomial_family(), {.zero_inflated = true}));
  all.push_back(&variant_of(beta_family(), {.scale = {-1, 3}}));
  for (const Family* law : all) {
    const Family& family = law->is_ordinal() ? variant_of(*law, {.levels = {0, 1, 2, 3}}) : *law;
    SCOPED_TRACE(family.traits.name);
    const Conditional at{.eta = 0.7,
                         .sigma = law->traits.name == "beta" ? 0.3 : 0.9,
                         .shapes = {law == &skewed_family() ? -0.6
                                    : law->is_ordinal()     ? 0.1
                                                            : 3,
                                    0.3},
                         .trials = 9};
    const double upper = family.quantile(Tail::kUpper, 0.1, at);
    const double lower = family.quantile(Tail::kLower, 0.2, at);
    const bool counts = family.is_discrete();
    const double step = counts ? 1 : (upper - lower) / 2000;
    double between = 0;
    for (double y = lower + (counts ? 1 : step / 2); y <= upper; y += step) {
      between += step * std::exp(family.log_density(y, at));
    }
    const double below = family.probability(Tail::kLower, lower, at);
    const double above = family.probability(Tail::kUpper, upper, at);
    EXPECT_NEAR(below + between + above, 1, 1e-6);
    EXPECT_GT(below, 0.2 - 1e-12);
    EXPECT_LT(above, 0.1 + 1e-12);
    EXPECT_LT(family.probability(Tail::kLower, lower - step, at), 0.2);
    EXPECT_GT(family.probability(Tail::kUpper, upper - step, at), 0.1);

    Random random(4);
    double drawn_above = 0;
    double mean = 0;
    double excess = 0;
    for (int draw = 0; draw < 20'000; ++draw) {
      const double y = family.draw(at, random);
      drawn_above += y > upper ? 5e-5 : 0;
      mean += 5e-5 * y;
      excess += 5e-5 * std::max(y - lower, 0.0);
    }
    EXPECT_NEAR(drawn_above, above, 0.008);
    EXPECT_NEAR(mean, family.mean(at), 0.07);
    if (!counts) {
      EXPECT_NEAR(excess, family.excess(lower, at), 0.05);
    }
  }
}

}  // namespace
}  // namespace wmlr::trial
