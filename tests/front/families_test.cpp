// Simulations, model files and summaries beyond normal noise.
#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "front/helpers.hpp"
#include "wmlr/predict.hpp"
#include "wmlr/report.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {
namespace {

const SimulateOptions kInflatedCounts{.n = 600,
                                      .norm = 1,
                                      .intercept = true,
                                      .family = "negative-binomial",
                                      .offset = true,
                                      .point_mass = 0};
const SimulateOptions kSubjects{.n = 600, .intercept = true, .group_size = 5, .random = {2, 0.5}};

Fit fit_from_truth(const Simulation& data) {
  FitOptions options;
  options.start = data.truth;
  return fit({data.table()}, data.truth.specification, options);
}

class SimulatedFamily : public testing::TestWithParam<SimulateOptions> {};

TEST_P(SimulatedFamily, TheTruthIsAModelOfItsRows) {
  const Simulation data = simulate(GetParam());
  const std::string text = to_json(data.truth);
  const Model truth = model_from_json(text);
  EXPECT_EQ(to_json(truth), text);
  const Prediction p = predict(truth, data.table());
  EXPECT_NEAR(std::reduce(p.log_likelihood.begin(), p.log_likelihood.end()),
              truth.criteria.log_likelihood, 1e-8);
}

// Twice the gain over the truth is χ², with the parameters as its degrees of freedom.
TEST_P(SimulatedFamily, FitsGainOnTheTruthWhatChanceGives) {
  double statistic = 0;
  double freedom = 0;
  for (SimulateOptions setting = GetParam(); setting.seed < GetParam().seed + 8; ++setting.seed) {
    const Simulation data = simulate(setting);
    const Criteria fitted = fit_from_truth(data).model.criteria;
    EXPECT_GT(fitted.log_likelihood, data.truth.criteria.log_likelihood);
    statistic += 2 * (fitted.log_likelihood - data.truth.criteria.log_likelihood);
    freedom += static_cast<double>(fitted.parameters);
  }
  EXPECT_NEAR(statistic, freedom, 3 * std::sqrt(2 * freedom));
}

TEST_P(SimulatedFamily, AFitIsSavedWholeAndSamplesItsRows) {
  const Simulation data = simulate(GetParam());
  const Fit fitted = fit_from_truth(data);
  const Model reread = model_from_json(to_json(fitted.model));
  EXPECT_EQ(to_json(reread), to_json(fitted.model));
  EXPECT_EQ(html_report(reread), html_report(fitted.model));
  ASSERT_EQ(fitted.sample.size(), data.y.size());
  for (std::size_t row = 0; row < data.y.size(); ++row) {
    ASSERT_EQ(fitted.sample[row].response, data.y[row]);
    ASSERT_EQ(fitted.sample[row].offset, data.offset.empty() ? 0 : data.offset[row]);
    ASSERT_EQ(fitted.sample[row].trials, data.trials.empty() ? 1 : data.trials[row]);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Models, SimulatedFamily,
    testing::Values(kInflatedCounts, kSubjects,
                    SimulateOptions{.n = 600, .family = "t", .df = 3, .offset = true},
                    SimulateOptions{.n = 600, .norm = 1, .family = "poisson"},
                    SimulateOptions{
                        .n = 600, .norm = 1, .family = "binomial", .trials = 20, .offset = true},
                    SimulateOptions{.n = 600, .point_mass = 3}));

TEST(Simulate, RefusesWhatAFamilyCannotHave) {
  const std::vector<std::pair<SimulateOptions, std::string>> cases{
      {{.family = "cauchy"}, "must be one of"},
      {{.trials = 5}, "unless the family is binomial"},
      {{.family = "binomial", .point_mass = 2}, "--point-mass is 2"},
      {{.noise = NoiseLaw::kOutliers, .family = "t"}, "normal for heavy-tailed"},
      {{.random = {1}}, "--group-size is 1"},
      {{.group_size = 2, .random = {1, 1, 1, 1}}, "at most 3"},
      {{.symmetric = true, .point_mass = 0}, "symmetric"},
      {{.norm = 500, .family = "poisson"}, "norm near 1"}};
  for (const auto& bad : cases) {
    EXPECT_TRUE(refuses([&] { simulate(bad.first); }, bad.second));
  }
}

TEST(ModelFile, SigmaIsWrittenAndRequiredOnlyWhereItApplies) {
  const auto sigmas_in = [](const Model& model) {
    return nlohmann::json::parse(to_json(model))["components"].flatten().count("/0/sigma");
  };
  EXPECT_EQ(sigmas_in(simulate(kInflatedCounts).truth), 0U);
  const Model normal = simulate({}).truth;
  EXPECT_EQ(sigmas_in(normal), 1U);
  auto file = nlohmann::json::parse(to_json(normal));
  file["components"][1].erase("sigma");
  EXPECT_TRUE(refuses([&] { model_from_json(file.dump()); }, "components[1].sigma must"));
}

TEST(ModelFile, DamageToVersionTwoIsRefusedByKey) {
  const auto refused = [](const SimulateOptions& options, const char* place,
                          const nlohmann::json& value, const std::string& message) {
    auto file = nlohmann::json::parse(to_json(simulate(options).truth));
    file[nlohmann::json::json_pointer(place)] = value;
    return refuses([&] { model_from_json(file.dump()); }, message);
  };
  EXPECT_TRUE(refused(kInflatedCounts, "/family", "cauchy", "must be one of"));
  EXPECT_TRUE(refused(kInflatedCounts, "/family", "poisson", "theta must be absent"));
  EXPECT_TRUE(refused(kInflatedCounts, "/components/1/theta", nullptr, "[1].theta must"));
  EXPECT_TRUE(refused(kInflatedCounts, "/components/1/sigma", 1, "sigma must be absent"));
  EXPECT_TRUE(refused(kInflatedCounts, "/components/2/point_mass", 1, "[2].point_mass must"));
  EXPECT_TRUE(refused(kInflatedCounts, "/point_mass", nullptr, "components must have 2"));
  EXPECT_TRUE(refused(kSubjects, "/random", "~ 1", "random_terms must"));
  EXPECT_TRUE(refused(kSubjects, "/components/0/random_covariance/0/1", 0.1, "symmetric"));
  EXPECT_TRUE(refused(kSubjects, "/components/0/random_covariance/1/1", -1, "semi-definite"));
  EXPECT_TRUE(refused(kSubjects, "/components/0/random_covariance", {{1, 2}, {2, 1}}, "definite"));
  EXPECT_TRUE(refused(kSubjects, "/components/0/random_covariance/1", {1, 1, 1}, "2 entries"));
}

TEST(Summary, SpeaksOfTheFamilyAndThePointMass) {
  Model model = simulate(kInflatedCounts).truth;
  model.selection = {model.criteria, model.criteria};
  model.selection[1].k = 3;
  const std::string text = summary(model);
  for (const char* part : {"negative-binomial, with the log link", "Offset          offset",
                           "2, and a point mass at 0", "(theta)", "chosen\n3 "}) {
    EXPECT_TRUE(mentions(text, part));
  }
  EXPECT_FALSE(mentions(text, "sigma"));
  const std::string point = text.substr(text.find("Component 3 (always 0)"));
  EXPECT_TRUE(mentions(point, "(weight)"));
  EXPECT_FALSE(mentions(point, "x1"));
}

TEST(Summary, NamesASuccessRandomEffectsAndAbsentTerms) {
  Model choices = simulate({.family = "binomial"}).truth;
  choices.schema.factors = {{"y", {"no", "yes"}}};
  EXPECT_TRUE(mentions(summary(choices), "Success         y = yes, against no"));

  Model subjects = simulate(kSubjects).truth;
  subjects.specification.nested = "x2@2";
  subjects.components[0].coefficients[2] = 0;
  const std::string text = summary(subjects);
  EXPECT_THAT(text, testing::ContainsRegex(R"(\(variance of x1\) +0.25)"));
  EXPECT_TRUE(mentions(text, "(covariance of (Intercept) and x1)"));
  EXPECT_LT(text.find("absent"), text.find("Component 2"));
  EXPECT_EQ(text.find("absent"), text.rfind("absent"));
}

}  // namespace
}  // namespace wmlr
