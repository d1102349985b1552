// The public engine, driven as docs/engine.md shows, and the resamples that its sites draw.
#include "wmlr/engine.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "analyse/sessions/resample.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {
namespace {

TEST(Engine, ADriverWithBytesBetweenItsPartsGivesTheFitAndItsSample) {
  const Simulation data = simulate({.n = 300, .intercept = true});
  const Specification specification{"y ~ x1 + x2"};
  FitOptions options;
  options.k = 2;
  options.covariance = Covariance::kBootstrap;
  options.replicates = 19;
  std::vector<engine::Site> sites;
  std::vector<engine::Description> descriptions;
  for (const Source& rows : data.sites(3)) {
    sites.push_back(engine::Site({rows}, specification, {.number = sites.size()}));
    descriptions.push_back(engine::Description::from_bytes(sites.back().description().to_bytes()));
  }
  engine::FitSession session(specification, options, descriptions);
  while (!session.done()) {
    const engine::Request request = engine::Request::from_bytes(session.request().to_bytes());
    std::vector<double> total(request.answer_size());
    for (engine::Site& site : sites) {
      std::ranges::transform(total, site.answer(request), total.begin(), std::plus());
    }
    session.accept(total);
  }

  const Model found = session.result().model;
  const Fit pooled = fit({data.table()}, specification, options);
  EXPECT_NEAR(found.criteria.log_likelihood, pooled.model.criteria.log_likelihood, 1e-7);
  for (std::size_t j = 0; j < 2; ++j) {
    const Component& expected = pooled.model.components[j];
    EXPECT_NEAR(found.components[j].coefficients[1], expected.coefficients[1], 1e-6);
    EXPECT_NEAR(found.components[j].uncertainty.value().sigma.upper,
                expected.uncertainty.value().sigma.upper, 1e-6);
  }
  const std::vector<SampledRow> last_third = sites[2].sample(session.final_request(2));
  ASSERT_EQ(last_third.size(), 100U);
  EXPECT_EQ(last_third[0].response, data.y[200]);
  EXPECT_NEAR(last_third[0].probabilities[0], pooled.sample[200].probabilities[0], 1e-6);
}

// A row with w of the N copies is drawn Binomial(N, w/N) times, and the draws always total N.
TEST(Engine, TheSitesTogetherDrawOneMultinomial) {
  const std::vector<std::vector<double>> weights{{1, 6, 1}, {2}, {1, 9}};
  constexpr double kCopies = 20;
  constexpr std::size_t kSeeds = 4000;
  const Resampling resampling{.first_copies = {0, 8, 10, kCopies}};
  std::vector<double> all;
  std::vector<std::vector<Site>> parts(weights.size());
  for (std::size_t site = 0; site < weights.size(); ++site) {
    Design design(weights[site].size(), 1);
    design.weights = weights[site];
    for (std::size_t row = 0; row < design.rows(); ++row) {
      design.set(row, 0, static_cast<double>(all.size()));
      all.push_back(weights[site][row]);
    }
    parts[site].emplace_back(std::move(design));
  }
  std::vector<double> means(all.size());
  std::vector<double> squares(all.size());
  for (std::size_t seed = 0; seed < kSeeds; ++seed) {
    double total = 0;
    for (std::size_t site = 0; site < parts.size(); ++site) {
      const Design drawn = replicate_rows(parts[site], site, resampling, seed);
      for (std::size_t row = 0; row < drawn.rows(); ++row) {
        const auto origin = static_cast<std::size_t>(drawn.at(row, 0));
        total += drawn.weights[row];
        means[origin] += drawn.weights[row] / kSeeds;
        squares[origin] += drawn.weights[row] * drawn.weights[row] / kSeeds;
      }
    }
    ASSERT_EQ(total, kCopies);
  }
  for (std::size_t row = 0; row < all.size(); ++row) {
    const double variance = all[row] * (1 - all[row] / kCopies);
    EXPECT_NEAR(means[row], all[row], 4 * std::sqrt(variance / kSeeds));
    EXPECT_NEAR(squares[row] - means[row] * means[row], variance, 0.12 * variance);
  }
}

}  // namespace
}  // namespace wmlr
