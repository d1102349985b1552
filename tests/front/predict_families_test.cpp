// Scoring under models beyond normal noise.
#include <gtest/gtest.h>

#include <Eigen/LU>
#include <cmath>
#include <numbers>
#include <numeric>

#include "common/frame.hpp"
#include "front/helpers.hpp"
#include "model/families/family.hpp"
#include "model/terms.hpp"
#include "wmlr/predict.hpp"

namespace wmlr {
namespace {

// Of y ~ x, with these components.
Model model_of_x(Specification specification, std::vector<Component> components) {
  Model model;
  specification.formula = "y ~ x";
  specification.start_classes.clear();
  model.specification = specification;
  model.response = "y";
  model.terms = {kInterceptTerm, "x"};
  model.random_terms = specification.random.empty() ? std::vector<std::string>() : model.terms;
  model.criteria.k = components.size();
  model.components = std::move(components);
  for (Component& component : model.components) {
    if (specification.family == "t") component.df = 4;
    if (specification.family == "negative-binomial") component.theta = 3;
    if (!family_named(specification.family).traits.has_sigma) component.sigma = 0;
  }
  if (specification.point_mass) {
    Component point{1, 0, {0, 0}, {}, 0, {}};
    point.point_mass = specification.point_mass;
    for (const Component& component : model.components) point.weight -= component.weight;
    model.components.push_back(point);
  }
  return model;
}

Component line_of(double weight, double sigma, double intercept, double slope) {
  return {weight, sigma, {intercept, slope}, {}, 0, {}};
}

struct PredictFamilies : testing::Test {
  ScratchFolder folder;

