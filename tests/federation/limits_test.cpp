#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "engine/passes/diagnostics.hpp"
#include "engine/passes/levels.hpp"
#include "federation/study.hpp"

namespace wmlr::guarded {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// So many people at each site have g = 1.
std::vector<Cohort> with_level(const std::vector<std::size_t>& people) {
  std::vector<Cohort> cohorts;
  for (const std::size_t count : people) {
    Cohort& cohort = cohorts.emplace_back(two_clear_classes(60, cohorts.size()));
    for (std::size_t row = 0; row < cohort.size(); ++row) {
      cohort[row].g = row < count ? 1 : 0;
    }
  }
  return cohorts;
}

TEST(Limits, OnTheTotalsCountACellAtAllSitesTogether) {
  for (const std::vector<std::size_t>& people :
       {std::vector<std::size_t>{2, 2, 1}, {5, 0, 0}, {1, 30, 0}, {0, 0, 0}}) {
    EXPECT_THAT(Study(with_level(people), Limits::kOnTotals).objections_to_cells(), IsEmpty());
  }
  for (const std::vector<std::size_t>& people : {std::vector<std::size_t>{2, 1, 1}, {0, 0, 1}}) {
    EXPECT_THAT(Study(with_level(people), Limits::kOnTotals).objections_to_cells(),
                ElementsAre("'g' has a level with fewer than 5 people"));
  }
}

TEST(Limits, SitesThatShareAMarginNeverPassTooFewPeople) {
  std::vector<std::size_t> people(20);
  people[0] = people[16] = people[3] = people[19] = 1;
  EXPECT_THAT(Study(with_level(people), Limits::kOnTotals).objections_to_cells(),
              testing::SizeIs(1));
  std::ranges::fill(people, 1);
  EXPECT_THAT(Study(with_level(people), Limits::kOnTotals).objections_to_cells(), IsEmpty());
}

// Four people with three rows each, which are not adjacent.
TEST(Limits, CountGroupsOrANamedColumnOfPeopleAndNotRows) {
  std::vector<Cohort> cohorts = with_level({12, 0, 0});
  for (std::size_t row = 0; row < 12; ++row) {
    cohorts[0][row].id = static_cast<double>(row % 4);
  }
  const Specification grouped{
      .formula = "y ~ x + g", .group = "id", .group_scope = GroupScope::kLocal};
  EXPECT_THAT(Study(cohorts, Limits::kOnTotals).objections_to_cells(), IsEmpty());
  EXPECT_THAT(Study(cohorts, Limits::kOnTotals, grouped).objections_to_cells(), testing::SizeIs(1));
  EXPECT_THAT(Study(cohorts, Limits::kOnTotals, kTwoTerms, "id").objections_to_cells(),
              testing::SizeIs(1));
  EXPECT_THROW(Study(cohorts, Limits::kAtEachSite, kTwoTerms, "id"), InputError);
}

TEST(Limits, AClassNeedsFivePeopleHoweverManyRowsTheyHave) {
  for (const std::size_t people : {4U, 5U}) {
    std::vector<Cohort> cohorts = with_level({0, 0, 0});
    for (std::size_t row = 0; row < 40; ++row) {
      const auto person = static_cast<double>(row % people);
      cohorts[row % people % 3].push_back({1, 0, 31.5, 1000 + person});
    }
    const Query query = mixture(QueryKind::kGradient, {5, -5, 30});
    const GuardedReply reply = Study(cohorts, Limits::kOnTotals, kTwoTerms, "id").replies(query)[0];
    EXPECT_EQ(std::isnan(reply.sums[0]), people == 4);
    EXPECT_EQ(reply.withheld,
              std::vector<std::string>(5 - people, "a class has fewer than 5 people"));
  }
}

TEST(Limits, OnlyTheSiteOfAnOutlierShowsItsOperatorTheRow) {
  std::vector<Cohort> cohorts = with_level({30, 30, 30});
  cohorts[1][7].y = 500;
  const auto replies = Study(cohorts, Limits::kOnTotals)
                           .replies({.kind = QueryKind::kGram, .indices = {1, 0, 0, 0}});
  for (const GuardedReply& reply : replies) {
    EXPECT_THAT(reply.withheld, ElementsAre("one person makes up most of a sum of 'y'"));
    EXPECT_EQ(reply.for_operator.size(), &reply == &replies[1] ? 1U : 0U);
  }
  EXPECT_THAT(replies[1].for_operator, ElementsAre(HasSubstr("row 8")));
}

TEST(Limits, AHistogramKeepsItsTotalAndNoBinOfAFewPeople) {
  const std::vector<Cohort> cohorts = with_level({30, 30, 30});
  Query query = mixture(QueryKind::kDiagnostics, {5, -5});
  query.settings.assign(4, 100);
  const auto bins_under = [&](Limits limits) {
    const std::vector<double> sums = Study(cohorts, limits).sums(query);
    const auto first = sums.begin() + DiagnosticsLayout::kResiduals;
    return std::vector(first, first + DiagnosticsLayout::kResidualBins);
  };
  const auto is_small = [](double count) { return count > 0 && count < 4.999; };
  const std::vector<double> exact = bins_under(Limits::kNone);
  EXPECT_TRUE(std::ranges::any_of(exact, is_small));
  const std::vector<double> shown = bins_under(Limits::kOnTotals);
  EXPECT_TRUE(std::ranges::none_of(shown, is_small));
  EXPECT_NEAR(std::reduce(shown.begin(), shown.end()), std::reduce(exact.begin(), exact.end()),
              1e-9);
}

// With the counts of the levels, Σ y less the ratings that are shown would be a rare one's.
TEST(Limits, ASiteSaysOnlyThatItsResponseIsARatingWhateverTheLimits) {
  for (const Limits limits : {Limits::kNone, Limits::kAtEachSite, Limits::kOnTotals}) {
    Cohort cohort = two_clear_classes(150, 1);
    const Query levels{.kind = QueryKind::kLevels, .settings = {3.1, 1}};
    std::vector<double> expected(LevelsLayout::kSize);
    EXPECT_EQ(Study({cohort}, limits).sums(levels), expected);
    for (std::size_t row = 0; row < cohort.size(); ++row) {
      cohort[row].y = row == 0 ? 1 : row < 40 ? 2 : row < 100 ? 3 : 4;
    }
    expected[LevelsLayout::kSitesWithScale] = expected[LevelsLayout::kSitesWithShortScale] = 1;
    expected[LevelsLayout::kSitesWithFewLevels] = 1;
    expected[LevelsLayout::kHeaps] = 7.5 * (std::exp2(2.5) - 1);  // 39 rows are rounded up to 28%,
    expected[LevelsLayout::kHeaps + 1] = 7.5 * 7;                 // and 50 to 40%.
    EXPECT_EQ(Study({cohort}, limits).sums(levels), expected);
  }
}

// One person's value is no heap, however far out it is, and a heap's value and size never leave.
TEST(Limits, ASiteSaysOnlyWhichKindOfHeapItsResponseHas) {
  using Flags = std::vector<double>;
  for (const Limits limits : {Limits::kNone, Limits::kAtEachSite, Limits::kOnTotals}) {
    const auto flags_with = [limits](const auto& change) {
      Cohort cohort = two_clear_classes(2500, 1);
      for (Row& row : cohort) {
        row.y = change(row);
      }
      return Study({cohort}, limits).sums({.kind = QueryKind::kEnds, .settings = {0}});
    };
    EXPECT_EQ(flags_with([](Row row) { return row.id == 7 ? 12.345 : row.y; }), (Flags{0, 0, 0}));
    EXPECT_EQ(flags_with([](Row row) { return std::max(row.y, 0.0); }), (Flags{1, 0, 0}));
    EXPECT_EQ(flags_with([](Row row) { return row.x > 1 ? 0 : row.y; }), (Flags{0, 1, 0}));
    EXPECT_EQ(flags_with([](Row row) { return std::min(row.y, 6.25); }), (Flags{0, 0, 1}));
    EXPECT_EQ(flags_with([](Row row) { return row.x > 1 ? 4 : row.y; }), (Flags{0, 0, 0}));
  }
}

// The sums of a model with a limit, less those that follow from the covariances, are sums over the
// people at the limit.
TEST(Limits, CountThePeopleAtALimitOfTheResponse) {
  for (const Limits limits : {Limits::kAtEachSite, Limits::kOnTotals}) {
    for (const auto& [people, withheld] :
         {std::pair(0, false), {1, true}, {8, true}, {60, false}}) {
      Cohort cohort = two_clear_classes(400, 1);
      for (int person = 0; person < people; ++person) {
        cohort[2 * person].y = 11;  // Half of them have each level of g.
      }
      Query query = mixture(QueryKind::kGradient, {5, -5});
      query.measurement.upper = 11;
      query.parameters = {2, 2};
      EXPECT_EQ(std::isnan(Study({cohort}, limits).sums(query)[0]), withheld) << people;
    }
  }
}

// The overlap of classes that are clear is slight, and the rest of each matrix must stay.
TEST(Limits, AnOverlapOfOnePersonIsLeftOutAndTheSumsOfTermsGetSlightNoise) {
  const std::vector<Cohort> cohorts = {two_clear_classes(400, 1)};
  const auto exact_and_shown = [&](QueryKind kind) {
    const Query query = mixture(kind, {5, -5});
    return std::pair(Study(cohorts, Limits::kNone).sums(query),
                     Study(cohorts, Limits::kAtEachSite).sums(query));
  };
  const auto [scores, shown_scores] = exact_and_shown(QueryKind::kSandwich);
  EXPECT_NE(shown_scores, scores);
  EXPECT_THAT(shown_scores, testing::Pointwise(testing::DoubleNear(1e-2), scores));

  const auto [information, shown] = exact_and_shown(QueryKind::kInformation);
  constexpr std::size_t kWidth = 5;  // Of one class's score.
  EXPECT_NE(information[triangle(kWidth)], 0);
  EXPECT_EQ(shown[triangle(kWidth)], 0);
  for (std::size_t entry = 1; entry <= 2 * kWidth; ++entry) {
    const double ratio = shown[triangle(entry) - 1] / information[triangle(entry) - 1];
    EXPECT_NEAR(ratio, 1, 0.03);
    EXPECT_GT(std::abs(ratio - 1), 1e-6);
  }
}

TEST(Limits, OnlyTheDoubtOfTheLevelWhereItIsOnePersonsIsLeftOut) {
  std::vector<Cohort> cohorts;
  for (std::uint64_t site = 1; site <= 3; ++site) {
    for (Row& row : cohorts.emplace_back(two_clear_classes(100, site))) {
      row.y = row.g == 0 ? std::lerp(row.x, row.y, 0.02) : row.y;
    }
  }
  cohorts[0][2].y = cohorts[0][2].x;
  const Query query = mixture(QueryKind::kSandwich, {5, -5});
  const std::vector<double> exact = Study(cohorts, Limits::kNone).sums(query);
  const std::vector<double> shown = Study(cohorts, Limits::kOnTotals).sums(query);

  // Between the classes, where that person's two residuals of 5 add 25/4.
  const std::size_t of_all = triangle(5);
  const std::size_t of_level = of_all + 2;
  EXPECT_NEAR(exact[of_level], -6.25, 1e-6);
  EXPECT_NEAR(shown[of_level], 0, 1e-6);
  EXPECT_NEAR(shown[of_all], exact[of_all] + 6.25, 1e-6);
}

}  // namespace
}  // namespace wmlr::guarded
