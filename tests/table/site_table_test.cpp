#include <cmath>

#include "common/messages.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

TEST(SiteTable, LaysOutPredictorsThenClassCovariatesThenResponse) {
  const Loaded data = load("y,Sex,age,z\n1,Male,8,5\n2,Female,10,6\n4,Male,12,7\n",
                           {.formula = "log2(y) ~ age * Sex + I(age^2/2)", .class_formula = "~ z"});
  EXPECT_EQ(data.terms.response, "log2(y)");
  EXPECT_EQ(data.terms.predictors, (Names{"age", "Sex[Male]", "I(age^2/2)", "age:Sex[Male]"}));
  EXPECT_EQ(data.terms.class_covariates, Names{"z"});
  EXPECT_EQ(data.rows, (Rows{{8, 1, 32, 8, 5, 0}, {10, 0, 50, 0, 6, 1}, {12, 1, 72, 12, 7, 2}}));
}

TEST(SiteTable, DropsIncompleteRowsAndCountsThemByColumn) {
  const Loaded data =
      load("y,x,f,unused\n1,NA,a,\n,,gone,\n3,4,a,\n5,6,b,\n7,8,,\n", {"y ~ x + f"});
  EXPECT_EQ(data.rows, (Rows{{4, 0, 3}, {6, 1, 5}}));
  EXPECT_EQ(data.sites[0].rows_dropped, 3);
  EXPECT_THAT(data.sites[0].missing,
              ElementsAre(testing::FieldsAre("y", 1), testing::FieldsAre("x", 2),
                          testing::FieldsAre("f", 1)));
  EXPECT_EQ(data.sites[0].variables[2].levels, (Names{"a", "b"}));
}

TEST(SiteTable, DotLeavesOutResponseGroupWeightsAndRowNames) {
  const Loaded data = load("\"\",a,y,g,w,b\nr1,1,2,p,1,3\nr2,4,5,q,2,6\n",
                           {.formula = "log(y) ~ .", .row_weights = "w", .group = "g"});
  EXPECT_EQ(data.terms.predictors, (Names{"a", "b"}));
}

TEST(SiteTable, SortsRowsAndWeightsByGroupAndLeavesOutWeightZero) {
  const Loaded data = load("y,g,w\n1,007,2\n2,7,3\n3,007,4\n4,1.10,0\n5,1.1,5\n6,7,6\n",
                           {.formula = "y ~ 1", .row_weights = "w", .group = "g"});
  EXPECT_EQ(data.rows, (Rows{{1}, {3}, {2}, {6}, {5}}));
  EXPECT_THAT(data.designs[0].weights, ElementsAre(2, 4, 3, 6, 5));
  EXPECT_THAT(data.designs[0].group_starts, ElementsAre(0, 2, 4, 5));
  EXPECT_EQ(data.sites[0].group_labels, (Names{"007", "7", "1.1"}));
  EXPECT_EQ(data.sites[0].rows_dropped, 0);
}

TEST(SiteTable, KeepsLongNumericGroupLabelsApart) {
  const Loaded data =
      load("y,g\n1,90071992547409921\n2,90071992547409922\n", {.formula = "y ~ 1", .group = "g"});
  EXPECT_THAT(data.designs[0].group_starts, ElementsAre(0, 1, 2));
}

TEST(SiteTable, ClassCovariatesMustBeConstantWithinAGroup) {
  const std::string text = "y,z,g\n1,5,a\n2,6,b\n3,5,a\n4,7,b\n";
  EXPECT_THAT(refusal(text, {.formula = "y ~ 1", .class_formula = "~ z", .group = "g"}),
              AllOf(HasSubstr("'z'"), HasSubstr("group 'b'")));
  EXPECT_THAT(
      refusal(text,
              {.formula = "y ~ 1", .class_formula = "z", .group_scope = GroupScope::kWholeSite}),
      HasSubstr("varies within this site"));
}