  Prediction score(const Model& model, const std::string& csv, double level = 0.9) const {
    return predict(model, File{folder.write("rows.csv", csv)}, {.level = level});
  }
};

TEST_F(PredictFamilies, ZeroInflatedPoissonWithAnOffset) {
  const Model model =
      model_of_x({.formula = "", .family = "poisson", .offset = "o", .point_mass = 0},
                 {line_of(0.7, 0, std::log(10), 1)});
  const std::string csv = "x,o,y\n1,-1,0\n2,-2,2\n0,NA,1\n";
  const Prediction p = score(model, csv);
  EXPECT_NEAR(p.component_means[0], 10, 1e-13);
  EXPECT_EQ(p.component_means[1], 0);
  EXPECT_NEAR(p.mean[1], 7, 1e-13);
  EXPECT_NEAR(p.log_likelihood[0], std::log(0.3 + 0.7 * std::exp(-10)), 1e-13);
  EXPECT_NEAR(p.log_likelihood[1], std::log(0.7 * 50) - 10, 1e-13);
  EXPECT_EQ(p.component, (std::vector{1, 0, -1}));
  // Poisson(10) has F = 0.029, 0.067 at 4, 5; 0.458, 0.583 at 9, 10; and 0.917, 0.951 at 14, 15.
  EXPECT_EQ(std::pair(p.lower[0], p.upper[0]), std::pair(0.0, 15.0));
  const Prediction narrow = score(model, csv, 0.33);
  EXPECT_EQ(std::pair(narrow.lower[0], narrow.upper[0]), std::pair(5.0, 10.0));
  EXPECT_TRUE(refuses([&] { score(model, "x,o,y\n1,0,1.5\n"); }, "line 2"));
  EXPECT_TRUE(refuses([&] { score(model, "x\n1\n"); }, "no column"));
}

TEST_F(PredictFamilies, AContinuousUnitAtThePointIsOfItsClass) {
  const Model model =
      model_of_x({.formula = "", .group = "g", .point_mass = 0}, {line_of(0.5, 1, 0, 1)});
  const Prediction p = score(model, "g,x,y\na,1,0\na,1,NA\nb,1,0\nb,1,2\nc,9,NA\nd,0,NA\n", 0.95);
  EXPECT_EQ(p.probabilities[3], 1);
  EXPECT_EQ(std::tuple(p.lower[1], p.mean[1], p.upper[1]), std::tuple(0.0, 0.0, 0.0));
  EXPECT_EQ(p.probabilities[4], 1);
  EXPECT_NEAR(p.log_likelihood[2] + p.log_likelihood[3], std::log(0.25 / std::numbers::pi) - 1,
              1e-13);
  const double z = 1.6448536269514722;
  EXPECT_EQ(p.lower[4], 0);
  EXPECT_NEAR(p.upper[4], 9 + z, 1e-10);
  EXPECT_NEAR(p.lower[5], -z, 1e-10);
}

TEST_F(PredictFamilies, RowsWithoutTrialsAreOneTrial) {
  const Model model =
      model_of_x({.formula = "", .family = "binomial", .trials = "n"}, {line_of(1, 0, 0, 1)});
  const Prediction p = score(model, "x,n,y\n0,4,1\n0,NA,1\n");
  EXPECT_EQ(p.mean[0], 2);
  EXPECT_NEAR(p.log_likelihood[0], std::log(0.25), 1e-14);
  EXPECT_TRUE(std::isnan(p.mean[1]));
  EXPECT_EQ(score(model, "x\n0\n").mean[0], 0.5);
  EXPECT_TRUE(score(model, "x\n0\n").warnings.empty());
  const Prediction unsure = score(model, "x,y\n0,3\n0,1\n");
  EXPECT_TRUE(std::isnan(unsure.log_likelihood[1]));
  EXPECT_EQ(unsure.warnings.at(0).code, "no-trials-column");
}

TEST_F(PredictFamilies, AResponseOfTwoLevelsMayBeMissing) {
  Model model = model_of_x({.formula = "", .family = "binomial"}, {line_of(1, 0, std::log(3), 0)});
  model.schema.factors = {{"y", {"no", "yes"}}};
  const Prediction p = score(model, "x,y\n0,yes\n0,NA\n0,\n0,no\n");
  EXPECT_NEAR(p.log_likelihood[0], std::log(0.75), 1e-14);
  EXPECT_TRUE(std::isnan(p.log_likelihood[1]) && std::isnan(p.log_likelihood[2]));
  EXPECT_NEAR(p.log_likelihood[3], std::log(0.25), 1e-14);
  EXPECT_NEAR(score(model, "x\n0\n").mean[0], 0.75, 1e-14);
  EXPECT_TRUE(refuses([&] { score(model, "x,y\n0,maybe\n"); }, "maybe"));
}

TEST_F(PredictFamilies, RandomEffectsFollowTheJointNormalLaw) {
  Component line = line_of(1, 0.5, 1, 2);
  const Eigen::Matrix<double, 3, 2> z{{1, 0}, {1, 1}, {1, 3}};
  const Eigen::Vector3d residual{1, -0.5, 2};
  for (const double covariance : {0.5, -2.0}) {  // The second matrix is singular.
    line.random_covariance = {{1, covariance}, {covariance, 4}};
    const Model model = model_of_x({.formula = "", .group = "g", .random = "~ x"}, {line});
    const Prediction p = score(model, "g,x,y\na,0,2\na,1,2.5\na,3,9\nb,3,NA\n", 0.95);
    const Eigen::Matrix3d shared =
        z * Eigen::Matrix2d{{1, covariance}, {covariance, 4}} * z.transpose();
    const Eigen::Matrix3d precision = (shared + Eigen::Matrix3d::Identity() / 4).inverse();
    const Eigen::Vector3d pull = precision * residual;
    EXPECT_NEAR(p.log_likelihood[0] + p.log_likelihood[1] + p.log_likelihood[2],
                (std::log(precision.determinant() / std::pow(2 * std::numbers::pi, 3)) -
                 residual.dot(pull)) /
                    2,
                1e-11);
    for (const int row : {0, 1, 2}) {
      const double curve = 1 + 2 * z(row, 1);
      EXPECT_EQ(p.component_means[row], curve);
      EXPECT_NEAR(p.own_curve[row], curve + shared.row(row).dot(pull), 1e-11);
      EXPECT_NEAR(p.mean[row], curve + residual[row] - pull[row] / precision(row, row), 1e-11);
      EXPECT_NEAR(p.upper[row] - p.mean[row], 1.959963984540054 / std::sqrt(precision(row, row)),
                  1e-10);
    }
    EXPECT_NEAR(p.upper[3], 7 + 1.959963984540054 * std::sqrt(shared(2, 2) + 0.25), 1e-10);
  }
}

class PredictOwnDraws : public testing::TestWithParam<Specification> {
 protected:
  Model truth = model_of_x(GetParam(), {line_of(GetParam().point_mass ? 0.4 : 0.6, 0.5, 2.5, 0.5),
                                        line_of(0.4, 0.3, 0, -1)});

