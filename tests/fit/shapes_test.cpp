// With no k, a fit tells classes from the shape of one population.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>

#include "analyse/questions/finding.hpp"
#include "fit/everyday.hpp"
#include "model/families/family.hpp"
#include "wmlr/error.hpp"

namespace wmlr::trial {
namespace {

using ResponseAt = std::function<double(double line, double x, Random&)>;

// One population has the line x. Two have 1 + 2x and −1 − 2x, and take the groups of 5 in turn.
Frame shaped(std::size_t k, const ResponseAt& response, std::size_t rows = 600) {
  Frame frame = on_lines(
      rows, k == 1 ? std::vector<Line>{{0, 1, 0}} : std::vector<Line>{{1, 2, 0}, {-1, -2, 0}}, 3,
      5);
  Random random(4);
  frame.derive("y",
               [&](std::size_t row) { return response(frame["y"][row], frame["x"][row], random); });
  return frame;
}

std::string added_to(const Model& model) {
  std::string options;
  for (const NamedOption& option : model.shape.value().added) {
    options += as_flag(option) + ' ';
  }
  return options;
}

double bent_response(double line, double x, Random& random) {
  return line + 0.7 * x * x + random.normal();
}

double funnel_response(double line, double x, Random& random) {
  return line + std::exp(x / 2) * random.normal();
}

double skewed_response(double line, double /*x*/, Random& random) {
  return line + 2 * std::exp(random.normal() / 2);
}

struct NamedShape {
  std::string name;
  std::string option;
  ResponseAt response;
};

class EveryShape : public testing::TestWithParam<NamedShape> {};

INSTANTIATE_TEST_SUITE_P(
    Shapes, EveryShape,
    testing::Values(NamedShape{"skew", "--family skewed", skewed_response},
                    NamedShape{"tails", "--family t",
                               [](double line, double, Random& random) {
                                 return line +
                                        t_family().draw({.sigma = 0.7, .shapes = {3}}, random);
                               }},
                    NamedShape{"edges", "--family flat",
                               [](double line, double, Random& random) {
                                 return line + 3.4 * random.uniform();
                               }},
                    NamedShape{"logarithm", "--family lognormal",
                               [](double line, double, Random& random) {
                                 return std::exp(line / 2 + 0.7 * random.normal());
                               }},
                    NamedShape{"funnel", "--sigma-formula '~ x'", funnel_response},
                    NamedShape{"bend", "--bends 'bend(x, ", bent_response},
                    NamedShape{"ceiling", "--upper-limit 1.7",
                               [](double line, double, Random& random) {
                                 return std::min(line + random.normal(), 1.7);
                               }},
                    NamedShape{"overdispersion", "--family negative-binomial",
                               [](double line, double, Random& random) {
                                 return negative_binomial_family().draw(
                                     {.eta = 1 + line / 2, .shapes = {3}}, random);
                               }},
                    NamedShape{"zeros", "--zero-inflated",
                               [](double line, double, Random& random) {
                                 return random.uniform() < 0.3
                                            ? 0
                                            : poisson_family().draw({2 + line / 3}, random);
                               }}),
    [](const auto& each) { return each.param.name; });

TEST_P(EveryShape, IsNoClassAndHidesNone) {
  for (const std::size_t k : {1, 2}) {
    const Model model = shaped(k, GetParam().response).fit({"y ~ x"}, {});
    EXPECT_EQ(model.criteria.k, k);
    EXPECT_THAT(added_to(model), testing::HasSubstr(GetParam().option)) << k;
  }
}

// A line of many terms can pass through as many rows, where a sharp peak or a formula for σ gains.
// Some of many predictors also seem to bend.
TEST(Shapes, NormalDataWithFewRowsForEachTermGetsNone) {
  for (const SimulateOptions& setting :
       {SimulateOptions{.n = 150, .d = 40, .k = 1}, {.n = 300, .d = 40, .k = 1, .seed = 2}}) {
    const Simulation data = simulate(setting);
    const Model model = fit(data.sites(1), data.truth.specification, {}).model;
    EXPECT_EQ(model.criteria.k, 1);
    EXPECT_EQ(added_to(model), "");
  }
}

// A few rows are far out in each of these predictors.
TEST(Shapes, NoFormulaForSigmaClosesInOnRowsOfHighLeverage) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const Simulation data =
        simulate({.n = 150, .d = 24, .k = 1, .x = PredictorLaw::kLogNormal, .seed = seed});
    const Model model = fit(data.sites(1), data.truth.specification, {}).model;
    EXPECT_EQ(model.criteria.k, 1);
    EXPECT_EQ(model.specification.sigma_formula, "");
  }
}

