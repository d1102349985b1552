// A user's program, written against the headers of release 0.1.0. A failure here means that the
// library broke such programs, which needs a good reason and an upgrade step in CHANGELOG.md.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "front/helpers.hpp"
#include "wmlr/data.hpp"
#include "wmlr/error.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/minimax.hpp"
#include "wmlr/model.hpp"
#include "wmlr/predict.hpp"
#include "wmlr/report.hpp"
#include "wmlr/simulate.hpp"
#include "wmlr/transport.hpp"

// Later releases add members to a struct, and this program does not name them.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// It stands outside the namespace wmlr, as a user's code does.
namespace released_api {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Doubles = std::vector<double>;
using Strings = std::vector<std::string>;

static_assert(std::is_base_of_v<std::runtime_error, wmlr::Error>);
static_assert(std::is_base_of_v<wmlr::Error, wmlr::InputError>);
static_assert(std::is_base_of_v<wmlr::Error, wmlr::FitError>);
static_assert(std::is_base_of_v<wmlr::Error, wmlr::Interrupted>);
static_assert(std::is_same_v<wmlr::Source, std::variant<wmlr::File, wmlr::Table>>);
static_assert(std::is_same_v<wmlr::Lines, std::vector<Doubles>>);
static_assert(wmlr::kMaxComponents >= 50);

TEST(ReleasedApi, KeepsItsDefaults) {
  const wmlr::FitOptions o;
  EXPECT_EQ(o.k, wmlr::kChooseK);
  EXPECT_FALSE(o.k_max || o.starts || o.start || o.max_iterations);
  EXPECT_FALSE(o.constraints.symmetric || o.constraints.equal_sigma || o.constraints.sigma);
  EXPECT_EQ(o.method, wmlr::Method::kAuto);
  EXPECT_EQ(o.covariance, wmlr::Covariance::kAuto);
  EXPECT_THAT((Doubles{o.tolerance, o.lambda, o.level}), ElementsAre(1e-7, 0.41, 0.95));
  EXPECT_TRUE(o.seed == 1 && o.threads == 0);
  EXPECT_EQ(wmlr::Specification{"y ~ x"}.group_scope, wmlr::GroupScope::kGlobal);
  EXPECT_EQ(wmlr::Numbers{}.stride, 1);

  const wmlr::SimulateOptions s;
  EXPECT_TRUE(s.n == 1000 && s.d == 2 && s.k == 2 && s.norm == 5 && s.sigmas == Doubles{1});
  EXPECT_TRUE(s.x == wmlr::PredictorLaw::kNormal && s.noise == wmlr::NoiseLaw::kNormal);
}

TEST(ReleasedApi, NamesMethods) {
  using enum wmlr::Method;
  for (const auto& [method, name] :
       {std::pair(kAuto, "auto"), std::pair(kWmlr, "wmlr"), std::pair(kEm, "em"),
        std::pair(kGem, "gem"), std::pair(kWmlrPaper, "wmlr-paper")}) {
    EXPECT_EQ(wmlr::to_string(method), name);
    EXPECT_EQ(wmlr::parse_method(name), method);
  }
}

TEST(ReleasedApi, NamesCovariances) {
  using enum wmlr::Covariance;
  for (const auto& [covariance, name] :
       {std::pair(kObserved, "observed"), std::pair(kSandwich, "sandwich"),
        std::pair(kNone, "none")}) {
    EXPECT_EQ(wmlr::to_string(covariance), name);
    EXPECT_EQ(wmlr::parse_covariance(name), covariance);
  }
}

// Two lines that lie far apart, in groups of four rows.
inline wmlr::Simulation two_lines() {
  const wmlr::SimulateOptions options{.n = 400,
                                      .d = 2,
                                      .k = 2,
                                      .weights = {0.7, 0.3},
                                      .norm = 5,
                                      .sigmas = {0.2},
                                      .symmetric = false,
                                      .intercept = true,
                                      .x = wmlr::PredictorLaw::kNormal,
                                      .class_shift = 0,
                                      .noise = wmlr::NoiseLaw::kNormal,
                                      .outlier_share = 0.05,
                                      .group_size = 4,
                                      .seed = 3};
  options.validate();
  return wmlr::simulate(options);
}

inline void expect_lines_of(const wmlr::Model& truth, const wmlr::Model& model) {
  ASSERT_EQ(model.components.size(), 2U);
  for (std::size_t j = 0; j < 2; ++j) {
    EXPECT_THAT(model.components[j].coefficients,
                Pointwise(DoubleNear(0.1), truth.components[j].coefficients));
    EXPECT_NEAR(model.components[j].sigma, 0.2, 0.05);
  }
}

TEST(ReleasedApi, FitsSavesAndReports) {
  const wmlr::Simulation data = two_lines();
  const wmlr::Specification roles{.formula = "y ~ x1 + x2",
                                  .class_formula = "",
                                  .shared = "",
                                  .row_weights = "",
                                  .group = "group",
                                  .group_scope = wmlr::GroupScope::kGlobal};
  const wmlr::FitOptions options{
      .k = 1,
      .k_max = 2,
      .method = wmlr::Method::kAuto,
      .constraints = {.symmetric = false, .equal_sigma = true, .sigma = std::nullopt},
      .starts = 4,
      .start = std::nullopt,
      .max_iterations = 500,
      .tolerance = 1e-8,
      .lambda = 0.41,
      .seed = 2,
      .covariance = wmlr::Covariance::kSandwich,
      .level = 0.9,
      .threads = 1};
  options.validate();
  std::size_t calls = 0;
  const wmlr::Observer observer = [&calls](const wmlr::Progress&) { return ++calls > 0; };
  const wmlr::Fit fit = wmlr::fit(data.sites(2), roles, options, observer);
  const wmlr::Model& model = fit.model;
  EXPECT_GT(calls, 0U);
  expect_lines_of(data.truth, model);
  expect_lines_of(data.truth, wmlr::fit({data.table()}, {"y ~ x1 + x2"}).model);
  EXPECT_EQ(model.terms, (Strings{"(Intercept)", "x1", "x2"}));
  EXPECT_TRUE(model.converged && model.rows == 400 && model.sites == 2);
  EXPECT_EQ(model.observations, 100);
  EXPECT_EQ(model.selection.size(), 2U);
  EXPECT_NEAR(model.criteria.bic, 8 * std::log(100) - 2 * model.criteria.log_likelihood, 1e-8);
  EXPECT_GT(model.components[0].uncertainty.value().coefficients[1].std_error, 0);

  const wmlr::ScratchFolder folder;
  const std::string text = wmlr::to_json(model);
  wmlr::save_model(model, folder.path("model.json"));
  EXPECT_EQ(wmlr::to_json(wmlr::load_model(folder.path("model.json"))), text);
  EXPECT_EQ(wmlr::to_json(wmlr::model_from_json(text)), text);
  EXPECT_THAT(wmlr::summary(model), HasSubstr("x2"));
  EXPECT_THAT(wmlr::html_report(model), HasSubstr("<svg"));
  EXPECT_GT(wmlr::html_report(model, fit.sample).size(), wmlr::html_report(model).size());
}

TEST(ReleasedApi, ConvertsAFileAndFitsIt) {
  const wmlr::ScratchFolder folder;
  const wmlr::File csv{
      .path = folder.write("a.csv", "title\ny;x;z\n1,5;0;1\n2,5;1;1\n2,5;2;1\n3,5;3;1\nlost;4;1\n"),
      .format = {.delimiter = ';', .decimal = ',', .skip = 1, .missing = {"lost"}}};
  const std::string binary = folder.path("a.wmlr");
  EXPECT_EQ(wmlr::convert(csv, binary, {"y ~ x"}, 1).columns.size(), 2U);
  EXPECT_EQ(wmlr::convert(csv, binary).columns, (Strings{"y", "x", "z"}));
  const wmlr::Model model = wmlr::fit({wmlr::File{binary}}, {"y ~ x"}, {.k = 1}).model;
  EXPECT_THAT(model.components[0].coefficients, Pointwise(DoubleNear(1e-6), {1.6, 0.6}));
  EXPECT_EQ(model.rows_dropped, 1U);
}

TEST(ReleasedApi, TakesEachSiteAsAGroup) {
  const wmlr::Simulation data = two_lines();
  const wmlr::Specification roles{.formula = "y ~ x1", .group_scope = wmlr::GroupScope::kWholeSite};
  EXPECT_EQ(wmlr::fit(data.sites(10), roles, {.k = 1}).model.observations, 10);
}

TEST(ReleasedApi, PredictsAndDraws) {
  const wmlr::Simulation data = two_lines();
  const wmlr::PredictOptions options{.level = 0.9, .threads = 1};
  options.validate();
  const wmlr::Prediction scored = wmlr::predict(data.truth, data.table(), options, {});
  EXPECT_TRUE(scored.rows == 400 && scored.k == 2 && scored.observations == 100);
  EXPECT_EQ(scored.component, data.classes);
  EXPECT_LT(scored.lower[0], scored.upper[0]);
  EXPECT_NEAR(std::reduce(scored.log_likelihood.begin(), scored.log_likelihood.end()),
              data.truth.criteria.log_likelihood, 1e-6);
  EXPECT_TRUE(wmlr::predict(data.truth, data.table()).lower.empty());

  const wmlr::Draws draws = wmlr::draw_responses(data.truth, data.table(), 7);
  const auto drawn = static_cast<std::size_t>(draws.component[0]);
  EXPECT_NEAR(draws.response[0], scored.component_means[drawn], 1);
}

TEST(ReleasedApi, ThrowsItsErrors) {
  const wmlr::Simulation data = wmlr::simulate({.n = 50, .noise = wmlr::NoiseLaw::kHeavyTailed});
  const auto stop = [](const wmlr::Progress&) { return false; };
  EXPECT_THROW(wmlr::fit({data.table()}, {"y ~ absent"}), wmlr::InputError);
  EXPECT_THROW(wmlr::fit({data.table()}, {"y ~ x1"}, {}, stop), wmlr::Interrupted);
  EXPECT_THROW(wmlr::FitOptions{.k = wmlr::kMaxComponents + 1}.validate(), wmlr::InputError);
  EXPECT_THROW(wmlr::model_from_json("{", "origin"), wmlr::InputError);
  EXPECT_STREQ(wmlr::Error("a").what(), "a");
  EXPECT_STREQ(wmlr::InputError("b").what(), "b");
  EXPECT_STREQ(wmlr::FitError("c").what(), "c");
  EXPECT_STRNE(wmlr::Interrupted().what(), "");
}

TEST(ReleasedApi, SolvesThePapersObjective) {
  const wmlr::Simulation data = wmlr::simulate({.n = 400, .symmetric = true});
  const wmlr::Lines truth{data.truth.components[0].coefficients,
                          data.truth.components[1].coefficients};
  const wmlr::MinimaxOptions options{.k = 2,
                                     .sigma = 1,
                                     .lambda = 0.5,
                                     .anchor = truth,
                                     .start = truth,
                                     .ascent = 0.01,
                                     .descent = 0.001,
                                     .max_iterations = 5,
                                     .tolerance = 1e-7,
                                     .seed = 1,
                                     .threads = 1};
  const wmlr::MinimaxResult result = wmlr::solve_minimax(data.sites(2), "y ~ 0 + .", options, {});
  EXPECT_EQ(result.terms, (Strings{"x1", "x2"}));
  EXPECT_THAT(result.coefficients[0], Pointwise(DoubleNear(0.2), truth[0]));
  EXPECT_THROW(wmlr::solve_minimax(data.sites(1), "y ~ absent"), wmlr::InputError);
}

TEST(ReleasedApi, TransportsLawsAndModels) {
  const wmlr::NormalMixture from{.weights = {1}, .means = {0}, .sigmas = {1}};
  const wmlr::NormalMixture to{{1}, {3}, {1}};
  EXPECT_NEAR(wmlr::transport_map(from, to, 1), 4, 1e-6);
  EXPECT_NEAR(wmlr::optimal_potential(from, to, {1})[0], -6, 1e-6);
  EXPECT_NEAR(wmlr::wasserstein_distance(from, to), 3, 1e-6);

  // φ(y) = (y − 3)² − y², which is linear.
  const wmlr::SoftmaxPotential phi{.plus = {0}, .minus = {3}, .sigma = 1, .scale = 2};
  EXPECT_NEAR(phi.value(1), 3, 1e-9);
  EXPECT_NEAR(phi.slope(1), -6, 1e-9);
  EXPECT_NEAR(phi.c_transform(1), 12, 1e-6);
  EXPECT_NEAR(wmlr::softmax_error({0}, {3}, 1).map, 0, 1e-6);

  const wmlr::Simulation data = wmlr::simulate({.n = 10, .intercept = true});
  wmlr::Model raised = data.truth;
  for (wmlr::Component& component : raised.components) component.coefficients[0] += 3;
  const std::vector<std::optional<wmlr::NormalMixture>> laws =
      wmlr::conditional_laws(data.truth, data.table());
  EXPECT_EQ(laws[0].value().sigmas, (Doubles{1, 1}));
  EXPECT_NEAR(wmlr::transport_map(data.truth, raised, data.table())[0], data.y[0] + 3, 1e-6);
  EXPECT_NEAR(wmlr::transport_map(raised, data.truth, data.table(), {})[0], data.y[0] - 3, 1e-6);
  EXPECT_NEAR(wmlr::wasserstein_distance(data.truth, raised, data.table()), 3, 1e-6);
  EXPECT_NEAR(wmlr::wasserstein_distance(raised, data.truth, data.table(), {}), 3, 1e-6);
}

}  // namespace released_api

#pragma GCC diagnostic pop
