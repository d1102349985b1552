// The score finds the classes that are there, and takes neither chance nor ties for one.
#include <gtest/gtest.h>

#include "common/family_cases.hpp"
#include "fit/agreement.hpp"
#include "fit/everyday.hpp"
#include "wmlr/predict.hpp"

namespace wmlr::trial {
namespace {

TEST(Score, FindsOneLineAmongFewRowsAndManyTerms) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const Frame frame(simulate({.n = 70, .d = 4, .k = 1, .intercept = true, .seed = seed}));
    EXPECT_EQ(frame.fit({"y ~ x1 + x2 + x3 + x4"}, choosing_up_to(2)).criteria.k, 1) << seed;
  }
}

FitOptions plain_up_to(std::size_t k_max) {
  FitOptions options = choosing_up_to(k_max);
  options.shape = Shape::kPlain;
  return options;
}

TEST(Score, FindsOneLineOnARatingScale) {
  for (const Line& line : {Line{3, 0.6, 0.9}, Line{4.2, 0.7, 1}}) {  // The second heaps at 5.
    const Frame frame = rated(on_lines(150, {line}), 5);
    EXPECT_EQ(frame.fit({"y ~ x"}, choosing_up_to(2)).criteria.k, 1) << line.intercept;
  }
}

TEST(Score, TakesARatingAlikeHoweverItIsWritten) {
  Frame frame = rated(on_lines(400, {{4.2, 0.7, 1}}), 5);
  frame.derive("zero", [](std::size_t) { return 0; });
  const Model model = frame.fit({"y ~ x"}, choosing_up_to(2));
  EXPECT_TRUE(has_lines(model, {{4.2, 0.7, 1}}, 0.15));
  EXPECT_NEAR(model.criteria.score.value_or(0), model.criteria.bic, 1e-3);
  EXPECT_TRUE(same_fit(model, frame.fit(model.specification, with_k(1))));
  for (const char* formula : {"y ~ x + offset(zero)", "I(y + 0.37) ~ x", "I(6 - y) ~ x",
                              "I((y - 3.02) / 1.0713) ~ x", "I(1000 * y + 1e6) ~ x"}) {
    const Model other = frame.fit({formula}, choosing_up_to(2));
    EXPECT_EQ(other.criteria.k, 1) << formula;
    EXPECT_NEAR(other.criteria.log_likelihood, model.criteria.log_likelihood, 1e-4) << formula;
  }
}

TEST(Score, LeavesARatingExactForOneLineOrWhenToldTo) {
  const Frame frame = rated(on_lines(200, {{4.2, 0.7, 1}}), 5);
  const Model line = frame.fit({"y ~ x"}, with_k(1));
  EXPECT_FALSE(line.specification.rounded_to);
  const Model told = frame.fit({.formula = "y ~ x", .rounded_to = 0}, plain_up_to(2));
  EXPECT_NEAR(told.selection[0].log_likelihood, line.criteria.log_likelihood, 1e-8);
}

TEST(Score, TakesAShortScaleAlikeWhateverChoosesK) {
  const Frame frame = rated(on_lines(200, {{4, 1.2, 0.5}, {4, -1, 0.5}}), 7);
  const Model fixed = frame.fit({"y ~ x"}, with_k(2));
  FitOptions options = choosing_up_to(2);
  EXPECT_TRUE(same_fit(fixed, frame.fit({"y ~ x"}, options)));
  options.criterion = Criterion::kBic;
  EXPECT_TRUE(same_fit(fixed, frame.fit({"y ~ x"}, options)));
  options = with_k(2);
  options.start = fixed;
  EXPECT_TRUE(same_fit(fixed, frame.fit({"y ~ x"}, options)));
}

TEST(Score, GivesALongScaleALimitOnlyWhereItIsHeapedAndOnlyWhenItChoosesK) {
  const Frame frame = rated(on_lines(800, {{26, 3, 3}}), 30);
  const Model model = frame.fit({"y ~ x"}, choosing_up_to(2));
  EXPECT_TRUE(has_lines(model, {{26, 3, 3}}, 0.3));
  EXPECT_EQ(model.specification.upper_limit, 30);
  EXPECT_FALSE(model.specification.lower_limit);
  EXPECT_FALSE(frame.fit({"y ~ x"}, with_k(2)).specification.upper_limit);
}

