// The published methods against their formulas, written out row by row.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "engine/passes/published.hpp"
#include "estimate/published/baselines.hpp"
#include "estimate/published/gda.hpp"
#include "estimate/published/raw_sites.hpp"
#include "wmlr/fit.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr::published {
namespace {

using Column = Eigen::ArrayXd;

// With k = 1 and the intercepts (β, γ⁺, γ⁻) = (0, 1, 0), φ is y + constant, so G = y − ε.
Column noise_draws(const Simulation& data, std::uint64_t seed) {
  Column noise(to_index(data.y.size()));
  std::size_t row = 0;
  for (const Source& source : data.sites(data.y.size())) {
    RawSites site({source}, "y ~ .", Workers(1));
    Matrix lines = Matrix::Zero(site.terms().size(), 3);
    lines(0, 1) = 1;
    const Gda gda(site.terms(), {lines.leftCols(1), false, 1, 1, seed}, lines);
    noise[to_index(row)] = data.y[row] - site.ask({gda.query()})[ReplyLayout::kValue];
    ++row;
  }
  return noise;
}

struct Formulas : testing::Test {
  static constexpr Index kRows = 203;
  const Simulation data = simulate({.n = kRows, .d = 3, .norm = 2, .symmetric = true});
  const Matrix x = matrix_from(data.x.data(), kRows, 3);
  const Column y = matrix_from(data.y.data(), kRows, 1);
  RawSites sites{data.sites(3), "y ~ 0 + .", Workers(1)};
  const Vector start = published_start(sites.terms(), 1).col(0);

  Column along(const Vector& line) const { return x * line; }
  Vector mean_times_x(const Column& values) const {
    return x.transpose() * values.matrix() / kRows;
  }
};

TEST(NoiseDraws, AreStandardNormalAndIndependentOfTheResponseAndOfOtherSeeds) {
  const Simulation data = simulate({.n = 2000, .d = 2});
  const Column noise = noise_draws(data, 1);
  const double margin = 3.5 / std::sqrt(2000);
  EXPECT_NEAR(noise.mean(), 0, margin);
  EXPECT_NEAR(noise.square().mean(), 1, std::numbers::sqrt2 * margin);
  EXPECT_NEAR((noise.abs() > 1.96).cast<double>().mean(), 0.05, 0.22 * margin);
  EXPECT_NEAR((noise * noise_draws(data, 2)).mean(), 0, margin);
  EXPECT_NEAR((noise * matrix_from(data.y.data(), 2000, 1).array()).mean(), 0, 5.1 * margin);
}

// φ = log cosh(y γ₁·x) − log cosh(y γ₂·x), at the data's y and at the model's β·x + ε.
TEST_F(Formulas, WmlrPaperIsThePublishedIteration) {
  const double lambda = 0.41;
  const Column noise = noise_draws(data, 1);
  Vector anchor = Vector::Ones(3);
  for (int power = 0; power < 200; ++power) {
    anchor = mean_times_x(y.square() * along(anchor)).normalized();
  }
  anchor *= anchor.dot(sites.find_anchor()) < 0 ? -1 : 1;
  Matrix point = published_start(sites.terms(), 1);
  for (int round = 0; round < 25; ++round) {
    const Column fake = along(point.col(0)) + noise;
    Matrix next = point;
    for (const auto& [column, sign] : {std::pair(1, 1.0), std::pair(2, -1.0)}) {
      const Column m = along(point.col(column));
      const Vector slope = sign * mean_times_x(y * (y * m).tanh() - fake * (fake * m).tanh());
      next.col(column) += (slope - lambda * (point.col(column) - anchor)) / (2 * lambda);
      next.col(0) += sign * mean_times_x(m * (fake * m).tanh()) / (20 * lambda);
    }
    point = next;
  }

  FitOptions options;
  options.k = 2;
  options.method = Method::kWmlrPaper;
  options.max_iterations = 25;
  const Model model = fit(data.sites(2), data.truth.specification, options).model;
  const Vector beta = matrix_from(model.components[0].coefficients.data(), 3, 1);
  EXPECT_LT(std::min((beta - point.col(0)).norm(), (beta + point.col(0)).norm()), 1e-10);
}

TEST_F(Formulas, EmTakesTheCovarianceToBeTheIdentity) {
  IdentityEm em(sites.terms(), start);
  Vector beta = start;
  for (int round = 0; round < 5; ++round) {
    sites.step({&em});
    beta = mean_times_x((y * along(beta)).tanh() * y);
  }
  EXPECT_LT((em.coefficients() - beta).norm(), 1e-12);
}

TEST_F(Formulas, GemAndFederatedEmClimbQ) {
  const double alpha = 0.3;
  for (const std::size_t most : {GradientEm::kGemSteps, GradientEm::kFederatedEmSteps}) {
    GradientEm run(sites.terms(), start, alpha, most);
    Vector beta = start;
    double variance = 1;
    for (int outer = 0; outer < 6; ++outer) {
      const Column h = (y * along(beta) / variance).tanh();
      double length = 1;
      for (std::size_t step = 0; step < most && length >= 0.01; ++step) {
        const Column m = along(beta);
        const Vector slope = mean_times_x(h * y - m) / (2 * variance);
        const double rise =
            (y * y + m * m - 2 * h * y * m).mean() / (2 * variance * variance) - 1 / (2 * variance);
        length = std::hypot(slope.norm(), rise);
        beta += alpha * slope;
        variance += alpha * rise;
        sites.step({&run});
      }
    }
    EXPECT_LT((run.coefficients() - beta).norm(), 1e-10) << most;
    EXPECT_NEAR(run.sigma(), std::sqrt(variance), 1e-10) << most;
  }
}

TEST_F(Formulas, TheGeneralObjectiveHasItsValueAndGradients) {
  const Index k = 3;
  const double sigma = 1.7;
  Random random(4);
  Query query =
      Gda(sites.terms(), {Matrix(3, k), false, 1, sigma}, sites.terms().random_lines(3 * k, random))
          .query();
  const Matrix forms = matrix_from(query.indices.data(), 4, 3 * k);
  const auto log_sum = [&](const Column& at, Index first) {
    Column sum = Column::Zero(kRows);
    for (Index j = first; j < first + k; ++j) {
      sum += (-(at - along(forms.col(j).tail(3))).square() / 2).exp();
    }
    return sum.log().sum();
  };
  const auto phi = [&](const Column& at) { return log_sum(at, k) - log_sum(at, 2 * k); };
  const Column noise = noise_draws(data, 1);
  double value = phi(y / sigma);
  for (Index j = 0; j < k; ++j) {
    value -= phi(along(forms.col(j).tail(3)) + noise) / k;
  }
  const std::vector<double> sums = sites.ask({query});
  EXPECT_NEAR(sums[ReplyLayout::kValue], value, 1e-9);
  EXPECT_NEAR(sums[ReplyLayout::kLogLikelihood], log_sum(y / sigma, 0), 1e-9);

  for (std::size_t index = 0; index < query.indices.size(); ++index) {
    const auto moved = [&](double step) {
      Query other = query;
      other.indices[index] += step;
      return sites.ask({other})[ReplyLayout::kValue];
    };
    EXPECT_NEAR(sums[ReplyLayout::kMoments + index], (moved(1e-5) - moved(-1e-5)) / 2e-5, 1e-6);
  }
}

}  // namespace
}  // namespace wmlr::published