TEST(Shapes, PlainClassesGetNone) {
  for (const std::vector<Line>& lines :
       {std::vector<Line>{{0, 1, 1}},
        kCrossingLines,
        {{0, 1, 1}, {4, 1, 1}},
        {{0, 1, 1}, {6, 1, 1}, {12, 1, 1}, {18, 1, 1}, {24, 1, 1}}}) {
    const Frame frame = on_lines(600, lines);
    const Model model = frame.fit({"y ~ x"}, {});
    EXPECT_EQ(added_to(model), "");
    EXPECT_NEAR(model.criteria.log_likelihood,
                frame.fit({"y ~ x"}, with_k(lines.size())).criteria.log_likelihood, 1e-4);
  }
}

TEST(Shapes, ASubjectsEffectIsNoClass) {
  Frame frame = on_lines(600, {{0, 1, 1}}, 1, 5);
  frame.derive("y", [&](std::size_t row) { return frame["y"][row] + Random(9, row / 5).normal(); });
  const Model model = frame.fit({.formula = "y ~ x", .group = "group"}, {});
  EXPECT_EQ(model.criteria.k, 1);
  EXPECT_EQ(model.specification.random, "~ 1");
}

TEST(Shapes, AFewRowsMakeNoShapedClasses) {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Model model = on_lines(10, {{0, 1, 1}}, seed).fit({"y ~ x"}, {});
    EXPECT_TRUE(model.criteria.k == 1 || added_to(model).empty()) << seed;
  }
}

TEST(Shapes, ACountWithAnExposureGetsAFamilyOfCounts) {
  Frame frame = on_lines(300, {{0, 0.5, 0}});
  Random random(2);
  frame.derive("t", [](std::size_t row) { return 1 + row % 20; });
  frame.derive("y", [&](std::size_t row) {
    return poisson_family().draw({frame["y"][row] + std::log(frame["t"][row])}, random);
  });
  const Model model = frame.fit({"y ~ x + offset(log(t))"}, {});
  EXPECT_EQ(added_to(model), "--family poisson ");
  EXPECT_NEAR(model.components[0].coefficients[1], 0.5, 0.05);
}

// An offset and most families give a design further columns, which must not hide a heap.
TEST(Shapes, ACeilingIsFoundWhateverElseTheDesignHolds) {
  for (const double per_unit : {100.0, 1e9 / 7}) {
    Frame frame = on_lines(400, {{9, 1, 1}});
    frame.derive("y", [&](std::size_t row) {
      const double y = std::round(per_unit * frame["y"][row % 50 == 0 ? 0 : row]) / per_unit;
      return std::min(y, 10.0);
    });
    frame.derive("zero", [](std::size_t /*row*/) { return 0; });
    for (const Specification& written : {Specification{"y ~ x"},
                                         {"y ~ x + offset(zero)"},
                                         {.formula = "y ~ x", .family = "gamma"}}) {
      const Model model = frame.fit(written, {});
      EXPECT_EQ(model.specification.upper_limit, 10) << written.formula << written.family;
      EXPECT_EQ(model.criteria.k, 1);
    }
  }
}

TEST(Shapes, HeavyTailsOnTheLogScaleAreNoClass) {
  const Frame frame = shaped(
      1,
      [](double line, double /*x*/, Random& random) {
        return std::exp(line + t_family().draw({.sigma = 0.3, .shapes = {4}}, random));
      },
      2000);
  const Model model = frame.fit({"y ~ x"}, {});
  EXPECT_EQ(model.criteria.k, 1);
  EXPECT_TRUE(model.shape.value().rows.at(1).gains_too_little);
}

TEST(Shapes, ATypoIsNotCalledAClass) {
  Frame frame = on_lines(300, {{0, 1, 1}});
  frame["y"][7] = 1000;
  EXPECT_THAT(report::finding_of(frame.fit({"y ~ x"}, {})), testing::StartsWith("One population"));
}

TEST(Shapes, EvenlySpreadWholeNumbersAreOnePopulation) {
  Frame frame = on_lines(690, {{0, 1, 1}});
  frame.derive("y", [](std::size_t row) { return 1977 + row % 23; });
  EXPECT_EQ(frame.fit({"y ~ 1"}, {}).criteria.k, 1);
}

TEST(Shapes, NoiseDoesNotCloseInOnOneRepeatedRow) {
  Frame frame = on_lines(30, {{0, 1, 1}});
  frame["x"][0] = 3;
  frame.derive("w", [](std::size_t row) { return row == 0 ? 1000 : 1; });
  const Model model = frame.fit({.formula = "y ~ x", .row_weights = "w"}, {});
  for (const Component& component : model.components) {
    EXPECT_TRUE(component.sigma_coefficients.empty() ||
                std::abs(component.sigma_coefficients[1]) < 10);
  }
}

TEST(Shapes, ACurveThatReachesATypoIsDoubted) {
  Frame frame = on_lines(600, {{0, 1, 1}});
  frame["x"][7] = 50;
  EXPECT_THAT(report::finding_of(frame.fit({"y ~ x"}, {})),
              testing::HasSubstr("may rest on a far value of x"));
}

