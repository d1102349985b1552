// Whether the solvers and the search find a known truth, and in how many rounds.
// bench/solvers.cpp measures the same on more data sets.
#include "common/recovery.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

#include "base/random.hpp"
#include "common/frame.hpp"

namespace wmlr::trial {
namespace {

// The fit is at least as likely as the maximum beside the truth, and about as close to the truth.
Model expect_recovered(const SimulateOptions& setting, const FitOptions& options,
                       std::size_t sites = 1) {
  const Simulation data = simulate(setting);
  const Model best = fit_from_truth(data);
  Model model = fit_simulated(data, options, sites);
  EXPECT_GT(model.criteria.log_likelihood, best.criteria.log_likelihood - 1e-4) << setting.seed;
  EXPECT_LT(relative_error(model, data.truth), 1.05 * relative_error(best, data.truth));
  EXPECT_LT(relative_error(model, data.truth), 0.2);
  EXPECT_TRUE(model.converged);
  return model;
}

void expect_recovered_by(Method method, SimulateOptions setting, std::uint64_t data_sets) {
  for (setting.seed = 1; setting.seed <= data_sets; ++setting.seed) {
    expect_recovered(setting, options_for(setting, method));
  }
}

TEST(Wmlr, AloneRecoversThreeComponents) {
  expect_recovered_by(Method::kWmlr, {.n = 4000, .d = 10, .k = 3}, 2);
  expect_recovered_by(Method::kWmlr, {.n = 4000, .d = 10, .k = 3, .weights = {7, 2, 1}}, 2);
}

TEST(Wmlr, AloneRecoversFiveComponents) {
  expect_recovered_by(Method::kWmlr, {.n = 3000, .d = 8, .k = 5}, 1);
}

TEST(Wmlr, AloneRecoversUnequalNoiseAndSkewedPredictors) {
  expect_recovered_by(Method::kWmlr, {.n = 3000, .d = 8, .k = 3, .sigmas = {0.3, 1, 2}}, 1);
  expect_recovered_by(Method::kWmlr, {.n = 3000, .d = 8, .k = 3, .x = PredictorLaw::kLogNormal}, 1);
}

TEST(Wmlr, FindsThePairFromOneStartInTwentyFiveRounds) {
  for (const double norm : {1, 5, 20}) {
    const SimulateOptions setting{.n = 6000, .d = 32, .norm = norm, .symmetric = true};
    FitOptions options = options_for(setting, Method::kWmlr);
    options.starts = 1;
    EXPECT_LE(expect_recovered(setting, options).communication.rounds, 25) << norm;
  }
}

class EverySolver : public testing::TestWithParam<Method> {};

INSTANTIATE_TEST_SUITE_P(Fit, EverySolver,
                         testing::Values(Method::kAuto, Method::kWmlr, Method::kEm, Method::kGem));

TEST_P(EverySolver, RecoversThePairWithItsNoiseKnownOrNot) {
  const SimulateOptions setting{.n = 1500, .d = 5, .norm = 30, .sigmas = {4}, .symmetric = true};
  FitOptions options = options_for(setting, GetParam());
  EXPECT_NEAR(expect_recovered(setting, options).components[0].sigma, 4, 0.2);
  options.constraints.sigma = 4;
  const Simulation data = simulate(setting);
  const Model model = fit_simulated(data, options);
  EXPECT_NEAR(model.components[1].sigma, 4, 1e-12);
  EXPECT_LT(relative_error(model, data.truth), 0.02);
}

// No row alone tells these lines apart, and a group's density is about e^-3000.
TEST_P(EverySolver, TellsCloseLinesApartByGroupsOfThousands) {
  const SimulateOptions setting{.n = 24'000, .d = 2, .norm = 0.3, .group_size = 2000};
  const Model model = expect_recovered(setting, options_for(setting, GetParam()));
  EXPECT_EQ(model.observations, 12);
  EXPECT_LT(model.criteria.entropy, 1e-6);
}

TEST_P(EverySolver, StaysAtASavedOptimum) {
  const SimulateOptions setting{.n = 800, .d = 3, .k = 3, .intercept = true};
  FitOptions options = options_for(setting, GetParam());
  options.start = model_from_json(to_json(fit_from_truth(simulate(setting))));
  const Model model = expect_recovered(setting, options);
  EXPECT_EQ(model.search.starts, 1);
  EXPECT_LT(model.history.front().step, 1e-3);
}

TEST(Search, RecoversManyTermsFromFewRows) {
  expect_recovered_by(Method::kAuto, {.n = 1500, .d = 64, .k = 4, .norm = 10}, 1);
}

TEST(Search, RecoversVeryUnequalClasses) {
  expect_recovered_by(Method::kAuto,
                      {.n = 4000, .d = 20, .k = 4, .weights = {63, 25, 8, 4}, .norm = 10}, 1);
}

TEST(Search, RecoversSevenComponents) {
  expect_recovered_by(Method::kAuto, {.n = 6000, .d = 16, .k = 7, .norm = 10}, 1);
}

// The first subsample holds about 6 rows of the third class.
TEST(Search, KeepsAClassTooRareForItsSubsample) {
  expect_recovered_by(Method::kAuto, {.n = 100'000, .d = 4, .k = 3, .weights = {600, 398, 2}}, 1);
}

TEST(Search, OverFourSitesTakesAtMostFortyRounds) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    const SimulateOptions setting{.n = 8000, .d = 16, .k = 3, .weights = {5, 3, 2}, .seed = seed};
    const Model model = expect_recovered(setting, options_for(setting), 4);
    EXPECT_LE(model.communication.rounds, 40);
    EXPECT_TRUE(model.components[0].uncertainty);
  }
}

TEST(Search, SpendsFewRoundsOnSurplusComponents) {
  const SimulateOptions setting{.n = 3000, .d = 2};
  FitOptions options;
  options.k = 1;
  options.k_max = 6;
  const Model model = expect_recovered(setting, options);
  EXPECT_LT(model.communication.rounds, 200);
  ASSERT_EQ(model.selection.size(), 6);
  for (std::size_t index = 1; index < 6; ++index) {
    EXPECT_GT(model.selection[index].log_likelihood, model.selection[index - 1].log_likelihood);
  }
}

// 60 rows, on a line within two σ of a large class's.
TEST(Search, KeepsARareClassInARangeOfK) {
  const SimulateOptions setting{.n = 30'000, .d = 3, .k = 3, .weights = {600, 398, 2}, .seed = 1};
  FitOptions options = options_for(setting);
  options.k = 2;
  options.k_max = 4;
  EXPECT_EQ(fit_simulated(simulate(setting), options).components.size(), 3);
}

// With equal noise, two lines fit these three no better than one does.
TEST(Search, KeepsLookingBeyondAKThatGainsNothing) {
  Random random(1);
  Frame frame;
  for (std::size_t row = 0; row < 30'000; ++row) {
    const double x = random.normal();
    const double level = row % 6 == 0 ? -3.2 : row % 6 == 1 ? 3.2 : 0;
    frame["x"].push_back(x);
    frame["y"].push_back(x + level + random.normal());
  }
  FitOptions options;
  options.k = 1;
  options.k_max = 3;
  options.constraints.equal_sigma = true;
  EXPECT_EQ(frame.fit({"y ~ x"}, options).components.size(), 3);
}

TEST(Search, LeavesSurplusComponentsEmptyAndTheOthersAtTheirMaximum) {
  const SimulateOptions setting{.n = 2500, .d = 24, .norm = 20, .seed = 1};
  const Simulation data = simulate(setting);
  FitOptions options = options_for(setting);
  const Model two = fit_simulated(data, options);
  options.k = 4;
  const Model four = fit_simulated(data, options);
  EXPECT_TRUE(four.converged);
  EXPECT_NEAR(four.criteria.log_likelihood, two.criteria.log_likelihood, 1e-4);
  EXPECT_NEAR(four.components[0].uncertainty.value().coefficients[0].std_error,
              two.components[0].uncertainty.value().coefficients[0].std_error, 1e-6);
  EXPECT_TRUE(std::isnan(four.components[3].uncertainty.value().sigma.std_error));
  EXPECT_THAT(four.warnings, testing::ElementsAre(Message("empty-component", {.component = 3}),
                                                  Message("empty-component", {.component = 4})));
}

TEST(Search, RememberedGramMatricesSaveBytesAndEndWhereEmDoes) {
  const SimulateOptions setting{.n = 3000, .d = 20, .k = 3, .class_shift = 1};
  FitOptions options = options_for(setting, Method::kEm);
  options.starts = 1;
  options.covariance = Covariance::kNone;
  const Model exact = expect_recovered(setting, options);
  options.method = Method::kAuto;
  const Model sparing = expect_recovered(setting, options);
  EXPECT_LT(relative_error(sparing, exact), 1e-6);
  EXPECT_LT(sparing.communication.values_per_site, exact.communication.values_per_site * 3 / 4);
}

TEST(Search, ListsEachRivalOnceAndBelowTheWinner) {
  FitOptions options;
  options.k = 3;
  const Model model = fit({File{WMLR_SOURCE_DIR "/examples/data/penguins.csv"}},
                          {"bill_depth_mm ~ bill_length_mm"}, options)
                          .model;
  ASSERT_FALSE(model.search.rivals.empty());
  double better = model.criteria.score.value() - 1;  // The likelihood breaks a tie within 1.
  for (const Rival& rival : model.search.rivals) {
    EXPECT_GE(rival.score.value(), better + 0.02);
    EXPECT_GT(std::abs(*rival.score - *model.criteria.score), 0.01);
    better = *rival.score;
  }
}

}  // namespace
}  // namespace wmlr::trial
