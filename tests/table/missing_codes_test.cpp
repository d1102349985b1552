#include <fmt/core.h>

#include <cmath>
#include <functional>

#include "federation/guarded_site.hpp"
#include "support/random.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

using Draw = std::function<double(Random&)>;

double whole_between(Random& random, int lowest, int highest) {
  return lowest + static_cast<double>(random.below(highest - lowest + 1));
}

double income(Random& random) { return std::round(std::exp(10 + random.normal())); }

// The warnings about a response of drawn values, followed by `added`.
Names warnings_about(const Draw& draw, const std::vector<double>& added, std::size_t rows = 200,
                     std::uint64_t seed = 1) {
  Random random(seed);
  std::vector<double> y(rows);
  std::ranges::generate(y, [&] { return draw(random); });
  y.insert(y.end(), added.begin(), added.end());
  return SiteTable(Table{"t", y.size(), {{"y", Numbers{y.data()}}}}, {"y ~ 1"}, {1})
      .description()
      .warnings;
}

TEST(MissingCodes, AreNamedWithTheirLinesAndGoWithTheFlag) {
  const std::string text =
      "y,x,unused\n1,2.5,1\n2,-999,2\n,-999,-999\n4,3,1\n\n9999,-999.0,2\n3,1,1\n";
  EXPECT_THAT(load(text, {"y ~ x"}).sites[0].warnings,
              ElementsAre(AllOf(HasSubstr("line 7: column 'y' holds 9999"), HasSubstr("--na 9999")),
                          AllOf(HasSubstr("lines 3 and 7: column 'x' holds -999"),
                                HasSubstr("pass --na -999"))));
  const Loaded cleaned = load(text, {"y ~ x"}, {.missing = {"-999"}});
  EXPECT_EQ(cleaned.rows, (Rows{{2.5, 1}, {3, 4}, {1, 3}}));
  EXPECT_THAT(cleaned.sites[0].warnings, ElementsAre());
}

TEST(MissingCodes, AreFoundAloneOrRepeatedBesideManyKindsOfColumn) {
  const Draw normal = [](Random& random) { return 20 + 4 * random.normal(); };
  const Draw age = [](Random& random) { return whole_between(random, 18, 90); };
  const Draw rating = [](Random& random) { return whole_between(random, 1, 5); };
  for (const auto& [draw, added] :
       std::vector<std::pair<Draw, std::vector<double>>>{{normal, {99}},
                                                         {normal, {-999}},
                                                         {normal, {999.9, 999.9}},
                                                         {normal, {-1}},
                                                         {age, {-1}},
                                                         {age, {999}},
                                                         {income, {-1, -1}},
                                                         {income, {-99}},
                                                         {income, {9999999, 9999999}},
                                                         {rating, {9, 9, 9}},
                                                         {rating, {-9}},
                                                         {rating, {99}}}) {
    EXPECT_THAT(warnings_about(draw, added),
                ElementsAre(HasSubstr(fmt::format("holds {},", added[0]))));
  }
  EXPECT_THAT(warnings_about(rating, {99, 98, -9}),
              ElementsAre(HasSubstr("holds -9,"), HasSubstr("holds 98,"), HasSubstr("holds 99,")));
}

TEST(MissingCodes, OrdinaryColumnsRaiseNoAlarm) {
  const std::vector<Draw> draws = {
      income,
      [](Random& random) { return std::floor(std::exp(1 + 1.2 * random.normal())); },
      [](Random& random) { return std::floor(-1.2 * std::log(random.uniform())); },
      [](Random& random) { return std::round(3 + 2 * random.normal()); },
      [](Random& random) { return std::round(25 + 10 * random.normal()); },
      [](Random& random) { return std::min(99.0, std::round(70 + 15 * random.normal())); },
      [](Random& random) { return whole_between(random, -1, 1); },
      [](Random& random) { return 2 * whole_between(random, 0, 1) - 1; },
      [](Random& random) { return whole_between(random, -9, 0); },
      [](Random& random) { return whole_between(random, -1, 20); },
      [](Random& random) { return whole_between(random, 97, 103); },
      [](Random& random) { return std::pow(3, whole_between(random, 0, 2)); }};
  for (std::size_t kind = 0; kind < draws.size(); ++kind) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      EXPECT_THAT(warnings_about(draws[kind], {}, 40 + 10 * seed, seed), ElementsAre())
          << kind << ", seed " << seed;
    }
  }
  const Draw age = [](Random& random) { return whole_between(random, 18, 70); };
  EXPECT_THAT(warnings_about(age, {99, 99}), ElementsAre());
}

TEST(MissingCodes, AGuardedSiteWarnsInCountsOnly) {
  std::string text = "note,y,x\n";
  for (int row = 0; row < 60; ++row) {
    text += fmt::format("{},{},{}\n", row == 30 || row == 32 ? "\"" : "ok", row % 7,
                        row == 10 || row == 20 ? -777 : row % 5);
  }
  GuardedSite site({.columns = {"y", "x"}}, 1);
  const File csv = file(text + "Total,3,3\n");
  Names warnings = site.read(csv, {"y ~ x"}).description().warnings;
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("takes in the next 2 lines"), HasSubstr("a total"),
                                    AllOf(HasSubstr("column 'x'"), HasSubstr("in 2 rows"))));
  for (std::string& warning : warnings) {
    warning.erase(0, csv.path.size());
    std::erase(warning, '2');  // The counts.
    EXPECT_EQ(warning.find_first_of("0123456789"), std::string::npos) << warning;
  }
}

}  // namespace
}  // namespace wmlr::tables
