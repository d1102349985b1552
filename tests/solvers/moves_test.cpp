// The search's ways out of a local optimum.
#include "estimate/search/moves.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "common/rounds.hpp"
#include "estimate/optimize/climb.hpp"

namespace wmlr::trial {
namespace {

class Moves : public testing::Test {
 protected:
  Climb climb_from(const Parameters& start) {
    Climb climb(problem_, kEm, start, {});
    while (!climb.failed() && climb.change() > 1e-6 && climb.rounds() < 300) {
      climb.accept(rounds_.ask(climb.query()));
    }
    return climb;
  }

  double log_likelihood(const Parameters& theta) {
    return rounds_.evaluate(QueryKind::kGradient, theta).log_likelihood;
  }

  Simulation data_ = simulate({.n = 600, .d = 2, .k = 3, .norm = 10, .intercept = true});
  Rounds rounds_{data_.sites(1), data_.truth.specification, {}};
  const Problem& problem_ = rounds_.problem();
  Parameters truth_ = problem_.from_model(data_.truth);
  Random random_{1};
};

TEST_F(Moves, KeepTheNumberOfComponentsAndLeaveTheOptimum) {
  for (std::size_t number = 0; number < 16; ++number) {
    const Parameters moved = make_move(problem_, truth_, number, random_);
    ASSERT_EQ(moved.cols(), 3);
    EXPECT_TRUE(moved.allFinite());
    EXPECT_LT(log_likelihood(moved), log_likelihood(truth_) - 10) << number;
  }
}

// Two components share one class, and the third spans the other two.
TEST_F(Moves, TheFirstMergesTwinsAndSplitsTheWidest) {
  Parameters stuck = truth_;
  stuck.col(2) = (truth_.col(1) + truth_.col(2)) / 2;
  stuck(problem_.sigma_row(), 2) = 0;
  stuck.col(1) = stuck.col(0);
  const Climb trapped = climb_from(stuck);
  const double best = climb_from(truth_).log_likelihood();
  ASSERT_LT(trapped.log_likelihood(), best - 50);
  EXPECT_NEAR(climb_from(make_move(problem_, trapped.theta(), 0, random_)).log_likelihood(), best,
              1e-4);
}

TEST_F(Moves, TheFirstGrowthHardlyChangesTheModel) {
  const Parameters grown = grow(problem_, truth_, 0, random_);
  ASSERT_EQ(grown.cols(), 4);
  EXPECT_NEAR(log_likelihood(grown), log_likelihood(truth_), 0.5);
}

}  // namespace
}  // namespace wmlr::trial