TEST(Score, KeepsTheEndsOfARatingScaleDespiteATypo) {
  const Frame clean = rated(on_lines(600, {{3.9, 0.5, 1.1}}), 5);
  for (const double typo : {6, 9, 4400}) {
    Frame frame = clean;
    frame["y"][7] = 5;
    const Model expected = frame.fit({"y ~ x"}, choosing_up_to(2));
    frame["y"][7] = typo;
    const Model model = frame.fit({"y ~ x"}, choosing_up_to(2));
    EXPECT_EQ(model.criteria.k, 1) << typo;
    EXPECT_TRUE(same_fit(model, expected)) << typo;
    EXPECT_NEAR(model.selection[1].score.value_or(0), expected.selection[1].score.value_or(9), 0.5)
        << typo;
    EXPECT_TRUE(warns(model, "outliers")) << typo;
  }
}

TEST(Score, KeepsARareEndOfAScaleAndTheLimitsThatItIsGiven) {
  Frame frame = rated(on_lines(250, {{2, 0.5, 1}}), 5);
  frame.derive("y", [&](std::size_t row) { return row < 4 ? 1 : std::max(frame["y"][row], 2.0); });
  EXPECT_EQ(frame.fit({"y ~ x"}, with_k(2)).specification.lower_limit, 1);
  const Specification given =
      frame.fit({.formula = "y ~ x", .lower_limit = 2}, with_k(2)).specification;
  EXPECT_EQ(given.lower_limit, 2);
  EXPECT_EQ(given.rounded_to, 1);
}

TEST(Score, NamesACodeBesideARatingScaleAndMakesNoClassOfTheHeap) {
  Frame frame = rated(on_lines(600, {{4.2, 0.5, 1.1}}), 5);
  std::fill_n(frame["y"].begin(), 20, 9);
  Table table = frame.table();
  table.format.real = {"y=9"};
  const Model model = fit({table}, {"y ~ x"}, choosing_up_to(3)).model;
  EXPECT_EQ(model.criteria.k, 1);
  EXPECT_EQ(model.specification.upper_limit, 5);
  EXPECT_TRUE(warns(model, Says("20 rows have an outlying 'y'")));
}

TEST(Score, KeepsASmallClassThatIsAlwaysAtTheTopOfARatingScale) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    Frame frame = rated(on_lines(500, {{2.1, 0.4, 0.8}}, seed), 5);
    std::fill_n(frame["y"].begin(), 15, 6);
    frame["y"][15] = 5;
    const Model model = frame.fit({"y ~ x"}, plain_up_to(2));
    ASSERT_EQ(model.criteria.k, 2);
    const Prediction found = predict(model, frame.table());
    for (std::size_t row = 0; row < frame.rows(); ++row) {
      if (const double y = frame["y"][row]; y == 6 || y <= 2) {
        EXPECT_EQ(found.probabilities[2 * row + 1] > 0.5, y == 6) << seed << ", row " << row;
      }
    }
  }
}

// A class that is always at one end or the other is a very wide one.
TEST(Score, FindsThoseWhoGiveOnlyTheEndsOfAScale) {
  const Frame frame = on_lines(900, {{4, 1, 1}, {4, 1, 1}, {4, 0, 300}}, 1, 4);
  const Model model =
      rated(frame, 8).fit({.formula = "y ~ x", .group = "group"}, choosing_up_to(3));
  ASSERT_EQ(model.criteria.k, 2);
  EXPECT_TRUE(model.converged);
  EXPECT_NEAR(model.components[1].weight, 1.0 / 3, 0.03);
}

TEST(Score, WarnsOfARatingThatItCannotAllowFor) {
  Frame frame = rated(on_lines(300, {{4, 1.2, 0.5}, {4, -1, 0.5}}, 1, 3), 7);
  const FitOptions two = plain_up_to(2);
  EXPECT_FALSE(warns(frame.fit({"y ~ x"}, two), "few-levels"));
  EXPECT_TRUE(warns(frame.fit({"I(y + 4 * pmax(y - 4, 0)) ~ x"}, two), "few-levels"));
  EXPECT_TRUE(warns(frame.fit({"sqrt(y) ~ x"}, two), "few-levels"));
  EXPECT_TRUE(
      warns(frame.fit({.formula = "y ~ x", .group = "group", .random = "~ 1"}, two), "rating"));
}

// Such counts are nearly continuous, so a few of them lie close to some line by chance.
TEST(Score, FindsOneClassInLargeOverdispersedCounts) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    Frame frame(simulate({.n = 50, .d = 3, .k = 1, .seed = seed}));
    Random random(seed);
    frame.derive("y", [&](std::size_t row) {
      const double rate = -std::log(random.uniform() * random.uniform()) / 2;  // θ = 2
      return poisson_by_waiting(1000 * std::exp(frame["x1"][row] / 2) * rate, random);
    });
    const Specification counts{.formula = "y ~ x1 + x2 + x3", .family = "negative-binomial"};
    EXPECT_EQ(frame.fit(counts, choosing_up_to(2)).criteria.k, 1) << seed;
  }
}

