// The derivatives that the solvers step along, against finite differences and closed forms.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "common/frame.hpp"
#include "common/rounds.hpp"
#include "estimate/optimize/penalty.hpp"
#include "estimate/optimize/update_rule.hpp"

namespace wmlr::trial {
namespace {

Parameters random_parameters(const Problem& problem, Index k, std::uint64_t seed) {
  Random random(seed);
  return Parameters::NullaryExpr(problem.height(), k, [&random] { return 0.4 * random.normal(); });
}

Matrix wmlr_step(Rounds& rounds, const Matrix& state) {
  const Evaluation at = rounds.evaluate(QueryKind::kCritic, state.leftCols(3), state.rightCols(3));
  return kWmlr.propose(rounds.problem(), state, at).step;
}

Frame grouped_frame() {
  Frame frame(simulate({.n = 300, .d = 3, .k = 3, .norm = 2, .intercept = true, .group_size = 4}));
  frame.derive("c", [](std::size_t row) { return std::sin(row / 4); });
  frame.derive("w", [](std::size_t row) { return 1 + row % 3; });
  return frame;
}

std::vector<Specification> specifications() {
  return {{"y ~ x1 + x2 + x3"},
          {"y ~ 0 + x1 + x2", "", "", "w"},
          {"y ~ x1 + x2 + x3", "~ c", "x2"},
          {"y ~ x1 + x2", "~ c", "", "w", "group"}};
}

TEST(Gradient, OfTheLikelihoodMatchesFiniteDifferences) {
  const Frame frame = grouped_frame();
  for (const Specification& specification : specifications()) {
    Rounds rounds({frame.table()}, specification, {});
    const Parameters theta = random_parameters(rounds.problem(), 3, 1);
    for (const QueryKind kind :
         {QueryKind::kGradient, QueryKind::kCritic, QueryKind::kStatistics}) {
      const Parameters gradient = rounds.evaluate(kind, theta, theta).gradient;
      for (Index entry = 0; entry < theta.size(); ++entry) {
        const auto at = [&](double change) {
          Parameters moved = theta;
          moved(entry) += change;
          return rounds.evaluate(QueryKind::kGradient, moved).log_likelihood;
        };
        EXPECT_NEAR(gradient(entry), (at(1e-5) - at(-1e-5)) / 2e-5, 1e-4) << specification.formula;
      }
    }
  }
}

TEST(Gradient, OfThePenaltyMatchesFiniteDifferences) {
  Frame frame = grouped_frame();
  frame.derive("count",
               [&](std::size_t row) { return std::round(std::exp(frame["y"][row] / 2 + 1)); });
  for (const Specification& specification :
       std::vector<Specification>{{"y ~ x1 + x2"},
                                  {.formula = "count ~ x1 + x2", .family = "negative-binomial"},
                                  {.formula = "y ~ x1 + x2", .family = "skewed"},
                                  {.formula = "y ~ x1 + x2", .family = "flat"}}) {
    Rounds rounds({frame.table()}, specification, {});
    const Problem& problem = rounds.problem();
    const Parameters theta = 3 * random_parameters(problem, 3, 6);
    const Penalty penalty(problem, theta);
    for (Index entry = 0; entry < theta.size(); ++entry) {
      const auto at = [&](double change) {
        Parameters moved = theta;
        moved(entry) += change;
        return Penalty(problem, moved).value;
      };
      EXPECT_NEAR(penalty.gradient(entry), (at(1e-5) - at(-1e-5)) / 2e-5, 1e-6);
    }
  }
}

TEST(Gradient, OfThePairMatchesFiniteDifferences) {
  const Simulation data = simulate({.n = 200, .d = 4, .norm = 1, .symmetric = true});
  FitOptions options;
  options.k = 2;
  options.constraints.symmetric = true;
  Rounds rounds(data.sites(1), data.truth.specification, options);
  const Problem& problem = rounds.problem();
  const Parameters theta = problem.map.constrained(random_parameters(problem, 2, 2));
  const Parameters gradient = rounds.evaluate(QueryKind::kGradient, theta).gradient;
  for (Index row = 0; row <= problem.sigma_row(); ++row) {
    const auto at = [&](double change) {
      Parameters moved = theta;
      moved(row, 0) += change;
      moved(row, 1) += row < problem.terms() ? -change : change;
      return rounds.evaluate(QueryKind::kGradient, moved).log_likelihood;
    };
    EXPECT_NEAR(gradient.row(row).sum(), (at(1e-5) - at(-1e-5)) / 2e-5, 1e-4);
  }
}

// With components far apart every class is sure, and the pull is the known-class information
// times the tilt. The noise that a group draws is ±1, whose square is exact too.
TEST(Gradient, PullOnSeparateClassesIsTheirInformationTimesTheTilt) {
  const Frame frame = grouped_frame();
  for (const std::string group : {"", "group"}) {
    Rounds rounds({frame.table()}, {"y ~ x1 + x2", "", "", "", group}, {});
    const Problem& problem = rounds.problem();
    Parameters theta = Parameters::Zero(problem.height(), 2);
    theta.row(0) << 100, -100;
    theta.row(problem.sigma_row()) << std::log(0.5), std::log(2);
    const Parameters tilt = random_parameters(problem, 2, 3);
    Parameters expected = 150 * tilt;
    expected.topRows(problem.terms()) *= RowVector{{4, 0.25}}.asDiagonal();
    expected.row(problem.sigma_row()) *= 2;
    const double odds = tilt(problem.class_row(), 0) - tilt(problem.class_row(), 1);
    expected.row(problem.class_row()) = problem.totals.units * odds / 4 * RowVector{{1, -1}};
    EXPECT_LT((rounds.evaluate(QueryKind::kCritic, theta, tilt).pull - expected).norm(), 1e-6);
  }
}

// The law of y given x under the truth, as weighted rows on a fine grid of the noise.
Frame population(const Simulation& data) {
  Frame frame;
  for (std::size_t row = 0; row < data.y.size(); ++row) {
    for (const Component& component : data.truth.components) {
      for (int node = -60; node <= 60; ++node) {
        const double noise = node / 8.0;
        frame["x1"].push_back(data.x[row]);
        frame["y"].push_back(component.coefficients[0] + component.coefficients[1] * data.x[row] +
                             component.sigma * noise);
        frame["w"].push_back(component.weight * std::exp(-noise * noise / 2) / 8 /
                             std::sqrt(2 * std::numbers::pi));
      }
    }
  }
  return frame;
}

TEST(Gradient, VanishesAtTheTruthOnThePopulation) {
  const Simulation data = simulate({.n = 20,
                                    .d = 1,
                                    .k = 3,
                                    .weights = {5, 3, 2},
                                    .norm = 2,
                                    .sigmas = {0.7, 1, 1.5},
                                    .intercept = true});
  const Frame frame = population(data);
  Rounds rounds({frame.table()}, {"y ~ x1", "", "", "w"}, {});
  const Problem& problem = rounds.problem();
  Matrix state = Matrix::Zero(problem.height(), 6);
  const auto step = [&] { return wmlr_step(rounds, state); };
  state.leftCols(3) = problem.from_model(data.truth);
  EXPECT_LT(step().norm(), 1e-8);
  state(0, 0) += 0.1;
  EXPECT_GT(step().norm(), 1e-3);
}

TEST(Step, OfEmNeverLowersTheLikelihood) {
  const Frame frame = grouped_frame();
  for (const Specification& specification : specifications()) {
    for (const bool equal_sigma : {false, true}) {
      FitOptions options;
      options.k = 2;
      options.constraints.equal_sigma = equal_sigma;
      Rounds rounds({frame.table()}, specification, options);
      const Problem& problem = rounds.problem();
      Parameters theta = problem.map.constrained(random_parameters(problem, 3, 4));
      double last = -HUGE_VAL;
      for (int round = 0; round < 40; ++round) {
        const Evaluation at = rounds.evaluate(QueryKind::kStatistics, theta);
        ASSERT_GE(at.log_likelihood, last - 1e-9) << specification.formula << " in " << round;
        last = at.log_likelihood;
        theta += kEm.propose(problem, theta, at).step;
      }
    }
  }
}

// The model learns of the data through the critic alone, so it takes no step of EM or its gradient.
TEST(Step, OfWmlrLeavesTheModelWhereItIsUnderAFlatCritic) {
  const Frame frame = grouped_frame();
  Rounds rounds({frame.table()}, {"y ~ x1 + x2"}, {});
  const Problem& problem = rounds.problem();
  Matrix state = Matrix::Zero(problem.height(), 6);
  state.leftCols(3) = random_parameters(problem, 3, 5);
  const Matrix step = wmlr_step(rounds, state);
  EXPECT_EQ(step.leftCols(3).norm(), 0);
  EXPECT_GT(step.rightCols(3).norm(), 0.1);
}

}  // namespace
}  // namespace wmlr::trial
