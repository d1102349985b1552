// A user's program, written against the headers of release 0.1.0. It must go on compiling and
// passing as it stands: a failure here means that the library broke such programs.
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

// Later releases add members at the end of a struct, and this program does not name them.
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

// Each struct is filled by position, and then read by name. Neighbours of one type get different
// values, so a member that is moved or put in between fails to compile or fails the comparison.

TEST(ReleasedApi, DataStructsKeepTheirOrder) {
  const wmlr::File file{"a.csv", {';', ',', 2, {"?"}}};
  EXPECT_EQ(file.path, "a.csv");
  EXPECT_EQ(file.format.delimiter, ';');
  EXPECT_EQ(file.format.decimal, ',');
  EXPECT_EQ(file.format.skip, 2U);
  EXPECT_EQ(file.format.missing, Strings{"?"});

  const Doubles values{1, 2, 3, 4};
  const wmlr::Table table{
      "site", 2, {{"x", wmlr::Numbers{values.data(), 2}}, {"g", wmlr::Labels{{0, -1}, {"a"}}}}};
  EXPECT_EQ(table.name, "site");
  EXPECT_EQ(table.rows, 2U);
  const wmlr::Column& column = table.columns[0];
  EXPECT_EQ(column.name, "x");
  EXPECT_EQ(std::get<wmlr::Numbers>(column.cells).values, values.data());
  EXPECT_EQ(std::get<wmlr::Numbers>(column.cells).stride, 2);
  EXPECT_THAT(std::get<wmlr::Labels>(table.columns[1].cells).codes, ElementsAre(0, -1));
  EXPECT_EQ(std::get<wmlr::Labels>(table.columns[1].cells).levels, Strings{"a"});

  const wmlr::Specification roles{"f", "c", "s", "w", "g", wmlr::GroupScope::kLocal};
  EXPECT_EQ(roles.formula + roles.class_formula + roles.shared + roles.row_weights + roles.group,
            "fcswg");
  EXPECT_EQ(roles.group_scope, wmlr::GroupScope::kLocal);

  const wmlr::Schema schema{{"x"}, {wmlr::Factor{"g", {"a"}}}};
  EXPECT_EQ(schema.dot_columns, Strings{"x"});
  EXPECT_EQ(schema.factors[0].variable, "g");
  EXPECT_EQ(schema.factors[0].levels, Strings{"a"});

  const wmlr::Conversion conversion{1, {"c"}, {"w"}};
  EXPECT_EQ(conversion.rows, 1U);
  EXPECT_EQ(conversion.columns[0] + conversion.warnings[0], "cw");
}

// Whether the members hold 1, 2, 3 and so on.
template <typename... Members>
testing::AssertionResult count_up(Members... members) {
  const Doubles found{static_cast<double>(members)...};
  Doubles expected(found.size());
  std::iota(expected.begin(), expected.end(), 1);
  return testing::AssertionResult(found == expected) << testing::PrintToString(found);
}

TEST(ReleasedApi, PartsOfAModelKeepTheirOrder) {
  const wmlr::Constraints constraints{true, false, 3.0};
  EXPECT_TRUE(constraints.symmetric && !constraints.equal_sigma && constraints.sigma == 3.0);

  const wmlr::Spread spread{1, 2, 3};
  EXPECT_TRUE(count_up(spread.std_error, spread.lower, spread.upper));
  const wmlr::Uncertainty u{{1, 0, 0}, {2, 0, 0}, {{3, 0, 0}}, {{4, 0, 0}}};
  EXPECT_TRUE(count_up(u.weight.std_error, u.sigma.std_error, u.coefficients[0].std_error,
                       u.class_coefficients[0].std_error));
  const wmlr::Component c{1, 2, {3}, {4}, 5, u};
  EXPECT_TRUE(
      count_up(c.weight, c.sigma, c.coefficients[0], c.class_coefficients[0], c.effective_rows));
  EXPECT_TRUE(c.uncertainty.has_value());

  const wmlr::Criteria f{1, 2, 3, 4, 5, 6, 7, true};
  EXPECT_TRUE(count_up(f.k, f.parameters, f.log_likelihood, f.aic, f.bic, f.icl, f.entropy));
  EXPECT_TRUE(f.degenerate);
  const wmlr::SearchSummary s{1, 2, 3, {wmlr::Rival{4, 5}}};
  EXPECT_TRUE(
      count_up(s.starts, s.reached, s.failed, s.rivals[0].log_likelihood, s.rivals[0].starts));
  const wmlr::Iteration i{1, 2, 3, 4};
  EXPECT_TRUE(count_up(i.log_likelihood, i.step, i.model_gradient, i.critic_gradient));
  const wmlr::Communication sent{1, 2};
  EXPECT_TRUE(count_up(sent.rounds, sent.values_per_site));
  const wmlr::Diagnostics d{{wmlr::Histogram{1, 2, {3}}}, {4, 0, {}}, {5}, {6}};
  EXPECT_TRUE(count_up(d.residuals[0].lower, d.residuals[0].upper, d.residuals[0].counts[0],
                       d.certainty.lower, d.term_means[0], d.term_deviations[0]));
  const wmlr::MissingCells missing{"x", 1};
  EXPECT_TRUE(missing.column == "x" && missing.rows == 1);
}

