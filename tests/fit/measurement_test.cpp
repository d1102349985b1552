// Limits, rounding, a formula for σ and the gamma family, against a likelihood written out here.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <Eigen/LU>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

#include "fit/agreement.hpp"
#include "fit/everyday.hpp"
#include "wmlr/check.hpp"
#include "wmlr/error.hpp"
#include "wmlr/predict.hpp"
#include "wmlr/questions.hpp"
#include "wmlr/report.hpp"

namespace wmlr::trial {
namespace {

constexpr double kDegrees = 5;

// Calls use(law, y on that law's scale, the derivative of that in y).
double with_law(const Specification& model, double eta, double sigma, double y, const auto& use) {
  if (model.family == "gamma") {
    const double shape = 1 / (sigma * sigma);
    return use(boost::math::gamma_distribution(shape, std::exp(eta) / shape), std::max(y, 0.0),
               1.0);
  }
  return model.family == "t" ? use(boost::math::students_t(kDegrees), (y - eta) / sigma, 1 / sigma)
                             : use(boost::math::normal(), (y - eta) / sigma, 1 / sigma);
}

double likelihood_of(const Specification& model, double eta, double sigma, double y) {
  const double half = model.rounded_to.value_or(0) / 2;
  const auto below = [&](double end) {
    return with_law(model, eta, sigma, end, [](auto law, double z, double) { return cdf(law, z); });
  };
  if (model.lower_limit && y <= *model.lower_limit) return below(*model.lower_limit + half);
  if (model.upper_limit && y >= *model.upper_limit) return 1 - below(*model.upper_limit - half);
  if (half > 0) return below(y + half) - below(y - half);
  return with_law(model, eta, sigma, y,
                  [](auto law, double z, double slope) { return slope * pdf(law, z); });
}

// Rows whose noise grows with u. Pairs of rows share one of the classes.
Frame draw(const Specification& model, std::size_t rows, std::size_t classes, std::uint64_t seed) {
  Random random(seed);
  Frame frame;
  const bool gamma = model.family == "gamma";
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t group = row / 2;
    const double x = random.normal();
    const double u = 10 + random.normal();
    const double eta = (gamma ? 0.3 : 1) * (group % classes == 0 ? 4 + x : 6 - x);
    const double sigma =
        (gamma ? 0.15 : 0.5) * (model.sigma_formula.empty() ? 1 : std::exp(0.4 * (u - 10)));
    const double p = random.uniform();
    double y =
        with_law(model, eta, sigma, 0, [&](auto law, double, double) { return quantile(law, p); });
    y = gamma ? y : eta + sigma * y;
    if (const double step = model.rounded_to.value_or(0); step > 0) {
      y = step * std::round(y / step);
    }
    frame["x"].push_back(x);
    frame["u"].push_back(u);
    frame["y"].push_back(model.lower_limit ? std::max(y, 1.0) : y);
    frame["group"].push_back(static_cast<double>(group));
    frame["w"].push_back(static_cast<double>(1 + group % 3));
  }
  return frame;
}

FitOptions known_options(const Specification& model, std::size_t k) {
  FitOptions options = with_k(k);
  if (model.family == "t") {
    options.constraints.df = kDegrees;
  }
  return options;
}

std::vector<Specification> every_kind() {
  std::vector<Specification> all;
  for (const char* family : {"normal", "t", "gamma"}) {
    all.push_back({.formula = "y ~ x", .family = family, .sigma_formula = "~ u"});
    all.push_back({.formula = "y ~ x", .family = family, .lower_limit = 3, .upper_limit = 6.5});
    all.push_back({.formula = "y ~ x",
                   .family = family,
                   .sigma_formula = "~ u",
                   .lower_limit = 3,
                   .upper_limit = 7,
                   .rounded_to = 0.5});
  }
  all.push_back({.formula = "y ~ x", .family = "gamma"});
  return all;
}

class EveryKind : public testing::TestWithParam<Specification> {};

TEST_P(EveryKind, OneClassIsAtTheMaximumWithItsCurvatureForErrors) {
  const Specification& model = GetParam();
  Frame frame = draw(model, 300, 1, 1);
  FitOptions options = known_options(model, 1);
  options.covariance = Covariance::kObserved;
  const Model fitted = frame.fit(model, options);
  const Component& found = fitted.components[0];
  const bool formula = !model.sigma_formula.empty();
  Eigen::Vector4d at(found.coefficients[0], found.coefficients[1],
                     formula ? found.sigma_coefficients[0] : std::log(found.sigma),
                     formula ? found.sigma_coefficients[1] : 0);
  const auto log_likelihood = [&](const Eigen::Vector4d& by) {
    const Eigen::Vector4d b = at + by;
    double sum = 0;
    for (std::size_t row = 0; row < frame.rows(); ++row) {
      sum += std::log(likelihood_of(model, b[0] + b[1] * frame["x"][row],
                                    std::exp(b[2] + b[3] * frame["u"][row]), frame["y"][row]));
    }
    return sum;
  };
  EXPECT_NEAR(fitted.criteria.log_likelihood, log_likelihood(Eigen::Vector4d::Zero()), 1e-7);
  EXPECT_EQ(fitted.criteria.parameters, formula ? 4 : 3);

  constexpr double kStep = 1e-4;
  Eigen::Matrix4d curvature = Eigen::Matrix4d::Identity();
  for (int a = 0; a < (formula ? 4 : 3); ++a) {
    const Eigen::Vector4d one = kStep * Eigen::Vector4d::Unit(a);
    EXPECT_NEAR((log_likelihood(one) - log_likelihood(-one)) / (2 * kStep), 0, 1e-2) << a;
    for (int b = 0; b <= a; ++b) {
      const Eigen::Vector4d other = kStep * Eigen::Vector4d::Unit(b);
      curvature(a, b) = curvature(b, a) =
          (log_likelihood(one - other) + log_likelihood(other - one) - log_likelihood(one + other) -
           log_likelihood(-one - other)) /
          (4 * kStep * kStep);
    }
  }
  const Eigen::Vector4d errors = curvature.inverse().diagonal().cwiseSqrt();
  const Uncertainty spreads = found.uncertainty.value_or(Uncertainty());
  for (std::size_t term = 0; term < 2; ++term) {
    EXPECT_NEAR(spreads.coefficients.at(term).std_error / errors(term), 1, 1e-3);
    if (formula) {
      EXPECT_NEAR(spreads.sigma_coefficients.at(term).std_error / errors(2 + term), 1, 1e-3);
    }
  }
}

TEST_P(EveryKind, TwoClassesOfGroupsAreTheSameByWeightsBySitesAndFromTheFile) {
  Specification model = GetParam();
  model.group = "group";
  Frame frame = draw(model, 240, 2, 2);
  FitOptions options = known_options(model, 2);
  options.starts = 4;
  Specification weighted = model;
  weighted.group_weights = "w";
  const Model fitted = frame.fit(weighted, options);
  const double slope = model.family == "gamma" ? 0.3 : 1;
  EXPECT_TRUE(has_lines(fitted, {{4 * slope, slope, 0}, {6 * slope, -slope, 0}}, 0.25 * slope));

  // Each copy of a group goes to a site of its own.
  std::vector<Frame> sites;
  for (const double copy : {1, 2, 3}) {
    sites.push_back(frame.repeated([&](std::size_t row) { return frame["w"][row] >= copy; }));
  }
  model.group_scope = GroupScope::kLocal;
  EXPECT_TRUE(same_fit(
      fitted, fit({sites[0].table(), sites[1].table(), sites[2].table()}, model, options).model,
      1e-4));

  const Model saved = model_from_json(to_json(fitted));
  const std::vector<double> parts = predict(saved, frame.table()).log_likelihood;
  EXPECT_NEAR(std::reduce(parts.begin(), parts.end()), fitted.criteria.log_likelihood, 1e-6);
}

TEST_P(EveryKind, PredictionsAreTheMeanAndQuantilesOfItsOwnDraws) {
  const Specification& model = GetParam();
  Frame frame = draw(model, 200, 1, 3);
  const Model fitted = frame.fit(model, known_options(model, 1));
  for (const double x : {-1.0, 2.5}) {
    Frame rows;
    rows["x"].assign(20'000, x);
    rows["u"].assign(20'000, 11);
    std::vector<double> drawn = draw_responses(fitted, rows.table(), 1).response;
    std::ranges::sort(drawn);
    PredictOptions options;
    options.level = 0.8;
    const Prediction found = predict(fitted, slice(rows, 0, 1).table(), options);
    EXPECT_NEAR(found.mean[0], std::reduce(drawn.begin(), drawn.end()) / 20'000, 0.03);
    EXPECT_TRUE(drawn[1800] <= found.lower[0] && found.lower[0] <= drawn[2200]);
    EXPECT_TRUE(drawn[17'800] <= found.upper[0] && found.upper[0] <= drawn[18'200]);
    EXPECT_GE(drawn.front(), model.lower_limit.value_or(-HUGE_VAL));
    EXPECT_LE(drawn.back(), model.upper_limit.value_or(HUGE_VAL));
  }
}

TEST_P(EveryKind, TheCheckAcceptsTheRightModelAndRejectsOneClassForTwo) {
  const Specification& model = GetParam();
  const Frame frame = draw(model, 400, 1, 4);
  const Fit fitted = fit({frame.table()}, model, known_options(model, 1));
  EXPECT_GT(check(fitted.model, {frame.table()}).p_value, 0.005);
  EXPECT_GT(check(fitted.model, {draw(model, 400, 1, 5).table()}).p_value, 0.005);
  EXPECT_LT(check(fitted.model, {draw(model, 400, 2, 5).table()}).p_value, 1e-6);
  EXPECT_EQ(html_report(fitted.model, fitted.sample).find("nan"), std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(Measurement, EveryKind, testing::ValuesIn(every_kind()),
                         [](const auto& kind) {
                           return kind.param.family + (kind.param.lower_limit ? "Limits" : "") +
                                  (kind.param.rounded_to ? "Rounding" : "") +
                                  (kind.param.sigma_formula.empty() ? "" : "SigmaFormula");
                         });

TEST(Limits, WhatLiesBeyondOneChangesNothing) {
  const Specification model{.formula = "y ~ x", .family = "gamma", .lower_limit = 3.1};
  Frame frame = draw(model, 200, 1, 1);
  const Model expected = frame.fit(model, with_k(1));
  for (const double recorded : {0.0, 3.1, static_cast<double>(3.1F)}) {
    Frame changed = frame;
    changed.derive(
        "y", [&](std::size_t row) { return frame["y"][row] < 3.1 ? recorded : frame["y"][row]; });
    EXPECT_TRUE(same_fit(changed.fit(model, with_k(1)), expected, 0)) << recorded;
  }
}

// Terms that learn, and curves, read the predictors alone.
TEST(Limits, CutNoColumnButTheResponse) {
  Specification model{.formula = "y ~ scale(u) + poly(x, 2)", .family = "gamma"};
  const Frame frame = draw(model, 200, 1, 1);
  const Model plain = frame.fit(model, with_k(1));
  model.lower_limit = 0.5;  // No response is so low, and half of x is.
  const Model limited = frame.fit(model, with_k(1));
  EXPECT_TRUE(same_fit(limited, plain));
  const CurveOptions along{.along = "x"};
  // The limit itself lifts each mean by the law's small part below it.
  const auto means = [&along](const Model& of) {
    return std::get<std::vector<double>>(class_curves(of, along).columns[2].cells);
  };
  EXPECT_THAT(means(limited), testing::Pointwise(testing::DoubleNear(1e-3), means(plain)));
}

TEST(SigmaFormula, OfAFactorGivesEachLevelItsOwnNoise) {
  Frame frame = on_lines(120, {{1, 2, 0.3}, {5, -1, 2}});
  const Component both =
      frame.fit({.formula = "y ~ x * class", .sigma_formula = "~ class"}, with_k(1)).components[0];
  const double first = slice(frame.repeated([](std::size_t row) { return row % 2 == 0; }), 0, 60)
                           .fit({"y ~ x"}, with_k(1))
                           .components[0]
                           .sigma;
  const double second = frame.repeated([](std::size_t row) { return row % 2; })
                            .fit({"y ~ x"}, with_k(1))
                            .components[0]
                            .sigma;
  EXPECT_NEAR(both.sigma_coefficients[0], std::log(first), 1e-6);
  EXPECT_NEAR(both.sigma_coefficients[1], std::log(second / first), 1e-6);
}

TEST(SigmaFormula, MakesNoClassOfAFunnelOrOfARareLevel) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const Specification model{.formula = "y ~ x", .sigma_formula = "~ u + rare"};
    Frame frame = draw(model, 300, 1, seed);
    frame.derive("rare", [](std::size_t row) { return row % 50 == 0; });
    EXPECT_EQ(frame.fit(model, choosing_up_to(2)).criteria.k, 1) << seed;
  }
}

TEST(Measurement, ThatHasNoMeaningIsRefused) {
  const Frame frame = rated(on_lines(60, kCrossingLines, 1, 3), 5);
  const std::vector<Specification> refused = {
      {.formula = "y ~ x", .family = "poisson", .upper_limit = 5},
      {.formula = "y ~ x", .family = "poisson", .sigma_formula = "~ x"},
      {.formula = "y ~ x", .group = "group", .upper_limit = 5, .serial = "x"},
      {.formula = "y ~ x", .lower_limit = 4, .upper_limit = 2},
      {.formula = "y ~ x", .lower_limit = NAN},
      {.formula = "y ~ x", .lower_limit = 5},
      {.formula = "y ~ x", .family = "gamma", .lower_limit = 0},
      {.formula = "I(y - 1) ~ x", .family = "gamma"},
      {.formula = "y ~ x", .lower_limit = 1, .upper_limit = 2, .rounded_to = 1},
      {.formula = "y ~ x", .rounded_to = -1},
      {.formula = "y ~ x", .point_mass = 1, .lower_limit = 1},
      {.formula = "y ~ x", .sigma_formula = "~ 0 + x"},
      {.formula = "y ~ x", .sigma_formula = "~ 1"},
      {.formula = "y ~ x", .sigma_formula = "~ y"}};
  for (std::size_t index = 0; index < refused.size(); ++index) {
    EXPECT_THROW(frame.fit(refused[index], with_k(1)), InputError) << index;
  }
}

}  // namespace
}  // namespace wmlr::trial