TEST(Score, KeepsAPoissonClassWithinOverdispersedCounts) {
  Frame frame = on_lines(300, {{8, 0.5, 0}});
  Random random(1);
  frame.derive("count", [&](std::size_t row) {
    const double rate = row % 4 == 0 ? 1 : -std::log(random.uniform() * random.uniform()) / 2;
    return poisson_by_waiting(std::exp(frame["y"][row]) * rate, random);
  });
  const Model model =
      frame.fit({.formula = "count ~ x", .family = "negative-binomial"}, choosing_up_to(2));
  ASSERT_EQ(model.criteria.k, 2);
  EXPECT_NEAR(model.components[1].effective_rows, 75, 10);
}

TEST(Score, FindsTwoLinesOnARatingScale) {
  const std::vector<Line> lines = {{4, 1.2, 0.5}, {4, -1, 0.5}};
  const Model model = rated(on_lines(200, lines), 7).fit({"y ~ x"}, choosing_up_to(3));
  EXPECT_TRUE(has_lines(model, lines, 0.25));
  for (const Component& component : model.components) {
    EXPECT_NEAR(component.sigma, 0.5, 0.15);
  }
}

TEST(Score, FindsTwoLinesWhenBothColumnsAreWholeNumbers) {
  const std::vector<Line> lines = {{20, 4, 1}, {30, -3, 1}};
  Frame frame = on_lines(240, lines);
  Random random(2);
  frame.derive("x", [&](std::size_t) { return random.below(5); });
  frame.derive("y", [&](std::size_t row) {
    const Line& line = lines[row % 2];
    return std::round(line.intercept + line.slope * frame["x"][row] + random.normal());
  });
  EXPECT_TRUE(has_lines(frame.fit({"y ~ x"}, choosing_up_to(3)), lines, 0.5));
}

TEST(Score, LeavesTheLikelihoodAndBicPlain) {
  Frame frame = on_lines(100, kCrossingLines);
  const Model model = frame.fit({"y ~ x"});
  double log_likelihood = 0;
  for (std::size_t row = 0; row < frame.rows(); ++row) {
    double density = 0;
    for (const Component& part : model.components) {
      const double mean = part.coefficients[0] + part.coefficients[1] * frame["x"][row];
      const double z = (frame["y"][row] - mean) / part.sigma;
      density += part.weight * std::exp(-z * z / 2) / part.sigma / std::sqrt(2 * std::numbers::pi);
    }
    log_likelihood += std::log(density);
  }
  EXPECT_NEAR(model.criteria.log_likelihood, log_likelihood, 1e-6);
  EXPECT_NEAR(model.criteria.bic, -2 * log_likelihood + 7 * std::log(100), 1e-6);
  EXPECT_GT(model.criteria.score, model.criteria.bic);
}

TEST(Score, IsTheSameOverSitesAsPooled) {
  const Frame continuous = on_lines(160, {{3, 1, 0.4}, {3, -1, 0.4}});
  for (const Frame& frame : {continuous, rated(continuous, 5)}) {
    const Frame first = slice(frame, 0, 7);
    const Frame second = slice(frame, 7, 160);
    const Model pooled = frame.fit({"y ~ x"}, choosing_up_to(2));
    const Model split = fit({second.table(), first.table()}, {"y ~ x"}, choosing_up_to(2)).model;
    EXPECT_TRUE(same_fit(pooled, split));
    for (std::size_t index = 0; index < 2; ++index) {
      EXPECT_NEAR(pooled.selection[index].score.value_or(NAN),
                  split.selection[index].score.value_or(NAN), 1e-3);
    }
  }
}

TEST(Score, KeepsANarrowClass) {
  const Frame frame = on_lines(150, {{0, 1, 1}, {0, 1, 1}, {1, -1, 0.02}});
  EXPECT_NEAR(with_slope(frame.fit({"y ~ x"}, choosing_up_to(2)), -1).sigma, 0.02, 0.006);
}

TEST(Score, TakesManyZerosAsAPointMassAndKeepsTheErrorsOfTheLine) {
  Frame frame = on_lines(160, {{10, 2, 1}});
  const auto is_zero = [](std::size_t row) { return row % 4 == 0; };
  const Model rest =
      frame.repeated([&](std::size_t row) { return !is_zero(row); }).fit({"y ~ x"}, with_k(1));
  frame.derive("y", [&](std::size_t row) { return is_zero(row) ? 0 : frame["y"][row]; });
  const Model model = frame.fit({"y ~ x"}, plain_up_to(3));
  EXPECT_EQ(model.criteria.k, 2);
  EXPECT_EQ(warning_of(model, "point-mass").values.at("value"), 0);
  EXPECT_TRUE(same_line(with_slope(model, 2), rest.components[0]));
}

}  // namespace
}  // namespace wmlr::trial
