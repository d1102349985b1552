#include <fmt/format.h>

#include <cmath>

#include "base/random.hpp"
#include "common/messages.hpp"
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
           {rows + "TOTAL:,110,640\n", "line 52:"},
           {rows + north.summary("North total") + south.summary("Total South"), "lines 52 and 53:"},
           {rows + north.summary("N") + south.summary("S") + all.summary(""),
            "lines 52, 53 and 54:"},
           {north.lines + north.summary("Subtotal") + south.lines, "line 32:"},
           {all.summary("Country") + rows, "line 2:"},
           {north.lines + all.summary("Sorted") + south.lines, "line 32:"},
           {parts, "lines 32 and 53:"},
           {parts + all.summary("Both"), "lines 32, 53 and 54:"}}) {
    const std::string text = "shop,x,y\n" + body;
    EXPECT_THAT(refusal(text, {"y ~ x"}),
                AllOf(HasSubstr(lines), HasSubstr("--totals drop"), HasSubstr("--totals keep")));
    const Loaded dropped = load(text, {"y ~ x"}, {.totals = TotalRows::kDrop});
    EXPECT_TRUE(dropped.rows == clean) << lines;
    EXPECT_THAT(dropped.sites[0].warnings, ElementsAre(Says(lines + " left out")));
    EXPECT_GT(load(text, {"y ~ x"}, {.totals = TotalRows::kKeep}).rows.size(), clean.size());
  }
  EXPECT_TRUE(load("shop,x,y\n" + rows + "Total,,700\n", {"y ~ x"}).rows == clean);
}

TEST(TotalRows, IncludeOtherStatisticsAtTheFoot) {
  std::string text = "f,x,y\n";
  for (int row = 0; row < 41; ++row) {  // 0 to 40, whose variance is 41 * 42 / 12.
    text += fmt::format("a,{},{}\n", row * 7 % 41, 0.5 + row * 11 % 41);
  }
  const Rows clean = load(text, {"y ~ x"}).rows;
  for (const char* foot :
       {"Mean,20,20.5\nSD,11.98,11.98\nMin,0,0.5\nMax,40,40.5\nN,41,41\n",
        "count,41,41\nmin,0,0.5\n25%,10,10.5\n50%,20,20.5\n75%,30,30.5\nmax,40,40.5\n",
        "Summe,820,840.5\nStreuung,11.98,11.98\nAnzahl,41,41\n", "Median,20,20.5\n"}) {
    EXPECT_THAT(refusal(text + foot, {"y ~ x"}), HasSubstr("--totals drop")) << foot;
    EXPECT_TRUE(load(text + foot, {"y ~ x"}, {.totals = TotalRows::kDrop}).rows == clean) << foot;
  }
  for (const char* datum : {"Total,31,7.5\n", "Sum,3,44.5\nb,4,5\n", "Max,12,33.5\n"}) {
    EXPECT_EQ(refusal(text + datum, {"y ~ x"}), "(accepted)") << datum;
  }
  EXPECT_EQ(refusal(text + "N,5,0.5\n", {"y ~ 1"}), "(accepted)");
}

TEST(TotalRows, IncludeTheMarginsOfATable) {
  const std::string cells = "a,b,n\nu,p,12\nv,p,30\nw,p,7\nu,q,21\nv,q,5\nw,q,16\n";
  const std::string by_a = "u,Sum,33\nv,Sum,35\nw,Sum,23\n";
  for (const std::string& margins : {by_a, "Sum,p,49\nSum,q,42\n" + by_a + "Sum,Sum,91\n"}) {
    EXPECT_THAT(refusal(cells + margins, {"n ~ a"}), HasSubstr("--totals drop"));
    EXPECT_EQ(load(cells + margins, {"n ~ a"}, {.totals = TotalRows::kDrop}).rows,
              load(cells, {"n ~ a"}).rows);
  }
}

TEST(TotalRows, AreNotSeenInALevelThatIsCalledTotal) {
  Random random(3);
  for (int draw = 0; draw < 300; ++draw) {
    std::string text = "f,x,y\n";
    for (int row = 0; row < 20 + draw / 3; ++row) {
      const bool total = random.below(3) == 0;
      text += fmt::format("{},{},{}\n", total ? "total hip" : "partial", 40 + random.below(30),
                          random.below(draw % 2 == 0 ? 6 : 60) + (total ? 2 : 0));
    }
    EXPECT_THAT(refusal(text, {"y ~ x"}), Not(HasSubstr("--totals"))) << draw;
  }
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
