// The paper's claims. The one on separation is with the tests of transport.
#include "cli/reproduce/claims.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "cli/reproduce/trace.hpp"

namespace wmlr::reproduce {
namespace {

TEST(Claim, BothPlayersGradientsVanish) {
  for (const double snr : {1, 10}) {
    const std::vector<Iteration> history = gradient_history({2000, 8, snr}, 0.41, {.rounds = 1000});
    EXPECT_GT(history.front().critic_gradient, 0.1);
    EXPECT_LT(history.back().model_gradient, 1e-6) << snr;
    EXPECT_LT(history.back().critic_gradient, 1e-6) << snr;
  }
}

TEST(Claim, WithFewRowsPerPredictorOnlyALargerPenaltyComesToRest) {
  const Setting setting{1250, 32, 10};
  EXPECT_GT(gradient_history(setting, 0.41, {.rounds = 1000}).back().model_gradient, 1e-2);
  EXPECT_LT(gradient_history(setting, 0.82, {.rounds = 1500}).back().model_gradient, 1e-6);
}

// Sampling alone leaves an error near √(2d/n)/SNR, which is 0.004. The model's rows are
// β·x + ε with ε fixed, so the end near −β is not quite the mirror of the end near β.
TEST(Claim, EveryRandomStartReachesTheGlobalSolution) {
  const auto curves = errors_from_starts({20'000, 4, 5}, 8, {.rounds = 400});
  ASSERT_EQ(curves.size(), 8);
  EXPECT_NE(curves[0].front(), curves[1].front());
  std::vector<double> ends;
  for (const std::vector<double>& errors : curves) {
    EXPECT_GT(errors.front(), 0.5);
    EXPECT_LT(errors.back(), 0.008);
    if (std::ranges::none_of(ends,
                             [&](double end) { return std::abs(end - errors.back()) < 5e-5; })) {
      ends.push_back(errors.back());
    }
  }
  EXPECT_LE(ends.size(), 2);
}

TEST(Claim, FederatedStepsEqualCentralisedSteps) {
  const std::vector<Entry> entries = {kFixedWmlr,
                                      {Algorithm::kPublishedEm},
                                      {Algorithm::kPublishedGem, 1},
                                      {Algorithm::kPublishedFederatedEm, 1}};
  EXPECT_THAT(federation_gaps({500, 5, 5, 50}, entries, {.rounds = 60}),
              testing::AllOf(testing::SizeIs(4), testing::Each(testing::Lt(1e-10))));
}

TEST(Claim, OnlyOneComponentHasALinearMapAndAQuadraticPotential) {
  const Bend single = bend_of({{1}, {1}, {1}}, {{1}, {-2}, {3}});
  EXPECT_LT(single.map, 1e-10);
  EXPECT_LT(single.potential, 1e-10);
  const Bend pair = bend_of({{1, 1}, {-2, 2}, {1, 1}}, {{1, 1}, {-3, 3}, {1, 1}});
  EXPECT_GT(pair.map, 0.1);
  EXPECT_GT(pair.potential, 0.1);
}

// An error of √(2d/n)/SNR = 0.025 needs n = 128 d.
TEST(Claim, TheRowsNeededGrowLinearlyInD) {
  const std::vector<double> sizes = {3, 9, 27};
  std::vector<double> needs;
  for (const double d : sizes) {
    needs.push_back(
        rows_needed({200, static_cast<std::size_t>(d), 5}, 0.025, {.data_sets = 8, .rounds = 150}));
    EXPECT_NEAR(std::log2(needs.back() / (128 * d)), 0, 1) << d;
  }
  EXPECT_NEAR(growth_exponent(sizes, needs), 1, 0.2);
  EXPECT_NEAR(growth_exponent(sizes, {1, 9, 81}), 2, 1e-12);
}

TEST(GeneralObjective, NeedsAnAnchorNearTheTruth) {
  const Setting setting{2000, 8, 5};
  const auto median_error = [&setting](AnchorKind anchor) {
    const auto error = [&](std::uint64_t seed) {
      return minimax_error(setting, 3, anchor, {.rounds = 1000, .seed = seed, .threads = 1});
    };
    return quartiles_over(std::vector{1, 2, 3, 4, 5, 6}, error).median;
  };
  EXPECT_LT(median_error(AnchorKind::kNearTruth), 0.1);
  EXPECT_GT(median_error(AnchorKind::kNone), 0.3);
}

}  // namespace
}  // namespace wmlr::reproduce
