// What the questions about a fit rest on: matching classes, and the sums of who is in each.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "common/frame.hpp"
#include "common/messages.hpp"
#include "engine/sites/local_federation.hpp"
#include "estimate/inference/matching.hpp"
#include "estimate/session/session.hpp"
#include "wmlr/error.hpp"
#include "wmlr/questions.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {
namespace {

TEST(Relabel, TheMatchIsTheBestOfAllOrders) {
  Random random(1);
  for (Index trial = 0; trial < 200; ++trial) {
    Matrix gains(1 + trial % 6, 1 + trial % 6);
    for (double& gain : gains.reshaped()) {
      gain =
          static_cast<double>(random.below(trial % 2 == 0 ? 3 : 100));  // With ties, and without.
    }
    const auto total = [&gains](const std::vector<std::size_t>& order) {
      double sum = 0;
      for (std::size_t row = 0; row < order.size(); ++row) {
        sum += gains(to_index(row), to_index(order[row]));
      }
      return sum;
    };
    const std::vector<std::size_t> found = best_match(gains);
    std::vector<std::size_t> order(to_size(gains.rows()));
    std::iota(order.begin(), order.end(), 0);
    ASSERT_TRUE(std::ranges::is_permutation(found, order));
    do {
      ASSERT_LE(total(order), total(found));
    } while (std::ranges::next_permutation(order).found);
  }
}

// The level x = 1 has `events` in its 30 rows. With one, a resample misses it with probability
// (1 − 1/n)ⁿ ≈ 1/e: in 73 of 200, give or take 7.
TEST(Bootstrap, CountsTheResamplesWithSeparation) {
  for (const std::size_t events : {1, 15}) {
    trial::Frame frame;
    frame["x"].resize(100);
    frame.derive("x", [](std::size_t row) { return row < 30; });
    frame.derive("y", [&](std::size_t row) { return row < 30 ? row < events : row % 2 == 0; });
    FitOptions options;
    options.k = 1;
    options.covariance = Covariance::kBootstrap;
    const Model model = frame.fit({.formula = "y ~ x", .family = "binomial"}, options);
    ASSERT_EQ(model.warnings.size(), events == 1 ? 1 : 0);
    if (events == 1) {
      const Message warning = warning_of(model, "separated-resamples");
      EXPECT_EQ(warning.values.at("resamples"), 200);
      EXPECT_NEAR(warning.values.at("count"), 73, 21);
    }
  }
}

// The classes meet at x1 = 0, but for one row on the wrong side.
TEST(Bootstrap, CountsSeparationByTheClassFormula) {
  trial::Frame frame(simulate({.n = 60, .d = 1, .k = 1}));
  Random random(1, 1);
  frame["x1"][0] = 1.5;
  frame.derive("y", [&](std::size_t row) {
    return (frame["x1"][row] > 0 && row > 0 ? 20 : 0) + random.normal();
  });
  FitOptions options;
  options.k = 2;
  options.covariance = Covariance::kBootstrap;
  const Model model = frame.fit({"y ~ 1", "~ x1"}, options);
  EXPECT_NEAR(warning_of(model, "separated-resamples").values.at("count"), 73, 21);
}

TEST(Assignments, MayBeWithheldWithoutLosingTheFit) {
  const Simulation data = simulate({.n = 60, .norm = 10, .group_size = 10});
  std::vector<SiteTable> tables = read_sites({data.table()}, data.truth.specification, {});
  FitOptions options;
  options.start = data.truth;
  FitSession session(data.truth.specification, options, describe(tables), Sites::kRemote);
  Site site(std::move(tables[0]).into_design(session.schema()));
  Workers workers(1);
  while (!session.done()) {
    const Request& request = session.request();
    std::vector<double> sums(request.reply_size());
    site.add_reply(request, workers, sums);
    if (request.queries.back().kind == QueryKind::kAssignments) {
      std::fill(sums.end() - 4, sums.end(), NAN);
    }
    session.accept(sums);
  }
  EXPECT_TRUE(session.model().diagnostics.assignments.empty());
  EXPECT_THROW(table_of(session.model(), "classes"), InputError);
  EXPECT_LT(wald_test(session.model(), "x1").p_value, 1e-6);
}

}  // namespace
}  // namespace wmlr
