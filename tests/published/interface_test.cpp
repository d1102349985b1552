// --method wmlr-paper and solve_minimax(), as a caller sees them.
#include <gmock/gmock.h>

#include <cmath>

#include "analyse/simulate/recovery.hpp"
#include "common/messages.hpp"
#include "front/helpers.hpp"
#include "wmlr/minimax.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {
namespace {

struct PaperMethod : testing::Test {
  PaperMethod() {
    options.k = 2;
    options.method = Method::kWmlrPaper;
  }

  Model fitted(std::size_t sites = 1) const {
    return fit(data.sites(sites), specification, options).model;
  }

  Simulation data = simulate({.n = 2500, .d = 4, .norm = 3, .symmetric = true});
  Specification specification = data.truth.specification;
  FitOptions options;
};

TEST_F(PaperMethod, RecoversThePairWithNoStandardErrors) {
  const Model model = fitted();
  EXPECT_LT(relative_error(model, data.truth), 0.04);
  EXPECT_TRUE(model.constraints.symmetric);
  EXPECT_DOUBLE_EQ(model.components[0].sigma, 1);
  EXPECT_FALSE(model.components[0].uncertainty);
  EXPECT_NEAR(model.history.back().log_likelihood, model.criteria.log_likelihood, 1e-3);
}

TEST_F(PaperMethod, SitesAndThreadsChangeNothing) {
  options.max_iterations = 40;
  options.threads = 1;
  const Model pooled = fitted();
  options.threads = 3;
  EXPECT_EQ(fitted().components[0].coefficients, pooled.components[0].coefficients);
  EXPECT_LT(relative_error(fitted(7), pooled), 1e-12);
}

TEST_F(PaperMethod, WorksInUnitsOfSigmaAndWithAnIntercept) {
  data = simulate(
      {.n = 2500, .d = 3, .norm = 300, .sigmas = {100}, .symmetric = true, .intercept = true});
  specification = data.truth.specification;
  options.constraints.sigma = 100;
  EXPECT_LT(relative_error(fitted(), data.truth), 0.04);
}

TEST_F(PaperMethod, TakesSeveralStartsOrAGivenOne) {
  options.starts = 3;
  EXPECT_EQ(fitted().search.reached, 3);
  options.starts.reset();
  options.start = data.truth;
  options.max_iterations = 1;
  EXPECT_LT(relative_error(fitted(), data.truth), 0.1);
}

TEST_F(PaperMethod, SaysSoWhenThePredictorsScaleDefeatsItsSteps) {
  for (const double factor : {2, 50}) {  // The first diverges slowly, and the second at once.
    for (double& value : data.x) value *= factor;
    EXPECT_THAT([this] { fitted(); },
                testing::ThrowsMessage<FitError>(testing::HasSubstr("variance 1")));
  }
}

TEST_F(PaperMethod, WarnsWhenItsStepsOscillate) {
  options.lambda = 0.2;
  const Model model = fitted();
  EXPECT_FALSE(model.converged);
  EXPECT_TRUE(warns(model, "long-last-step"));
}

TEST_F(PaperMethod, PlaysTheGeneralGameForAnotherKOrFromAnAnchor) {
  options.max_iterations = 30;
  options.constraints.sigma = 2;
  for (const auto& [k, anchored] : {std::pair(1U, false), {3U, false}, {2U, true}, {3U, true}}) {
    data = simulate({.n = 500, .d = 3, .k = k, .norm = 8, .sigmas = {2}, .intercept = true});
    specification = data.truth.specification;
    options.k = k;
    options.anchor = anchored ? std::optional(data.truth) : std::nullopt;
    MinimaxOptions game{.k = k, .sigma = 2, .max_iterations = 30};
    for (std::size_t j = 0; j < k && anchored; ++j) {
      game.anchor.push_back(data.truth.components[j].coefficients);
    }
    game.start = game.anchor;
    const Lines lines = solve_minimax({data.table()}, specification.formula, game).coefficients;
    Model expected = data.truth;
    for (std::size_t j = 0; j < k; ++j) {
      expected.components[j].coefficients = lines[j];
    }
    const Model model = fitted(2);
    EXPECT_LT(relative_error(model, expected), 1e-9);
    EXPECT_FALSE(model.constraints.symmetric);
    EXPECT_EQ(model.criteria.parameters, 4 * k);
    EXPECT_NEAR(model.components[0].weight, 1.0 / k, 1e-12);
    EXPECT_EQ(static_cast<bool>(warns(model, "no-anchor")), k > 1 && !anchored);
  }
}

TEST_F(PaperMethod, AnAnchorMustSuitTheFit) {
  options.anchor = data.truth;
  options.constraints.symmetric = true;
  EXPECT_LT(relative_error(fitted(), data.truth), 0.04);
  options.constraints.symmetric = false;
  options.k = 3;
  EXPECT_TRUE(refuses([&] { fitted(); }, "the components of --anchor"));
  options.k = 2;
  specification.formula = "y ~ x1";
  EXPECT_TRUE(refuses([&] { fitted(); }, "--anchor has the terms"));
  options.method = Method::kAuto;
  EXPECT_TRUE(refuses([&] { fitted(); }, "--anchor needs --method wmlr-paper"));
}

TEST_F(PaperMethod, RefusesOtherModels) {
  options.k_max = 3;
  EXPECT_TRUE(refuses([&] { fitted(); }, "cannot be a range"));
  options.k_max.reset();
  options.covariance = Covariance::kSandwich;
  EXPECT_TRUE(refuses([&] { fitted(); }, "no standard errors"));
  options.covariance = Covariance::kNone;
  specification.group_scope = GroupScope::kWholeSite;
  EXPECT_TRUE(refuses([&] { fitted(4); }, "--group-by-site"));
}

struct Minimax : testing::Test {
  MinimaxResult solved(const MinimaxOptions& options, const Observer& observer = {}) const {
    return solve_minimax(data.sites(2), "y ~ 0 + .", options, observer);
  }

