// What the questions about a fit rest on: matching classes, and the sums of who is in each.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "federation/local_federation.hpp"
#include "fit/relabel.hpp"
#include "fit/session.hpp"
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

// The smaller class has 10 rows or more, but at most 3 groups.
TEST(Assignments, RestOnGroupsAndMayBeWithheldWithoutLosingTheFit) {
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
      EXPECT_LE(site.fewest_rows(request, workers).back(), 3);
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