TEST(ReleasedApi, AModelKeepsItsOrder) {
  const wmlr::Model m{wmlr::Method::kGem,
                      wmlr::Specification{"a"},
                      wmlr::Schema{{"b"}},
                      wmlr::Constraints{true},
                      "c",
                      {"d"},
                      {"e"},
                      {"f"},
                      {wmlr::Component{1}},
                      wmlr::Covariance::kNone,
                      2,
                      wmlr::Criteria{3},
                      {wmlr::Criteria{4}},
                      5,
                      6,
                      {wmlr::MissingCells{"g"}},
                      7,
                      8,
                      true,
                      "h",
                      {"i"},
                      wmlr::SearchSummary{9},
                      {wmlr::Iteration{10}},
                      wmlr::Communication{11},
                      wmlr::Diagnostics{{}, {12}}};
  EXPECT_EQ(m.method, wmlr::Method::kGem);
  EXPECT_EQ(m.covariance, wmlr::Covariance::kNone);
  EXPECT_TRUE(m.constraints.symmetric && m.converged);
  EXPECT_EQ(m.specification.formula + m.schema.dot_columns[0] + m.response + m.terms[0] +
                m.shared_terms[0] + m.class_terms[0] + m.missing[0].column + m.termination +
                m.warnings[0],
            "abcdefghi");
  EXPECT_TRUE(count_up(m.components[0].weight, m.level, m.criteria.k, m.selection[0].k, m.rows,
                       m.rows_dropped, m.observations, m.sites, m.search.starts,
                       m.history[0].log_likelihood, m.communication.rounds,
                       m.diagnostics.certainty.lower));
}

TEST(ReleasedApi, FitStructsKeepTheirOrder) {
  const wmlr::FitOptions o{1,
                           2,
                           wmlr::Method::kEm,
                           {false, true, {}},
                           3,
                           wmlr::Model{},
                           4,
                           5,
                           6,
                           7,
                           8,
                           wmlr::Covariance::kSandwich,
                           9,
                           10};
  EXPECT_TRUE(count_up(o.k, *o.k_max, *o.starts, *o.max_iterations, o.tolerance, o.min_sigma_ratio,
                       o.lambda, o.seed, o.level, o.threads));
  EXPECT_EQ(o.method, wmlr::Method::kEm);
  EXPECT_EQ(o.covariance, wmlr::Covariance::kSandwich);
  EXPECT_TRUE(o.constraints.equal_sigma && o.start.has_value());

  const wmlr::Progress progress{"search", 1, 2, 3.0};
  EXPECT_EQ(progress.stage, "search");
  EXPECT_TRUE(count_up(progress.round, progress.candidates, *progress.log_likelihood));
  const wmlr::Fit fit{wmlr::Model{wmlr::Method::kEm}, {wmlr::SampledRow{{1}, 2, {3}}}};
  EXPECT_EQ(fit.model.method, wmlr::Method::kEm);
  const wmlr::SampledRow& row = fit.sample[0];
  EXPECT_TRUE(count_up(row.terms[0], row.response, row.probabilities[0]));

  const wmlr::MinimaxOptions g{1, 2, 3, {{4}}, {{5}}, 6.0, 7.0, 8, 9, 10, 11};
  EXPECT_TRUE(count_up(g.k, g.sigma, g.lambda, g.anchor[0][0], g.start[0][0], *g.ascent, *g.descent,
                       g.max_iterations, g.tolerance, g.seed, g.threads));
  const wmlr::MinimaxResult r{{"x"}, {{1}}, {{2}}, {{3}}, true, {wmlr::MinimaxIteration{4, 5, 6}}};
  EXPECT_TRUE(r.terms[0] == "x" && r.converged);
  EXPECT_TRUE(count_up(r.coefficients[0][0], r.plus[0][0], r.minus[0][0], r.history[0].objective,
                       r.history[0].model_gradient, r.history[0].critic_gradient));
}

