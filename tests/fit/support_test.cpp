// What the data cannot support is named, and the rest of the fit survives.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <numeric>

#include "fit/agreement.hpp"
#include "fit/everyday.hpp"
#include "front/helpers.hpp"

namespace wmlr::trial {
namespace {

File csv_of(Frame frame, const ScratchFolder& folder, const std::string& name) {
  std::string text = "y,x,group\n";
  for (std::size_t row = 0; row < frame.rows(); ++row) {
    text += fmt::format("{},{},{}\n", frame["y"][row], frame["x"][row], frame["group"][row]);
  }
  return {folder.write(name, text)};
}

TEST(UnusualRows, AreNotFoundInDataFromTheModel) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    EXPECT_EQ(on_lines(150, kCrossingLines, seed).fit({"y ~ x"}).warnings, std::vector<Message>());
  }
}

TEST(UnusualRows, AreNamedByTheirLinesAcrossFilesDroppedRowsAndGroups) {
  Frame frame = on_lines(240, {{1, 2, 0.5}});
  frame.derive("group", [](std::size_t row) { return row / 120 * 100 + (119 - row % 120) % 30; });
  frame["y"][3] = frame["x"][125] = NAN;
  frame["y"][10] = 23;
  frame["y"][150] = -21;
  const ScratchFolder folder;
  const File first = csv_of(slice(frame, 0, 120), folder, "first.csv");
  const File second = csv_of(slice(frame, 120, 240), folder, "second.csv");
  for (const char* group : {"", "group"}) {
    const Model model = fit({first, second}, {.formula = "y ~ x", .group = group}, with_k(1)).model;
    EXPECT_TRUE(warns(model, Says(fmt::format("2 rows have an outlying 'y', far from every large "
                                              "component ({}, line 12; {}, line 32); ",
                                              first.path, second.path))));
  }
}

TEST(UnusualRows, IncludeATypoInAPredictor) {
  Frame frame = on_lines(150, {{1, 2, 0.5}});
  frame["y"][0] = NAN;
  frame["x"][40] = 250;
  const ScratchFolder folder;
  const File file = csv_of(frame, folder, "typo.csv");
  const Model model = fit({file}, {"y ~ x"}, with_k(1)).model;
  EXPECT_TRUE(warns(model, Says("1 row has extreme leverage, with 'x'")));
  EXPECT_EQ(warning_of(model, "leverage").place, file.path + ", line 42");
}

TEST(UnusualRows, AreSoughtInAColumnAndNotInItsPowers) {
  for (const char* formula : {"y ~ I(x^4) + I(x^3) + x", "y ~ poly(x, 5)", "y ~ bs(x, df = 7)"}) {
    for (std::uint64_t seed = 1; seed <= 8; ++seed) {
      const Model model = on_lines(300, {{1, 2, 0.5}}, seed).fit({formula}, with_k(1));
      EXPECT_FALSE(warns(model, "leverage")) << formula << ", seed " << seed;
    }
  }
  Frame frame = on_lines(150, {{1, 2, 0.5}});
  frame["x"][40] = 25;
  const Model model = frame.fit({"y ~ I(x^2) + x"}, with_k(1));
  EXPECT_TRUE(warns(model, "leverage", 0, "x"));
  EXPECT_FALSE(warns(model, "leverage", 0, "I(x^2)"));
  EXPECT_TRUE(warns(frame.fit({"y ~ poly(x, 2)"}, with_k(1)), "leverage"));
}

TEST(UnusualRows, WithACodeForMissingStopTheFitUntilNaDropsThem) {
  Frame frame = on_lines(120, kCrossingLines);
  frame["x"][4] = frame["x"][77] = -999;
  const ScratchFolder folder;
  File file = csv_of(frame, folder, "coded.csv");
  EXPECT_THROW(fit({file}, {"y ~ x"}), InputError);
  file.format.missing = {"-999"};
  EXPECT_TRUE(has_lines(fit({file}, {"y ~ x"}).model, kCrossingLines, 0.3));
}

TEST(UnusualRows, ThatTakeAComponentLeaveTheLinesUnbent) {
  Frame frame = on_lines(120, kCrossingLines);
  frame["y"][5] = 95;
  const Model model = frame.fit({"y ~ x"}, with_k(3));
  EXPECT_EQ(warning_of(model, "outliers").place, "frame, row 6");
  for (const Line& line : kCrossingLines) {
    EXPECT_NEAR(with_slope(model, line.slope).coefficients[1], line.slope, 0.2);
    EXPECT_NEAR(with_slope(model, line.slope).sigma, line.sigma, 0.15);
  }
}

