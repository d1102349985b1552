// Survival times, amounts with zeros, and forecasts that keep to the response's own range.
#include <gtest/gtest.h>

#include <cmath>

#include "common/family_cases.hpp"
#include "common/messages.hpp"
#include "front/helpers.hpp"
#include "present/first_part.hpp"
#include "wmlr/check.hpp"
#include "wmlr/predict.hpp"
#include "wmlr/questions.hpp"

namespace wmlr::trial {
namespace {

FitOptions observed_fit(std::size_t k) {
  FitOptions options;
  options.k = k;
  options.starts = 4;
  options.covariance = Covariance::kObserved;
  return options;
}

const std::vector<double>& curve_column(const ResultTable& table, const char* name) {
  return std::get<std::vector<double>>(
      std::ranges::find(table.columns, name, &ResultColumn::name)->cells);
}

// A Weibull with σ = 1 is exponential, and its mean is then the total time over the events.
TEST(Survival, AnExponentialHasItsClosedForm) {
  Frame frame = family_frame(200);
  FitOptions options = observed_fit(1);
  options.constraints.sigma = 1;
  const Model model = frame.fit({.formula = "Surv(time, event) ~ 1", .family = "weibull"}, options);
  const double events = 200 * mean_of(frame["event"], std::identity());
  const double mean = 200 * mean_of(frame["time"], std::identity()) / events;
  EXPECT_NEAR(model.components[0].coefficients[0], std::log(mean), 1e-6);
  EXPECT_NEAR(model.criteria.log_likelihood, -events * (std::log(mean) + 1), 1e-8);
  EXPECT_NEAR(model.components[0].uncertainty.value().coefficients[0].std_error,
              1 / std::sqrt(events), 1e-6);
  const Prediction found = predict(model, frame.table());
  EXPECT_NEAR(found.mean[0], mean, 1e-5);
  EXPECT_NEAR(200 * mean_of(found.log_likelihood, std::identity()), model.criteria.log_likelihood,
              1e-8);
}

TEST(Survival, NewRowsNeedNoEvent) {
  Frame frame = family_frame(200);
  const Model model =
      frame.fit({.formula = "Surv(time, event) ~ x", .family = "weibull"}, observed_fit(2));
  const Prediction seen = predict(model, frame.table());
  frame["event"][0] = NAN;
  EXPECT_EQ(predict(model, frame.table()).mean, seen.mean);
  frame.columns.erase("event");
  const Prediction unseen = predict(model, frame.table());
  EXPECT_EQ(unseen.mean, seen.mean);
  EXPECT_EQ(unseen.probabilities, unseen.priors);
  EXPECT_THAT(unseen.warnings, testing::Contains(HasCode("no-event-column")));
}

TEST(Survival, CensoringIsNoMisfitAndNoOutlier) {
  const Frame frame = family_frame(1000);
  const Specification times{.formula = "Surv(time, event) ~ x", .family = "weibull"};
  const Model model = frame.fit(times, observed_fit(2));
  EXPECT_THAT(model.warnings, testing::IsEmpty());
  EXPECT_GT(check(model, {frame.table()}).p_value, 0.01);
  EXPECT_LT(check(frame.fit(times, observed_fit(1)), {frame.table()}).p_value, 1e-6);
}

// Two thirds are censored. With one end for all of a row's copies, or with ends that ignore the
// groups' effects, these checks reject.
TEST(Survival, WeightsAndRandomEffectsAreNoMisfit) {
  Frame frame;
  Random random(1);
  for (std::size_t group = 0; group < 100; ++group) {
    const double effect = random.normal();
    for (std::size_t member = 0; member < 4; ++member) {
      const double time = std::exp(1 + effect + random.normal() / 2);
      frame["id"].push_back(static_cast<double>(group));
      frame["time"].push_back(std::min(time, 1.7));
      frame["dead"].push_back(time < 1.7 ? 1 : 0);
    }
  }
  const auto p_value = [](const Frame& rows, Specification specification) {
    specification.formula = "Surv(time, dead) ~ 1";
    specification.family = "lognormal";
    return check(rows.fit(specification, observed_fit(1)), {rows.table()}).p_value;
  };
  EXPECT_GT(p_value(frame, {.formula = "", .group = "id", .random = "~ 1"}), 0.01);
  EXPECT_LT(p_value(frame, {.formula = "", .group = "id"}), 1e-4);
  frame.derive("w", [&](std::size_t row) {
    const std::vector<double>& dead = frame["dead"];
    const bool is_first =
        row == static_cast<std::size_t>(std::ranges::find(dead, 0) - dead.begin());
    return dead[row] == 1 ? 1 : is_first ? std::ranges::count(dead, 0) : 0;
  });
  EXPECT_GT(p_value(frame, {.formula = "", .row_weights = "w"}), 0.01);
}

TEST(Survival, NamesWhatCannotBeEstimated) {
  Frame frame = family_frame(200);
  const auto fit_of = [&frame](Specification specification,
                               const FitOptions& options = observed_fit(1)) {
    specification.family = "lognormal";
    return frame.fit(specification, options);
  };
  EXPECT_TRUE(refuses([&] { fit_of({"Surv(time, event > 1) ~ x"}); }, "cannot be identified"));
  EXPECT_TRUE(refuses([&] { fit_of({"Surv(time, event + 1) ~ x"}); }, "not 0 or 1"));
  EXPECT_TRUE(refuses([&] { fit_of({"Surv(other, event) ~ x"}); }, "not above 0"));
  EXPECT_TRUE(refuses([&] { fit_of({"Surv(time) ~ x"}); }, "Surv(time, event)"));
  EXPECT_TRUE(refuses([&] { fit_of({"Surv(w, time, event) ~ x"}); }, "Surv(time, event)"));
  EXPECT_TRUE(refuses([&] { fit_of({.formula = "Surv(time, event) ~ x", .upper_limit = 3}); },
                      "--upper-limit"));
  EXPECT_TRUE(refuses([&] { frame.fit({"Surv(time, event) ~ x"}); }, "--family weibull"));
  FitOptions tested = observed_fit(1);
  tested.k_max = 2;
  tested.criterion = Criterion::kBootstrap;
  EXPECT_TRUE(refuses([&] { fit_of({"Surv(time, event) ~ x"}, tested); }, "censored"));
  frame.derive("spared", [&](std::size_t row) { return frame["event"][row] == 0 && row < 40; });
  EXPECT_TRUE(warns(fit_of({"Surv(time, event) ~ x + spared"}), "separation"));
}

TEST(TwoParts, AreALogisticRegressionAndTheFitOfTheOtherRows) {
  Frame frame = family_frame(300);
  const Frame spenders = frame.repeated([&](std::size_t row) { return frame["cost"][row] > 0; });
  const Model any =
      frame.fit({.formula = "I(cost > 0) ~ other", .family = "binomial"}, observed_fit(1));
  const Table predictors{"new rows", 1, {{"x", Numbers{frame["x"].data()}}}};
  for (const char* family : {"gamma", "lognormal"}) {
    const Model whole = frame.fit(
        {.formula = "cost ~ x", .class_formula = "~ other", .family = family, .point_mass = 0},
        observed_fit(1));
    const Model amounts = spenders.fit({.formula = "cost ~ x", .family = family}, observed_fit(1));
    EXPECT_NEAR(whole.criteria.aic, any.criteria.aic + amounts.criteria.aic, 1e-6);
    const ResultTable first_part = report::first_part_table(whole);
    EXPECT_NEAR(curve_column(first_part, "estimate").at(0), any.components[0].coefficients[0],
                1e-5);
    EXPECT_NEAR(curve_column(first_part, "lower").at(1),
                any.components[0].uncertainty.value().coefficients[1].lower, 1e-5);
    const Prediction found = predict(whole, frame.table(), {.level = 0.9});
    EXPECT_NEAR(found.mean[0],
                predict(any, frame.table()).mean[0] * predict(amounts, predictors).mean[0], 1e-4);
    EXPECT_EQ(found.lower[0], 0);
  }
}

// Here the terms say nothing of the class of a spender, so one logistic equation is right.
TEST(TwoParts, SeveralClassesKeepTheEquationForAnySpending) {
  const Frame frame = family_frame(600);
  const Model any =
      frame.fit({.formula = "I(cost > 0) ~ other", .family = "binomial"}, observed_fit(1));
  const ResultTable table = report::first_part_table(frame.fit(
      {.formula = "cost ~ x", .class_formula = "~ other", .family = "lognormal", .point_mass = 0},
      observed_fit(2)));
  for (std::size_t term = 0; term < 2; ++term) {
    const double error = any.components[0].uncertainty.value().coefficients[term].std_error;
    EXPECT_NEAR(curve_column(table, "estimate").at(term), any.components[0].coefficients[term],
                0.1 * error);
    EXPECT_NEAR(curve_column(table, "std_error").at(term), error, 0.02 * error);
  }
}

TEST(TwoParts, TheShapeSearchGivesTheZerosTheirEquation) {
  Frame frame;
  Random random(6);
  for (int row = 0; row < 400; ++row) {
    const double x = random.normal();
    frame["x"].push_back(x);
    frame["y"].push_back(random.uniform() < 1 / (1 + std::exp(x)) ? 0
                                                                  : std::exp(random.normal() - x));
  }
  FitOptions options = observed_fit(1);
  options.k_max = 2;
  options.shape = Shape::kAuto;
  const Model model = frame.fit({"y ~ x"}, options);
  EXPECT_EQ(model.criteria.k, 1);
  EXPECT_EQ(
      model.specification,
      (Specification{
          .formula = "y ~ x", .class_formula = "~ x", .family = "lognormal", .point_mass = 0}));
}

TEST(TwoParts, TheScoreDoesNotDependOnTheUnits) {
  Frame frame = family_frame(300);
  const Specification costs{.formula = "cost ~ x", .family = "gamma", .point_mass = 0};
  const auto penalty = [&] {
    const Criteria criteria = frame.fit(costs, observed_fit(2)).criteria;
    return criteria.score.value() - criteria.bic;
  };
  const double in_units = penalty();
  frame.derive("cost", [&](std::size_t row) { return 1e6 * frame["cost"][row]; });
  EXPECT_NEAR(penalty(), in_units, 1e-3);
}

TEST(TwoParts, AGroupMayNotMixZerosWithAmounts) {
  const Frame frame = family_frame(100);
  EXPECT_TRUE(refuses(
      [&] {
        frame.fit({.formula = "cost ~ x", .group = "group", .family = "gamma", .point_mass = 0});
      },
      "whole groups"));
  EXPECT_TRUE(
      refuses([&] { frame.fit({.formula = "cost ~ x", .family = "gamma"}); }, "--point-mass 0"));
}

// Probabilities of whole numbers cannot beat those of the table of their own frequencies.
TEST(WholeNumbers, NoDensityMakesASpikeOnTheirCommonestValue) {
  Frame frame;
  Random random(7);
  std::map<double, double> rows;
  for (int row = 0; row < 400; ++row) {
    frame["y"].push_back(std::ceil(-3 * std::log(random.uniform())));
    ++rows[frame["y"].back()];
  }
  double saturated = 0;
  for (const auto& [value, count] : rows) {
    saturated += count * std::log(count / 400);
  }
  const Model model = frame.fit({.formula = "y ~ 1", .family = "skewed"}, observed_fit(1));
  EXPECT_TRUE(model.converged);
  EXPECT_GT(model.components[0].shapes.at("skew"), 0.3);
  EXPECT_LT(model.criteria.log_likelihood, saturated);
  FitOptions options = observed_fit(1);
  options.k_max = 3;
  for (const Component& part :
       frame.fit({.formula = "y ~ 1", .family = "lognormal"}, options).components) {
    EXPECT_GT(part.sigma * std::exp(part.coefficients[0]), 0.4) << "in steps";
  }
}

TEST(OwnUnits, ALoggedResponseForecastsAsTheLognormalDoes) {
  const Frame frame = family_frame(200);
  const Model direct = frame.fit({.formula = "wage ~ x", .family = "lognormal"}, observed_fit(2));
  const Prediction expected = predict(direct, frame.table(), {.level = 0.9, .variance = true});
  const ResultTable curve = class_curves(direct, {.along = "x"});
  for (const char* formula : {"log(wage) ~ x", "log10(wage / 100) ~ x"}) {
    const Model model = frame.fit({formula}, observed_fit(2));
    const Prediction found =
        predict(model, frame.table(), {.level = 0.9, .original_scale = true, .variance = true});
    EXPECT_NEAR(found.mean[3] / expected.mean[3], 1, 1e-5);
    EXPECT_NEAR(found.component_means[3] / expected.component_means[3], 1, 1e-5);
    EXPECT_NEAR(found.upper[3] / expected.upper[3], 1, 1e-5);
    EXPECT_NEAR(found.variance[3] / expected.variance[3], 1, 1e-5);
    const ResultTable undone = class_curves(model, {.along = "x", .original_scale = true});
    EXPECT_NEAR(curve_column(undone, "lower")[5] / curve_column(curve, "lower")[5], 1, 1e-5);
  }
  const PredictOptions undo{.level = 0.9, .original_scale = true};
  const Prediction heavy = predict(
      frame.fit({.formula = "log(wage) ~ x", .family = "t"}, observed_fit(1)), frame.table(), undo);
  EXPECT_TRUE(std::isnan(heavy.mean[0]));
  EXPECT_GT(heavy.lower[0], 0);
  EXPECT_THAT(heavy.warnings, testing::Contains(HasCode("no-mean")));
  for (const char* formula : {"wage ~ x", "log(wage / w) ~ x", "log(1 / wage) ~ x"}) {
    EXPECT_TRUE(
        refuses([&] { predict(frame.fit({formula}, observed_fit(1)), frame.table(), undo); },
                "--original-scale"));
  }
}

// log of the mean is η + σ²/2, whose variance at the centre is σ²/n + σ⁴/2n.
TEST(OwnUnits, TheBandOfALognormalMeanCountsTheErrorOfSigma) {
  Frame frame = family_frame(200);
  const Model model = frame.fit({.formula = "wage ~ x", .family = "lognormal"}, observed_fit(1));
  const double centre = mean_of(frame["x"], std::identity());
  const ResultTable curve =
      class_curves(model, {.along = "x", .lowest = centre, .highest = centre});
  const double variance = std::pow(model.components[0].sigma, 2);
  EXPECT_NEAR(std::log(curve_column(curve, "upper")[0] / curve_column(curve, "mean")[0]),
              1.959964 * std::sqrt((variance + variance * variance / 2) / 200), 1e-5);
}

TEST(OwnUnits, CurvesKeepWithinTheLimits) {
  const Model model = family_frame(200).fit(
      {.formula = "curve ~ x", .lower_limit = 0, .upper_limit = 2.5}, observed_fit(2));
  const ResultTable curve = class_curves(model, {.along = "x", .lowest = -50, .highest = 50});
  for (const char* column : {"mean", "lower", "upper"}) {
    EXPECT_THAT(curve_column(curve, column),
                testing::Each(testing::AllOf(testing::Ge(0), testing::Le(2.5))));
  }
  EXPECT_NEAR(std::ranges::max(curve_column(curve, "mean")), 2.5, 1e-9);
}

}  // namespace
}  // namespace wmlr::trial
