// What must not change a fit: units, sites, threads, seeds, and weights in place of repeated rows.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "common/frame.hpp"
#include "common/recovery.hpp"
#include "fit/agreement.hpp"

namespace wmlr::trial {
namespace {

SimulateOptions three_lines(std::size_t n, std::size_t group_size = 1) {
  return {
      .n = n, .d = 2, .k = 3, .weights = {5, 3, 2}, .intercept = true, .group_size = group_size};
}

class EveryMethod : public testing::TestWithParam<Method> {
 protected:
  static FitOptions options() { return options_for(three_lines(0), GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(Fit, EveryMethod,
                         testing::Values(Method::kAuto, Method::kWmlr, Method::kEm, Method::kGem));

TEST_P(EveryMethod, GivesTheSameFitInAnyUnits) {
  Frame frame(simulate(three_lines(400)));
  const Model plain = frame.fit({"y ~ x1 + x2"}, options());
  frame.derive("time", [&](std::size_t row) { return 1.7e9 + 3600 * frame["x1"][row]; });
  frame.derive("tiny", [&](std::size_t row) { return -1e-9 * frame["x2"][row]; });
  frame.derive("money", [&](std::size_t row) { return 1e6 * frame["y"][row] + 5e8; });
  const Model scaled = frame.fit({"money ~ time + tiny"}, options());
  EXPECT_NEAR(scaled.criteria.log_likelihood + 400 * std::log(1e6), plain.criteria.log_likelihood,
              1e-6);
  for (std::size_t j = 0; j < 3; ++j) {
    const Component& one = plain.components[j];
    const Component& other = scaled.components[j];
    EXPECT_NEAR(other.weight, one.weight, 1e-6);
    EXPECT_NEAR(other.sigma / 1e6, one.sigma, 1e-6);
    EXPECT_NEAR((other.coefficients[0] + 1.7e9 * other.coefficients[1] - 5e8) / 1e6,
                one.coefficients[0], 1e-6);
    EXPECT_NEAR(other.coefficients[1] * 3600 / 1e6, one.coefficients[1], 1e-6);
    EXPECT_NEAR(other.coefficients[2] * -1e-9 / 1e6, one.coefficients[2], 1e-6);
    EXPECT_NEAR(other.uncertainty.value().coefficients[1].std_error * 3600 / 1e6,
                one.uncertainty.value().coefficients[1].std_error, 1e-6);
  }
}

TEST_P(EveryMethod, GivesThePooledFitOnAnySplit) {
  for (const std::size_t group_size : {1, 5}) {
    const Frame frame(simulate(three_lines(400, group_size)));
    const Specification specification{"y ~ x1 + x2", "", "", "", group_size > 1 ? "group" : ""};
    std::vector<Frame> parts;
    std::vector<Source> sites;
    parts.reserve(3);
    for (std::size_t site = 0; site < 3; ++site) {
      parts.push_back(
          frame.repeated([&](std::size_t row) { return scramble(row / group_size) % 3 == site; }));
      Table table = parts.back().table();
      std::rotate(table.columns.begin(), table.columns.begin() + static_cast<int>(site),
                  table.columns.end());
      sites.emplace_back(table);
    }
    EXPECT_TRUE(
        same_fit(fit(sites, specification, options()).model, frame.fit(specification, options())));
  }
}

TEST_P(EveryMethod, IsTheSameToTheBitOnAnyThreads) {
  const Simulation data = simulate(three_lines(4500));
  FitOptions chosen = options();
  chosen.starts = 3;
  chosen.threads = 1;
  const std::string alone = to_json(fit_simulated(data, chosen));
  chosen.threads = 3;
  EXPECT_EQ(to_json(fit_simulated(data, chosen)), alone);
}

TEST_P(EveryMethod, TakesWholeWeightsAsRepeatedRows) {
  Frame frame(simulate(three_lines(300)));
  frame.derive("w", [](std::size_t row) { return row % 4; });
  const Frame repeated = frame.repeated([](std::size_t row) { return row % 4; });
  for (const Covariance covariance : {Covariance::kObserved, Covariance::kSandwich}) {
    FitOptions chosen = options();
    chosen.covariance = covariance;
    const Model weighted = frame.fit({"y ~ x1 + x2", "~ x1", "", "w"}, chosen);
    const Model plain = repeated.fit({"y ~ x1 + x2", "~ x1"}, chosen);
    EXPECT_TRUE(same_fit(weighted, plain));
    EXPECT_NEAR(weighted.diagnostics.certainty.counts.back(),
                plain.diagnostics.certainty.counts.back(), 1e-9);
  }
}

TEST_P(EveryMethod, FindsTheSameOptimumInTheSameOrderFromAnySeed) {
  const Simulation data = simulate(three_lines(400));
  const Model first = fit_simulated(data, options_for(three_lines(0), Method::kEm));
  EXPECT_GT(first.search.reached, 1);
  FitOptions chosen = options();
  for (chosen.seed = 2; chosen.seed <= 3; ++chosen.seed) {
    EXPECT_TRUE(same_fit(fit_simulated(data, chosen), first));
  }
}

// Large enough that the search runs on a subsample, and that each site has blocks of its own.
TEST(Subsample, IsTheSameOnAnySplit) {
  const Simulation data = simulate(three_lines(30'000));
  const FitOptions options = options_for(three_lines(0));
  const Model pooled = fit_simulated(data, options);
  const Model split = fit_simulated(data, options, 3);
  EXPECT_TRUE(same_fit(split, pooled));
  EXPECT_EQ(split.search.starts, pooled.search.starts);
}

}  // namespace
}  // namespace wmlr::trial