TEST(UnusualRows, AsAFarPairGetAMeanOfTheirOwnAndAWarning) {
  Frame frame = on_lines(100, {{0, 0, 1}});
  frame["y"][20] = 9.1;
  frame["y"][60] = 9.7;
  for (const bool equal_sigma : {false, true}) {
    FitOptions options;
    options.k = 2;
    options.constraints.equal_sigma = equal_sigma;
    const Model model = frame.fit({"y ~ 1"}, options);
    EXPECT_NEAR(model.components[1].coefficients[0], 9.4, 1e-3);
    EXPECT_EQ(warning_of(model, "outliers").place, "frame, rows 21 and 61");
  }
}

// Clear classes of 12 groups each. Only class 0 has groups with f = 1.
Frame level_in_one_class() {
  Frame frame = on_lines(144, {{1, 2, 0.5}, {12, -1, 0.5}}, 1, 6);
  frame.derive("f", [](std::size_t row) { return row / 6 % 4 == 0; });
  return frame;
}

// The default errors allow for groups, which a line on its own rows does not have.
FitOptions with_observed_errors(std::size_t k) {
  FitOptions options = with_k(k);
  options.covariance = Covariance::kObserved;
  return options;
}

Component line_of_class(Frame frame, double number, const std::string& formula) {
  return frame.repeated([&](std::size_t row) { return frame["class"][row] == number; })
      .fit({formula}, with_observed_errors(1))
      .components[0];
}

TEST(NotEstimable, IsALevelThatAClassLacksAndNothingElse) {
  const Frame frame = level_in_one_class();
  const Model model =
      frame.fit({.formula = "y ~ x + factor(f)", .group = "group"}, with_observed_errors(2));
  const Component& lacking = with_slope(model, -1);
  EXPECT_TRUE(
      warns(model, "not-estimable", &lacking - model.components.data() + 1, model.terms[2]));
  EXPECT_TRUE(std::isnan(error_of(lacking, 2)));
  EXPECT_TRUE(same_line(lacking, line_of_class(frame, 1, "y ~ x")));
  EXPECT_TRUE(same_line(with_slope(model, 2), line_of_class(frame, 0, "y ~ x + factor(f)")));
}

TEST(NotEstimable, AreSeparatedLogOddsWhileTheLinesKeepTheirErrors) {
  const Frame frame = level_in_one_class();
  const Model model = frame.fit({.formula = "y ~ x", .class_formula = "~ f", .group = "group"},
                                with_observed_errors(2));
  EXPECT_TRUE(warns(model, "class-separation", 0, "f"));
  EXPECT_TRUE(same_line(with_slope(model, 2), line_of_class(frame, 0, "y ~ x")));
  EXPECT_TRUE(same_line(with_slope(model, -1), line_of_class(frame, 1, "y ~ x")));
}

TEST(NotEstimable, IsTheEmptyCellOfAnInteraction) {
  Frame frame = on_lines(150, kCrossingLines);
  frame.derive("a", [](std::size_t row) { return row / 2 % 3 == 1; });
  frame.derive("b", [](std::size_t row) { return row / 2 % 3 == 2; });
  const Model model = frame.fit({"y ~ x + factor(a) * factor(b)"});
  const Model without = frame.fit({"y ~ x + factor(a) + factor(b)"});
  EXPECT_TRUE(warns(model, "aliased-terms", 0, model.terms.back()));
  EXPECT_NEAR(model.criteria.bic, without.criteria.bic, 1e-6);
  for (const Line& line : kCrossingLines) {
    EXPECT_TRUE(same_line(with_slope(model, line.slope), with_slope(without, line.slope)));
  }
}

// In a balanced design the intercept is the mean of the groups' means, with the usual error.
TEST(NotEstimable, IsNotTheMeanOfGroupsWithPreciseRepeats) {
  Frame frame = on_lines(90, {{0, 0, 0.01}}, 1, 3);
  frame.derive(
      "y", [&](std::size_t row) { return frame["y"][row] + 100 * std::sin(frame["group"][row]); });
  const double mean = mean_of(frame["y"], std::identity());
  double squares = 0;
  for (std::size_t row = 0; row < frame.rows(); row += 3) {
    squares += std::pow(std::reduce(&frame["y"][row], &frame["y"][row] + 3) / 3 - mean, 2);
  }
  const Model model =
      frame.fit({.formula = "y ~ 1", .group = "group", .random = "~ 1"}, with_observed_errors(1));
  EXPECT_FALSE(warns(model, testing::AnyOf(HasCode("aliased-terms"), HasCode("not-estimable"),
                                           HasCode("log-odds-not-estimable"))));
  EXPECT_NEAR(error_of(model.components[0], 0) / (std::sqrt(squares) / 30), 1, 1e-3);
}

