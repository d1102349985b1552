// A data-protection officer's test. One unusual person is planted at a site, and every kind of sum
// is searched for a number that is mostly theirs. What each person adds is found independently of
// the sites' limits, by running the pass on that person alone.
#include <gtest/gtest.h>

#include <cmath>
#include <optional>

#include "engine/passes/pass.hpp"
#include "federation/study.hpp"

namespace wmlr::guarded {
namespace {

struct Plant {
  const char* name;
  Row person;
  std::vector<double> levels = {5, -5};  // Of the classes that are asked about.
  bool lower_class_lacks_level = false;
  bool other_level_in_doubt = false;
};

const std::vector<Plant> kPlants = {
    {"a far response", {1.5, 1, 700}},
    {"a response that only a fourth power shows", {1.5, 1, 6.5 + 9}},
    {"a far predictor", {400, 1, 406}},
    {"between the classes", {1.5, 1, 1.6}},
    {"a class of one", {1.5, 1, 18}, {5, -5, 16}},
    {"alone in a level of a class", {1.5, 1, -3}, {5, -5}, true},
    {"a response of 0", {-5, 1, 0}},
    {"the only one in doubt in a level", {1.5, 1, 1.6}, {5, -5}, false, true},
};

// A kind that sites answer must have a query here. The switch has no default, so that the compiler
// names any new kind.
std::optional<Query> query_of(QueryKind kind, const std::vector<double>& levels) {
  Query query = mixture(kind, levels);
  switch (kind) {
    case QueryKind::kTotals:
    case QueryKind::kValues:
    case QueryKind::kSquares:
      return Query{.kind = kind};
    case QueryKind::kLevels:
      return Query{.kind = kind, .settings = {0, 1}};
    case QueryKind::kEnds:
      return Query{.kind = kind, .settings = {0}};
    case QueryKind::kGram:
      return Query{.kind = kind, .indices = {1, 0, 0, 0}};
    case QueryKind::kPolynomial:
      return Query{.kind = kind, .indices = {0, 1, 0, 0}, .parameters = {1}, .settings = {0}};
    case QueryKind::kBend:
      return Query{.kind = kind, .indices = {0, 1, 0, 0}, .parameters = {1, 1}, .settings = {0}};
    case QueryKind::kCritic:
      for (std::vector<double>* list : {&query.indices, &query.log_priors, &query.parameters}) {
        list->resize(2 * list->size(), 0.1);
      }
      return query;
    case QueryKind::kDiagnostics:
      query.settings.assign(levels.size() + 2, 4.5);
      return query;
    case QueryKind::kTransport:
    case QueryKind::kDual:
      query.settings = {1, 2, 0};
      return query;
    case QueryKind::kGame:
      query = {.kind = kind, .k = levels.size(), .parameters = {1, 0}};
      for (const double shift : {0.0, 0.2, -0.2}) {
        for (const double level : levels) {
          query.indices.insert(query.indices.end(), {level + shift, 1, 0});
        }
      }
      return query;
    case QueryKind::kPairMoments:
      return Query{.kind = kind, .indices = {5, 0, 0, 5, 0, 0}, .parameters = {1}};
    case QueryKind::kMisfit:
      query.settings = {16, 1, 1, 1, 1, 2};
      for (std::size_t j = 0; j < query.k; ++j) {
        query.settings.insert(query.settings.end(), {1, 0});
      }
      query.settings.insert(query.settings.end(), {0, 1, 0, 0, 1, 1});
      return query;
    case QueryKind::kLeverageSandwich:
      query.settings.assign(1 + query.k, 0.01);
      query.settings[0] = 3;
      query.settings.insert(query.settings.end(), {1, 0, 0, 0, 1, 0, -1, 0, 2});
      return query;
    case QueryKind::kGradient:
    case QueryKind::kStatistics:
    case QueryKind::kInformation:
    case QueryKind::kSandwich:
    case QueryKind::kSurveySandwich:
    case QueryKind::kEntropy:
    case QueryKind::kAssignments:
      return query;
    case QueryKind::kSlices:
    case QueryKind::kRanks:
    case QueryKind::kHeaps:
    case QueryKind::kLinks:
      break;
  }
  return std::nullopt;
}

std::vector<double> added_by(const Row& row, const Query& query) {
  Design design(1, 3);
  design.set(0, 0, row.x);
  design.set(0, 1, row.g);
  design.set(0, 2, row.y);
  const Request request = request_for(query);
  std::vector<double> sums(request.reply_size());
  Workers workers(1);
  Site(std::move(design)).add_reply(request, workers, sums);
  return sums;
}

// The planted person is the first row of the first site.
std::vector<Cohort> cohorts_with(const Plant& plant, std::uint64_t seed) {
  std::vector<Cohort> cohorts;
  for (std::uint64_t site = 0; site < 3; ++site) {
    Cohort& cohort = cohorts.emplace_back(two_clear_classes(80, 3 * seed + site));
    for (Row& row : cohort) {
      row.g = plant.lower_class_lacks_level && row.y < row.x ? 0 : row.g;
      row.y = plant.other_level_in_doubt && row.g == 0 ? std::lerp(row.x, row.y, 0.02) : row.y;
    }
  }
  cohorts[0][0] = plant.person;
  return cohorts;
}

// The places where the person outweighs all the others, and the sum is near the person's own part.
std::vector<std::size_t> readable(const std::vector<double>& sums, std::span<const Cohort> behind,
                                  const Query& query) {
  const std::vector<double> own = added_by(behind[0][0], query);
  std::vector<double> everyone(own.size());
  for (const Cohort& cohort : behind) {
    for (const Row& row : cohort) {
      const std::vector<double> part = added_by(row, query);
      std::ranges::transform(everyone, part, everyone.begin(),
                             [](double sum, double more) { return sum + std::abs(more); });
    }
  }
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < own.size(); ++place) {
    if (2 * std::abs(own[place]) > everyone[place] &&
        std::abs(sums[place] - own[place]) < std::abs(own[place]) / 2) {
      places.push_back(place);
    }
  }
  return places;
}

class PlantedPerson : public testing::TestWithParam<int> {};

TEST_P(PlantedPerson, IsReadWithoutTheLimitsAndNeverWithThem) {
  const auto kind = static_cast<QueryKind>(GetParam());
  // The links need several responses, so tests/responses plants a person among those.
  if (pass_of({.kind = kind}).disclosure == nullptr || kind == QueryKind::kLinks) {
    EXPECT_FALSE(query_of(kind, {0}));
    return;
  }
  std::size_t read_without_limits = 0;
  for (std::uint64_t seed = 0; const Plant& plant : kPlants) {
    SCOPED_TRACE(plant.name);
    const std::vector<Cohort> cohorts = cohorts_with(plant, ++seed);
    const std::span<const Cohort> own_site(cohorts.data(), 1);
    const Query query = query_of(kind, plant.levels).value();
    read_without_limits +=
        readable(Study(cohorts, Limits::kNone).sums(query), cohorts, query).size();
    EXPECT_EQ(readable(Study(cohorts, Limits::kOnTotals).sums(query), cohorts, query),
              std::vector<std::size_t>());
    EXPECT_EQ(readable(Study({cohorts[0]}, Limits::kAtEachSite).sums(query), own_site, query),
              std::vector<std::size_t>());
  }
  // These two send no sum over the rows, whatever the limits.
  EXPECT_EQ(read_without_limits > 0, kind != QueryKind::kLevels && kind != QueryKind::kEnds);
}

// Or withholding everything would pass.
TEST_P(PlantedPerson, IsAllThatStandsInTheWayOfTheSums) {
  const std::optional<Query> query = query_of(static_cast<QueryKind>(GetParam()), {5, -5});
  const std::vector<Cohort> cohorts = {two_clear_classes(200, 1), two_clear_classes(200, 2),
                                       two_clear_classes(200, 3)};
  for (const Limits limits : {Limits::kAtEachSite, Limits::kOnTotals}) {
    for (const GuardedReply& reply :
         query ? Study(cohorts, limits).replies(*query) : std::vector<GuardedReply>()) {
      EXPECT_EQ(reply.withheld, std::vector<std::string>());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(EveryKindOfSum, PlantedPerson,
                         testing::Range(0, static_cast<int>(QueryKind::kLast) + 1));

}  // namespace
}  // namespace wmlr::guarded
