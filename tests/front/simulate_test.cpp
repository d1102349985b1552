#include "wmlr/simulate.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "front/helpers.hpp"

namespace wmlr {
namespace {

std::vector<double> standard_residuals(const Simulation& data) {
  const std::size_t n = data.y.size();
  const std::size_t d = data.x.size() / n;
  std::vector<double> residuals;
  for (std::size_t row = 0; row < n; ++row) {
    const Component& component = data.truth.components.at(data.classes[row]);
    const std::size_t first = component.coefficients.size() - d;
    double mean = first == 1 ? component.coefficients[0] : 0;
    for (std::size_t column = 0; column < d; ++column) {
      mean += component.coefficients[first + column] * data.x[column * n + row];
    }
    residuals.push_back((data.y[row] - mean) / component.sigma);
  }
  return residuals;
}

double share_beyond(const std::vector<double>& values, double limit) {
  return mean_of(values, [&](double value) { return std::abs(value) > limit ? 1.0 : 0.0; });
}

TEST(Simulate, RowsFollowTheTruth) {
  const auto data = simulate({.n = 40000,
                              .d = 3,
                              .k = 3,
                              .weights = {1, 7, 2},
                              .norm = 4,
                              .sigmas = {0.5, 1, 2},
                              .intercept = true});
  const std::vector<std::pair<double, double>> expected{{0.7, 1}, {0.2, 2}, {0.1, 0.5}};
  for (int j = 0; j < 3; ++j) {
    const Component& component = data.truth.components[j];
    const auto& beta = component.coefficients;
    EXPECT_EQ(std::pair(component.weight, component.sigma), expected[j]);
    EXPECT_NEAR(std::inner_product(beta.begin(), beta.end(), beta.begin(), 0.0), 16, 1e-12);
    EXPECT_NEAR(mean_of(data.classes, [&](int label) { return label == j ? 1.0 : 0.0; }),
                component.weight, 0.01);
    EXPECT_NEAR(component.effective_rows / 40000, component.weight, 0.01);
  }
  const auto residuals = standard_residuals(data);
  EXPECT_NEAR(mean_of(residuals, [](double z) { return z; }), 0, 0.02);
  EXPECT_NEAR(share_beyond(residuals, 1.959964), 0.05, 0.005);
  EXPECT_NEAR(mean_of(data.x, [](double x) { return x * x; }), 1, 0.02);
  EXPECT_EQ(data.truth.terms, (std::vector<std::string>{"(Intercept)", "x1", "x2", "x3"}));
}

TEST(Simulate, SymmetricPairHasOppositeCoefficients) {
  const auto pair = simulate({.d = 1, .symmetric = true}).truth.components;
  EXPECT_DOUBLE_EQ(std::abs(pair[0].coefficients[0]), 5);
  EXPECT_EQ(pair[0].coefficients[0], -pair[1].coefficients[0]);
}

TEST(Simulate, NoiseHasTheStatedTails) {
  // The 97.5% point of t with 3 degrees of freedom is 3.182446.
  const auto heavy = standard_residuals(simulate({.n = 40000, .noise = NoiseLaw::kHeavyTailed}));
  EXPECT_NEAR(share_beyond(heavy, 3.182446 / std::numbers::sqrt3), 0.05, 0.005);
  const auto spoilt = standard_residuals(
      simulate({.n = 40000, .noise = NoiseLaw::kOutliers, .outlier_share = 0.2}));
  EXPECT_NEAR(share_beyond(spoilt, 6.744898), 0.2 * 0.5, 0.006);
}

TEST(Simulate, PredictorsHaveTheStatedLaw) {
  const auto skewed = simulate({.n = 40000, .x = PredictorLaw::kLogNormal});
  EXPECT_NEAR(mean_of(skewed.x, [](double x) { return x; }), std::exp(0.5), 0.03);
  const auto shifted = simulate({.n = 40000, .class_shift = 3});
  EXPECT_NEAR(mean_of(shifted.x, [](double x) { return x * x; }), 1 + 9.0 / 2, 0.1);
}

TEST(Simulate, SeedFixesTheFirstRowsForAnySize) {
  const auto small = simulate({.n = 5000, .seed = 7});
  const auto large = simulate({.n = 9000, .seed = 7});
  EXPECT_TRUE(std::equal(small.y.begin(), small.y.end(), large.y.begin()));
  EXPECT_NE(small.y, simulate({.n = 5000, .seed = 8}).y);
}

TEST(Simulate, SitesKeepGroupsWholeAndInOneClass) {
  const auto data = simulate({.n = 103, .group_size = 10});
  for (std::size_t row = 0; row < 103; ++row) {
    EXPECT_EQ(data.classes[row], data.classes[row / 10 * 10]);
  }
  std::size_t rows = 0;
  std::multiset<std::string> labels;
  for (const auto& site : data.sites(4)) {
    const auto& table = std::get<Table>(site);
    EXPECT_EQ(std::get<Numbers>(table.columns[0].cells).values, &data.y[rows]);
    const auto& levels = std::get<Labels>(table.columns.back().cells).levels;
    labels.insert(levels.begin(), levels.end());
    rows += table.rows;
  }
  EXPECT_EQ(rows, 103U);
  EXPECT_EQ(labels.size(), 11U);
  EXPECT_EQ(std::set(labels.begin(), labels.end()).size(), 11U);
  EXPECT_TRUE(refuses([&] { data.sites(12); }, "sites is 12"));
}

TEST(Simulate, BadOptionsAreNamed) {
  const std::vector<std::pair<SimulateOptions, std::string>> cases{
      {{.n = 0}, "n is 0"},
      {{.n = 1ULL << 62U}, "n is 4611686018427387904"},
      {{.d = 0}, "d is 0"},
      {{.d = 1}, "only in its sign"},
      {{.k = 51}, "k is 51"},
      {{.weights = {1, 2, 3}}, "number of weights is 3"},
      {{.weights = {1, -1}}, "weights is 1,-1"},
      {{.norm = std::nan("")}, "norm is nan"},
      {{.sigmas = {}}, "number of sigmas is 0"},
      {{.sigmas = {0}}, "sigma is 0"},
      {{.k = 3, .symmetric = true}, "k is 3"},
      {{.sigmas = {1, 2}, .symmetric = true}, "one sigma"},
      {{.outlier_share = 2}, "--outlier-share is 2"},
      {{.group_size = 0}, "--group-size is 0"}};
  for (const auto& bad : cases) {
    EXPECT_TRUE(refuses([&] { simulate(bad.first); }, bad.second));
  }
}

}  // namespace
}  // namespace wmlr