// The log of a Poisson mean has the error 1/√(the sum of its counts).
TEST(NotEstimable, IsNotALevelOfSmallCountsBesideHugeOnes) {
  Frame frame;
  frame["f"].resize(40);
  frame.derive("f", [](std::size_t row) { return row < 20; });
  frame.derive("y", [](std::size_t row) { return (row < 20 ? 1'000'000'000 : 1) + row % 2; });
  const Model model = frame.fit({.formula = "y ~ f", .family = "poisson"}, with_k(1));
  EXPECT_FALSE(warns(model, testing::AnyOf(HasCode("aliased-terms"), HasCode("not-estimable"),
                                           HasCode("log-odds-not-estimable"))));
  EXPECT_NEAR(error_of(model.components[0], 0), 1 / std::sqrt(30), 1e-4);
}

TEST(Coefficients, ThatRestOnAHandfulOfRowsAreNamed) {
  Frame frame = on_lines(120, {{1, 2, 0.5}});
  frame.derive("rare", [](std::size_t row) { return row < 3; });
  EXPECT_TRUE(warns(frame.fit({"y ~ x + rare"}, with_k(1)), "rare-terms", 1, "rare"));
}

TEST(Coefficients, OfAFactorTimesADateCodeAreThoseOfLeastSquares) {
  Frame frame = on_lines(80, {{1, 0, 0.5}, {3, 0, 0.5}});
  frame.derive("day", [](std::size_t row) { return 20250301 + row % 27; });
  // Each level has a simple regression of its own.
  std::vector<double> slopes;
  double squares = 0;
  for (const std::size_t level : {0U, 1U}) {
    Frame own = frame.repeated([=](std::size_t row) { return row % 2 == level; });
    const double mean_day = mean_of(own["day"], std::identity());
    const double mean_y = mean_of(own["y"], std::identity());
    double xx = 0;
    double xy = 0;
    for (std::size_t row = 0; row < own.rows(); ++row) {
      xx += std::pow(own["day"][row] - mean_day, 2);
      xy += (own["day"][row] - mean_day) * (own["y"][row] - mean_y);
      squares += std::pow(own["y"][row] - mean_y, 2);
    }
    slopes.push_back(xy / xx);
    squares -= xy * xy / xx;
  }
  const Model model = frame.fit({"y ~ factor(class) * day"}, with_k(1));
  EXPECT_NEAR(model.components[0].coefficients[2], slopes[0], 1e-6);
  EXPECT_NEAR(model.components[0].coefficients[3], slopes[1] - slopes[0], 1e-6);
  EXPECT_NEAR(model.criteria.log_likelihood,
              -40 * (std::log(2 * std::numbers::pi * squares / 80) + 1), 1e-4);
}

TEST(Groups, GiveEachClassItsSizeInGroups) {
  Frame frame = on_lines(180, {{1, 2, 0.5}, {1, 2, 0.5}, {12, -1, 0.5}}, 1, 6);
  // The smaller class has the larger groups.
  frame = frame.repeated([&](std::size_t row) { return frame["class"][row] == 2 || row % 6 < 2; });
  const Model model = frame.fit({.formula = "y ~ x", .group = "group"});
  EXPECT_NEAR(with_slope(model, 2).effective_groups.value_or(0), 20, 1e-6);
  EXPECT_NEAR(with_slope(model, 2).effective_rows, 40, 1e-6);
  EXPECT_NEAR(with_slope(model, -1).effective_groups.value_or(0), 10, 1e-6);
  EXPECT_NEAR(with_slope(model, -1).effective_rows, 60, 1e-6);
}

TEST(Groups, WhoseRowsDependOnEachOtherGetAWarningOnObservedErrors) {
  FitOptions observed = with_k(1);
  observed.covariance = Covariance::kObserved;
  Frame frame = on_lines(400, {{1, 2, 0.5}}, 1, 10);
  const Specification grouped{.formula = "y ~ x", .group = "group"};
  EXPECT_FALSE(warns(frame.fit(grouped, observed), "larger-sandwich-errors"));
  frame.derive("y",
               [&](std::size_t row) { return frame["y"][row] + std::sin(frame["group"][row]); });
  EXPECT_TRUE(warns(frame.fit(grouped, observed), "larger-sandwich-errors"));
}

}  // namespace
}  // namespace wmlr::trial
