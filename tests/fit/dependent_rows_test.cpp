// Random effects in any family, their covariance across classes, and serial noise.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "common/messages.hpp"
#include "common/visits.hpp"
#include "wmlr/check.hpp"
#include "wmlr/error.hpp"
#include "wmlr/predict.hpp"

namespace wmlr::trial {
namespace {

FitOptions classes_of_subjects(std::size_t k, RandomCovariance how = RandomCovariance::kEach) {
  FitOptions options;
  options.k = k;
  options.starts = k == 1 ? 1 : 3;
  options.covariance = Covariance::kObserved;
  options.constraints.random_covariance = how;
  return options;
}

// The references are of these same rows. The first two are from glmer of lme4 with nAGQ = 25, and
// the others from lme and gls of nlme with method = "ML" and corExp(form = ~ t | id, nugget =
// TRUE).
TEST(DependentRows, AgreeWithLme4AndNlme) {
  struct Reference {
    Specification model;
    double log_likelihood;
    double slope;
    double slope_error;
    double variance;  // Of the random intercept.
    double share;
    double rate;
  };
  const Frame frame = visits_frame(60);
  const std::vector<Reference> references{
      {by_subject("count ~ t", "poisson", "~ 1"), -617.75776, 0.476444, 0.034029, 0.42130, 0, 0},
      {by_subject("yes ~ t", "binomial", "~ 1"), -172.43864, 0.859954, 0.177265, 3.11836, 0, 0},
      {by_subject("lasting ~ t", "normal", "~ 1", "t"), -319.21172, 0.593400, 0.046076, 0.32808,
       0.85450, 1.54373},
      {by_subject("lasting ~ t", "normal", "", "t"), -321.05401, 0.603907, 0.051726, 0, 0.81035,
       0.39965}};
  for (const Reference& known : references) {
    SCOPED_TRACE(known.model.formula + known.model.random);
    const Model model = frame.fit(known.model, classes_of_subjects(1));
    const Component& line = model.components[0];
    EXPECT_TRUE(model.converged);
    EXPECT_NEAR(model.criteria.log_likelihood, known.log_likelihood, 1e-4);
    EXPECT_NEAR(line.coefficients[1], known.slope, 1e-4);
    EXPECT_NEAR(line.uncertainty.value().coefficients[1].std_error / known.slope_error, 1, 0.01);
    if (known.variance > 0) {
      EXPECT_NEAR(line.random_covariance[0][0], known.variance, 1e-3);
    }
    if (known.rate > 0) {
      EXPECT_NEAR(line.shapes.at("serial_share"), known.share, 1e-3);
      EXPECT_NEAR(line.shapes.at("serial_rate") / known.rate, 1, 2e-3);
    }
  }
}

// A limit that no row reaches changes the method, and not the model.
TEST(DependentRows, HaveByQuadratureTheFitOfTheClosedForm) {
  const Frame frame = visits_frame(30);
  Specification roles = by_subject("level_sloped ~ t", "normal", "~ 1 + t");
  roles.row_weights = "w";
  const Model exact = frame.fit(roles, classes_of_subjects(1));
  roles.upper_limit = 100;
  const Model integrated = frame.fit(roles, classes_of_subjects(1));
  EXPECT_NEAR(integrated.criteria.log_likelihood, exact.criteria.log_likelihood, 1e-7);
  const auto& expected = exact.covariance_matrix.value().lower;
  for (std::size_t a = 0; a < expected.size(); ++a) {
    EXPECT_THAT(integrated.covariance_matrix.value().lower[a],
                testing::Pointwise(testing::DoubleNear(1e-6), expected[a]));
  }
  const Prediction one = predict(exact, frame.table(), {.level = 0.9});
  const Prediction other = predict(integrated, frame.table(), {.level = 0.9});
  EXPECT_THAT(other.own_curve, testing::Pointwise(testing::DoubleNear(1e-5), one.own_curve));
  EXPECT_THAT(other.upper, testing::Pointwise(testing::DoubleNear(2e-3), one.upper));
}

TEST(DependentRows, MayShareTheirCovarianceExactlyOrUpToAFactor) {
  using enum RandomCovariance;
  const Frame frame = visits_frame(60, 2);
  const Specification roles = by_subject("level_sloped ~ t", "normal", "~ 1 + t");
  const Model each = frame.fit(roles, classes_of_subjects(2));
  const Model proportional = frame.fit(roles, classes_of_subjects(2, kProportional));
  const Model common = frame.fit(roles, classes_of_subjects(2, kCommon));
  EXPECT_EQ(each.criteria.parameters, 13);
  EXPECT_EQ(proportional.criteria.parameters, 11);
  EXPECT_EQ(common.criteria.parameters, 10);
  EXPECT_GT(each.criteria.log_likelihood, proportional.criteria.log_likelihood);
  EXPECT_GT(proportional.criteria.log_likelihood, common.criteria.log_likelihood);
  const auto ratio = [](const Model& model, std::size_t a, std::size_t b) {
    return model.components[0].random_covariance[a][b] /
           model.components[1].random_covariance[a][b];
  };
  for (const std::size_t a : {0, 1}) {
    EXPECT_NEAR(ratio(common, a, 1), 1, 1e-9);
    EXPECT_NEAR(ratio(proportional, a, 1), ratio(proportional, 0, 0), 1e-9);
  }
  EXPECT_GT(std::abs(common.components[0].sigma - common.components[1].sigma), 0.1);

  FitOptions again = classes_of_subjects(2, kProportional);
  again.start = model_from_json(to_json(proportional));
  again.starts.reset();
  EXPECT_EQ(again.start->constraints.random_covariance, kProportional);
  EXPECT_NEAR(frame.fit(roles, again).history.front().log_likelihood,
              proportional.criteria.log_likelihood, 1e-5);
}

TEST(DependentRows, AreEachForecastFromTheOthers) {
  for (const Specification& roles :
       {by_subject("count ~ t", "poisson", "~ 1"), by_subject("amount ~ t", "gamma", "~ 1"),
        by_subject("lasting ~ t", "normal", "~ 1", "t")}) {
    SCOPED_TRACE(roles.formula);
    Frame frame = visits_frame(24, 2);
    const Model model = model_from_json(to_json(frame.fit(roles, classes_of_subjects(2))));
    const Prediction all = predict(model, frame.table(), {.level = 0.8});
    EXPECT_NEAR(std::reduce(all.log_likelihood.begin(), all.log_likelihood.end()),
                model.criteria.log_likelihood, 1e-5);
    for (std::size_t row = 0; row < frame.rows(); row += 6) {
      frame[model.response][row] = NAN;
    }
    const Prediction without = predict(model, frame.table(), {.level = 0.8});
    for (std::size_t row = 0; row < frame.rows(); row += 6) {
      EXPECT_NEAR(without.mean[row], all.mean[row], 1e-4 * std::abs(all.mean[row]));
      EXPECT_NEAR(without.own_curve[row], without.mean[row], 1e-9);
      EXPECT_NEAR(without.upper[row], all.upper[row], 1e-3 * std::abs(all.upper[row]));
    }
  }
}

// With such large counts, the quantile of a count is nearly that of its log-normal mean.
TEST(DependentRows, OfANewSubjectHaveTheLawOfThePopulation) {
  Frame frame = visits_frame(20);
  Model model = frame.fit(by_subject("count ~ t", "poisson", "~ 1"), classes_of_subjects(1));
  model.components[0].coefficients = {7, 0};
  model.components[0].random_covariance = {{0.25}};
  Frame fresh;
  fresh["t"] = {0};
  const Prediction forecast = predict(model, fresh.table(), {.level = 0.95});
  EXPECT_NEAR(forecast.mean[0] / std::exp(7 + 0.25 / 2), 1, 1e-6);
  EXPECT_NEAR(forecast.upper[0] / std::exp(7 + 1.96 * 0.5), 1, 0.005);
  EXPECT_NEAR(forecast.component_means[0] / std::exp(7), 1, 1e-12);
}

TEST(DependentRows, AreDrawnWithTheirCorrelation) {
  Model model =
      visits_frame(20).fit(by_subject("lasting ~ 1", "normal", "~ 1", "t"), classes_of_subjects(1));
  Component& line = model.components[0];
  line.coefficients = {0};
  line.sigma = 2;
  line.shapes = {{"serial_share", 0.75}, {"serial_rate", 0.5}};
  line.random_covariance = {{1}};
  Frame pairs;
  pairs["t"].resize(20'000);
  pairs.derive("t", [](std::size_t row) { return row % 2 == 0 ? 3 : 1; });
  pairs.derive("id", [](std::size_t row) { return row / 2; });
  const std::vector<double> y = draw_responses(model, pairs.table(), 1).response;
  double square = 0;
  double product = 0;
  for (std::size_t row = 0; row < y.size(); ++row) {
    square += y[row] * y[row] / 20'000;
    product += y[row] * y[row ^ 1U] / 20'000;
  }
  EXPECT_NEAR(square, 1 + 4, 0.15);
  EXPECT_NEAR(product, 1 + 3 * std::exp(-1), 0.15);
}

TEST(DependentRows, PassTheCheckOnlyInAModelThatAllowsForThem) {
  const Frame frame = visits_frame(120);
  const Frame fresh = visits_frame(120, 1, 2);
  for (Specification roles : {by_subject("count ~ t", "poisson", "~ 1"),
                              by_subject("lasting ~ t", "normal", "~ 1", "t")}) {
    SCOPED_TRACE(roles.formula);
    const Model model = frame.fit(roles, classes_of_subjects(1, RandomCovariance::kCommon));
    EXPECT_GT(check(model, {frame.table()}).p_value, 0.01);
    EXPECT_GT(check(model, {fresh.table()}).p_value, 0.01);
    roles.random = roles.serial = "";
    EXPECT_LT(check(frame.fit(roles, classes_of_subjects(1)), {frame.table()}).p_value, 1e-6);
  }
}

TEST(DependentRows, DoNotDependOnTheUnitOfTime) {
  Frame frame = visits_frame(30);
  frame.derive("seconds", [&](std::size_t row) { return 1.7e9 + 3e7 * frame["t"][row]; });
  const Model years =
      frame.fit(by_subject("lasting ~ t", "normal", "", "t"), classes_of_subjects(1));
  const Model seconds =
      frame.fit(by_subject("lasting ~ t", "normal", "", "seconds"), classes_of_subjects(1));
  EXPECT_NEAR(seconds.criteria.log_likelihood, years.criteria.log_likelihood, 1e-7);
  EXPECT_NEAR(3e7 * seconds.components[0].shapes.at("serial_rate"),
              years.components[0].shapes.at("serial_rate"), 1e-5);
}

TEST(DependentRows, OfCountsAreOnePopulationWithARandomIntercept) {
  FitOptions options;
  options.k = 1;
  options.k_max = 2;
  options.shape = Shape::kAuto;
  const Model model = visits_frame(30).fit(by_subject("count ~ t", "poisson", ""), options);
  EXPECT_EQ(model.criteria.k, 1);
  EXPECT_EQ(model.specification.random, "~ 1");
  EXPECT_EQ(model.constraints.random_covariance, RandomCovariance::kCommon);
}

TEST(DependentRows, AreRefusedWhereTheyHaveNoMeaning) {
  Frame frame = visits_frame(10);
  frame.derive("row", [](std::size_t row) { return row; });
  frame.derive("one", [](std::size_t /*row*/) { return 1; });
  const auto refuses = [&](const Specification& roles, const char* words,
                           RandomCovariance how = RandomCovariance::kEach) {
    EXPECT_THAT([&] { frame.fit(roles, classes_of_subjects(1, how)); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
  };
  refuses(by_subject("count ~ t", "poisson", "", "t"), "--serial needs --family normal");
  refuses(by_subject("level ~ t", "normal", "", "one"), "'one' is constant");
  refuses(by_subject("level ~ t", "normal", ""), "without --random", RandomCovariance::kCommon);
  refuses({.formula = "level ~ t", .serial = "t"}, "--serial needs --group");
  refuses({.formula = "level ~ t", .group = "row", .serial = "t"}, "groups of several rows");
  refuses({.formula = "level ~ t", .row_weights = "w", .group = "id", .serial = "t"},
          "--serial excludes --weights");
  refuses({.formula = "level ~ t", .group = "id", .upper_limit = 2, .serial = "t"},
          "--upper-limit excludes --serial");
  refuses({.formula = "yes ~ t", .group = "row", .family = "binomial", .random = "~ 1"},
          "cannot be told from the noise");
}

}  // namespace
}  // namespace wmlr::trial
