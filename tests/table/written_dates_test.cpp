#include <fmt/format.h>

#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

constexpr double kMarch25 = 18'711;  // Of 2021, by R's as.numeric(as.Date("2021-03-25")).

// A row for each day from the 1st to the last of March 2021.
std::string march(const std::string& pattern, int last = 31) {
  std::string text = "y;day\n";
  for (int day = 1; day <= last; ++day) {
    text += fmt::format("{};{}\n", day % 5, fmt::format(fmt::runtime(pattern), day));
  }
  return text;
}

TEST(WrittenDates, AreDatesIfTheColumnSettlesTheOrder) {
  const Rows iso = load(march("2021-03-{:02}"), {"y ~ day"}).rows;
  EXPECT_EQ(iso[24][0], kMarch25);
  for (const char* pattern :
       {"03/{:02}/2021", "3/{}/2021", "{:02}.03.2021", "{}-3-2021", "2021/03/{}", "{}-Mar-2021",
        "{:02}MAR2021", "March {}, 2021", "{}. 3. 2021", "3/{}/2021 12:00:00 AM"}) {
    EXPECT_EQ(load(march(pattern), {"y ~ day"}).rows, iso) << pattern;
  }
  EXPECT_EQ(load(march("3/{}/2021 6:00 PM"), {"y ~ day"}).rows[24][0], kMarch25 + 0.75);
  EXPECT_EQ(load("y,day\n1,25.03.2021\n2,01.04.2021\n", {"y ~ day"}).schema.factors[0].levels,
            (Names{"2021-03-25", "2021-04-01"}));
}

TEST(WrittenDates, AreRefusedWhereTheyCouldMeanTwoDays) {
  const std::string open = march("{}/3/2021", 12);
  EXPECT_THAT(refusal(open, {"y ~ day"}), AllOf(HasSubstr("line 2: column 'day' holds '1/3/2021'"),
                                                HasSubstr("--date-order dmy")));
  EXPECT_EQ(load(open, {"y ~ day"}, {.date_order = DateOrder::kDayFirst}).rows[1][0],
            kMarch25 - 23);
  EXPECT_EQ(load(open, {"y ~ day"}, {.date_order = DateOrder::kMonthFirst}).rows[1][0],
            kMarch25 - 50);
  EXPECT_THAT(refusal(march("3/{}/21"), {"y ~ day"}), HasSubstr("without its century"));
  EXPECT_EQ(load(march("3/{}/21"), {"y ~ day"}, {.date_order = DateOrder::kMonthFirst}).rows[24][0],
            kMarch25);
  EXPECT_THAT(refusal(march("{}/3/2021") + "1;3/25/2021\n", {"y ~ day"}),
              HasSubstr("line 33: column 'day' holds '3/25/2021', among dates that have the day"));
  EXPECT_THAT(refusal(march("{}/3/2021") + "1;31/2/2021\n", {"y ~ day"}),
              HasSubstr("line 33: column 'day' holds '31/2/2021' among dates"));
}

TEST(WrittenDates, AreScoredAsTheModelReadThem) {
  const std::string waves = "y,day\n1,25.03.2021\n2,01.04.2021\n";
  for (const char* formula : {"y ~ day", "y ~ factor(day)", "y ~ as.numeric(day)"}) {
    const Loaded fitted = load(waves, {formula});
    EXPECT_EQ(rows_of(read_for_scoring(file(waves), {formula}, fitted.schema, {}).design),
              fitted.rows);
  }
}

TEST(Dates, DoNotMixWithNumbersAtAnotherSiteOrInNewRows) {
  const File dates = file(march("2021-03-{:02}"), "dates.csv");
  const File serials = file(march("442{:02}"), "serials.csv");
  const File waves = file(march("2021-03-{:02}", 3), "waves.csv");
  for (const char* formula : {"y ~ day", "y ~ I(day - 18000)"}) {
    for (const File& dated : {dates, waves}) {
      EXPECT_THAT(
          error_of([&] {
            load_all({serials, dated}, {formula});
          }),
          HasSubstr("'day' holds dates in " + dated.path + " but numbers in " + serials.path));
    }
    const auto scored = [&](const Source& source, const Schema& schema) {
      return error_of([&] { read_for_scoring(source, {formula}, schema, {}); });
    };
    Schema of_dates = load_all({dates, waves}, {formula}).schema;
    EXPECT_THAT(scored(serials, of_dates), HasSubstr("holds numbers, but the model was fitted on"));
    EXPECT_THAT(error_of([&] { SiteTable(serials, {formula}, {}).into_design(of_dates); }),
                HasSubstr("holds numbers, but the model was fitted on"));
    EXPECT_THAT(scored(dates, load_all({serials}, {formula}).schema),
                HasSubstr("holds dates, but"));
    EXPECT_EQ(scored(Table{"t", 1, {{"day", Numbers{&kMarch25}, true}}}, of_dates), "(accepted)");
    EXPECT_EQ(scored(file("y,day\n1,\n"), of_dates), "(accepted)");
    of_dates.date_columns.reset();  // As in a file of an earlier release.
    EXPECT_EQ(scored(serials, of_dates), "(accepted)");
    EXPECT_EQ(scored(dates, of_dates), "(accepted)");
  }
}

}  // namespace
}  // namespace wmlr::tables