  trial::Frame draw(std::size_t n) {
    for (std::size_t j = 0; j < 2 && !truth.random_terms.empty(); ++j) {
      truth.components[j].random_covariance = {{0.2, 0.1}, {0.1, 0.3}};
    }
    trial::Frame frame;
    frame["x"].resize(n);
    frame.derive("x", [](std::size_t row) { return std::sin(row); });
    frame.derive("o", [](std::size_t row) { return std::cos(3 * row) / 2; });
    frame.derive("n", [](std::size_t row) { return 10 + row % 7; });
    frame.derive("g", [](std::size_t row) { return row / 4; });
    frame.derive("w", [](std::size_t row) { return 1 + row / 4 % 3; });
    const Draws draws = draw_responses(truth, frame.table(), 1);
    frame["y"] = draws.response;
    frame.derive("known", [&](std::size_t row) { return draws.component[row]; });
    return frame;
  }
};

TEST_P(PredictOwnDraws, RowsSumToTheLogLikelihoodOfAFit) {
  trial::Frame frame = draw(400);
  FitOptions options;
  options.k = 2;
  options.starts = 2;
  Specification roles = GetParam();
  roles.formula = truth.specification.formula;
  const Model model = frame.fit(roles, options);
  frame.columns.erase("known");
  const Prediction p = predict(model, frame.table());
  EXPECT_NEAR(std::reduce(p.log_likelihood.begin(), p.log_likelihood.end()),
              model.criteria.log_likelihood, 1e-6);
  EXPECT_NEAR(p.observations, model.observations, 1e-9);
}

TEST_P(PredictOwnDraws, MeansAndIntervalsFitTheDraws) {
  constexpr std::size_t kRows = 4000;
  trial::Frame frame = draw(kRows);
  frame["w"].assign(kRows, 1);
  const Prediction p = predict(truth, frame.table(), {.level = 0.8});
  std::array<double, 4> tails{};  // Each without its end, and with it.
  double error = 0;
  double squares = 0;
  for (std::size_t row = 0; row < kRows; ++row) {
    const double y = frame["y"][row];
    const std::array beyond = {p.lower[row] > y, p.lower[row] >= y, p.upper[row] < y,
                               p.upper[row] <= y};
    std::ranges::transform(tails, beyond, tails.begin(), std::plus());
    error += y - p.mean[row];
    squares += std::pow(y - p.mean[row], 2);
  }
  EXPECT_LT(std::max(tails[0], tails[2]) / kRows, 0.115);
  EXPECT_GT(std::min(tails[1], tails[3]) / kRows, 0.085);
  EXPECT_LT(std::abs(error), 3 * std::sqrt(squares));
}

INSTANTIATE_TEST_SUITE_P(
    Models, PredictOwnDraws,
    testing::ValuesIn(std::vector<Specification>{
        {.formula = "", .sampling_weights = "w", .family = "t", .offset = "o"},
        {.formula = "", .family = "poisson", .offset = "o", .start_classes = "known"},
        {.formula = "", .row_weights = "w", .family = "negative-binomial", .point_mass = 0},
        {.formula = "",
         .group = "g",
         .group_weights = "w",
         .family = "binomial",
         .trials = "n",
         .point_mass = 0},
        {.formula = "", .point_mass = 1, .nested = "x@2"},
        {.formula = "", .group = "g", .sampling_weights = "w", .offset = "o", .random = "~ x"},
        {.formula = "", .row_weights = "w", .group = "g", .random = "~ x", .point_mass = 0},
    }));

}  // namespace
}  // namespace wmlr
