#include "wmlr/predict.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "analyse/predict/quantile.hpp"
#include "front/full_model.hpp"
#include "front/helpers.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {
namespace {

double density_at(double y, double mean, double sigma) {
  return std::exp(-std::pow((y - mean) / sigma, 2) / 2) / sigma / std::sqrt(2 * std::numbers::pi);
}

struct Predict : testing::Test {
  ScratchFolder folder;
  Model lines = simulate({.d = 1, .intercept = true}).truth;  // 1 + 2 x1 and −x1.
  Model grouped;

  Predict() {
    lines.components = {{0.7, 1, {1, 2}, {}, 0, {}}, {0.3, 2, {0, -1}, {}, 0, {}}};
    grouped = lines;
    grouped.specification.group = "g";
  }

  Prediction score(const Model& model, const std::string& csv) const {
    return predict(model, File{folder.write("rows.csv", csv)}, {.level = 0.9});
  }
};

TEST_F(Predict, FollowsBayesRule) {
  const Prediction p = score(lines, "x1,y\n1,0.5\n");
  const double first = 0.7 * density_at(0.5, 3, 1);
  const double second = 0.3 * density_at(0.5, -1, 2);
  EXPECT_EQ(p.component_means, (std::vector<double>{3, -1}));
  EXPECT_NEAR(p.mean[0], 0.7 * 3 - 0.3, 1e-14);
  EXPECT_NEAR(p.priors[1], 0.3, 1e-15);
  EXPECT_NEAR(p.probabilities[0], first / (first + second), 1e-14);
  EXPECT_NEAR(p.log_likelihood[0], std::log(first + second), 1e-14);
  EXPECT_EQ(p.component[0], 1);
}

TEST_F(Predict, KeepsEveryRowInOrder) {
  const Prediction p = score(lines, "y,x1\n1,NA\nNA,1\n0.5,1\n");
  ASSERT_EQ(p.rows, 3U);
  EXPECT_EQ(p.component, (std::vector{-1, 0, 1}));
  EXPECT_TRUE(std::isnan(p.mean[0]) && std::isnan(p.probabilities[1]) && std::isnan(p.upper[0]));
  EXPECT_EQ(p.probabilities[2], p.priors[2]);
  EXPECT_TRUE(std::isnan(p.log_likelihood[1]));
  const Prediction blind = score(lines, "x1\n1\n");
  for (const std::size_t row : {1, 2}) {
    EXPECT_EQ(p.mean[row], blind.mean[0]);
    EXPECT_EQ(p.lower[row], blind.lower[0]);
  }
}

TEST_F(Predict, GroupSharesOneClassAndInformsItsOtherRows) {
  const Prediction p = score(grouped, "g,x1,y\na,1,0.5\nb,1,NA\na,0,2\na,2,NA\n");
  const double first = 0.7 * density_at(0.5, 3, 1) * density_at(2, 1, 1);
  const double second = 0.3 * density_at(0.5, -1, 2) * density_at(2, 0, 2);
  const double share = first / (first + second);
  for (const std::size_t row : {0, 2, 3}) EXPECT_NEAR(p.probabilities[2 * row], share, 1e-14);
  EXPECT_NEAR(p.probabilities[2], 0.7, 1e-15);
  EXPECT_NEAR(p.log_likelihood[0] + p.log_likelihood[2], std::log(first + second), 1e-13);
  EXPECT_NEAR(p.mean[3], 5 * share - 2 * (1 - share), 1e-13);

  const Prediction hidden = score(grouped, "g,x1,y\na,1,NA\na,0,2\n");
  const Prediction wild = score(grouped, "g,x1,y\na,1,1e12\na,0,2\n");
  EXPECT_NEAR(p.mean[0], hidden.mean[0], 1e-13);
  EXPECT_NEAR(wild.upper[0], hidden.upper[0], 1e-10);
}

TEST_F(Predict, WholeWeightsEqualRepeatedRows) {
  for (Model model : {lines, grouped}) {
    const Prediction repeated = score(model, "g,x1,y\na,1,0.5\na,0,2\na,0,2\na,0,2\n");
    model.specification.row_weights = "w";
    const Prediction weighted = score(model, "g,x1,y,w\na,1,0.5,1\na,0,2,3\na,5,9,0\n");
    for (const std::size_t row : {0, 1}) {
      EXPECT_NEAR(weighted.probabilities[2 * row], repeated.probabilities[2 * row], 1e-14);
      EXPECT_NEAR(weighted.mean[row], repeated.mean[row], 1e-13);
    }
    EXPECT_NEAR(std::reduce(weighted.log_likelihood.begin(), weighted.log_likelihood.end()),
                std::reduce(repeated.log_likelihood.begin(), repeated.log_likelihood.end()), 1e-12);
  }
}

TEST_F(Predict, ClassFormulaAndLevels) {
  const std::string header = "sex,age,dose,clinic\n";
  const Prediction p = score(full_model(), header + "\"mâle \"\"M\"\"\",40,1,a\nfemale,80,0,b\n");
  EXPECT_EQ(p.component_means, (std::vector<double>{9, 4, 10, -4}));
  EXPECT_NEAR(p.priors[1], 1 / (1 + std::numbers::e), 1e-15);
  EXPECT_NEAR(p.mean[1], 3, 1e-14);
  EXPECT_TRUE(refuses([&] { score(full_model(), header + "other,1,1,a\n"); }, "other"));
  EXPECT_TRUE(
      refuses([&] { score(full_model(), header + "female,1,1,a\nfemale,2,1,a\n"); }, "age"));
  EXPECT_TRUE(refuses([&] { score(full_model(), "sex,age\nfemale,1\n"); }, "dose"));
}

TEST_F(Predict, LogLikelihoodSumsForGroupsOfAnySize) {
  for (const std::size_t group_size : {1, 7, 5000}) {
    const auto data = simulate({.n = 40000, .k = 3, .norm = 1, .group_size = group_size});
    const Prediction p = predict(data.truth, data.table(), {.threads = 3});
    EXPECT_NEAR(std::reduce(p.log_likelihood.begin(), p.log_likelihood.end()),
                data.truth.criteria.log_likelihood, 1e-6);
    EXPECT_EQ(p.mean, predict(data.truth, data.table(), {.threads = 1}).mean);
    if (group_size == 5000) {
      EXPECT_EQ(p.component, data.classes);
    }
  }
}

TEST_F(Predict, IntervalsCoverTheirShare) {
  for (const std::size_t group_size : {1, 3}) {
    const auto data = simulate({.n = 20000,
                                .k = 3,
                                .weights = {6, 3, 1},
                                .sigmas = {1, 0.2, 3},
                                .group_size = group_size});
    const Prediction p = predict(data.truth, data.table(), {.level = 0.8});
    double below = 0;
    double above = 0;
    for (std::size_t row = 0; row < p.rows; ++row) {
      below += data.y[row] < p.lower[row] ? 1 : 0;
      above += data.y[row] > p.upper[row] ? 1 : 0;
    }
    EXPECT_NEAR(below / 20000, 0.1, 0.008);
    EXPECT_NEAR(above / 20000, 0.1, 0.008);
  }
}

TEST_F(Predict, IntervalsMatchClosedForms) {
  using Values = std::vector<double>;
  using Classes = std::vector<Conditional>;
  const double z = 1.959963984540054;
  const auto one = central_interval(normal_family(), 0.95, Values{1}, Classes{{3, 2}});
  EXPECT_NEAR(one.first, 3 - 2 * z, 1e-12);
  EXPECT_NEAR(one.second, 3 + 2 * z, 1e-12);
  // Far apart, each half holds one whole tail: 1.25% of all is 2.5% of the half.
  const auto apart =
      central_interval(normal_family(), 0.975, Values{0.5, 0.5}, Classes{{-1e6, 1}, {50, 1e-3}});
  EXPECT_NEAR(apart.first, -1e6 - z, 1e-8);
  EXPECT_NEAR(apart.second, 50 + 1e-3 * z, 1e-12);
}

TEST_F(Predict, DrawsFollowTheModel) {
  const auto data = simulate({.n = 40000, .weights = {3, 1}, .sigmas = {1, 2}, .group_size = 2});
  const Draws draws = draw_responses(data.truth, data.table(), 1);
  const Prediction p = predict(data.truth, data.table());
  double squares = 0;
  for (std::size_t row = 0; row < p.rows; ++row) {
    const int label = draws.component[row];
    ASSERT_EQ(label, draws.component[row - row % 2]);
    squares +=
        std::pow((draws.response[row] - p.component_means[2 * row + label]) / (1 + label), 2);
  }
  EXPECT_NEAR(squares / 40000, 1, 0.03);
  EXPECT_NEAR(mean_of(draws.component, [](int label) { return label; }), 0.25, 0.012);
  EXPECT_EQ(draws.response, draw_responses(data.truth, data.table(), 1).response);
  EXPECT_NE(draws.response, draw_responses(data.truth, data.table(), 2).response);
}

TEST_F(Predict, RefusesBadCallsAndCanBeStopped) {
  const auto data = simulate({});
  EXPECT_TRUE(refuses([&] { predict(data.truth, data.table(), {.level = 95}); }, "level is 95"));
  EXPECT_THROW(predict(data.truth, data.table(), {}, [](const Progress&) { return false; }),
               Interrupted);
  lines.components[1].coefficients.pop_back();
  EXPECT_TRUE(refuses([&] { predict(lines, data.table()); }, "coefficients"));
}

}  // namespace
}  // namespace wmlr
