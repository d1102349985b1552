// Ordinal responses: their levels, thresholds, predictions and refusals.
#include <gtest/gtest.h>

#include <cmath>

#include "common/family_cases.hpp"
#include "common/messages.hpp"
#include "front/helpers.hpp"
#include "wmlr/check.hpp"
#include "wmlr/predict.hpp"
#include "wmlr/questions.hpp"

namespace wmlr::trial {
namespace {

const Specification kOrdinalLine{.formula = "grade ~ x", .family = "ordinal-logit"};

FitOptions plain_classes(std::size_t k) {
  FitOptions options;
  options.k = k;
  options.starts = 4;
  return options;
}

double threshold_of(const Model& model, int number) {
  return model.components[0].shapes.at("threshold_" + std::to_string(number));
}

// With no predictor, each threshold less the intercept is the logit of a cumulative share.
TEST(Ordinal, WithoutPredictorsTheThresholdsAreTheCumulativeLogits) {
  Frame frame;
  frame["y"] = {-1, 0.5, 2, 10};
  frame["w"] = {10, 30, 40, 20};
  const Model model = frame.fit({.formula = "y ~ 1", .row_weights = "w", .family = "ordinal-logit"},
                                plain_classes(1));
  const auto logit = [](double share) { return std::log(share / (1 - share)); };
  EXPECT_EQ(model.specification.levels, (std::vector<std::string>{"-1", "0.5", "2", "10"}));
  EXPECT_NEAR(model.components[0].coefficients[0], -logit(0.1), 1e-5);
  EXPECT_NEAR(threshold_of(model, 2), logit(0.4) - logit(0.1), 1e-5);
  EXPECT_NEAR(threshold_of(model, 3), logit(0.8) - logit(0.1), 1e-5);
  // The delta method, for shares p < q with the covariance p (1 − q)/n.
  const double variance = (1 / (0.1 * 0.9) + 1 / (0.8 * 0.2) - 2 / (0.9 * 0.8)) / 100;
  EXPECT_NEAR(model.components[0].uncertainty.value().shapes.at("threshold_3").std_error,
              std::sqrt(variance), 1e-5);
  EXPECT_NEAR(predict(model, frame.table()).mean[0], -0.1 + 0.15 + 0.8 + 2, 1e-5);
}

TEST(Ordinal, TwoLevelsAreALogisticRegression) {
  Frame frame = family_frame(300);
  frame.derive("grade", [&](std::size_t row) { return frame["grade"][row] > 2; });
  const Model ordinal = frame.fit(kOrdinalLine, plain_classes(1));
  const Model binary = frame.fit({.formula = "grade ~ x", .family = "binomial"}, plain_classes(1));
  EXPECT_NEAR(ordinal.criteria.bic, binary.criteria.bic, 1e-7);
  EXPECT_NEAR(ordinal.components[0].coefficients[1], binary.components[0].coefficients[1], 1e-6);
}

// Here x has no effect, so at its centre the fitted mean is the mean of all the rows.
TEST(Ordinal, TheBandOfAMeanCountsTheErrorOfTheThresholds) {
  Frame frame;
  frame["y"] = {1, 2, 3, 1, 2, 3};
  frame["x"] = {-1, -1, -1, 1, 1, 1};
  frame["w"] = {200, 5000, 4800, 200, 5000, 4800};
  const Model model = frame.fit(
      {.formula = "y ~ x", .row_weights = "w", .family = "ordinal-probit"}, plain_classes(1));
  const ResultTable curve = class_curves(model, {.along = "x", .lowest = 0, .highest = 0});
  const auto cell = [&curve](std::size_t column) {
    return std::get<std::vector<double>>(curve.columns.at(column).cells).at(0);
  };
  const double variance = 0.02 * 1.46 * 1.46 + 0.5 * 0.46 * 0.46 + 0.48 * 0.54 * 0.54;
  EXPECT_NEAR(cell(2), 2.46, 1e-6);
  EXPECT_NEAR((cell(4) - cell(3)) / (2 * 1.959964), std::sqrt(variance / 20'000), 1e-6);
}

TEST(Ordinal, TextNeedsItsOrderAndThenFitsAsNumbersDo) {
  Frame frame = family_frame(200);
  Labels words{{}, {"never", "rarely", "often", "always", "at once"}};
  for (const double grade : frame["grade"]) {
    words.codes.push_back(static_cast<std::int32_t>(grade) - 1);
  }
  const Table table{"answers", 200, {{"grade", words}, {"x", Numbers{frame["x"].data()}}}};
  EXPECT_TRUE(refuses([&] { fit({table}, kOrdinalLine, plain_classes(1)); }, "--levels"));
  Specification ordered = kOrdinalLine;
  ordered.levels = words.levels;
  const Model model = model_from_json(to_json(fit({table}, ordered, plain_classes(1)).model));
  const Model numbers = frame.fit(kOrdinalLine, plain_classes(1));
  EXPECT_EQ(model.criteria.log_likelihood, numbers.criteria.log_likelihood);
  EXPECT_EQ(predict(model, table).log_likelihood, predict(numbers, frame.table()).log_likelihood);
  ordered.levels.pop_back();
  EXPECT_TRUE(refuses([&] { fit({table}, ordered, plain_classes(1)); }, "'at once'"));
}

TEST(Ordinal, PredictionsAndDrawsAreLevelsAndTheCheckAcceptsThem) {
  Frame frame = family_frame(500);
  frame.derive("grade", [&](std::size_t row) { return std::pow(frame["grade"][row], 2) / 4; });
  const Model model = frame.fit(
      {.formula = "grade ~ x", .group = "group", .family = "ordinal-probit"}, plain_classes(2));
  const Prediction found = predict(model, frame.table(), {.level = 0.8});
  EXPECT_NEAR(500 * mean_of(found.log_likelihood, std::identity()), model.criteria.log_likelihood,
              1e-6);
  const auto is_level = testing::AnyOf(0.25, 1, 2.25, 4, 6.25);
  EXPECT_THAT(found.lower, testing::Each(is_level));
  EXPECT_THAT(found.upper, testing::Each(is_level));
  EXPECT_THAT(draw_responses(model, frame.table(), 1).response, testing::Each(is_level));
  EXPECT_GT(check(model, {frame.table()}).p_value, 0.01);
  EXPECT_LT(check(frame.fit(model.specification, plain_classes(1)), {frame.table()}).p_value, 1e-6);
}

TEST(Ordinal, TheShapeSearchFindsUnevenLevels) {
  Frame frame;
  Random random(5);
  for (int row = 0; row < 600; ++row) {
    const double x = random.normal();
    const double hidden = x + random.normal();
    frame["x"].push_back(x);
    frame["y"].push_back(hidden < -1.5   ? 1
                         : hidden < -1.2 ? 2
                         : hidden < 1    ? 3
                         : hidden < 1.3  ? 4
                                         : 5);
  }
  FitOptions options;
  options.shape = Shape::kAuto;
  const Model model = model_from_json(to_json(frame.fit({"y ~ x"}, options)));
  EXPECT_EQ(model.criteria.k, 1);
  const Model direct =
      frame.fit({.formula = "y ~ x", .family = "ordinal-probit"}, plain_classes(1));
  EXPECT_EQ(model.specification, direct.specification);
  EXPECT_NEAR(model.criteria.log_likelihood, direct.criteria.log_likelihood, 1e-6);
  EXPECT_NEAR(predict(model, frame.table()).mean[0], predict(direct, frame.table()).mean[0], 1e-5);
  EXPECT_GT(check(model, {frame.table()}).p_value, 0.01);
}

// No row lies between the classes, so the likelihood is highest with an endless gap there.
TEST(Ordinal, ClassesThatShareNoLevelStillConverge) {
  Frame frame = family_frame(600);
  frame.derive("grade", [&](std::size_t row) {
    return row % 25 == 0 ? 10.0 + static_cast<double>(row % 13) : frame["grade"][row];
  });
  const Model model = frame.fit(kOrdinalLine, plain_classes(2));
  EXPECT_TRUE(model.converged);
  EXPECT_THAT(model.warnings, testing::Contains(testing::AnyOf(HasCode("unidentified-threshold"),
                                                               HasCode("upper-boundary"))));
  EXPECT_NO_THROW(model_from_json(to_json(model)));
}

TEST(Ordinal, RefusesWhatHasNoMeaning) {
  const Frame frame = family_frame(100);
  const auto is_refused = [&frame](Specification specification, const char* part) {
    specification.family = "ordinal-probit";
    return refuses([&] { frame.fit(specification, plain_classes(2)); }, part);
  };
  EXPECT_TRUE(is_refused({"grade ~ 1"}, "cannot be identified"));
  EXPECT_TRUE(is_refused({"trials ~ x"}, "one level"));
  EXPECT_TRUE(is_refused({"heavy ~ x"}, "at most 22"));
  EXPECT_TRUE(is_refused({"pmin(grade, 3) ~ x"}, "--levels"));
  EXPECT_TRUE(is_refused({.formula = "pmin(grade, 3) ~ x", .levels = {"1", "2"}}, "row "));
  EXPECT_TRUE(is_refused({.formula = "grade ~ x", .upper_limit = 3}, "continuous"));
  EXPECT_TRUE(refuses(
      [&] {
        frame.fit({.formula = "grade ~ x", .levels = {"1", "2"}});
      },
      "ordinal"));
}

TEST(Ordinal, ALevelWithNoRowsChangesNothingButIsNamed) {
  const Frame frame = family_frame(200);
  Specification wider = kOrdinalLine;
  wider.levels = {"1", "2", "2.5", "3", "4", "5"};
  const Model model = frame.fit(wider, plain_classes(1));
  EXPECT_NEAR(model.criteria.log_likelihood,
              frame.fit(kOrdinalLine, plain_classes(1)).criteria.log_likelihood, 1e-3);
  EXPECT_TRUE(warns(model, "lower-boundary", 1, "threshold_3"));
  EXPECT_NO_THROW(model_from_json(to_json(model)));
}

}  // namespace
}  // namespace wmlr::trial
