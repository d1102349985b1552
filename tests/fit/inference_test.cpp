// Estimates, standard errors and criteria, against least squares and numerical derivatives.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "common/frame.hpp"
#include "common/recovery.hpp"
#include "estimate/optimize/algebra.hpp"
#include "fit/agreement.hpp"
#include "wmlr/predict.hpp"

namespace wmlr::trial {
namespace {

Matrix inverse_of(const Matrix& matrix) {
  Matrix inverse = Matrix::Identity(matrix.rows(), matrix.rows());
  EXPECT_TRUE(solve_definite(matrix, inverse));
  return inverse;
}

TEST(OneComponent, IsLeastSquares) {
  const Simulation data = simulate({.n = 150, .d = 3, .k = 1, .intercept = true});
  Matrix x(150, 4);
  x << Vector::Ones(150), matrix_from(data.x.data(), 150, 3);
  const Vector y = matrix_from(data.y.data(), 150, 1);
  const Matrix bread = inverse_of(x.transpose() * x);
  const Vector beta = bread * (x.transpose() * y);
  const Vector squares = (y - x * beta).cwiseAbs2();
  const Matrix sandwich = bread * x.transpose() * squares.asDiagonal() * x * bread;
  for (const Method method : {Method::kAuto, Method::kWmlr, Method::kEm, Method::kGem}) {
    FitOptions options = options_for({.k = 1}, method);
    options.covariance = Covariance::kObserved;
    const Model model = fit_simulated(data, options);
    options.covariance = Covariance::kSandwich;
    const Uncertainty robust = fit_simulated(data, options).components[0].uncertainty.value();
    const Component& line = model.components[0];
    EXPECT_NEAR(line.sigma, std::sqrt(squares.mean()), 1e-7);
    EXPECT_NEAR(model.criteria.log_likelihood,
                -75 * (std::log(2 * std::numbers::pi * squares.mean()) + 1), 1e-7);
    for (Index term = 0; term < 4; ++term) {
      EXPECT_NEAR(line.coefficients[to_size(term)], beta[term], 1e-7);
      EXPECT_NEAR(line.uncertainty.value().coefficients[to_size(term)].std_error,
                  std::sqrt(squares.mean() * bread(term, term)), 1e-7);
      EXPECT_NEAR(robust.coefficients[to_size(term)].std_error, std::sqrt(sandwich(term, term)),
                  1e-7);
    }
  }
}

// A free parameter of a model with two components: how to move it, and its stated error.
struct Free {
  std::function<void(Model&, double)> move;
  double std_error;
};

std::vector<Free> free_parameters(const Model& model) {
  std::vector<Free> free;
  const Constraints& constraints = model.constraints;
  for (std::size_t j = 0; j < (constraints.symmetric ? 1 : 2); ++j) {
    const Uncertainty errors = model.components[j].uncertainty.value();
    for (std::size_t term = 0; term < model.terms.size(); ++term) {
      const bool shared = model.terms[term] == model.specification.shared;
      const double other = constraints.symmetric ? -1 : static_cast<double>(shared);
      if (j == 0 || !shared) {
        free.push_back({[=](Model& moved, double by) {
                          moved.components[j].coefficients[term] += by;
                          moved.components[1 - j].coefficients[term] += other * by;
                        },
                        errors.coefficients[term].std_error});
      }
    }
    const bool tied = constraints.equal_sigma || constraints.symmetric;
    if (!constraints.sigma && (j == 0 || !tied)) {
      free.push_back({[=](Model& moved, double by) {
                        moved.components[j].sigma += by;
                        moved.components[1 - j].sigma += tied ? by : 0;
                      },
                      errors.sigma.std_error});
    }
    for (std::size_t term = 0; term < model.class_terms.size() && j == 1; ++term) {
      free.push_back(
          {[=](Model& moved, double by) { moved.components[1].class_coefficients[term] += by; },
           errors.class_coefficients[term].std_error});
    }
    if (model.class_terms.empty() && j == 1) {
      free.push_back({[](Model& moved, double by) {
                        moved.components[1].weight += by;
                        moved.components[0].weight -= by;
                      },
                      errors.weight.std_error});
    }
  }
  return free;
}

// The likelihood comes from `predict`, which shares no arithmetic with the fit.
void expect_numerical_errors(const Frame& frame, const Model& model, Index rows_per_unit) {
  constexpr double kStep = 2e-4;
  const std::vector<Free> free = free_parameters(model);
  EXPECT_EQ(model.criteria.parameters, free.size());
  const auto units = [&](Index a, double by_a, Index b, double by_b) {
    Model moved = model;
    free[to_size(a)].move(moved, by_a * kStep);
    free[to_size(b)].move(moved, by_b * kStep);
    const std::vector<double> rows = predict(moved, frame.table()).log_likelihood;
    return Vector(
        matrix_from(rows.data(), to_size(rows_per_unit), rows.size() / to_size(rows_per_unit))
            .colwise()
            .sum());
  };
  const Vector here = units(0, 0, 0, 0);
  const Index size = to_index(free.size());
  EXPECT_NEAR(model.criteria.log_likelihood, here.sum(), 1e-7);
  EXPECT_NEAR(model.criteria.bic,
              -2 * here.sum() + static_cast<double>(size) * std::log(here.size()), 1e-6);
  Matrix scores(here.size(), size);
  Matrix information(size, size);
  for (Index a = 0; a < size; ++a) {
    scores.col(a) = (units(a, 1, a, 0) - units(a, -1, a, 0)) / (2 * kStep);
    for (Index b = 0; b <= a; ++b) {
      information(a, b) = information(b, a) =
          (units(a, 1, b, -1) + units(a, -1, b, 1) - units(a, 1, b, 1) - units(a, -1, b, -1))
              .sum() /
          (4 * kStep * kStep);
    }
  }
  EXPECT_LT(scores.colwise().sum().norm(), 1e-3);
  Matrix covariance = inverse_of(information);
  if (model.covariance == Covariance::kSandwich) {
    covariance = covariance * scores.transpose() * scores * covariance;
  }
  for (Index a = 0; a < size; ++a) {
    EXPECT_NEAR(free[to_size(a)].std_error / std::sqrt(covariance(a, a)), 1, 1e-3) << a;
  }
}

TEST(StandardErrors, AndCriteriaMatchNumericalDerivativesUnderEveryOption) {
  Frame frame(
      simulate({.n = 240, .weights = {3, 2}, .norm = 2, .intercept = true, .group_size = 3}));
  frame.derive("c", [](std::size_t row) { return 5 + std::sin(row / 3); });
  const std::vector<std::pair<Specification, Constraints>> models = {
      {{"y ~ x1 + x2"}, {}},
      {{"y ~ 0 + x1 + x2"}, {.symmetric = true, .sigma = {}}},
      {{"y ~ x1 + x2"}, {.equal_sigma = true, .sigma = {}}},
      {{"y ~ x1 + x2", "", "x1"}, {.sigma = 1.2}},
      {{"y ~ x1 + x2", "~ c"}, {}},
      {{"y ~ x1 + x2", "~ c", "x2", "", "group"}, {}}};
  for (const auto& [specification, constraints] : models) {
    for (const Covariance covariance : {Covariance::kObserved, Covariance::kSandwich}) {
      SCOPED_TRACE(specification.formula + specification.class_formula + specification.shared);
      FitOptions options;
      options.k = 2;
      options.constraints = constraints;
      options.covariance = covariance;
      expect_numerical_errors(frame, frame.fit(specification, options),
                              specification.group.empty() ? 1 : 3);
    }
  }
}

TEST(Selection, ChoosesTheTrueNumberByBic) {
  FitOptions options;
  options.k = 1;
  options.k_max = 4;
  const Model model = fit_simulated(simulate({.n = 300, .d = 3, .k = 3}), options);
  ASSERT_EQ(model.selection.size(), 4);
  EXPECT_EQ(model.components.size(), 3);
  EXPECT_NEAR(model.selection[0].entropy, 0, 1e-9);
  for (const Criteria& criteria : model.selection) {
    EXPECT_EQ(criteria.parameters, 5 * criteria.k - 1);
    EXPECT_GE(criteria.bic, model.criteria.bic);
  }
}

}  // namespace
}  // namespace wmlr::trial
