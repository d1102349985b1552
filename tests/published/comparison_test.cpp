// The measures of a run, and the comparison of methods.
#include "cli/reproduce/comparison.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <set>

#include "cli/reproduce/curves.hpp"
#include "cli/reproduce/document.hpp"

namespace wmlr::reproduce {
namespace {

TEST(Measures, MatchSmallCases) {
  EXPECT_DOUBLE_EQ(pair_error({-3, -3}, {3, 4}), 0.2);
  EXPECT_EQ(settling_rounds({9, 1, 2, 1.04, 0.96, 1}), 3);
  EXPECT_EQ(settling_rounds({1, 2, INFINITY}), 2);
  EXPECT_TRUE(came_to_rest({1, 0.1, 0.1}));
  EXPECT_FALSE(came_to_rest({1, 0.2, 0.1}));
  EXPECT_FALSE(came_to_rest({1, 1, 1}));
  EXPECT_THAT(quartiles({8, 0, 4, 12}), testing::FieldsAre(3, 6, 9));
}

TEST(Measures, ASweepChoosesTheQuickestOfTheAccurateRuns) {
  const Trace slow{0, {1, 0.5, 0.1}, {}, 0, true};
  const Trace quick{0, {1, 0.102, 0.102}, {}, 0, true};
  const Trace coarse{0, {0.2, 0.2, 0.2}, {}, 0, true};
  const Trace lucky{0, {1, 0.5, 0.01}, {}, 0, false};
  EXPECT_EQ(best_of({slow, lucky, quick, coarse}), 2);
  EXPECT_EQ(best_of({{0, {1, INFINITY}, {}, 0, false}, lucky}), 1);
}

TEST(Page, ABandSpansTheQuartilesAndAnEndedRunKeepsItsError) {
  report::Panel panel;
  add_quartile_curve({1, 2}, {{1, 0.25}, {0.5}, {2, INFINITY}}, {}, panel);
  using testing::ElementsAre;
  using testing::FieldsAre;
  EXPECT_THAT(panel.layers.at(0).points, ElementsAre(FieldsAre(1, 0.75), FieldsAre(2, 0.375),
                                                     FieldsAre(2, 1.75), FieldsAre(1, 1.5)));
  EXPECT_THAT(panel.layers.at(1).points, ElementsAre(FieldsAre(1, 1), FieldsAre(2, 0.5)));
}

TEST(Page, TablesLineUpByCharacters) {
  Document document;
  document.add_table({{"λ", "b"}, {"1", "22"}});
  EXPECT_EQ(document.markdown(), "\n| λ | b  |\n|---|----|\n| 1 | 22 |\n");
}

// With classes far apart, the errors tend to √(d/n) times 1/SNR for the likelihood's maximum,
// √2/SNR for one noise draw per row, and 1 for an EM that takes the covariance to be I.
// One data set's error varies by 1/√(2d) of itself, so this takes the median of several.
TEST(Methods, EndWhereTheoryPutsThem) {
  const Comparison comparison = compare({6000, 40, 10, 600}, {.data_sets = 7});
  const double unit = std::sqrt(40.0 / 6000);
  std::set<Algorithm> seen;
  for (const Standing& standing : comparison.standings) {
    const Algorithm algorithm = standing.entry.algorithm;
    SCOPED_TRACE(name_of(algorithm));
    seen.insert(algorithm);
    const Trace& first = standing.traces.at(0);
    const double error =
        quartiles_over(standing.traces, [](const Trace& run) { return run.errors.back(); }).median;
    if (algorithm == Algorithm::kPublishedWmlr) {
      EXPECT_NEAR(error / unit, 0.1 * std::numbers::sqrt2, 0.04);
      EXPECT_EQ(first.bytes[1] - first.bytes[0], 8 * (2 + 3 * 41));
    } else if (algorithm == Algorithm::kPublishedEm) {
      EXPECT_NEAR(error / unit, 1, 0.25);
    } else if (is_published(algorithm)) {
      EXPECT_FALSE(first.converged);
    } else {
      EXPECT_NEAR(error / unit, 0.1, 0.02);
      EXPECT_NEAR(first.errors.end()[-2], first.errors.back(), 1e-5);
      EXPECT_GT(first.errors.front(), 2 * first.errors.back());
      EXPECT_NEAR(first.negative_log_likelihood,
                  comparison.standings[0].traces[0].negative_log_likelihood, 0.02);
    }
  }
  EXPECT_EQ(seen.size(), 7);
}

}  // namespace
}  // namespace wmlr::reproduce
