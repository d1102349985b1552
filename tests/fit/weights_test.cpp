// The three kinds of weight: of rows, of groups, and of a survey.
#include <gtest/gtest.h>

#include <array>
#include <map>

#include "fit/agreement.hpp"
#include "fit/everyday.hpp"

namespace wmlr::trial {
namespace {

void expect_same_score(const Model& one, const Model& other) {
  EXPECT_NEAR(one.criteria.score.value_or(NAN), other.criteria.score.value_or(NAN), 1e-3);
}

void expect_the_fit_of_its_rows(Frame table, const std::vector<Line>& lines) {
  const Model weighted = table.fit({.formula = "y ~ x", .row_weights = "w"}, choosing_up_to(3));
  const Model repeated = table.repeated([&](std::size_t row) { return table["w"][row]; })
                             .fit({"y ~ x"}, choosing_up_to(3));
  EXPECT_TRUE(has_lines(repeated, lines, 0.3));
  EXPECT_TRUE(same_fit(weighted, repeated));
  expect_same_score(weighted, repeated);
}

TEST(RowWeights, GiveTheFitAndScoreOfRepeatedRows) {
  Frame frame = on_lines(120, kCrossingLines);
  frame.derive("w", [](std::size_t row) { return 1 + row % 5 / 3; });
  expect_the_fit_of_its_rows(frame, kCrossingLines);
}

TEST(RowWeights, OfATableOfCountsGiveTheFitAndScoreOfItsRows) {
  const std::vector<Line> lines = {{20, 4, 2}, {30, -3, 2}};
  Random random(1);
  std::map<std::pair<double, double>, double> counts;
  for (std::size_t row = 0; row < 2000; ++row) {
    const Line& line = lines[row % 2];
    const auto x = static_cast<double>(random.below(4));
    ++counts[{x, std::round(line.intercept + line.slope * x + line.sigma * random.normal())}];
  }
  Frame table;
  for (const auto& [cell, count] : counts) {
    table["x"].push_back(cell.first);
    table["y"].push_back(cell.second);
    table["w"].push_back(count);
  }
  expect_the_fit_of_its_rows(table, lines);
}

TEST(RowWeights, ThatAreNotWholeAreSamplingWeights) {
  Frame frame = on_lines(120, kCrossingLines, 1, 3);
  frame.derive("w", [](std::size_t row) { return 0.01 * static_cast<double>(1 + row / 3 % 5); });
  const Model of_rows = frame.fit({.formula = "y ~ x", .row_weights = "w"});
  EXPECT_TRUE(same_fit(of_rows, frame.fit({.formula = "y ~ x", .sampling_weights = "w"})));
  EXPECT_EQ(of_rows.specification.sampling_weights, "w");
  EXPECT_TRUE(warns(of_rows, "fractional-weights"));
  EXPECT_TRUE(same_fit(frame.fit({.formula = "y ~ x", .group = "group", .group_weights = "w"}),
                       frame.fit({.formula = "y ~ x", .group = "group", .sampling_weights = "w"})));
}

// Each weight is 1 over its row's variance, on a scale that would make them 30 times as many rows.
TEST(RowWeights, OfPrecisionGiveIntervalsThatCover) {
  int covered = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    Frame frame = on_lines(200, {{0, 0, 1}}, seed);
    Random random(seed, 1);
    frame.derive("w", [&](std::size_t) { return 30 * std::exp(random.normal() / 2); });
    frame.derive("y",
                 [&](std::size_t row) { return frame["y"][row] / std::sqrt(frame["w"][row]); });
    const Component line =
        frame.fit({.formula = "y ~ x", .row_weights = "w"}, with_k(1)).components[0];
    covered += std::abs(line.coefficients[1]) < 1.96 * error_of(line, 1) ? 1 : 0;
  }
  EXPECT_NEAR(covered, 190, 8);
}

TEST(RowWeights, InTheThousandsDrawNoClassThroughTwoRows) {
  const std::vector<Line> lines = {{1, 1, 0.7}, {4, 0.2, 0.7}};
  Frame frame = on_lines(200, lines);
  Random random(3);
  frame.derive("w", [&](std::size_t) { return std::round(2000 * std::exp(random.normal() / 2)); });
  const Model model = frame.fit({.formula = "y ~ x", .row_weights = "w"}, choosing_up_to(3));
  EXPECT_TRUE(has_lines(model, lines, 0.35));
  EXPECT_TRUE(
      warns(model, testing::AnyOf(HasCode("heavy-weights"), HasCode("weights-as-repeats"))));
  EXPECT_NEAR(model.criteria.score.value_or(0) / model.criteria.bic, 1, 0.1);
}

TEST(GroupWeights, GiveTheFitAndScoreOfRepeatedSubjects) {
  Frame frame = on_lines(120, {{1, 1, 1}, {2.5, 0, 1}}, 1, 4);
  frame.derive("w", [](std::size_t row) { return 1 + row / 4 % 3; });
  Frame copies = frame.repeated([&](std::size_t row) { return frame["w"][row]; });
  // A row's copies are neighbours, and each goes to a subject of its own.
  std::size_t copy = 0;
  copies.derive("subject", [&](std::size_t row) {
    copy = row > 0 && copies["x"][row] == copies["x"][row - 1] ? copy + 1 : 0;
    return copies["group"][row] + static_cast<double>(100 * copy);
  });
  const Model weighted = frame.fit({.formula = "y ~ x", .group = "group", .group_weights = "w"});
  const Model repeated = copies.fit({.formula = "y ~ x", .group = "subject"});
  EXPECT_EQ(weighted.observations, 60);
  EXPECT_TRUE(same_fit(weighted, repeated));
  expect_same_score(weighted, repeated);

  const Model by_rows = frame.fit({.formula = "y ~ x", .row_weights = "w", .group = "group"});
  EXPECT_FALSE(same_fit(weighted, by_rows));
}

TEST(SamplingWeights, GiveTheSameFitOnAnyScale) {
  Frame frame = on_lines(120, kCrossingLines);
  const auto fit_on_scale = [&frame](double scale) {
    frame.derive("w", [=](std::size_t row) { return scale * static_cast<double>(1 + row % 5); });
    return frame.fit({.formula = "y ~ x", .sampling_weights = "w"}, choosing_up_to(2));
  };
  const Model model = fit_on_scale(1);
  EXPECT_TRUE(has_lines(model, kCrossingLines, 0.3));
  for (const double scale : {1e-4, 7e4}) {
    const Model scaled = fit_on_scale(scale);
    EXPECT_TRUE(same_fit(model, scaled)) << scale;
    expect_same_score(model, scaled);
  }
}

// The expected values are from R's survey package, 4.1.1:
//   i <- 0:59; x <- (7 * i) %% 11; g <- i %/% 4; w <- 1 + (5 * i) %% 7; v <- 10 * (1 + g %% 4)
//   y <- 1 + x / 2 + ((3 * i^2 + i) %% 13 - 6) * (1 + x / 5) / 4 + g %% 3
//   svyglm(y ~ x, svydesign(~1, weights = ~w)); svyglm(y ~ x, svydesign(~g, weights = ~v))
TEST(SamplingWeights, MatchTheSurveyPackageWithAndWithoutClusters) {
  Frame frame;
  for (int i = 0; i < 60; ++i) {
    const double x = 7 * i % 11;
    const int g = i / 4;
    frame["x"].push_back(x);
    frame["g"].push_back(g);
    frame["w"].push_back(1 + 5 * i % 7);
    frame["v"].push_back(10 * (1 + g % 4));
    frame["y"].push_back(1 + x / 2 + ((3 * i * i + i) % 13 - 6) * (1 + x / 5) / 4 + g % 3);
  }
  using Pair = std::array<double, 2>;
  const auto expect = [&frame](const Specification& design, Pair estimates, Pair errors) {
    const Component line = frame.fit(design, with_k(1)).components[0];
    for (std::size_t term = 0; term < 2; ++term) {
      EXPECT_NEAR(line.coefficients[term], estimates[term], 1e-7);
      EXPECT_NEAR(error_of(line, term), errors[term], 1e-7);
    }
  };
  expect({.formula = "y ~ x", .sampling_weights = "w"}, {1.943117678148, 0.395549924222},
         {0.534412764500, 0.117771908277});
  expect({.formula = "y ~ x", .group = "g", .sampling_weights = "v"},
         {1.698056900012, 0.441717860937}, {0.540734230278, 0.090919042057});
}

}  // namespace
}  // namespace wmlr::trial
