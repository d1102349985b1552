// One unusual person is planted at a site that fits several responses. What they add to each sum
// is found independently of the limits, by running the pass on each person alone.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <functional>

#include "engine/passes/joint.hpp"
#include "engine/passes/links.hpp"
#include "engine/passes/misfit.hpp"
#include "engine/sites/guarded_site.hpp"
#include "model/formula/responses.hpp"
#include "responses/cohorts.hpp"

namespace wmlr::trial {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

const Specification kTwoLines{.formula = "y ~ x", .other_responses = {{"z ~ x"}}};

// Even rows lie around y = z = x + 3, and odd rows around x − 3. Each has noise 1.
Frame two_lines(std::size_t people) {
  Random random(7);
  Frame frame;
  for (std::size_t row = 0; row < people; ++row) {
    const double x = random.normal();
    frame["x"].push_back(x);
    for (const char* response : {"y", "z"}) {
      frame[response].push_back(x + (row % 2 == 0 ? 3 : -3) + random.normal());
    }
  }
  return frame;
}

Request request_of(std::vector<Query> queries) {
  const Dimensions dimensions = joint_dimensions(*make_layout(kTwoLines, {}));
  return {dimensions, std::vector<double>(dimensions.columns()), 0, std::move(queries)};
}

Query true_mixture(QueryKind kind) {
  std::vector<Query> parts;
  for (const PartColumns& columns : columns_of_parts(*make_layout(kTwoLines, {}))) {
    const bool of_classes = parts.empty();
    parts.push_back(
        {.kind = kind,
         .k = 2,
         .indices = of_classes ? std::vector<double>(4) : std::vector<double>{-3, -1, 1, 3, -1, 1},
         .log_priors = {0, 0},
         .parameters = {0, 0},
         .columns = columns});
    if (kind == QueryKind::kDiagnostics) {
      parts.back().settings.assign(2 + columns.dimensions.predictors, 4.5);
    }
  }
  return joint_query(parts);
}

// The guarded test of each pair, the test of the last response given the first, and its outliers.
std::vector<Query> queries_of_a_check() {
  Query links = true_mixture(QueryKind::kGradient);
  links.kind = QueryKind::kLinks;
  links.settings = {0, 1};
  Query drawn = links.parts[2];
  drawn.kind = QueryKind::kMisfit;
  drawn.settings = {16, 1, 1, 1, 1, 1, 1, 0, 0};
  return {links, joint_query({drawn, links.parts[1]}),
          joint_query({true_mixture(QueryKind::kDiagnostics).parts[2]})};
}

// Each kind that a study asks of all the parts, and each that it asks of the last response alone.
std::vector<Query> every_joint_query() {
  using enum QueryKind;
  std::vector<Query> all;
  for (const QueryKind kind : {kGradient, kStatistics, kInformation, kSandwich, kSurveySandwich,
                               kEntropy, kDiagnostics, kAssignments}) {
    all.push_back(true_mixture(kind));
  }
  const PartColumns last = all[0].parts.back().columns;
  all.push_back(joint_query({{.kind = kTotals, .columns = last}}));
  all.push_back(joint_query({{.kind = kValues, .columns = last}}));
  all.push_back(joint_query({{.kind = kGram, .indices = {1, 0, 0}, .columns = last}}));
  std::ranges::copy(queries_of_a_check(), std::back_inserter(all));
  return all;
}

GuardedReply guarded_reply(const Frame& data, const Query& query, std::size_t limit = 5) {
  GuardedSite site({.columns = {"x", "y", "z"},
                    .min_cell_people = limit,
                    .min_sum_people = limit,
                    .max_terms_per_person = 10},
                   1);
  site.read(data.table(), kTwoLines);
  site.build({}, {}, testing::TempDir() + "joint" + std::to_string(getpid()));
  return site.reply(encode(request_of({query})));
}

// A line for each person.
std::vector<std::vector<double>> added_by_each(const Frame& data, const Query& query) {
  Portion rows(SiteTable(data.table(), kTwoLines, {}).into_design({}));
  rows.find_keys(1);
  const Request request = request_of({query});
  std::vector added(rows.units(), std::vector<double>(request.reply_size()));
  Workspace workspace;
  for (std::size_t person = 0; person < added.size(); ++person) {
    workspace.reset();
    pass_of(query).add_sums(query, rows.unit_block(person, request), workspace,
                            added[person].data());
  }
  return added;
}

// How many sums the first person outweighs all the others in, and are near that person's part.
std::size_t readable(const std::vector<double>& sums,
                     const std::vector<std::vector<double>>& added) {
  std::size_t count = 0;
  for (std::size_t place = 0; place < sums.size(); ++place) {
    double everyone = 0;
    for (const std::vector<double>& line : added) {
      everyone += std::abs(line[place]);
    }
    const double own = added[0][place];
    count += 2 * std::abs(own) > everyone && std::abs(sums[place] - own) < std::abs(own) / 2;
  }
  return count;
}

TEST(PlantedAmongSeveral, IsReadWithoutTheLimitsAndNeverWithThem) {
  struct Plant {
    const char* name;
    double x, y, z;
  };
  constexpr std::array kPlants{
      Plant{"a far second response", 1.5, 4.5, 700}, Plant{"a far predictor", 400, 403, 403},
      Plant{"far in both, as a product shows", 1.5, 4.5 + 9, 4.5 + 9},
      Plant{"of one class in each response", 1.5, 4.5, -1.4}, Plant{"a response of 0", -3, 0.1, 0}};
  for (const Query& query : every_joint_query()) {
    SCOPED_TRACE(static_cast<int>(query.kind));
    std::size_t read_without_limits = 0;
    for (const auto& [name, x, y, z] : kPlants) {
      Frame data = two_lines(80);
      data["x"][0] = x;
      data["y"][0] = y;
      data["z"][0] = z;
      const auto added = added_by_each(data, query);
      read_without_limits += readable(guarded_reply(data, query, 0).sums, added);
      EXPECT_EQ(readable(guarded_reply(data, query).sums, added), 0U) << name;
    }
    EXPECT_GT(read_without_limits, 0U);
  }
}

// Or withholding everything would pass.
TEST(PlantedAmongSeveral, IsAllThatStandsInTheWayOfTheSums) {
  Frame data = two_lines(300);
  for (const std::size_t lacking : {0U, 100U}) {
    std::fill_n(data["z"].begin(), lacking, NAN);
    for (const Query& query : every_joint_query()) {
      EXPECT_THAT(guarded_reply(data, query).withheld, IsEmpty()) << static_cast<int>(query.kind);
    }
  }
}

// A site judges its rows in pieces, and the draws of one piece must not stand for another's.
TEST(PlantedAmongSeveral, IsFoundByACheckInAnyBlockOfRows) {
  const Query misfit = queries_of_a_check()[1];
  const std::size_t variance =
      MisfitLayout(misfit.parts[0], misfit.parts[0].columns.dimensions).of_model() + triangle(1) +
      1;
  Frame data = two_lines(2200);
  EXPECT_GT(guarded_reply(data, misfit).sums[variance], 1000);
  const Query links = queries_of_a_check()[0];
  const std::size_t product = LinksLayout(links).gradients;
  EXPECT_NE(guarded_reply(data, links).sums[product], 0);

  data["x"][2190] = 60;  // Its square is most of a class's, and its leverage is under 0.9.
  data["y"][2190] = data["z"][2190] = 63;
  EXPECT_GT(guarded_reply(data, misfit, 0).sums[variance], 2500);
  EXPECT_FALSE(guarded_reply(data, misfit).sums[variance] > 0);
}

// The difference between the two responses' sums of x would be that person's x.
TEST(PlantedAmongSeveral, WhoAloneLacksAResponseStopsTheFit) {
  Frame data = two_lines(100);
  data["z"][0] = NAN;
  EXPECT_THAT([&] { guarded_reply(data, true_mixture(QueryKind::kGradient)); },
              testing::ThrowsMessage<InputError>(HasSubstr("'is.na(z)' has a level with fewer")));
}

TEST(PlantedAmongSeveral, WhoAloneInTheirClassLacksAResponseIsNotGivenAway) {
  Frame data = two_lines(200);
  for (std::size_t row = 0; row < 60; row += 2) {
    data["z"][row] = NAN;
  }
  data["z"][1] = NAN;
  EXPECT_THAT(guarded_reply(data, true_mixture(QueryKind::kDiagnostics)).withheld,
              testing::ElementsAre(HasSubstr("fewer than 5 people in a level of 'is.na(z)'")));
}

TEST(SiteOfSeveral, AnswersOnlyForThePartsThatItHolds) {
  Query without_classes = true_mixture(QueryKind::kGradient);
  without_classes.parts.erase(without_classes.parts.begin());
  Query shifted = true_mixture(QueryKind::kGradient);
  --shifted.parts.back().columns.first;
  Query links = true_mixture(QueryKind::kGradient);
  links.kind = QueryKind::kLinks;
  Query unguarded = queries_of_a_check()[1];
  unguarded.parts[0].settings[2] = 0;
  for (const Query& query : {without_classes, shifted, links, unguarded,
                             joint_query({without_classes.parts[0]}), Query()}) {
    EXPECT_THAT([&] { guarded_reply(two_lines(100), query); },
                testing::ThrowsMessage<InputError>(HasSubstr("does not answer that kind")));
  }
}

}  // namespace
}  // namespace wmlr::trial