TEST(SiteTable, NamesTheLineOfABadValue) {
  EXPECT_THAT(refusal("y,x\n1,2\n\n3,-4\n", {"y ~ log(x)"}),
              HasSubstr("line 4: 'log(x)' is undefined or infinite at 'x' = -4"));
  EXPECT_THAT(refusal("y,x\n1,2\n3,0\n", {"y ~ I(1/(1/x))"}), HasSubstr("line 3"));
  EXPECT_THAT(refusal("y,x\n1,2\n3,-Inf\n", {"y ~ x"}),
              HasSubstr("line 3: column 'x' holds an infinite"));
  EXPECT_THAT(refusal("y,x\n1e999,2\n", {"y ~ x"}),
              HasSubstr("line 2: column 'y' holds an infinite"));
  EXPECT_THAT(refusal("y,a,b\n1,1e200,1e200\n", {"y ~ a:b"}),
              HasSubstr("line 2: the term 'a:b' overflows"));
  EXPECT_THAT(refusal("y,w\n1,-1\n", {.formula = "y ~ 1", .row_weights = "w"}),
              HasSubstr("line 2: column 'w' holds -1"));
  EXPECT_THAT(refusal("y,x\na,1\nb,2\nc,3\n", {"y ~ x"}), HasSubstr("the response 'y' is text"));
  EXPECT_THAT(refusal("y,x\n1,1\nb,2\n3,3\n", {"y ~ x"}),
              HasSubstr("line 3: column 'y' holds 'b'"));
  EXPECT_THAT(refusal("y,x\na,1\nb,2\n", {"y ~ x"}), HasSubstr("needs --family binomial"));
}

TEST(SiteTable, NamesAMissingOrRepeatedColumn) {
  EXPECT_THAT(refusal("y,Body Mass\n1,2\n", {"y ~ body_mass"}),
              HasSubstr("did you mean '`Body Mass`'"));
  EXPECT_THAT(refusal("y,x,id\n1,2,3\n", {"y ~ . - idd"}), HasSubstr("no column 'idd'"));
  EXPECT_THAT(refusal("y,x,x\n1,2,3\n", {"y ~ ."}),
              HasSubstr("more than one column is called 'x'"));
}

TEST(SiteTable, RefusesAnIdentifier) {
  for (const int rows : {12, 3000, 200'000}) {
    std::string text = "y,id\n";
    for (int row = 0; row < rows; ++row) {
      text += "1,p" + std::to_string(row) + "\n";
    }
    EXPECT_THAT(refusal(text, {"y ~ ."}), HasSubstr("leave it out with '. - id'"));
    EXPECT_EQ(load(text, {"y ~ . - id"}).sites[0].rows, rows);
  }
}

TEST(SiteTable, WarnsOfARowCounter) {
  std::string text = "y,id,g\n";
  for (int row = 0; row < 30; ++row) {
    text += "1," + std::to_string(row) + (row % 2 == 0 ? ",a\n" : ",b\n");
  }
  EXPECT_THAT(load(text, {.formula = "y ~ .", .group = "g"}).sites[0].warnings,
              ElementsAre(Says("'. - id'")));
}

TEST(SiteTable, WarnsOfGroupLabelsThatLookAlike) {
  const auto warnings = [](const std::string& label) {
    return load("y,g\n1,St Ann\n2,1_11\n3," + label + "\n", {.formula = "y ~ 1", .group = "g"})
        .sites[0]
        .warnings;
  };
  for (const char* label : {"ST ANN", "St Ann.", "St_Ann", "StAnn", "1 11"}) {
    EXPECT_THAT(warnings(label), ElementsAre(HasCode("similar-groups"))) << label;
  }
  for (const char* label : {"St Ann", "St Anne", "11_1", "111"}) {
    EXPECT_THAT(warnings(label), ElementsAre()) << label;
  }
}

TEST(SiteTable, ReadsStridedViewsAcrossBlocks) {
  constexpr std::size_t kRows = 9001;
  std::vector<double> matrix;
  Labels labels{{}, {"b", "a", "unused", "b"}};
  Rows expected;
  for (std::size_t row = 0; row < kRows; ++row) {
    const auto value = static_cast<double>(row);
    matrix.insert(matrix.end(), {row % 7 == 3 ? NAN : value, -value});
    labels.codes.push_back(row % 3 == 2 ? 3 : static_cast<int>(row % 3));
    if (row % 7 != 3) {
      expected.push_back({value, row % 3 == 1 ? 0.0 : 1.0, value - (kRows - 1)});
    }
  }
  const Table table{
      "frame",
      kRows,
      {{"x", Numbers{matrix.data(), 2}}, {"f", labels}, {"y", Numbers{&matrix.back(), -2}}}};
  const Loaded data = load_all({table}, {"y ~ ."}, 2);
  EXPECT_EQ(data.terms.predictors, (Names{"x", "f[b]"}));
  EXPECT_EQ(data.rows, expected);
}

TEST(SiteTable, RefusesAMalformedTable) {
  const double y = 1;
  const auto message = [&](const Column& column) {
    return error_of([&] {
      load_all({Table{"frame", 1, {{"y", Numbers{&y}}, column}}}, {"y ~ x"});
    });
  };
  EXPECT_THAT(message({"x", Labels{{1}, {"a"}}}), HasSubstr("a code with no level"));
  EXPECT_THAT(message({"x", Labels{{0, 0}, {"a"}}}), HasSubstr("has 2 rows, not 1"));
  EXPECT_THAT(message({"x", Numbers{}}), HasSubstr("has no values"));
}

TEST(SiteTable, StopsWhenThePollThrows) {
  EXPECT_THROW(SiteTable(file("y\n1\n"), {"y ~ 1"}, {1, [] { throw Interrupted(); }}), Interrupted);
}

RowPlaces places_in(const Source& source, const Specification& specification) {
  RowPlaces places;
  SiteTable(source, specification, {}).into_design({}, &places);
  return places;
}

// Each response is the number of its own line.
TEST(RowPlaces, FollowDroppedRowsQuotedLineBreaksAndTheSortByGroup) {
  const File csv =
      file("Title\ny,x,g,note\n3,1,a,\n4,,b,\n\n6,1,b,\"two\nlines\"\n8,1,a,\n9,1,b,\n");
  for (const Specification& specification :
       std::vector<Specification>{{"y ~ 1"},
                                  {"y ~ x"},
                                  {.formula = "y ~ 1", .group = "g"},
                                  {.formula = "y ~ x", .group = "g"}}) {
    const RowPlaces places = places_in(csv, specification);
    const Rows rows = load_all({csv}, specification).rows;
    ASSERT_GE(rows.size(), 4);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      EXPECT_EQ(places.number(row), rows[row].back());
    }
    EXPECT_TRUE(places.are_lines());
    EXPECT_EQ(places.source(), csv.path);
  }
}