TEST(ReleasedApi, OtherStructsKeepTheirOrder) {
  const wmlr::PredictOptions asked{1.0, 2};
  EXPECT_TRUE(count_up(*asked.level, asked.threads));
  const wmlr::Prediction p{1, 2, {3}, {4}, {5}, {6}, {7}, {8}, {9}, {10}, 11};
  EXPECT_TRUE(count_up(p.rows, p.k, p.mean[0], p.lower[0], p.upper[0], p.component_means[0],
                       p.priors[0], p.probabilities[0], p.component[0], p.log_likelihood[0],
                       p.observations));
  const wmlr::Draws draws{{1}, {2}};
  EXPECT_TRUE(count_up(draws.response[0], draws.component[0]));

  const wmlr::SimulateOptions o{1,
                                2,
                                3,
                                {4},
                                5,
                                {6},
                                true,
                                false,
                                wmlr::PredictorLaw::kLogNormal,
                                7,
                                wmlr::NoiseLaw::kOutliers,
                                8,
                                9,
                                10};
  EXPECT_TRUE(count_up(o.n, o.d, o.k, o.weights[0], o.norm, o.sigmas[0], o.class_shift,
                       o.outlier_share, o.group_size, o.seed));
  EXPECT_TRUE(o.symmetric && !o.intercept);
  EXPECT_EQ(o.x, wmlr::PredictorLaw::kLogNormal);
  EXPECT_EQ(o.noise, wmlr::NoiseLaw::kOutliers);
  const wmlr::Simulation s{wmlr::Model{wmlr::Method::kEm}, {1}, {2}, {3}, 4};
  EXPECT_EQ(s.truth.method, wmlr::Method::kEm);
  EXPECT_TRUE(count_up(s.x[0], s.y[0], s.classes[0], s.group_size));

  const wmlr::NormalMixture law{{1}, {2}, {3}};
  EXPECT_TRUE(count_up(law.weights[0], law.means[0], law.sigmas[0]));
  const wmlr::SoftmaxPotential phi{{1}, {2}, 3, 4};
  EXPECT_TRUE(count_up(phi.plus[0], phi.minus[0], phi.sigma, phi.scale));
  const wmlr::SoftmaxError error{1, 2, 3};
  EXPECT_TRUE(count_up(error.classification, error.map, error.potential));
}

TEST(ReleasedApi, KeepsItsDefaults) {
  const wmlr::FitOptions o;
  EXPECT_EQ(o.k, 2U);
  EXPECT_FALSE(o.k_max || o.starts || o.start || o.max_iterations);
  EXPECT_FALSE(o.constraints.symmetric || o.constraints.equal_sigma || o.constraints.sigma);
  EXPECT_EQ(o.method, wmlr::Method::kAuto);
  EXPECT_EQ(o.covariance, wmlr::Covariance::kObserved);
  EXPECT_THAT((Doubles{o.tolerance, o.lambda, o.level}), ElementsAre(1e-7, 0.41, 0.95));
  EXPECT_TRUE(o.seed == 1 && o.threads == 0);
  EXPECT_EQ(wmlr::Specification{"y ~ x"}.group_scope, wmlr::GroupScope::kGlobal);
  EXPECT_EQ(wmlr::Numbers{}.stride, 1);

  const wmlr::SimulateOptions s;
  EXPECT_TRUE(s.n == 1000 && s.d == 2 && s.k == 2 && s.norm == 5 && s.sigmas == Doubles{1});
  EXPECT_TRUE(s.x == wmlr::PredictorLaw::kNormal && s.noise == wmlr::NoiseLaw::kNormal);
}

TEST(ReleasedApi, NamesMethodsAndCovariances) {
  using enum wmlr::Method;
  for (const auto& [method, name] :
       {std::pair(kAuto, "auto"), std::pair(kWmlr, "wmlr"), std::pair(kEm, "em"),
        std::pair(kGem, "gem"), std::pair(kWmlrPaper, "wmlr-paper")}) {
    EXPECT_EQ(wmlr::to_string(method), name);
    EXPECT_EQ(wmlr::parse_method(name), method);
  }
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
      .min_sigma_ratio = 0.05,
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
  EXPECT_THROW(wmlr::FitOptions{.k = 0}.validate(), wmlr::InputError);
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
