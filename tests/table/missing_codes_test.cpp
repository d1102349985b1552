#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "base/cell_error.hpp"
#include "base/random.hpp"
#include "data/table/plain_columns.hpp"
#include "engine/sites/guarded_site.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

using Draw = std::function<double(Random&)>;

double whole_between(Random& random, int lowest, int highest) {
  return lowest + static_cast<double>(random.below(highest - lowest + 1));
}

double income(Random& random) { return std::round(std::exp(10 + random.normal())); }

// The refusal of a response of drawn values, followed by `added`.
std::string verdict_on(const Draw& draw, const std::vector<double>& added, std::size_t rows = 200,
                       std::uint64_t seed = 1) {
  Random random(seed);
  std::vector<double> y(rows);
  std::ranges::generate(y, [&] { return draw(random); });
  y.insert(y.end(), added.begin(), added.end());
  return error_of([&] { load_all({Table{"t", y.size(), {{"y", Numbers{y.data()}}}}}, {"y ~ 1"}); });
}

TEST(MissingCodes, StopTheFitUntilEachIsCalledMissingOrReal) {
  const std::string text =
      "y,x,unused\n1,2.5,1\n2,-999,2\n,-999,-999\n4,3,1\n\n9999,-999.0,2\n3,1,1\n";
  EXPECT_THAT(refusal(text, {"y ~ x"}),
              AllOf(HasSubstr("line 7: column 'y' holds 9999"), HasSubstr("--na 'y=9999'"),
                    HasSubstr("--real 'y=9999'"), HasSubstr("The same goes for 'x=-999'")));
  EXPECT_THAT(refusal(text, {"y ~ x"}, {.real = {"y=9999", "y=-999"}}),
              HasSubstr("lines 3 and 7: column 'x' holds -999"));
  EXPECT_EQ(load(text, {"y ~ x"}, {.missing = {"x=-999"}}).rows, (Rows{{2.5, 1}, {3, 4}, {1, 3}}));
  EXPECT_EQ(load(text, {"y ~ x"}, {.real = {"9999", "x=-999"}}).rows.size(), 5);
}

TEST(MissingCodes, CanBeNamedForOneColumnOfAFileOrOfATableInMemory) {
  const std::vector<double> y = {99, 98, 97, 96};
  const std::vector<double> age = {30, 99, 40, 50};
  const CsvFormat format{.missing = {"age=99", "f=?"}};
  const Table table{"t",
                    4,
                    {{"y", Numbers{y.data()}},
                     {"age", Numbers{age.data()}},
                     {"f", Labels{{0, 0, 1, 2}, {"a", "b", "?"}}}},
                    format};
  const File text = file("y,age,f\n99,30,a\n98,99.0,a\n97,40,b\n96,50,?\n", "data.csv", format);
  for (const Source& source : {Source(table), Source(text)}) {
    EXPECT_EQ(load_all({source}, {"y ~ age + f"}).rows, (Rows{{30, 0, 99}, {40, 1, 97}}));
  }
  EXPECT_EQ(age[1], 99);
  EXPECT_THAT(refusal("y\n1\n", {"y ~ 1"}, {.missing = {"Y=9"}}),
              HasSubstr("--na 'Y=9' names the column 'Y', which the data lacks"));
  EXPECT_EQ(load("y,a=b\n1,2\nn=0,3\n4,5\n", {"y ~ ."}, {.missing = {"=n=0", "a=b=5"}}).rows,
            (Rows{{2, 1}}));
}

TEST(MissingCodes, DoNotJoinStrangersInOneGroup) {
  const std::string text = "y,id\n1,a\n2,?\n3,a\n4,?\n";
  const Specification grouped{.formula = "y ~ 1", .group = "id"};
  EXPECT_THAT(refusal(text, grouped), AllOf(HasSubstr("lines 3 and 5"), HasSubstr("--na 'id=?'")));
  EXPECT_EQ(load(text, grouped, {.missing = {"id=?"}}).rows, (Rows{{1}, {3}}));
  EXPECT_EQ(load(text, grouped, {.real = {"id=?"}}).rows, (Rows{{1}, {3}, {2}, {4}}));
}

TEST(MissingCodes, StopTheScoringOfAFile) {
  const Schema schema = load("y,x\n1,2\n", {"y ~ x"}).schema;
  const auto scored = [&](const std::string& text, const CsvFormat& format = {}) {
    return error_of(
        [&] { read_for_scoring(file(text, "new.csv", format), {"y ~ x"}, schema, {}); });
  };
  EXPECT_THAT(scored("x\n2\n-999\n3\n"), HasSubstr("line 3: column 'x' holds -999"));
  EXPECT_EQ(scored("x\n2\n-999\n3\n", {.missing = {"x=-999", "y=99"}}), "(accepted)");
  EXPECT_EQ(scored("x\n20\n25\n77\n"), "(accepted)");
}

