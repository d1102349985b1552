// What the pictures show, checked on their coordinates.
#include "present/figures.hpp"

#include <gmock/gmock.h>

#include <limits>

#include "present/markup.hpp"
#include "report/example_fits.hpp"
#include "wmlr/error.hpp"
#include "wmlr/report.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// The intercept is 1, and each row belongs to the one component.
Fit one_line(std::vector<std::string> terms, std::vector<double> coefficients,
             std::vector<double> means) {
  Fit fit;
  fit.model.terms = std::move(terms);
  fit.model.components = {{1, 0.5, std::move(coefficients), {}, 1, {}}};
  fit.model.diagnostics.term_deviations.assign(means.size(), 1);
  fit.model.diagnostics.term_means = std::move(means);
  return fit;
}

std::vector<std::string> tick_labels(const Axis& axis, const std::vector<double>& values,
                                     std::size_t most) {
  std::vector<std::string> labels;
  for (const Tick& tick : Scale(axis, values).ticks(most)) labels.push_back(tick.label);
  return labels;
}

TEST(Scale, TicksAreRound) {
  EXPECT_THAT(tick_labels({}, {-0.1, 0.3}, 5), ElementsAre("-0.1", "0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(tick_labels({"", Spacing::kWhole}, {1, 3}, 9), ElementsAre("1", "2", "3"));
  EXPECT_THAT(tick_labels({"", Spacing::kLog}, {0, 1e-2, 10}, 4),
              ElementsAre("0.01", "0.1", "1", "10"));
  EXPECT_THAT(tick_labels({"", Spacing::kLog}, {1, 10}, 5), ElementsAre("1", "2", "5", "10"));
  EXPECT_THAT(tick_labels({}, {1.7e9, 1.7e9 + 2}, 3),
              ElementsAre("1700000000", "1700000001", "1700000002"));
  EXPECT_THAT(tick_labels({}, {0, 1e7}, 3), ElementsAre("0", "5e+06", "1e+07"));
}

TEST(Scale, DatesAreTickedAtDaysMonthsOrYears) {
  const Axis dates{"", Spacing::kDates};
  EXPECT_THAT(tick_labels(dates, {19'781, 19'783}, 5),
              ElementsAre("2024-02-28", "2024-02-29", "2024-03-01"));
  EXPECT_THAT(tick_labels(dates, {-100, 100}, 3), ElementsAre("1969-10", "1970-01", "1970-04"));
  EXPECT_THAT(tick_labels(dates, {7000, 15'000}, 3), ElementsAre("1990", "2000", "2010"));
}

TEST(Scale, CoversAnyValuesWithDistinctTicks) {
  Random random(3);
  for (int trial = 0; trial < 2000; ++trial) {
    const Spacing spacing = trial % 2 == 0 ? Spacing::kLinear : Spacing::kLog;
    const double first = std::pow(10, 200 * random.uniform() - 100);
    const double second = first * (1 + std::pow(10, 30 * random.uniform() - 20));
    const Scale scale({"", spacing}, {first, second, std::nan("")});
    ASSERT_GT(scale.fraction(first), 0);
    ASSERT_LT(scale.fraction(second), 1);
    const std::vector<Tick> ticks = scale.ticks(8);
    ASSERT_GE(ticks.size(), 2) << first << " " << second / first - 1;
    for (std::size_t i = 1; i < ticks.size(); ++i) {
      ASSERT_NE(ticks[i].label, ticks[i - 1].label);
      ASSERT_GT(ticks[i].fraction - ticks[i - 1].fraction, 0.12);
    }
  }
}

TEST(Svg, ALineBreaksWhereALogAxisCannotPlaceIt) {
  const Layer line{Mark::kLine, "red", {{1, 1}, {2, 2}, {3, 0}, {4, 3}, {5, 4}}};
  const std::string svg = to_svg({"", {{"", {}, {"", Spacing::kLog}, {line}}}});
  EXPECT_THAT(svg, testing::ContainsRegex(R"("(M[0-9. ]+h0L[0-9. ]+){2}")"));
}

TEST(Svg, CrowdedCategoriesAreThinnedRatherThanCutAlike) {
  const Axis schools{"", Spacing::kLinear, numbered("Lincoln school ", 40)};
  EXPECT_THAT(to_svg({"", {{"", schools, {}}}}),
              testing::AllOf(HasSubstr("Lincoln school "), Not(HasSubstr("…"))));
}

TEST(Markup, DigitsResolveTheStandardError) {
  EXPECT_EQ(significant(3.14159), "3.142");
  EXPECT_EQ(significant(12345.67), "12345.7");
  EXPECT_EQ(significant(1700000000.123, 0.5), "1700000000.12");
}

TEST(DataFigure, OnePredictorShowsTheRowsAsObservedInTheirClasses) {
  const Fit fit = example_fit({});
  const Panel panel = data_figure(fit.model, fit.sample).panels.at(0);
  std::vector<std::size_t> drawn(2);
  for (const SampledRow& row : fit.sample) {
    const std::size_t j = row.probabilities[1] > 0.5 ? 1 : 0;
    const Point dot = panel.layers[j].points.at(drawn[j]++);
    EXPECT_EQ(dot.x, row.terms[1]);
    EXPECT_NEAR(dot.y, row.response, 1e-12);
  }
}

TEST(DataFigure, APolynomialIsOneCurve) {
  Fit fit = one_line({"(Intercept)", "x", "I(x^2)"}, {1, 2, 3}, {1, 5, 26});
  fit.model.specification.formula = "y ~ x + I(x^2)";
  const Figure figure = data_figure(fit.model, {});
  ASSERT_EQ(figure.panels.size(), 1);
  const std::vector<Point>& curve = figure.panels[0].layers.back().points;
  EXPECT_EQ(curve.front().x, 3);
  EXPECT_EQ(curve.back().x, 7);
  for (const auto [x, y] : curve) EXPECT_NEAR(y, 1 + 2 * x + 3 * x * x, 1e-12);
}

TEST(DataFigure, OtherPredictorsAreHeldAtTheirMeansInInteractionsToo) {
  Fit fit = one_line({"(Intercept)", "x", "g[b]", "x:g[b]"}, {1, 10, 2, 4}, {1, 3, 0.25, 0.75});
  fit.model.specification.formula = "y ~ x * g";
  fit.model.schema.factors = {{"g", {"a", "b"}}};
  const double residual = 0.5;
  const Figure figure = data_figure(fit.model, {{{1, 2, 1, 2}, 31 + residual, {1}}});
  ASSERT_EQ(figure.panels.size(), 2);
  EXPECT_DOUBLE_EQ(figure.panels[0].layers[0].points[0].y, 1 + 20 + 0.5 + 2 + residual);
  const Panel& levels = figure.panels[1];
  EXPECT_THAT(levels.x.categories, ElementsAre("a", "b"));
  EXPECT_NEAR(levels.layers[0].points[0].x, 1, 0.4);
  EXPECT_DOUBLE_EQ(levels.layers[1].points.front().y, 1 + 30);
  EXPECT_DOUBLE_EQ(levels.layers[1].points.back().y, 1 + 30 + 2 + 12);
}

TEST(DataFigure, WithoutAnInterceptEveryLevelHasATerm) {
  Fit fit = one_line({"g[a]", "g[b]"}, {3, 7}, {0.5, 0.5});
  fit.model.specification.formula = "y ~ 0 + g";
  fit.model.schema.factors = {{"g", {"a", "b"}}};
  const Layer levels = data_figure(fit.model, {}).panels.at(0).layers.back();
  EXPECT_EQ(levels.points.front().y, 3);
  EXPECT_EQ(levels.points.back().y, 7);
}

TEST(DataFigure, ThePredictorThatMattersMostComesFirstInAnyUnits) {
  Fit fit = one_line({"a", "b"}, {5, 0.01}, {0, 0});
  fit.model.diagnostics.term_deviations = {1, 1000};
  EXPECT_EQ(data_figure(fit.model, {}).panels.at(0).x.label, "b");
}

TEST(Figures, BarsAreADensity) {
  const Layer bars = histogram_bars({0, 4, {30, 10}}, 1, kInk);
  EXPECT_DOUBLE_EQ(bars.points[1].y, 0.375);
  EXPECT_DOUBLE_EQ(bars.points[3].y, 0.125);
}

TEST(Figures, ADegenerateFitIsListedButNotDrawn) {
  Model model = example_fit({}).model;
  model.selection[2].degenerate = true;
  EXPECT_TRUE(std::isnan(criteria_figure(model).panels[0].layers[0].points[2].y));
  EXPECT_THAT(html_report(model),
              testing::AllOf(HasSubstr("3, degenerate"), HasSubstr("2, chosen")));
}

TEST(Page, StaysSmallForAnyRowsAndRounds) {
  Fit fit = example_fit({3, numbered("x", 8), {}, 50000});
  fit.model.history.resize(100000, fit.model.history.back());
  EXPECT_LT(html_report(fit.model, fit.sample).size(), 300'000);
}

TEST(Page, ShowsEstimatesWithIntervalsOrSaysThatThereAreNone) {
  Fit fit = one_line({"x"}, {2.5}, {0});
  EXPECT_THAT(html_report(fit.model), HasSubstr("no standard errors"));
  fit.model.components[0].uncertainty = {{}, {}, {{0.25, 2.01, 2.99}}, {}};
  EXPECT_THAT(html_report(fit.model), HasSubstr("2.5 (0.25)<small>2.01 to 2.99"));
}

TEST(Page, WarnsOnlyWhenThereIsCause) {
  Model model = example_fit({}).model;
  EXPECT_THAT(html_report(model), Not(HasSubstr("Warnings")));
  model.converged = false;
  EXPECT_THAT(html_report(model), HasSubstr("Warnings"));
}

TEST(Page, NumbersThatAreNotFiniteNeverShow) {
  Fit fit = example_fit({});
  fit.model.components[1].sigma = 0;
  fit.model.diagnostics.residuals[1].counts.assign(24, 0);
  fit.model.history[0].log_likelihood = -std::numeric_limits<double>::infinity();
  fit.model.selection[0].bic = std::nan("");
  EXPECT_THAT(html_report(fit.model, fit.sample), Not(testing::ContainsRegex("nan|inf[^o]")));
}

TEST(Page, RefusesRowsOfAnotherModel) {
  EXPECT_THROW(html_report(example_fit({3}).model, example_fit({2}).sample), InputError);
  EXPECT_THROW(html_report({}), InputError);
}

TEST(DataFigure, CountsAreDrawnAsRatesAndShares) {
  Fit fit = one_line({"(Intercept)", "x"}, {1, 0.5}, {1, 0});
  fit.model.response = "y";
  Specification& roles = fit.model.specification;
  roles = {.formula = "", .family = "poisson", .offset = "o"};
  Panel panel =
      data_figure(fit.model, {{{1, 0}, 0, {1}}, {{1, 2}, 30, {1}, std::log(3)}}).panels.at(0);
  EXPECT_EQ(panel.y.label, "y / exp(o)");
  EXPECT_EQ(panel.layers[0].points[0].y, 0);
  EXPECT_NEAR(panel.layers[0].points[1].y, 10, 1e-12);
  EXPECT_GT(panel.layers[1].points.size(), 10);
  for (const auto [x, y] : panel.layers[1].points) EXPECT_NEAR(y, std::exp(1 + x / 2), 1e-12);

  roles = {.formula = "", .family = "binomial", .trials = "n"};
  panel = data_figure(fit.model, {{{1, 0}, 4, {1}, 0, 4}, {{1, 2}, 3, {1}, 0, 10}}).panels.at(0);
  EXPECT_EQ(panel.layers[0].points[0].y, 1);
  EXPECT_NEAR(panel.layers[0].points[1].y, 0.3, 1e-12);
  EXPECT_NEAR(panel.layers[1].points.back().y, 1 / (1 + std::exp(-2)), 1e-12);
}

TEST(DataFigure, WithoutPredictorsItShowsTheProbabilitiesOfCounts) {
  Fit fit = one_line({"(Intercept)"}, {0}, {1});
  fit.model.specification = {.formula = "", .family = "binomial", .trials = "n"};
  const Figure figure = data_figure(fit.model, {{{1}, 1, {1}, 0, 1}, {{1}, 0, {1}, 0, 2}});
  const std::vector<Point>& curve = figure.panels.at(0).layers.back().points;
  ASSERT_EQ(curve.size(), 3);
  EXPECT_NEAR(curve[0].y, (0.5 + 0.25) / 2, 1e-12);
  EXPECT_NEAR(curve[2].y, 0.25 / 2, 1e-12);
}

TEST(Figures, ResidualsOfARightModelAreStandardNormal) {
  for (SimulateOptions options :
       std::vector<SimulateOptions>{{.family = "t", .df = 2, .offset = true},
                                    {.family = "poisson", .offset = true},
                                    {.family = "negative-binomial"},
                                    {.family = "binomial", .trials = 3},
                                    {.group_size = 4, .random = {1, 2}}}) {
    options.n = 2000;
    options.k = 1;
    options.norm = 1;
    const Simulation data = simulate(options);
    FitOptions one;
    one.k = 1;
    const Fit fitted = fit({data.table()}, data.truth.specification, one);
    const Figure figure = residual_scatter(fitted.model, fitted.sample);
    double mean = 0;
    double square = 0;
    for (const Point& dot : figure.panels.at(0).layers[0].points) {
      mean += dot.y / 2000;
      square += dot.y * dot.y / 2000;
    }
    EXPECT_NEAR(mean, 0, 0.08) << options.family;
    EXPECT_NEAR(square, 1, 0.1) << options.family;
  }
}

TEST(Figures, NoCriterionHidesAnothersMinimum) {
  Model model = example_fit({}).model;
  for (Criteria& row : model.selection) {
    row.bic = row.k == 1 ? 9000 : 1000 + static_cast<double>(row.k);
    row.icl = 1e6 * static_cast<double>(row.k);
  }
  const Figure figure = criteria_figure(model);
  for (const Layer& layer : figure.panels[0].layers) EXPECT_NE(layer.label, "ICL");
  const std::vector<Point>& bic = figure.panels[1].layers[0].points;
  EXPECT_EQ(figure.panels[1].y.spacing, Spacing::kLog);
  EXPECT_EQ(bic[1].y, 1);
  EXPECT_EQ(bic[2].y, 2);
}

TEST(Figures, TheScoreIsDrawnWhereItChoseK) {
  Model model = example_fit({}).model;
  EXPECT_THAT(criteria_figure(model).description, HasSubstr("BIC decides"));
  model.criteria.score = model.selection[1].score = 7;
  const Layer line = criteria_figure(model).panels[0].layers.back();
  EXPECT_EQ(line.label, "Score");
  EXPECT_EQ(line.points[1].y, 7);
}

}  // namespace
}  // namespace wmlr::report
