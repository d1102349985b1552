// Data on which the likelihood has no proper maximum, and requests that cannot be met.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "common/frame.hpp"
#include "common/recovery.hpp"
#include "fit/agreement.hpp"
#include "front/helpers.hpp"
#include "wmlr/error.hpp"

namespace wmlr::trial {
namespace {

class EveryRule : public testing::TestWithParam<Method> {
 protected:
  static Model fit_lines(const Frame& frame, std::size_t k) {
    Model model = frame.fit({"y ~ x1"}, options_for({.k = k}, GetParam()));
    EXPECT_EQ(model.components.size(), k);
    for (const double figure : figures_of(model)) {
      EXPECT_TRUE(std::isfinite(figure));
    }
    return model;
  }

  static Frame one_line(std::size_t n) {
    return Frame(simulate({.n = n, .d = 1, .k = 1, .intercept = true}));
  }
};

INSTANTIATE_TEST_SUITE_P(Fit, EveryRule,
                         testing::Values(Method::kAuto, Method::kWmlr, Method::kEm, Method::kGem));

TEST_P(EveryRule, ReturnsNoiselessLinesWithAWarning) {
  Frame frame = one_line(90);
  frame.derive("y", [&](std::size_t row) {
    return row % 3 == 0 ? 1 - frame["x1"][row] : 2 * frame["x1"][row];
  });
  const Model model = fit_lines(frame, 2);
  EXPECT_NEAR(model.components[0].coefficients[1], 2, 1e-6);
  EXPECT_NEAR(model.components[1].coefficients[0], 1, 1e-6);
  EXPECT_TRUE(warns(model, Says("component 2 fits its 30 rows exactly")));
}

TEST_P(EveryRule, NamesTheComponentOfAResponseThatIsOftenZero) {
  Frame frame = one_line(200);
  frame.derive("y", [&](std::size_t row) { return row % 5 < 2 ? 0 : frame["y"][row]; });
  const Model model = fit_lines(frame, 2);
  EXPECT_NEAR(model.components[1].weight, 0.4, 1e-4);
  EXPECT_TRUE(warns(model, "exact-fit", 2));
}

TEST_P(EveryRule, PrefersASoundFitToOneCollapsedOnRepeatedRows) {
  const Frame frame(simulate({.n = 150, .d = 1, .intercept = true, .seed = 3}));
  const Model model = fit_lines(frame.repeated([](std::size_t row) { return row < 2 ? 6 : 1; }), 2);
  EXPECT_FALSE(model.criteria.degenerate);
  EXPECT_GT(model.components[1].weight, 0.3);
}

TEST_P(EveryRule, NamesASurplusComponent) {
  FitOptions options = options_for({.k = 2}, GetParam());
  options.constraints.sigma = 3;
  const Model model = one_line(200).fit({"y ~ x1"}, options);
  EXPECT_TRUE(model.criteria.degenerate);
  EXPECT_TRUE(warns(model, "coinciding-components"));
  EXPECT_TRUE(warns(model, "no-standard-errors"));
  EXPECT_FALSE(model.components[0].uncertainty);
}

TEST_P(EveryRule, StaysFiniteOnAConstantResponse) {
  Frame frame = one_line(40);
  frame.derive("y", [](std::size_t /*row*/) { return 7; });
  const Model model = fit_lines(frame, 1);
  EXPECT_NEAR(model.components[0].coefficients[0], 7, 1e-9);
  EXPECT_TRUE(warns(model, "exact-fit"));
}

TEST_P(EveryRule, ReturnsAPreciseLineThatIsFarMoreLikelyThanAnySoundFit) {
  const Simulation data =
      simulate({.n = 400, .d = 1, .weights = {82, 18}, .sigmas = {1, 0.02}, .intercept = true});
  const Model model = fit_lines(Frame(data), 2);
  EXPECT_NEAR(model.components[1].sigma, 0.02, 0.006);
  EXPECT_FALSE(model.criteria.degenerate);
  EXPECT_TRUE(warns(model, "narrow-component"));
}

TEST(Warnings, NameAnOutlierThatHasAComponentToItself) {
  Frame frame(simulate({.n = 300, .d = 1, .intercept = true}));
  frame["y"][0] = 1e4;
  FitOptions options = options_for({.k = 1});
  options.k_max = 3;
  options.constraints.equal_sigma = true;
  const Model model = frame.fit({"y ~ x1"}, options);
  EXPECT_EQ(warning_of(model, "outliers").place, "frame, row 1");
  EXPECT_TRUE(warns(model, "nearly-empty-component", 3));
  EXPECT_NEAR(model.components[0].sigma, 1, 0.15);
}

TEST(Warnings, TakeThePlaceOfSandwichErrorsFromOneGroup) {
  const auto fit_groups = [](std::size_t small_class) {
    Frame frame(simulate({.n = 900, .d = 1, .k = 1, .group_size = 30}));
    frame.derive(
        "y", [&](std::size_t row) { return frame["y"][row] + (row < 30 * small_class ? 9 : 0); });
    FitOptions options;
    options.k = 2;
    options.covariance = Covariance::kSandwich;
    return frame.fit({"y ~ x1", "", "", "", "group"}, options);
  };
  const Model one = fit_groups(1);
  EXPECT_FALSE(one.components[1].uncertainty);
  EXPECT_TRUE(warns(one, "no-sandwich-errors", 2));
  const Model five = fit_groups(5);
  EXPECT_TRUE(five.components[1].uncertainty);
  EXPECT_TRUE(warns(five, "few-sandwich-groups"));
}

TEST(Warnings, NameALevelThatOneClassLacks) {
  const Simulation data = simulate({.n = 400, .norm = 50, .intercept = true});
  Frame frame(data);
  frame.derive("flag", [&](std::size_t row) { return row % 20 == 0 && data.classes[row] == 0; });
  EXPECT_TRUE(warns(frame.fit({"y ~ x1 + x2", "~ flag"}), "class-separation", 0, "flag"));
}

TEST(Starts, ThatFailAreCountedAndTheRestGoOn) {
  const Simulation data = simulate({});
  FitOptions options;
  options.starts = 4;
  options.start = data.truth;
  options.start->components[1].coefficients = {1e9, 1e9};
  const Model model = fit_simulated(data, options);
  EXPECT_EQ(model.search.failed, 1);
  EXPECT_FALSE(model.criteria.degenerate);
}

TEST(Starts, ThatAllLoseAComponentGiveATypedError) {
  const Simulation data = simulate({});
  FitOptions options;
  options.start = data.truth;
  options.start->components[1].coefficients = {1e9, 1e9};
  EXPECT_THROW(fit_simulated(data, options), FitError);
}

TEST(Input, ThatCannotBeFittedIsNamed) {
  Frame frame(simulate({.n = 20}));
  frame.derive("sum", [&](std::size_t row) { return frame["x1"][row] - 2 * frame["x2"][row]; });
  frame.derive("year", [](std::size_t /*row*/) { return 2020.1; });
  frame.derive("huge", [&](std::size_t row) { return 1e170 * frame["x1"][row]; });
  EXPECT_TRUE(
      refuses([&] { frame.fit({"y ~ x1 + x2 + sum"}); }, "'sum' is collinear with 'x1', 'x2'"));
  EXPECT_TRUE(refuses([&] { frame.fit({"y ~ x1 + year"}); }, "'year' is constant"));
  EXPECT_TRUE(refuses([&] { frame.fit({"y ~ huge"}); }, "'huge'"));
  frame.derive("tiny", [&](std::size_t row) { return 1e-170 * frame["x1"][row]; });
  EXPECT_TRUE(refuses([&] { frame.fit({"y ~ tiny"}); }, "'tiny' are too small"));
  EXPECT_TRUE(refuses([&] { frame.fit({"tiny ~ x2"}); }, "'tiny' are too small"));
  EXPECT_TRUE(refuses([&] { frame.fit({"y ~ x1 + x2"}, options_for({.k = 6})); }, "too few rows"));
}

TEST(Input, WithMissingCellsGivesTheFitOfItsCompleteRows) {
  Frame frame(simulate({.n = 200}));
  const Frame complete = frame.repeated([](std::size_t row) { return row > 2; });
  frame["y"][0] = frame["x2"][1] = frame["x2"][2] = std::numeric_limits<double>::quiet_NaN();
  const Model model = frame.fit({"y ~ x1 + x2"});
  EXPECT_TRUE(same_fit(model, complete.fit({"y ~ x1 + x2"})));
  EXPECT_EQ(model.rows_dropped, 3);
  ASSERT_EQ(model.missing.size(), 2);
  for (const MissingCells& cells : model.missing) {
    EXPECT_EQ(cells.rows, cells.column == "y" ? 1 : 2);
  }
}

}  // namespace
}  // namespace wmlr::trial