TEST(MissingCodes, AreNotAveragedInAProfile) {
  const std::string text = "age,f\n30,a\n999,\n40,b\n";
  std::vector<PlainColumn> columns{{"age"}, {"f"}};
  EXPECT_THAT(error_of([&] { read_plain_columns(file(text), {}, columns); }),
              HasSubstr("line 3: column 'age' holds 999"));
  read_plain_columns(file(text, "data.csv", {.missing = {"age=999"}}), {}, columns);
  EXPECT_THAT(columns[0].values, ElementsAre(30, testing::IsNan(), 40));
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
                                                         {age, {-32768, -32768}},
                                                         {age, {-999.25, -999.25}},
                                                         {rating, {77}},
                                                         {rating, std::vector<double>(50, 99)},
                                                         {income, {-1, -1}},
                                                         {income, {-99}},
                                                         {income, {9999999, 9999999}},
                                                         {rating, {9, 9, 9}},
                                                         {rating, {-9}},
                                                         {rating, {99}}}) {
    EXPECT_THAT(verdict_on(draw, added), HasSubstr(fmt::format("holds {},", added[0])));
  }
  for (const double fill : {9.99e37, 1e20, -3.4028234663852886e38}) {
    EXPECT_THAT(verdict_on(age, {fill, fill}), HasSubstr("far from its other values"));
  }
  EXPECT_THAT(verdict_on(rating, {99, 98, -9}),
              AllOf(HasSubstr("holds -9,"), HasSubstr("The same goes for 'y=98', 'y=99'")));
}

TEST(MissingCodes, OrdinaryColumnsRaiseNoAlarm) {
  const std::vector<Draw> draws = {
      income,
      [](Random& random) { return std::exp(50 + 4 * random.normal()); },
      [](Random& random) { return std::floor(1 / random.uniform()); },
      [](Random& random) { return std::round(100 * random.normal() / random.normal()) / 100; },
      [](Random& random) { return 25 + 52 * whole_between(random, 0, 1); },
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
      EXPECT_EQ(verdict_on(draws[kind], {}, 40 + 10 * seed, seed), "(accepted)")
          << kind << ", seed " << seed;
    }
  }
  const Draw age = [](Random& random) { return whole_between(random, 18, 70); };
  EXPECT_EQ(verdict_on(age, {99, 99}), "(accepted)");
}

TEST(MissingCodes, AreNotSeenInTiersFrequenciesOrTheEndOfAGrid) {
  const auto verdict = [](const std::vector<double>& values, std::size_t rows,
                          const Specification& specification) {
    std::string text = "y,x\n";
    for (std::size_t row = 0; row < rows; ++row) {
      text += fmt::format("{},{}\n", row % 7, values[row % values.size()]);
    }
    return refusal(text, specification);
  };
  EXPECT_EQ(verdict({4.99, 14.99, 34.99, 99.99}, 60, {"y ~ x"}), "(accepted)");
  EXPECT_EQ(verdict({0, 3, 11, 33, 99}, 60, {"y ~ x"}), "(accepted)");
  EXPECT_THAT(verdict({0, 3, 11, 33, 999}, 60, {"y ~ x"}), HasSubstr("holds 999"));
  std::vector<double> steps = {10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 88};
  EXPECT_EQ(verdict(steps, 13, {"y ~ x"}), "(accepted)");
  steps.back() = 99;
  EXPECT_THAT(verdict(steps, 13, {"y ~ x"}), HasSubstr("holds 99"));
  EXPECT_EQ(verdict(steps, 13, {.formula = "y ~ 1", .row_weights = "x"}), "(accepted)");
}

TEST(MissingCodes, CannotBeBothMissingAndReal) {
  const std::string text = "y,x\n999,1\n2,999\n3,4\n";
  for (const char* missing : {"x=999", "999.0"}) {
    EXPECT_THAT(refusal(text, {"y ~ x"}, {.missing = {missing}, .real = {"x=999"}}),
                HasSubstr("--na and --real both name '999' in column 'x'"));
  }
  EXPECT_EQ(load(text, {"y ~ x"}, {.missing = {"x=999"}, .real = {"999"}}).rows,
            (Rows{{1, 999}, {4, 3}}));
}

TEST(MissingCodes, OnlyASitesOperatorIsToldOfCodesTotalsAndQuotes) {
  std::string text = "note,y,x\n";
  for (int row = 0; row < 60; ++row) {
    text += fmt::format("ok,{},{}\n", row % 7, row % 5);
  }
  GuardedSite site({.columns = {"y", "x"}}, 1);
  for (const char* end : {"ok,1,-777\n", "Total,174,120\n", "\",1,2\n\",3,4\n"}) {
    try {
      site.read(file(text + end), {"y ~ x"});
      ADD_FAILURE() << end;
    } catch (const CellError& error) {
      EXPECT_THAT(error.what(), HasSubstr("line 62"));
      EXPECT_THAT(error.without_values(), Not(testing::ContainsRegex("[0-9]")));
    }
  }
}

}  // namespace
}  // namespace wmlr::tables