  Simulation data = simulate({.n = 1000, .d = 2, .k = 1, .norm = 50, .sigmas = {10}});
};

// With k = 1, φ is linear in y, so the solution is least squares on y less the drawn noise.
TEST_F(Minimax, OneComponentEndsAtItsLineWithAFlatCritic) {
  const MinimaxResult end = solved({.k = 1, .sigma = 10, .max_iterations = 1000});
  ASSERT_TRUE(end.converged);
  EXPECT_EQ(end.terms, data.truth.terms);
  EXPECT_NEAR(end.history.back().objective, 0, 1e-10);
  for (std::size_t term = 0; term < 2; ++term) {
    EXPECT_NEAR(end.coefficients[0][term], data.truth.components[0].coefficients[term], 1.5);
    EXPECT_NEAR(end.plus[0][term], end.minus[0][term], 1e-4);
  }
}

TEST_F(Minimax, ReportsDivergenceAndCanBeStopped) {
  EXPECT_THROW(solved({.k = 1, .ascent = 100}), FitError);
  EXPECT_THROW(solved({.k = 1, .ascent = 100, .max_iterations = 8}), FitError);
  EXPECT_THROW(solved({}, [](const Progress& progress) { return progress.round < 3; }),
               Interrupted);
}

TEST_F(Minimax, NamesABadOption) {
  EXPECT_TRUE(refuses([&] { solved({.k = 0}); }, "k is 0"));
  EXPECT_TRUE(refuses([&] { solved({.lambda = NAN}); }, "lambda is nan"));
  EXPECT_TRUE(refuses([&] { solved({.anchor = {{1, 2}}}); }, "anchor must hold k = 2"));
  EXPECT_TRUE(refuses([&] { solved({.start = {{1, 2}, {3}}}); }, "x1, x2"));
  EXPECT_TRUE(refuses([] { solve_minimax({}, "y ~ x"); }, "no data"));
}

}  // namespace
}  // namespace wmlr
