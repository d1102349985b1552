#include <fmt/core.h>

#include <cmath>

#include "support/random.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

// Shops' rows, rounded as a spreadsheet shows them, and the sums of their unrounded values.
struct Shops {
  std::string lines;
  double x = 0;
  double y = 0;

  explicit Shops(int rows, std::uint64_t seed = 1) {
    Random random(seed);
    for (int row = 0; row < rows; ++row) {
      const double own_x = 5 * random.uniform();
      const double own_y = 10 + 2 * own_x + random.normal();
      lines += fmt::format("s{},{:.2f},{:.2f}\n", row, own_x, own_y);
      x += own_x;
      y += own_y;
    }
  }

  std::string summary(const std::string& label, double divisor = 1) const {
    return fmt::format("{},{:.2f},{:.2f}\n", label, x / divisor, y / divisor);
  }
};

TEST(TotalRows, StopTheFitUntilTheyAreDroppedOrKept) {
  const Shops north(30);
  const Shops south(20, 2);
  const std::string rows = north.lines + south.lines;
  Shops all = north;
  all.x += south.x;
  all.y += south.y;
  const std::string parts = north.lines + north.summary("North") + south.lines + south.summary("");
  const Rows clean = load("shop,x,y\n" + rows, {"y ~ x"}).rows;
  const auto mean_of = [&clean](std::size_t column) {
    double sum = 0;
    for (const std::vector<double>& row : clean) {
      sum += row[column];
    }
    return sum / 50;
  };
  for (const auto& [body, lines] : std::vector<std::pair<std::string, std::string>>{
           {rows + all.summary("Total"), "line 52:"},
           {rows + ",,\n" + all.summary("Gesamt") + ",,\n", "line 53:"},
           {rows + fmt::format(",{:.4f},{:.4f}\n", mean_of(0), mean_of(1)), "line 52:"},
           {rows + all.summary("Σ") + all.summary("Mean", 50), "lines 52 and 53:"},
           {rows + fmt::format("all,2.5,{:.2f}\n", all.y), "line 52:"},
           {rows + "TOTAL:,3,14\n", "line 52:"},
           {all.summary("Country") + rows, "line 2:"},
           {north.lines + all.summary("Sorted") + south.lines, "line 32:"},
           {parts, "lines 32 and 53:"},
           {parts + all.summary("Both"), "lines 32, 53 and 54:"}}) {
    const std::string text = "shop,x,y\n" + body;
    EXPECT_THAT(refusal(text, {"y ~ x"}),
                AllOf(HasSubstr(lines), HasSubstr("--totals drop"), HasSubstr("--totals keep")));
    const Loaded dropped = load(text, {"y ~ x"}, {.totals = TotalRows::kDrop});
    EXPECT_TRUE(dropped.rows == clean) << lines;
    EXPECT_THAT(dropped.sites[0].warnings, ElementsAre(HasSubstr(lines + " left out")));
    EXPECT_GT(load(text, {"y ~ x"}, {.totals = TotalRows::kKeep}).rows.size(), clean.size());
  }
  EXPECT_TRUE(load("shop,x,y\n" + rows + "Total,,700\n", {"y ~ x"}).rows == clean);
}

