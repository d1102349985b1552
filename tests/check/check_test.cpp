#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "check/scenes.hpp"
#include "common/messages.hpp"
#include "wmlr/error.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::trial {
namespace {

using testing::HasSubstr;

constexpr const char* kFormula = "y ~ x1 + x2";

Check check_own_fit(const Scene& scene, const Constraints& constraints = {}) {
  const Frame frame = scene.draw(1);
  return check(scene.fit(frame, constraints), {frame.table()});
}

// A χ² statistic has its degrees of freedom as its mean, and twice that as its variance.
TEST(Check, HasTheMeanOfAChiSquareUnderTrueModels) {
  constexpr std::uint64_t kSets = 10;
  const std::vector<Scene> scenes = {
      {},
      {{.formula = kFormula, .family = "t"}},
      {{.formula = kFormula, .family = "binomial", .trials = "trials"}},
      {{.formula = kFormula, .family = "poisson", .point_mass = 0}},
      {{.formula = kFormula, .point_mass = 0}},
      {{.formula = kFormula, .sampling_weights = "survey"}},
      {{.formula = kFormula, .row_weights = "copies", .family = "poisson"}, 2000},
      {{.formula = kFormula, .group = "group", .random = "~ 1"}, 500, 4}};
  for (std::size_t number = 0; number < scenes.size(); ++number) {
    const Scene& scene = scenes[number];
    std::array<double, 2> excess{};
    for (std::uint64_t seed = 1; seed <= kSets; ++seed) {
      const Model model = scene.fit(scene.draw(seed));
      for (const std::size_t fresh : {0, 1}) {
        const Frame frame = scene.draw(seed + 1000 * fresh);
        const Check result = check(model, {frame.table()});
        EXPECT_EQ(result.fitting_data, fresh == 0);
        const auto df = static_cast<double>(result.df);
        excess.at(fresh) += (result.statistic - df) / std::sqrt(2 * df * kSets);
      }
    }
    EXPECT_LT(std::abs(excess[0]), 3.5) << number;
    EXPECT_LT(std::abs(excess[1]), 3.5) << number;
  }
}

TEST(Check, GivesAnInteractionAsAFormulaTakesIt) {
  Frame frame = Scene{.rows = 3000, .interaction = 0.3}.draw(1);
  frame.derive("dose (mg)", [&](std::size_t row) { return frame["x1"][row]; });
  const std::string formula = "y ~ `dose (mg)` + x2";
  const Finding finding = check(frame.fit({formula}), {frame.table()}).findings.at(0);
  EXPECT_EQ(to_string(finding.remedy), "Add '`dose (mg)`:x2' to the formula.");
  EXPECT_GT(check(frame.fit({formula + " + " + finding.term}), {frame.table()}).p_value, 0.01);
}

TEST(Check, NamesEachFault) {
  const std::vector<std::tuple<Scene, std::string, std::string, std::string>> faults = {
      {{.rows = 3000, .bend = 0.25}, "bend", "x1", "bends up"},
      {{.rows = 3000, .interaction = 0.3}, "interaction", "x1:x2", "depends on"},
      {{.rows = 3000, .noise_slope = 0.3}, "noise-follows-term", "x1", "grows"},
      {{.rows = 3000, .weight_slope = 1}, "weights-follow-term", "x1", "weight of component 2"},
      {{.rows = 3000, .tail_df = 4}, "heavy-tails", "", "heavier"},
      {{.rows = 3000, .third_class = 0.2}, "missing-class", "", "classes"},
      {{.specification = {.formula = kFormula, .family = "poisson"},
        .rows = 3000,
        .group_noise = 0.3},
       "dispersion",
       "",
       "vary more"},
      {{.specification = {.formula = kFormula, .group = "group"},
        .rows = 3000,
        .group_size = 4,
        .group_noise = 0.7},
       "dependence",
       "",
       "more alike"}};
  for (const auto& [scene, kind, term, words] : faults) {
    const Check result = check_own_fit(scene);
    ASSERT_FALSE(result.findings.empty()) << kind;
    EXPECT_EQ(result.findings[0].kind, kind) << summary(result);
    EXPECT_EQ(result.findings[0].term, term);
    EXPECT_THAT(result.findings[0].text, HasSubstr(words));
  }
}

// One component takes two of the lines. They part as x1 grows, and so does its noise.
TEST(Check, PutsAMissingClassBeforeItsSymptoms) {
  const Simulation data = simulate({.n = 5000, .d = 1, .k = 3, .intercept = true});
  const Check result = check(fit({data.table()}, {"y ~ x1"}, with_k(2)).model, {data.table()});
  EXPECT_EQ(to_string(result.findings.at(0).remedy), "Fit with -k 3, or leave out -k.");
  EXPECT_EQ(result.findings.at(1).kind, "noise-follows-term");
}

// Further lines mimic a curve or skew, and the test then sees little or blames their weights.
TEST(Check, LeadsWithFewerClassesWhereAShapeAccountsForThem) {
  for (const bool bends : {true, false}) {
    Frame frame(simulate({.n = 600, .d = 1, .k = 1}));
    Random random(2);
    frame.derive("y", [&](std::size_t row) {
      const double x = frame["x1"][row];
      return bends ? x * x + random.normal() : x + std::exp(0.5 * random.normal());
    });
    const Check result = check(frame.fit({"y ~ x1"}, with_k(3)), {frame.table()});
    EXPECT_EQ(result.findings.at(0).kind, "fewer-classes") << summary(result);
    EXPECT_THAT(to_string(result.findings[0].remedy),
                HasSubstr(bends ? "-k 1 and --bends 'bend(x1, " : "-k 1 and --family skewed"));
  }
}

// Two factors, of which only the product moves y: by ±shift, with noise 1.
Frame crossover(std::size_t rows, double shift) {
  Random random(1);
  Frame frame;
  for (std::size_t row = 0; row < rows; ++row) {
    frame["a"].push_back(static_cast<double>(row % 2));
    frame["b"].push_back(static_cast<double>(row / 2 % 2));
    frame["y"].push_back((row % 2 == row / 2 % 2 ? shift : -shift) + random.normal());
  }
  return frame;
}

// The fit's noise is √(1 + shift²), and no slice along one factor shows the shift.
TEST(Check, SizesAMisfitThatTheDistanceCannotSee) {
  for (const auto& [rows, shift] : {std::pair(2000U, 0.6), {20'000U, 0.05}}) {
    const Frame frame = crossover(rows, shift);
    const Check result = check(frame.fit({"y ~ a + b"}, with_k(1)), {frame.table()});
    EXPECT_NEAR(result.misfit, shift / std::hypot(1, shift), 0.02 + 0.1 * shift);
    EXPECT_EQ(summary(result).find("slight") != std::string::npos, shift < 0.1);
    EXPECT_THAT(summary(result), HasSubstr("a shift of every row"));
    EXPECT_EQ(to_string(result.findings.at(0).remedy), "Add 'a:b' to the formula.");
  }
}

// Berkeley's admissions of 1973. R's glm() gives Pearson's χ² of 18.8 on 5 df.
TEST(Check, TestsATableOfCountsForItsInteraction) {
  Frame frame;
  frame["n"] = {512, 313, 89,  19,  353, 207, 17, 8,   120, 205, 202, 391,
                138, 279, 131, 244, 53,  138, 94, 299, 22,  351, 24,  317};
  frame.derive("y", [](std::size_t row) { return 1 - row % 2; });
  frame.derive("sex", [](std::size_t row) { return row / 2 % 2; });
  frame.derive("dept", [](std::size_t row) { return row / 4; });
  const auto test = [&](const char* formula) {
    return test_of(
        frame.fit({.formula = formula, .row_weights = "n", .family = "binomial"}, with_k(1)),
        frame);
  };
  const Check result = test("y ~ sex + factor(dept)");
  EXPECT_EQ(result.df, 5);
  EXPECT_NEAR(result.statistic, 18.8, 3);
  EXPECT_EQ(result.findings.at(0).term, "sex:factor(dept)");
  EXPECT_THAT([&] { test("y ~ sex * factor(dept)"); },
              testing::ThrowsMessage<InputError>(HasSubstr("a term for each cell")));
}

TEST(Check, TakesEveryProductOfAFewTermsAndNoneOfMany) {
  for (const auto& [terms, products] : {std::pair(7U, 21U), {14U, 0U}}) {
    const Frame frame(simulate({.n = 100, .d = terms, .k = 1}));
    EXPECT_EQ(products_for(frame.fit({"y ~ . - group"}, with_k(1))).size(), products);
  }
}

// Such a factor's columns are sparse, and its features are summed in another way.
TEST(Check, JudgesAFactorOfManyLevels) {
  Random random(1);
  Frame frame;
  frame["x"].resize(3000);
  frame.derive("x", [&](std::size_t) { return random.normal(); });
  frame.derive("y", [&](std::size_t row) { return frame["x"][row] + random.normal(); });
  frame.derive("f", [](std::size_t row) { return row % 40; });
  const auto test = [&] { return test_of(frame.fit({"y ~ x + factor(f)"}, with_k(1)), frame); };
  const Check sound = test();
  EXPECT_GE(sound.df, 40);
  EXPECT_NEAR(sound.statistic, sound.df, 3 * std::sqrt(2.0 * sound.df));

  frame.derive("y", [&](std::size_t row) {
    return std::lerp(frame["x"][row], frame["y"][row], row % 40 == 7 ? 0.2 : 1);
  });
  EXPECT_THAT(test().findings,
              testing::Contains(testing::AllOf(testing::Field(&Finding::kind, "noise-follows-term"),
                                               testing::Field(&Finding::term, "factor(f)[7]"))));
}

TEST(Check, NamesARestrictionThatIsFalse) {
  const Check result = check_own_fit({.rows = 2000}, {.sigma = 1.3});
  ASSERT_FALSE(result.findings.empty());
  EXPECT_EQ(result.findings[0].kind, "noise");
  EXPECT_THAT(to_string(result.findings[0].remedy), HasSubstr("ties or fixes"));
}

// The distance between a law and its shift is the shift. Its standard error here is about 0.03.
TEST(Check, MeasuresAShift) {
  for (const double shift : {2.0, -40.0}) {
    const Scene scene{.rows = 20'000, .y_shift = shift};
    const Frame frame = scene.draw(1);
    const Check result = check(scene.truth(), {frame.table()});
    EXPECT_NEAR(result.distance.value_or(0), std::abs(shift), 0.05 * std::abs(shift));
    EXPECT_NEAR(result.noise.value_or(0), 1, 0.02);
    EXPECT_LT(result.p_value, 1e-10);
    // The quantiles at 40% and 60% lie between the classes, where chance moves them far.
    std::vector<double> moved;
    for (const MassMove& move : result.moves) {
      moved.push_back(move.to - move.from);
    }
    std::ranges::sort(moved);
    EXPECT_NEAR(moved[moved.size() / 2], -shift, 0.1 * std::abs(shift));
  }
}

// Each response moves by 0.6 (x1 − x2), and no slice along one term shows all of that.
TEST(Check, MeasuresAMisfitAlongSeveralTerms) {
  for (const Scene& scene :
       {Scene{.rows = 4000}, Scene{{.formula = kFormula, .sampling_weights = "survey"}, 4000},
        Scene{{.formula = kFormula, .family = "t"}, 4000},
        Scene{{.formula = kFormula, .group = "group"}, 4000, 2}}) {
    Frame frame = scene.draw(1);
    frame.derive("y", [&frame](std::size_t row) {
      return frame["y"][row] + 0.6 * (frame["x1"][row] - frame["x2"][row]);
    });
    const Check result = check(scene.truth(), {frame.table()});
    EXPECT_NEAR(result.distance.value_or(0), 0.6 * std::sqrt(2.0), 0.08) << summary(result);
  }
}

// A Poisson count of mean μ is nearly normal, so a mean that is 1.2 μ is about 0.2 μ away.
TEST(Check, MeasuresCounts) {
  const Scene scene{{.formula = kFormula, .family = "poisson"}, 3000};
  Frame frame = scene.draw(1);
  Random random(1);
  frame.derive("y", [&](std::size_t) { return scene.family().draw({std::log(120.0)}, random); });
  Model model = scene.truth();
  model.components.resize(model.criteria.k = 1);
  model.components[0].weight = 1;
  model.components[0].coefficients = {std::log(100.0), 0, 0};
  const Check result = check(model, {frame.table()});
  const double mean = std::reduce(frame["y"].begin(), frame["y"].end()) / 3000;
  EXPECT_NEAR(result.distance.value_or(0), mean - 100, 0.6);
  EXPECT_THAT(result.findings.at(0).text, HasSubstr("above its line"));
}

TEST(Check, AllowsForTheErrorOfTheEarlierFit) {
  Model model = Scene().fit(Scene().draw(1));
  const Frame later = Scene{.rows = 5000}.draw(2);
  EXPECT_GT(check(model, {later.table()}).p_value, 0.01);
  model.criteria.parameters = 0;
  EXPECT_LT(check(model, {later.table()}).p_value, 1e-4);
}

// On rows like the fit's, their information gives the fit's covariance by another road. Each
// parameter is moved so far that its variance decides the statistic.
void expect_saved_errors_to_match(const Model& fitted, const Frame& later,
                                  const std::vector<std::function<void(Component&)>>& moves) {
  for (std::size_t number = 0; number < moves.size(); ++number) {
    Model model = fitted;
    moves[number](model.components.back());
    const double saved = test_of(model, later).statistic;
    model.covariance_matrix.reset();
    const double inferred = test_of(model, later).statistic;
    EXPECT_GT(inferred, 2 * test_of(fitted, later).statistic) << number;
    EXPECT_NE(saved, inferred) << number;
    EXPECT_NEAR(saved / inferred, 1, 0.2) << number;
  }
}

TEST(Check, TakesTheEarlierErrorFromTheSavedCovariance) {
  const Scene scene{
      .specification = {.formula = kFormula, .class_formula = "~ x1"}, .rows = 8000, .x_shift = 3};
  const Model model = scene.draw(1).fit(scene.specification, with_k(2));
  expect_saved_errors_to_match(model, scene.draw(2),
                               {[](Component& own) { own.coefficients[0] += 0.2; },
                                [](Component& own) { own.coefficients[2] += 0.2; },
                                [](Component& own) { own.sigma *= 1.15; },
                                [](Component& own) { own.class_coefficients[1] += 0.1; }});
  const Scene counts{{.formula = kFormula, .family = "negative-binomial"}, 8000};
  expect_saved_errors_to_match(counts.fit(counts.draw(1)), counts.draw(2),
                               {[](Component& own) { own.coefficients[0] += 0.3; }});
}

TEST(Check, TakesTheErrorOfRandomEffectsFromTheSavedCovariance) {
  const auto draw = [](std::uint64_t seed) {
    Random random(seed);
    Frame frame;
    for (int group = 0; group < 3000; ++group) {
      const double level = 2 * random.normal();
      const double slope = 0.2 * level + random.normal();
      for (int time = 0; time < 4; ++time) {
        frame["group"].push_back(group);
        frame["x"].push_back(time);
        frame["y"].push_back(level + slope * time + 0.7 * random.normal());
      }
    }
    return frame;
  };
  const Model model =
      draw(1).fit({.formula = "y ~ x", .group = "group", .random = "~ x"}, with_k(1));
  expect_saved_errors_to_match(
      model, draw(2),
      {[](Component& own) { own.sigma *= 1.08; },
       [](Component& own) { own.random_covariance[0][0] *= 1.25; },
       [](Component& own) { own.random_covariance[1][1] *= 1.2; },
       [](Component& own) { own.random_covariance[0][1] = own.random_covariance[1][0] -= 0.35; }});
}

TEST(Check, NamesATypoInNewRows) {
  const Model model = Scene().fit(Scene().draw(1));
  for (const char* column : {"y", "x2"}) {
    Frame later = Scene().draw(2);
    later[column][7] = 450;
    const Check result = check(model, {later.table()});
    EXPECT_EQ(result.findings.at(0).kind, "outliers");
    EXPECT_THAT(summary(result),
                testing::AllOf(HasSubstr("1 row lies far"), testing::Not(HasSubstr("No misfit"))));
  }
}

TEST(Check, FindsDriftBesideATypo) {
  const Model model = Scene().fit(Scene().draw(1));
  for (const char* column : {"y", "x2"}) {
    Frame later = Scene{.y_shift = 1}.draw(2);
    later[column][7] = 450;
    EXPECT_LT(test_of(model, later).p_value, 1e-4) << column;
  }
}

TEST(Check, SuspectsTheUnitsWhenMostRowsAreFar) {
  Frame later = Scene().draw(2);
  later.derive("y", [&later](std::size_t row) { return 1000 * later["y"][row]; });
  const Check result = check(Scene().fit(Scene().draw(1)), {later.table()});
  EXPECT_LT(result.p_value, 1e-10);
  EXPECT_THAT(to_string(result.findings.at(0).remedy), HasSubstr("units"));
  EXPECT_THAT(summary(result), HasSubstr(" times the noise"));
}

TEST(Check, AsksForAClassOnARatingScaleOnlyIfThereIsOne) {
  for (const bool one_class : {true, false}) {
    Random random(1);
    Frame frame;
    for (int row = 0; row < 1500; ++row) {
      const double x = random.normal();
      const double y = one_class ? 0.6 * x + 1.2 * random.normal()
                                 : (row % 2 == 0 ? 1.2 : -1.2) * x + 0.4 * random.normal();
      frame["x"].push_back(x);
      frame["y"].push_back(std::clamp(std::round(3 + y), 1.0, 5.0));
    }
    const Check result = check(frame.fit({"y ~ x"}, with_k(1)), {frame.table()});
    EXPECT_EQ(result.findings.at(0).kind, one_class ? "rating-scale" : "missing-class");
    EXPECT_EQ(summary(result).find("-k 2") == std::string::npos, one_class);
  }
}

// A score with a ceiling at 30, and a few rows far below the rest.
TEST(Check, ClaimsNoEndsForAScaleThatHasRowsBeyondThem) {
  Random random(1);
  Frame frame;
  for (int row = 0; row < 1500; ++row) {
    frame["y"].push_back(row % 50 == 0 ? row / 50 % 10
                                       : std::min(std::round(28 + 2 * random.normal()), 30.0));
  }
  const Check result = check(frame.fit({"y ~ 1"}, with_k(1)), {frame.table()});
  const auto rating = std::ranges::find(result.findings, "rating-scale", &Finding::kind);
  ASSERT_NE(rating, result.findings.end());
  EXPECT_TRUE(rating->text.starts_with("Nearly all values of 'y' lie on a short scale"));
}

TEST(Check, SaysThatWeightsCountAsCopies) {
  const Scene scene{{.formula = kFormula, .row_weights = "survey"}};
  for (const double factor : {100.0, 0.01}) {
    Frame frame = Scene().draw(1);
    frame.derive("survey", [&](std::size_t row) { return factor * frame["survey"][row]; });
    const auto run = [&] { return test_of(scene.truth(), frame); };
    if (factor > 1) {
      EXPECT_THAT(run().warnings, testing::Contains(HasCode("weights-as-copies")));
    } else {
      EXPECT_THAT(run, testing::ThrowsMessage<InputError>(HasSubstr("--sampling-weights")));
    }
  }
}

TEST(Check, GivesRemediesThatAFormulaAccepts) {
  const auto remedy = [](const char* formula, const Scene& scene) {
    const Frame frame = scene.draw(1);
    return test_of(frame.fit({formula}, with_k(2)), frame).findings.at(0).remedy.detail;
  };
  EXPECT_THAT(remedy("y ~ poly(x1, 2) + x2", {.rows = 1000, .weight_slope = 1}),
              testing::ContainsRegex("Add 'poly.x1, ?2.' to"));
  EXPECT_THAT(remedy("y ~ I(2 * x1) + x2", {.rows = 1000, .bend = 0.4}),
              HasSubstr("Give 'x1' a more flexible curve"));
}

TEST(Check, IsTheSameOverSitesAndThreads) {
  const Frame frame = Scene{.rows = 3000, .bend = 0.1}.draw(1);
  const Model model = Scene().fit(frame);
  const Frame odd = frame.repeated([](std::size_t row) { return row % 2; });
  const Frame even = frame.repeated([](std::size_t row) { return 1 - row % 2; });
  const Check pooled = check(model, {frame.table()}, {.threads = 1});
  const Check split = check(model, {odd.table(), even.table()});
  EXPECT_TRUE(split.fitting_data);
  EXPECT_NEAR(split.statistic, pooled.statistic, 1e-6);
  EXPECT_NEAR(split.distance.value_or(-1), pooled.distance.value_or(0), 1e-4);
  EXPECT_EQ(to_json(check(model, {frame.table()}, {.threads = 3})), to_json(pooled));
}

TEST(Check, IgnoresTheScaleOfSurveyWeights) {
  const Scene scene{{.formula = kFormula, .sampling_weights = "survey"}};
  Frame frame = scene.draw(1);
  const Model model = scene.fit(frame);
  const Check before = check(model, {frame.table()});
  frame.derive("survey", [&frame](std::size_t row) { return 1000 * frame["survey"][row]; });
  const Check after = check(model, {frame.table()});
  EXPECT_TRUE(after.fitting_data);
  EXPECT_NEAR(after.statistic, before.statistic, 1e-6);
}

TEST(Check, TakesNewRowsInWhichATermIsConstant) {
  Frame later = Scene().draw(2);
  later.derive("y", [&later](std::size_t row) { return later["y"][row] - later["x2"][row] + 3; });
  later.derive("x2", [](std::size_t) { return 3; });
  const Check result = check(Scene().truth(), {later.table()});
  EXPECT_GT(result.p_value, 0.01);
  Model model = Scene().fit(Scene().draw(1));
  EXPECT_THAT(check(model, {later.table()}).warnings, testing::IsEmpty());
  model.covariance_matrix.reset();
  EXPECT_THAT(check(model, {later.table()}).warnings,
              testing::Contains(Message("constant-term", {.terms = {"x2"}})));
}

TEST(Check, GivesNoDistanceForABinaryResponse) {
  EXPECT_FALSE(
      check_own_fit({{.formula = kFormula, .group = "group", .family = "binomial"}, 800, 8})
          .distance);
}

TEST(Check, RefusesWhatItCannotCalibrate) {
  const auto refuses = [](const Scene& scene, const char* reason) {
    const Frame frame = Scene{.rows = scene.rows, .group_size = scene.group_size}.draw(1);
    EXPECT_THAT([&] { check(scene.truth(), {frame.table()}); },
                testing::ThrowsMessage<InputError>(HasSubstr(reason)));
  };
  refuses({.rows = 19}, "at least 20 rows");
  refuses({{.formula = kFormula, .row_weights = "trials", .group = "group"}, 400, 4},
          "inside groups");
}

TEST(Check, KeepsNamesAsTextOnItsPage) {
  Check result = check_own_fit({.bend = 0.5});
  result.formula = result.response = result.sliced_by = result.findings.at(0).text = "<script>";
  const std::string page = html_report(result);
  EXPECT_THAT(page, HasSubstr("<svg"));
  EXPECT_THAT(page, testing::Not(HasSubstr("<script")));
}

}  // namespace
}  // namespace wmlr::trial
