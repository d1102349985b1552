// Shares, percentages and test scores, which are squeezed between two ends.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "analyse/questions/finding.hpp"
#include "common/family_cases.hpp"
#include "fit/everyday.hpp"
#include "front/helpers.hpp"
#include "model/families/family.hpp"
#include "wmlr/check.hpp"
#include "wmlr/predict.hpp"

namespace wmlr::trial {
namespace {

Specification on_scale(const char* formula, double low, double high) {
  return {.formula = formula, .family = "beta", .scale_min = low, .scale_max = high};
}

// The number of 40 items that each row gets right, where its log odds vary around its line.
Frame test_scores(std::size_t rows, const std::vector<Line>& lines) {
  Frame frame = on_lines(rows, lines);
  Random random(5);
  frame.derive("y", [&](std::size_t row) {
    double right = 0;
    for (int item = 0; item < 40; ++item) {
      right += random.uniform() < 1 / (1 + std::exp(-frame["y"][row])) ? 1 : 0;
    }
    return right;
  });
  return frame;
}

TEST(Scale, ChangesOnlyTheUnitsOfAFitOfShares) {
  Frame frame = family_frame(300);
  const Model shares = frame.fit({.formula = "share ~ x", .family = "beta"}, with_k(2));
  const Model scores = frame.fit(on_scale("score ~ x", -3, 30), with_k(2));
  EXPECT_NEAR(scores.criteria.log_likelihood, shares.criteria.log_likelihood - 300 * std::log(33),
              1e-6);
  EXPECT_NEAR(scores.components[0].coefficients[1], shares.components[0].coefficients[1], 1e-5);

  const Prediction of_shares = predict(shares, frame.table(), {.level = 0.9});
  const Prediction of_scores = predict(scores, frame.table(), {.level = 0.9});
  for (const auto part : {&Prediction::mean, &Prediction::lower, &Prediction::upper}) {
    EXPECT_NEAR((of_scores.*part)[0], 33 * (of_shares.*part)[0] - 3, 1e-4);
  }
  EXPECT_GT(check(scores, {frame.table()}).p_value, 0.01);
  const Model too_few = frame.fit(on_scale("score ~ x", -3, 30), with_k(1));
  EXPECT_LT(check(too_few, {frame.table()}).p_value, 0.001);
}

TEST(Scale, NoDrawIsAtAnEnd) {
  Random random(1);
  for (const Interval scale : {Interval{-100, 1}, {1e6, 1e6 + 1}, {0, 100}}) {
    const Family& family = variant_of(beta_family(), {.scale = scale});
    for (int draw = 0; draw < 200; ++draw) {
      EXPECT_EQ(family.fault(family.draw({.sigma = 30}, random), 1), "") << scale.low;
    }
  }
}

TEST(Scale, MustSuitTheFamilyAndHoldEveryRow) {
  const Frame frame = test_scores(100, {{2, 1, 1}});
  for (const Specification& specification : {{.formula = "y ~ x", .scale_max = 41},
                                             on_scale("y ~ x", 41, -1),
                                             on_scale("y ~ x", -1, HUGE_VAL),
                                             on_scale("y ~ x", -1, 40),
                                             on_scale("y ~ x", -1, 30.5)}) {
    EXPECT_TRUE(refuses([&] { frame.fit(specification, with_k(1)); }, "--scale-max"));
  }
}

TEST(Scale, ItsEndCanHoldAPointMass) {
  const Frame frame = test_scores(200, {{2, 1, 1}});
  Specification specification = on_scale("y ~ x", -0.5, 40);
  specification.point_mass = 40;
  EXPECT_NEAR(frame.fit(specification, with_k(1)).components.at(1).weight,
              mean_of(frame.columns.at("y"), [](double y) { return y == 40 ? 1 : 0; }), 1e-6);
}

// A year has two ends too, but needs no classes in its own units.
TEST(BoundedScores, EndsAreGuessedOnlyIfThatSparesAClass) {
  Frame frame = on_lines(1000, {{0, 0, 0}});
  frame.derive("y", [](std::size_t row) { return 1977 + row % 23; });
  EXPECT_EQ(frame.fit({"y ~ 1"}, {}).specification.family, "flat");
}

TEST(BoundedScores, ANewRowBeyondAGuessedEndCountsAsBeingAtIt) {
  Frame frame = test_scores(3000, {{0.3, 0.6, 0.6}});
  Model model = frame.fit({"y ~ x"}, {});
  ASSERT_TRUE(model.specification.scale_max);
  const Prediction known = predict(model, frame.table());
  EXPECT_NEAR(3000 * mean_of(known.log_likelihood, std::identity()), model.criteria.log_likelihood,
              1e-6);

  frame["y"][0] = 50;
  const Prediction beyond = predict(model, frame.table());
  EXPECT_EQ(beyond.mean, known.mean);
  EXPECT_LT(beyond.log_likelihood[0], std::ranges::min(known.log_likelihood));
  model.shape.reset();  // As if the user had named the ends.
  EXPECT_TRUE(refuses([&] { predict(model, frame.table()); }, "--scale-max"));
}

TEST(BoundedScores, AreNoClassesAndHideNone) {
  const Model one = test_scores(3000, {{0.3, 0.6, 0.6}}).fit({"y ~ x"}, {});
  EXPECT_THAT(report::finding_of(one),
              testing::StartsWith("One population: y has a beta law between"));
  EXPECT_THAT(one.specification.scale_max, testing::AnyOf(40.5, 41.5));
  EXPECT_EQ(test_scores(1000, {{0.7, 1, 0.25}, {-0.7, -1, 0.25}}).fit({"y ~ x"}, {}).criteria.k, 2);
}

TEST(BoundedScores, GetTheirEndsWhateverTheSplitOrTheCountsOfRows) {
  Frame frame = test_scores(1500, {{0.3, 1, 0.6}});
  const auto times = [](std::size_t row) { return 1 + row % 2; };
  frame.derive("times", times);
  const Frame copies = frame.repeated(times);
  const Model pooled = copies.fit({"y ~ x"}, {});
  ASSERT_EQ(pooled.specification.family, "beta");
  const Frame first = slice(copies, 0, 100);
  const Frame rest = slice(copies, 100, copies.rows());
  for (const Model& other : {fit({rest.table(), first.table()}, {"y ~ x"}).model,
                             frame.fit({.formula = "y ~ x", .row_weights = "times"}, {})}) {
    EXPECT_EQ(scale_of(other.specification), scale_of(pooled.specification));
    EXPECT_NEAR(other.criteria.log_likelihood, pooled.criteria.log_likelihood, 1e-4);
  }
}

TEST(BoundedScores, SharesAndPercentagesKeepTheirUsualEnds) {
  for (const double top : {1, 100}) {
    Frame frame = on_lines(2000, {{0, 1, 0}});
    Random random(6);
    frame.derive("y", [&](std::size_t row) {
      return top * beta_family().draw({.eta = frame["y"][row], .sigma = 0.4}, random);
    });
    const Model model = frame.fit({"y ~ x"}, {});
    EXPECT_EQ(model.criteria.k, 1);
    EXPECT_EQ(model.specification.family, "beta");
    EXPECT_EQ(scale_of(model.specification), (Interval{0, top}));
  }
}

TEST(BoundedScores, ACeilingLeavesRoomForWhatItHides) {
  Frame frame = on_lines(3000, {{0, 1, 0}});
  Random random(7);
  frame.derive("y", [&](std::size_t row) {
    return std::min(50.0,
                    52.5 * beta_family().draw({.eta = frame["y"][row], .sigma = 0.4}, random));
  });
  const Model model = frame.fit({"y ~ x"}, {});
  EXPECT_EQ(model.criteria.k, 1);
  EXPECT_EQ(model.specification.upper_limit, 50);
  EXPECT_NEAR(model.specification.scale_max.value_or(0), 52.5, 1.5);
}

}  // namespace
}  // namespace wmlr::trial