TEST(TotalRows, AreFoundInMemoryInAConvertedFileAndInRowsToScore) {
  std::vector<double> y = {12.5, 8.25, 20.75, 14.5, 9.25, 11.5, 76.75};
  Table table{"t", y.size(), {{"y", Numbers{y.data()}}}};
  EXPECT_THAT(error_of([&] { load_all({table}, {"y ~ 1"}); }), HasSubstr("t, row 7:"));
  table.format.totals = TotalRows::kDrop;
  EXPECT_EQ(load_all({table}, {"y ~ 1"}).rows.size(), 6);
  EXPECT_EQ(y.back(), 76.75);

  const Shops shops(200'000);  // Convert holds only the last of these rows.
  const std::string header = "shop,x,y\n";
  const std::string stored = scratch("shops.wmlr");
  File labelled = file(header + shops.lines + shops.summary("Total"));
  EXPECT_THAT(error_of([&] { convert(labelled, stored, {"y ~ x"}); }), HasSubstr("line 200002:"));
  labelled.format.totals = TotalRows::kDrop;
  convert(labelled, stored, {"y ~ x"});
  const Loaded clean = load_all({File{stored}}, {"y ~ x"});
  EXPECT_EQ(clean.rows.size(), 200'000);
  EXPECT_EQ(read_for_scoring(labelled, {"y ~ x"}, clean.schema, {}).source_rows, 200'001);

  const File bare = file(header + shops.lines + shops.summary(""));
  EXPECT_THAT(error_of([&] { read_for_scoring(bare, {"y ~ x"}, clean.schema, {}); }),
              HasSubstr("line 200002:"));
  convert(bare, stored, {"y ~ x"});
  EXPECT_THAT(error_of([&] { load_all({File{stored}}, {"y ~ x"}); }), HasSubstr("row 200001:"));
  EXPECT_TRUE(load_all({File{stored, {.totals = TotalRows::kDrop}}}, {"y ~ x"}).rows == clean.rows);
}

TEST(TotalRows, AreNotSeenInHeavyTails) {
  Random random(7);
  for (int draw = 0; draw < 600; ++draw) {
    std::vector<double> y(draw % 2 == 0 ? 30 : 300);
    std::ranges::generate(y, [&] {
      return draw % 3 == 0 ? std::floor(1 / random.uniform())
                           : std::round(10 * random.normal() / random.normal()) / 10;
    });
    const Table table{"t", y.size(), {{"y", Numbers{y.data()}}}};
    EXPECT_THAT(error_of([&] { SiteTable(table, {"y ~ 1"}, {1}); }), Not(HasSubstr("--totals")));
  }
}

TEST(TotalRows, AreNotSeenInARowThatLiesInACrowdedMiddle) {
  std::vector<double> y = {-5000, 5000};
  for (int row = 0; row < 200; ++row) {
    y.push_back(0.1 * (row % 5 - 2));
  }
  y.push_back(0);
  const Table table{"t", y.size(), {{"y", Numbers{y.data()}}, {"x", Numbers{y.data()}}}};
  EXPECT_EQ(error_of([&] { SiteTable(table, {"y ~ x"}, {1}); }), "(accepted)");
}

TEST(TotalRows, AreNotSeenInDesignsOrInLevelsThatAreCalledSo) {
  const auto verdict = [](int rows, const std::function<std::string(int)>& line) {
    std::string text = "f,y\n";
    for (int row = 0; row < rows; ++row) {
      text += line(row) + "\n";
    }
    return refusal(text, {"y ~ 1"});
  };
  const auto of_values = [&](int rows, const std::function<double(int)>& value) {
    return verdict(rows, [&](int row) { return fmt::format("a,{}", value(row)); });
  };
  EXPECT_EQ(of_values(20, [](int row) { return std::pow(2, row); }), "(accepted)");
  EXPECT_EQ(of_values(300, [](int row) { return 1 + row % 3; }), "(accepted)");
  EXPECT_EQ(of_values(40, [](int row) { return 100.25 + std::floor(row / 2.0); }), "(accepted)");
  EXPECT_EQ(of_values(21, [](int row) { return row == 20 ? 150 : 100 + row % 2 * 100; }),
            "(accepted)");
  EXPECT_EQ(verdict(30,
                    [](int row) {
                      return fmt::format("{},{}", row % 2 == 0 ? "partial" : "total", row % 7);
                    }),
            "(accepted)");
  EXPECT_EQ(refusal("f,y\npoor,1\ngood,5\naverage,4\n", {"y ~ 1"}), "(accepted)");
}

}  // namespace
}  // namespace wmlr::tables
