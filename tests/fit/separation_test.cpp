// Separation is named where the likelihood has no maximum, and nowhere else.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "fit/agreement.hpp"
#include "fit/everyday.hpp"
#include "wmlr/questions.hpp"

namespace wmlr::trial {
namespace {

constexpr const char* kOfResponses = "separation";
constexpr const char* kOfClasses = "class-separation";

// A chance event, a count and two clear classes, none of which has to do with the year.
Frame over_years() {
  Frame frame = on_lines(200, {{1, 2, 0.5}, {12, -1, 0.5}});
  Random random(2);
  frame.derive("year", [&](std::size_t /*row*/) { return 2000 + random.below(20); });
  frame.derive("event", [&](std::size_t /*row*/) { return random.below(2); });
  frame.derive("count", [&](std::size_t /*row*/) { return random.below(6); });
  return frame;
}

TEST(Separation, IsTheSameForAnySpellingOfTheTermsAndAnyErrors) {
  Frame frame = over_years();
  frame.derive("middle", [&](std::size_t row) { return std::abs(frame["year"][row] - 2010) < 5; });
  frame.derive("split",
               [&](std::size_t row) { return frame["x"][row] + 30 * frame["middle"][row]; });
  for (const std::string terms : {"year + I(year^2)", "poly(year, 2)"}) {
    for (const Covariance covariance :
         {Covariance::kObserved, Covariance::kSandwich, Covariance::kNone}) {
      FitOptions options = with_k(1);
      options.covariance = covariance;
      const auto of = [&](const std::string& response, const char* family) {
        return frame.fit({.formula = response + " ~ " + terms, .family = family}, options);
      };
      EXPECT_FALSE(warns(of("event", "binomial"), kOfResponses)) << terms;
      EXPECT_FALSE(warns(of("count", "poisson"), kOfResponses)) << terms;
      EXPECT_TRUE(warns(of("middle", "binomial"), kOfResponses)) << terms;
    }
    EXPECT_FALSE(warns(frame.fit({"y ~ x", "~ " + terms}), kOfClasses)) << terms;
    EXPECT_TRUE(warns(frame.fit({"split ~ 1", "~ " + terms}), kOfClasses)) << terms;
  }
}

TEST(Separation, IsFoundInOneRareLevelOfManyRows) {
  Frame frame = on_lines(50'000, {{0, 0, 1}});
  frame.derive("rare", [](std::size_t row) { return row < 3; });
  frame.derive("y", [](std::size_t row) { return row < 3 ? 0 : row % 7; });
  const Specification counts{.formula = "y ~ x + rare", .family = "poisson"};
  EXPECT_TRUE(warns(frame.fit(counts, with_k(1)), kOfResponses));
  frame["y"][0] = 1;
  EXPECT_FALSE(warns(frame.fit(counts, with_k(1)), kOfResponses));
}

// Groups of low counts and of high counts. The low ones at f = 1 have only zeros, and no high one
// has g = 1.
TEST(Separation, IsOfTheClassThatHasItAndNotOfALevelThatAClassLacks) {
  Frame frame = on_lines(480, {{0, 0, 1}, {0, 0, 1}}, 1, 8);
  frame.derive("f", [](std::size_t row) { return row % 8 == 0; });
  frame.derive("g", [](std::size_t row) { return row / 8 % 4 == 0; });
  frame.derive("y", [&](std::size_t row) {
    return frame["class"][row] == 1 ? 40 + row % 9 : row % 8 == 0 ? 0 : row % 3;
  });
  const auto with = [&](const char* formula, const char* shared) {
    return frame.fit({.formula = formula, .shared = shared, .group = "group", .family = "poisson"});
  };
  const Model model = with("y ~ f", "");
  const bool low_first = model.components[0].coefficients[0] < 2;
  EXPECT_EQ(static_cast<bool>(warns(model, kOfResponses, 1)), low_first);
  EXPECT_EQ(static_cast<bool>(warns(model, kOfResponses, 2)), !low_first);
  EXPECT_FALSE(warns(with("y ~ f", "f"), kOfResponses));
  EXPECT_FALSE(warns(with("y ~ g", ""), kOfResponses));
}

// Three lines are too many for these rows, so one can pass through a few of them.
TEST(NoMaximum, AFormulaThatLetsSigmaVanishIsHeldAndTheRestConverges) {
  std::size_t held = 0;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    FitOptions options = with_k(3);
    options.starts = 3;
    const Model model = on_lines(20, {{0, 1, 0.5}}, seed)
                            .fit({.formula = "y ~ x", .sigma_formula = "~ x"}, options);
    EXPECT_TRUE(model.converged) << seed;
    held += warns(model, "collapsing-component") ? 1 : 0;
  }
  EXPECT_GT(held, 0U);
}

// In the class with the higher y, nobody dies and everybody says yes.
TEST(Separation, OfAWholeClassIsNamedAsThatAndGivesNoMean) {
  Frame frame = on_lines(120, {{0, 0, 1}, {0, 0, 1}, {12, 0, 1}});
  Random random(2);
  frame.derive("dead", [&](std::size_t row) { return frame["class"][row] < 2; });
  frame.derive("time", [&](std::size_t /*row*/) { return -std::log(random.uniform()); });
  frame.derive("yes", [&](std::size_t row) { return frame["class"][row] > 0; });
  Specification responses{"y ~ 1"};
  responses.other_responses = {{.formula = "Surv(time, dead) ~ 1", .family = "weibull"},
                               {.formula = "yes ~ 1", .family = "binomial"}};
  FitOptions options = with_k(2);
  options.starts = 4;
  const Model model = frame.fit(responses, options);
  ASSERT_EQ(model.warnings.size(), 2U);
  EXPECT_THAT(to_string(model.warnings[0]), testing::HasSubstr("component 2 has no events"));
  EXPECT_THAT(to_string(model.warnings[1]), testing::HasSubstr("2 has the highest response"));
  const auto means = std::get<std::vector<double>>(table_of(model, "responses").columns[2].cells);
  EXPECT_THAT(means, testing::ElementsAre(testing::Gt(11), testing::IsNan(), 1));
  EXPECT_TRUE(
      std::isnan(model.other_responses[0].components[1].uncertainty.value().sigma.std_error));
}

}  // namespace
}  // namespace wmlr::trial