TEST(Shapes, ATypoAmongZerosAndOnesIsNamed) {
  Frame frame = on_lines(300, {{0, 1, 1}});
  frame.derive("y", [&](std::size_t row) { return row == 7 ? 11 : frame["y"][row] > 0 ? 1 : 0; });
  const std::vector<Message> warnings = frame.fit({"y ~ x"}, {}).warnings;
  const auto stray = std::ranges::find(warnings, "stray-levels", &Message::code);
  ASSERT_NE(stray, warnings.end());
  EXPECT_EQ(stray->detail, "11");
}

TEST(Shapes, ASmallCountGetsNoCeiling) {
  std::size_t ceilings = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    Frame frame = on_lines(100, {{0.3, 0.3, 0}}, seed);
    Random random(seed);
    frame.derive("y",
                 [&](std::size_t row) { return poisson_family().draw({frame["y"][row]}, random); });
    ceilings += frame.fit({"y ~ x"}, {}).specification.upper_limit ? 1 : 0;
  }
  EXPECT_LE(ceilings, 1);
}

// Each class has the slope 1, and lies lower and further to the right than the one before.
TEST(Shapes, ClassesAlongAPredictorAreNoCurve) {
  Frame frame = on_lines(450, {{0, 1, 0.7}});
  frame.derive("x", [&](std::size_t row) { return frame["x"][row] + (row % 3 == 0 ? 3.5 : 0); });
  frame.derive("y", [&](std::size_t row) { return frame["y"][row] - (row % 3 == 0 ? 2 : 0); });
  const Model model = frame.fit({"y ~ x"}, {});
  ASSERT_EQ(model.criteria.k, 2);
  EXPECT_EQ(added_to(model), "--class-formula '~ x' ");
  EXPECT_NEAR(model.components[1].coefficients[1], 1, 0.2);
}

TEST(Shapes, TheChosenModelIsOneThatCanBeAskedFor) {
  const Frame frame = shaped(2, [](double line, double x, Random& random) {
    return 0.7 * x * x + funnel_response(line, x, random);
  });
  const Model chosen = frame.fit({"y ~ x"}, {});
  EXPECT_THAT(report::direct_call(chosen, as_flag),
              testing::MatchesRegex("-k 2 --bends '.*' --sigma-formula '~ x' --equal-shape"));
  FitOptions options = with_k(2);
  options.constraints.equal_shape = true;
  const Model direct = frame.fit(chosen.specification, options);
  EXPECT_NEAR(direct.criteria.log_likelihood, chosen.criteria.log_likelihood, 1e-5);
  EXPECT_FALSE(direct.shape);
  EXPECT_EQ(to_json(model_from_json(to_json(chosen))), to_json(chosen));
}

// A bend is orthogonal to the line, so one class keeps the coefficients of least squares.
TEST(Shapes, ABendLeavesTheCoefficientsTheirMeaning) {
  const Frame frame = shaped(1, bent_response);
  const Model bent = frame.fit({"y ~ x"}, {});
  const Model line = frame.fit({"y ~ x"}, with_k(1));
  EXPECT_NEAR(bent.components[0].coefficients[0], line.components[0].coefficients[0], 1e-6);
  EXPECT_NEAR(bent.components[0].coefficients[1], line.components[0].coefficients[1], 1e-6);
  EXPECT_THAT(report::finding_of(bent),
              testing::StartsWith("One population: y is normal around a curve in x."));
}

TEST(Shapes, OnlyTheScoreChoosesOneAndOnlyAlongWithK) {
  const Frame frame = shaped(1, skewed_response);
  FitOptions plain;
  plain.shape = Shape::kPlain;
  FitOptions by_bic;
  by_bic.criterion = Criterion::kBic;
  for (const FitOptions& options : {plain, by_bic, with_k(2)}) {
    const Model model = frame.fit({"y ~ x"}, options);
    EXPECT_EQ(model.specification.family, "normal");
    EXPECT_GT(model.criteria.k, 1);
  }
  by_bic.shape = Shape::kAuto;
  EXPECT_THROW(frame.fit({"y ~ x"}, by_bic), InputError);

  FitOptions named;
  named.keep_family = true;
  EXPECT_EQ(frame.fit({"y ~ x"}, named).specification.family, "normal");
}

TEST(Shapes, SitesAndCountsOfRowsChangeNothing) {
  Frame frame = shaped(2, bent_response, 300);
  const auto times = [](std::size_t row) { return 1 + row % 2; };
  frame.derive("times", times);
  const Frame copies = frame.repeated(times);
  const Model pooled = copies.fit({"y ~ x"}, {});
  const Frame first = slice(copies, 0, 100);
  const Frame rest = slice(copies, 100, copies.rows());
  for (const Model& other : {fit({rest.table(), first.table()}, {"y ~ x"}).model,
                             frame.fit({.formula = "y ~ x", .row_weights = "times"}, {})}) {
    EXPECT_EQ(added_to(other), added_to(pooled));
    EXPECT_NEAR(other.criteria.log_likelihood, pooled.criteria.log_likelihood, 1e-4);
  }
}

}  // namespace
}  // namespace wmlr::trial