TEST(RowPlaces, WordAListOfRows) {
  const std::vector<double> y = {1, NAN, 3, 4, 5};
  const RowPlaces places =
      places_in(Table{"frame", y.size(), {{"y", Numbers{y.data()}}}}, {"y ~ 1"});
  using Indices = std::vector<std::size_t>;
  EXPECT_EQ(places.describe(Indices{1}), "frame, row 3");
  EXPECT_EQ(places.describe(Indices{2, 0, 1}), "frame, rows 1, 3 and 4");
  EXPECT_EQ(places.describe(Indices{3, 1, 0, 2}, 2), "frame, rows 3, 5 and 2 more");
  EXPECT_THAT(places_in(file("y\n1\n"), {"y ~ 1"}).describe(Indices{0}),
              testing::EndsWith("data.csv, line 2"));
}

TEST(Scoring, NeedsOnlyThePredictors) {
  const Specification specification{.formula = "log(y) ~ .", .row_weights = "w", .group = "g"};
  const Schema schema{{"x", "f"}, {{"f", {"01", "b"}}}};
  const ScoringRows bare =
      read_for_scoring(file("f,extra,x\nb,?,1\nb,?,\n01,?,3\n"), specification, schema, {});
  EXPECT_EQ(bare.source_rows, 3);
  EXPECT_THAT(bare.source_row, ElementsAre(0, 2));
  EXPECT_THAT(rows_of(bare.design), ElementsAre(ElementsAre(1, 1, testing::IsNan()),
                                                ElementsAre(3, 0, testing::IsNan())));
  EXPECT_TRUE(bare.design.weights.empty() && bare.design.group_starts.empty());

  const ScoringRows full = read_for_scoring(
      file("y,x,f,g,w\n1,1,b,p,0\n1,2,b,,2\n,3,b,p,\n1,4,b,,3\n"), specification, schema, {});
  EXPECT_THAT(full.source_row, ElementsAre(0, 2, 1, 3));
  EXPECT_THAT(full.design.group_starts, ElementsAre(0, 2, 3, 4));
  EXPECT_THAT(full.design.weights, ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(full.design.at(0, 2), 0);
  EXPECT_TRUE(std::isnan(full.design.at(1, 2)));
}

TEST(Scoring, AnEmptyRowKeepsItsPlace) {
  for (const char* text :
       {"x,z\n1,0\n,\n\n3,0\n", "x\n1\n\n3\n", "x\r\n1\r\n\"\"\r\n3", "z;x\n0;1\n ; \n0;3\n"}) {
    convert(file(text), scratch("empty.wmlr"));
    for (const File& source : {file(text), File{scratch("empty.wmlr")}}) {
      const ScoringRows rows = read_for_scoring(source, {"y ~ x"}, {}, {});
      EXPECT_EQ(rows.source_rows, 3) << text;
      EXPECT_THAT(rows.source_row, ElementsAre(0, 2)) << text;
      EXPECT_EQ(load_all({source}, {"x ~ 1"}).sites[0].rows_dropped, 0) << text;
    }
  }
}

TEST(Scoring, TruthValuesMatchHoweverTheyAreSpelt) {
  for (const Schema& schema : std::vector<Schema>{{},
                                                  {{}, {{"on", {"FALSE", "TRUE"}}}},
                                                  {{}, {{"on", {"False", "True"}}}},
                                                  {{}, {{"on", {"0", "1"}}}}}) {
    for (const char* cells :
         {"TRUE\nNA\nFALSE", "True\nNA\nFalse", "true\nNA\nfalse", "1\nNA\n0"}) {
      const ScoringRows rows =
          read_for_scoring(file(std::string("on\n") + cells), {"y ~ on"}, schema, {});
      EXPECT_THAT(rows_of(rows.design),
                  ElementsAre(ElementsAre(1, testing::_), ElementsAre(0, testing::_)))
          << cells;
    }
  }
  EXPECT_THAT(error_of([] { read_for_scoring(file("on\nTRUE\nmaybe\n"), {"y ~ on"}, {}, {}); }),
              HasSubstr("line 3: column 'on' holds 'maybe'"));
}

// Earlier releases named the levels of a column of single precision so.
TEST(Scoring, ALevelMayBeNamedInSinglePrecision) {
  const Schema schema{{}, {{"factor(dose)", {"0.10000000149011612", "0.20000000298023224"}}}};
  const ScoringRows rows =
      read_for_scoring(file("dose\n0.2\n0.1\n"), {"y ~ factor(dose)"}, schema, {});
  EXPECT_THAT(rows_of(rows.design),
              ElementsAre(ElementsAre(1, testing::_), ElementsAre(0, testing::_)));
}

TEST(Scoring, NamesAnUnseenLevelAndTextAmongNumbers) {
  const auto message = [](const std::string& text) {
    return error_of([&] {
      read_for_scoring(file(text), {"y ~ x + f"}, {{}, {{"f", {"a", "b"}}}}, {});
    });
  };
  EXPECT_THAT(message("x,f\n1,a\n2,c\n"), HasSubstr("line 3: column 'f' has the level 'c'"));
  EXPECT_THAT(message("x,f\nlow,a\n"), HasSubstr("line 2: column 'x' holds 'low'"));
}

TEST(SiteTable, ACountThatMissesAWholeNumberByRoundingIsThatNumber) {
  const Specification binomial{.formula = "y ~ 1", .family = "binomial", .trials = "n"};
  EXPECT_EQ(
      load("y,n\n29.999999999999996,52\n7.000000000000001,6.999999999999999\n-1e-17,3\n", binomial)
          .rows,
      load("y,n\n30,52\n7,7\n0,3\n", binomial).rows);
  for (const std::string count : {"29.999", "100000000.5"}) {
    EXPECT_THAT(refusal("y\n" + count + "\n", {.formula = "y ~ 1", .family = "poisson"}),
                HasSubstr("line 2: the response 'y', " + count));
  }
}

TEST(SiteTable, NewRowsMayLackTheResponseOrGroupButNotMisspellThem) {
  const Specification grouped{.formula = "net_income ~ x", .group = "id"};
  const auto read = [&](const std::string& header) {
    return read_for_scoring(file(header + "\n1,2,3\n"), grouped, {}, {}).warnings;
  };
  EXPECT_THAT(error_of([&] { read("Net Income,x,id"); }),
              HasSubstr("no column 'net_income', but there is 'Net Income'"));
  EXPECT_THAT(error_of([&] { read("net_income,x,ID"); }),
              HasSubstr("no column 'id', but there is 'ID'"));
  EXPECT_THAT(read("net_income,x,person"), ElementsAre(HasCode("no-group-column")));
  EXPECT_THAT(read("cost,x,id"), ElementsAre());
}

}  // namespace
}  // namespace wmlr::tables
