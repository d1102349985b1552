// The acceleration and the guards that every update rule shares.
#include "estimate/optimize/climb.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "common/rounds.hpp"

namespace wmlr::trial {
namespace {

// On x ← A x + b in n dimensions, mixing n + 1 points gives the fixed point, but for the ridge.
TEST(Anderson, SolvesASlowLinearIterationInAFewSteps) {
  const Vector rates = Vector{{0.99, 0.9, 0.5}};
  const Vector target = Vector{{1, -2, 3}};
  Anderson anderson;
  Vector point = Vector::Zero(3);
  for (int round = 0; round < 10; ++round) {
    const Vector step = (1 - rates.array()) * (target - point).array();
    point += anderson.extrapolate(point, step, Vector::Ones(3), 1).value_or(step);
  }
  EXPECT_LT((point - target).norm(), 1e-3);  // The plain iteration is still 0.9 away.
  anderson.forget();
  EXPECT_FALSE(anderson.extrapolate(point, target, Vector::Ones(3), 1));
}

template <int Times>
const UpdateRule kScaledEm = {
    kEm.query,
    [](const Problem& problem, const Matrix& theta, const Evaluation& at) {
      return Proposal{Times * kEm.propose(problem, theta, at).step};
    },
    kEm.linear_within};

class Guards : public testing::Test {
 protected:
  Climb run(const UpdateRule& rule, const Parameters& start) {
    Climb climb(rounds_.problem(), rule, start, {});
    while (!climb.failed() && climb.change() > 1e-7 && climb.rounds() < 500) {
      climb.accept(rounds_.ask(climb.query()));
    }
    return climb;
  }

  Parameters near_truth() const { return rounds_.problem().from_model(data_.truth).array() + 0.2; }

  Simulation data_ = simulate({.n = 300, .d = 2, .norm = 2, .intercept = true});
  Rounds rounds_{data_.sites(1), data_.truth.specification, {}};
};

TEST_F(Guards, BringARuleThatOvershootsToTheSameOptimumWithoutADescent) {
  const Climb wild = run(kScaledEm<8>, near_truth());
  EXPECT_FALSE(wild.failed());
  EXPECT_NEAR(wild.log_likelihood(), run(kEm, near_truth()).log_likelihood(), 1e-7);
  EXPECT_LT(wild.history().size(), wild.rounds());  // Some moves were taken back.
  for (std::size_t round = 1; round < wild.history().size(); ++round) {
    EXPECT_GT(wild.history()[round].log_likelihood,
              wild.history()[round - 1].log_likelihood - 1e-8);
  }
}

TEST_F(Guards, KeepTheStartAgainstARuleThatLeadsDownhill) {
  const Climb climb = run(kScaledEm<-1>, near_truth());
  EXPECT_LT((climb.theta() - near_truth()).norm(), 1e-4);
  EXPECT_LT(climb.rounds(), 100);
}

TEST_F(Guards, FailAStartWhoseClassIsEmpty) {
  Parameters start = near_truth();
  start(0, 1) = 1e6;
  EXPECT_TRUE(run(kEm, start).failed());
}

TEST(ParameterMap, TiesValuesStepsAndCountsAlike) {
  const ParameterMap map(
      {{Tie::kFree, 0}, {Tie::kShared}, {Tie::kOpposite}, RowRule::fixed_at(7), {Tie::kRelative}});
  const Matrix values{{-1, 2}, {1, 3}, {5, 1}, {0, 0}, {4, 6}};
  EXPECT_EQ(map.constrained(values), (Matrix{{0, 2}, {2, 2}, {2, -2}, {7, 7}, {4, 6}}));
  EXPECT_EQ(map.natural_step(Matrix::Constant(5, 2, 2), values),
            (Matrix{{-0.5, 1}, {1, 1}, {1, -1}, {0, 0}, {2, 3}}));
  const FreeParameters free = map.free_parameters(2);
  EXPECT_EQ(free.count, 5);
  EXPECT_EQ(free.expand(Matrix::Identity(5, 5))(2, 7), -1);
}

}  // namespace
}  // namespace wmlr::trial
