#include <fmt/format.h>
#include <hwy/targets.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "base/limits.hpp"
#include "base/random.hpp"
#include "common/messages.hpp"
#include "data/io/csv_record.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

TEST(Csv, FilesAsPeopleSaveThemGiveTheCleanRows) {
  for (const char* text : {
           "y,body mass,f\n1.5,-20,a\n3,0.25,b c\n",
           "y;body mass;f\n1,5;-20;a\n3;0,25;b c\n",
           "y;body mass;f\n1.5;-20;a\n3;0.25;b c\n",
           "y\tbody mass\tf\n1.5\t-20\ta\n3\t0.25\tb c\n",
           "y\tbody mass\tf\n1,5\t-20\ta\n3\t0,25\tb c\n",
           "y|body mass|f\n1.5|-20|a\n3|0.25|b c\n",
           "\xEF\xBB\xBFy,body mass,f\r\n1.5,-20,a\r\n3,0.25,b c\r\n",
           "y,body mass,f\r1.5,-20,a\r3,0.25,b c",
           "y,body mass,f\r\n1.5,-20,a\n3,0.25,b c\r",
           "\"y\",\"body mass\",\"f\"\n\"1.5\",\"-20\",\"a\"\n\"3\",\"0.25\",\"b c\"\n",
           " y , body mass , f \n 1.5 , -20 , a\u00A0\n3, 0.25, \"b c\" \n",
           "\n\ny,body mass,f\n\n1.5,-20,a\n,,\n  \n3,0.25,b c\n,,,,\n\n",
           "y,body mass,f,\n1.5,-20,a,\n3,0.25,b c,\n",
           "y,body mass,f\n1.5,-20,a,\n3,0.25,b c,\n",
           "Field notes, 2024\n\ny,body mass,f\n1.5,-20,a\n3,0.25,b c\n",
           "A 5\" title;;\nExported;today;\ny;body mass;f\n1,5;-20;a\n3;0,25;b c\n",
           "sep=;\ny;body mass;f\n1,5;-20;a\n3;0,25;b c\n",
           "\"\",\"y\",\"body mass\",\"f\"\n\"1\",1.5,-20,\"a\"\n\"2\",3,0.25,\"b c\"\n",
           "y\tbody mass\tf\nr1\t1.5\t-20\ta\nr2\t3\t0.25\tb c\n",
           "\"y\" \"body mass\" \"f\"\n\"1\" 1.5 -20 \"a\"\n\"2\" 3 0.25 \"b c\"\n",
           "\"y\" \"body mass\" \"f\"\n1,5 -20 \"a\"\n3 0,25 \"b c\"\n",
           "Unnamed: 0,y,body mass,f\n0,1.5,-20,a\n1,3,0.25,b c\n",
           "y,body mass,f\n+15e-1,-2E+01,a\n3.,.25,b c\n",
       }) {
    for (const char* formula : {"y ~ .", "y ~ `body mass` + f"}) {
      SCOPED_TRACE(text);
      const Loaded data = load(text, {formula});
      EXPECT_EQ(data.terms.predictors, (Names{"body mass", "f[b c]"}));
      EXPECT_EQ(data.rows, (Rows{{-20, 0, 1.5}, {0.25, 1, 3}}));
      EXPECT_EQ(data.sites[0].rows_dropped, 0);
    }
  }
}

TEST(Csv, ANumberHasAtMostOneSign) {
  EXPECT_EQ(load("y\n-1.5\n+2\n-.5e-1\n", {"y ~ 1"}).rows, (Rows{{-1.5}, {2}, {-0.05}}));
  for (const std::string cell : {"--1", "+-1", "-+1", "++1", "+"}) {
    EXPECT_THAT(refusal("y\n1\n" + cell + "\n", {"y ~ 1"}), HasSubstr("holds '" + cell + "'"));
  }
}

// At every length of both parts, and halfway between two doubles.
TEST(Csv, NumbersHaveTheBitsThatStrtodGives) {
  Names cells = {"9007199254740993",
                 "9007199254740995",
                 "4503599627370496.5",
                 "4503599627370497.5",
                 "9999999999999999999",
                 "18446744073709551616",
                 "-0",
                 "-0.000",
                 "0.0000000000000000",
                 "1e5",
                 "1.5E-3"};
  Random random(4);
  const auto digits = [&random](std::size_t count) {
    std::string text;
    std::generate_n(std::back_inserter(text), count,
                    [&] { return "00123456789"[random.below(11)]; });
    return text;
  };
  for (std::size_t trial = 0; trial < 10 * 26 * 26; ++trial) {
    const std::size_t whole = trial % 26;
    const std::size_t decimals = trial / 26 % 26;
    cells.push_back((random.below(2) == 0 ? "-" : "") + digits(whole) +
                    (decimals > 0 || random.below(2) == 0 ? "." : "") +
                    digits(whole + decimals == 0 ? 1 : decimals));
  }
  for (int trial = 0; trial < 3000; ++trial) {
    const long double below = random.normal();
    const long double half = (below + std::nextafter(static_cast<double>(below), HUGE_VAL)) / 2;
    cells.push_back(fmt::format("{:.{}f}", half, 16 + trial % 6));
  }
  const std::int64_t supported = hwy::SupportedTargets();
  for (const char decimal : {'.', ','}) {
    std::string text = "x;y;a;b;c;d;e;f\n";  // Enough plain cells for the short cut to be kept.
    for (const std::string& cell : cells) {
      text += cell + ';' + cell + ";1;2.5;3;4;5;6\n";
    }
    std::ranges::replace(text, '.', decimal);
    for (std::int64_t left = supported; left != 0; left &= left - 1) {
      hwy::SetSupportedTargetsForTest(left);
      const Rows rows = load(text, {"y ~ x"}, {.decimal = decimal}).rows;
      hwy::SetSupportedTargetsForTest(0);
      ASSERT_EQ(rows.size(), cells.size());
      for (std::size_t row = 0; row < rows.size(); ++row) {
        for (const double value : rows[row]) {
          ASSERT_EQ(std::bit_cast<std::uint64_t>(value),
                    std::bit_cast<std::uint64_t>(std::strtod(cells[row].c_str(), nullptr)))
              << cells[row];
        }
      }
    }
  }
}

// Far from the end of a file, and in a full tile, where the short cuts are taken.
TEST(Csv, ACellAmongManyNumbersIsJudgedAsItIsAlone) {
  const auto among_many = [](const std::string& cell) {
    std::string text = "y,x\n";
    for (int row = 0; row < 200; ++row) {
      text += fmt::format("{}.5,{}\n", row % 7, row == 70 ? cell : fmt::format("{}.25", row % 11));
    }
    return text;
  };
  for (const std::string cell : {"1.2.3", "1.2345678.9012345", "1.23456789.1", "1-2", "1.5x",
                                 "1.5/", "1.5:", "1.5°", "--1", "-.", "1e", "1 2"}) {
    EXPECT_THAT(refusal(among_many(cell), {"y ~ x"}),
                HasSubstr("line 72: column 'x' holds '" + cell));
  }
  EXPECT_THAT(refusal(among_many("1,2"), {"y ~ x"}), HasSubstr("line 72: the row has 3 cells"));
  for (const std::string cell : {"", "-", ".", "NA", "-7.0"}) {
    EXPECT_EQ(load(among_many(cell), {"y ~ x"}, {.missing = {"-7"}}).sites[0].rows_dropped, 1)
        << cell;
  }
  for (const std::string code : {"-999", "999"}) {
    EXPECT_THAT(refusal(among_many(code), {"y ~ x"}), HasSubstr("--na 'x=" + code));
  }
}

TEST(Csv, ARunOfSpacesIsOneDelimiter) {
  const CsvFormat spaces{.delimiter = ' '};
  const Loaded data =
      load("    y   x  f\n  1.5  10  a \n   \n 11.5   1  \"b  c\"\n2 NA a", {"y ~ ."}, spaces);
  EXPECT_EQ(data.terms.predictors, (Names{"x", "f[b  c]"}));
  EXPECT_EQ(data.rows, (Rows{{10, 0, 1.5}, {1, 1, 11.5}}));
  EXPECT_THAT(refusal("y x z\n1 2 3\n4  6\n", {"y ~ x"}, spaces),
              HasSubstr("line 3: the row has 2 cells"));
}

TEST(Csv, QuotedCellsKeepDelimitersQuotesAndLineBreaks) {
  const std::string text = "y,f\n1,\"a,b\"\n2,\"say \"\"c\"\"\"\n3,\"two\nlines\"\n";
  EXPECT_EQ(load(text, {"y ~ f"}).schema.factors[0].levels,
            (Names{"a,b", "say \"c\"", "two\nlines"}));
  EXPECT_THAT(refusal(text + "oops,a\n", {"y ~ f"}), HasSubstr("line 6: column 'y'"));
}

TEST(Csv, ReadsTheUsualSpellingsOfAMissingCell) {
  for (const std::string spelling :
       {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "None", ".", "-", "?", "\"NA\"",
        "-nan", "+NaN", "-nan(ind)", "-1.#IND", "1.#QNAN"}) {
    const Loaded data = load("y,x\n1,2\n3," + spelling + "\n", {"y ~ x"});
    EXPECT_EQ(data.rows, (Rows{{2, 1}})) << spelling;
    EXPECT_EQ(data.sites[0].rows_dropped, 1) << spelling;
  }
  EXPECT_EQ(load("y,f\n1,None\n2,INF\n3,NA\n4,Mild\n", {"y ~ f"}).schema.factors[0].levels,
            (Names{"INF", "Mild", "None"}));
}

TEST(Csv, AMissingNumberIsMatchedByValue) {
  EXPECT_EQ(
      load("y,x\n1,-999\n2,-999.00\n3,gone\n4,5\n", {"y ~ x"}, {.missing = {"-999", "gone"}}).rows,
      (Rows{{5, 4}}));
}

TEST(Csv, AnAmbiguousFileNamesTheFlagThatSettlesIt) {
  struct Case {
    const char* text;
    const char* advice;
    CsvFormat format;
    Rows rows;
  };
  for (const Case& ambiguous : std::vector<Case>{
           {"y;x\n1.250;2\n", "--decimal '.'", {.decimal = '.'}, {{2, 1.25}}},
           {"y\tx\n1,250\t2\n", "--decimal ','", {.decimal = ','}, {{2, 1.25}}},
           {"y,x\n\"1,5\",2\n3,4\n", "--decimal ','", {.decimal = ','}, {{2, 1.5}, {4, 3}}},
           {"y;x\n1,250;2\n", "--decimal ','", {.decimal = ','}, {{2, 1.25}}},
           {"y;x\n1,250;2\n", "--thousands ','", {.thousands = ','}, {{2, 1250}}},
           {"y\tx\n1.250\t2\n", "--thousands '.'", {.thousands = '.'}, {{2, 1250}}},
           {"y,x\n850,2.5\n1.250,2\n", "--decimal '.'", {.decimal = '.'}, {{2.5, 850}, {2, 1.25}}},
           {"y,x\n\"-1,234,567.5\",2\n", "--thousands", {.thousands = ','}, {{2, -1234567.5}}},
           {"y,x\n\"12,34,567\",2\n", "--thousands", {.thousands = ','}, {{2, 1234567}}},
           {"y;x\n1\u202F250,5;2,5\n", "--thousands", {.thousands = ' '}, {{2.5, 1250.5}}},
           {"y,x\n1’250,2\n", "--thousands", {.thousands = '\''}, {{2, 1250}}},
           {"y,x,pipe\n1,2,5\" wide\n", "--quotes text", {.quotes = Quotes::kText}, {{2, 1}}},
           {"y x\n1 2\n", "--delimiter", {.delimiter = ' '}, {{2, 1}}},
           {"7,8\ny,x\n1,2\n", "--skip 1", {.skip = 1}, {{2, 1}}},
           {"y,x\n1,2\n3,lost\n", "--na", {.missing = {"lost"}}, {{2, 1}}},
       }) {
    EXPECT_THAT(refusal(ambiguous.text, {"y ~ x"}), HasSubstr(ambiguous.advice));
    EXPECT_EQ(load(ambiguous.text, {"y ~ x"}, ambiguous.format).rows, ambiguous.rows);
  }
}

TEST(Csv, AnyNumberOfTheFileMayShowThatAMarkIsForDecimals) {
  EXPECT_EQ(load("y;x\n1,250;2,5\n", {"y ~ x"}).rows, (Rows{{2.5, 1.25}}));
  EXPECT_EQ(load("y\tx\n1.250\t1\n0.125\t2\n", {"y ~ x"}).rows, (Rows{{1, 1.25}, {2, 0.125}}));
  EXPECT_EQ(load("y,x\n1.250,1\n", {"y ~ x"}).rows, (Rows{{1, 1.25}}));
  EXPECT_EQ(load("y;x;unused\n1;2;1.250\n", {"y ~ x"}).rows, (Rows{{2, 1}}));
  std::string text = "y;x\n";  // Longer than the sample, and than one piece.
  for (int row = 0; row < 200'000; ++row) {
    text += fmt::format("{};{}\n", row % 7, 20 + row % 70);
  }
  text += "1;1,250\n";
  EXPECT_THAT(refusal(text, {"y ~ x"}), HasSubstr("line 200002: column 'x' holds '1,250'"));
  EXPECT_EQ(load(text + "2,5;30\n", {"y ~ x"}).rows[200'000][0], 1.25);
}

TEST(Csv, AMarkForThousandsMustStandBetweenThem) {
  for (const std::string cell : {"1,25", "1,2500", "1234,567", "0,125", "1,250,", "1.5,250"}) {
    EXPECT_THAT(refusal("y;x\n1;" + cell + "\n2;3\n", {"y ~ x"}, {.thousands = ','}),
                HasSubstr("line 2: column 'x' holds '" + cell));
  }
  EXPECT_THAT(refusal("y\n1\n", {"y ~ 1"}, {.decimal = ',', .thousands = ','}),
              HasSubstr("--thousands must be"));
}

TEST(Csv, NamesTheLineAndCauseOfAFault) {
  using namespace std::string_literals;
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"y,x\n1,2\n3,4\n5,six\n", "line 4: column 'x' holds 'six', which is not a number"},
           {"y,x\n1,a\n3,b\n5,6\n", "line 4: column 'x' holds the number '6' among text"},
           {"y,x\nm,kg\n1,2\n3,4\n", "line 2: column 'y' holds 'm'"},
           {"y,x\n1,2\ny,x\n3,4\n", "line 3: column 'y' holds 'y', which repeats the header"},
           {"y,x\n1,5%\n2,7%\n", "line 2: column 'x' holds '5%', a formatted number"},
           {"y,x\n1,5-\n2,7\n", "line 2: column 'x' holds '5-', a formatted number"},
           {"y,x\n1,−5\n2,−7\n", "line 2: column 'x' holds '−5', which starts with a typographic"},
           {"y,x\n1,Inf\n2,-Inf\n", "line 2: column 'x' holds an infinite value"},
           {"y,x\n1,2\n3\n", "line 3: the row has 1 cell but the header has 2"},
           {"y,x\n1,2,5\n3,4,5\n", "line 2: the row has 3 cells but the header has 2"},
           {"y,x,note\n1,2,\n1,200,4,\n5,6,\n", "line 3: the row has 4 cells"},
           {"y,x\n1,5\" pipe\n2,b\n", "line 2: a stray quote"},
           {"y,x\n1,\"5\\\" pipe\"\n2,b\n", "line 2: a quote has a backslash before it"},
           {"y,x\n1,a\n2,\"b\n3,c\n", "line 3: a quote opens here"},
           {"y,x\n1,Z\xFCrich\n", "line 2: column 'x' is not UTF-8"},
           {"y,x\n1,a\0\n"s, "line 2: a NUL byte"},
           {"\xFF\xFEy\0,\0x\0"s, "save it as CSV in UTF-8"},
           {"1,2\n3,4\n", "needs a header"},
           {"y,x\n", "it has no rows"},
           {"", "it is empty"},
       }) {
    EXPECT_THAT(refusal(text, {"y ~ x"}), AllOf(HasSubstr("data.csv"), HasSubstr(message)));
  }
  EXPECT_THAT(error_of([] { load_all({File{scratch("absent.csv")}}, {"y ~ x"}); }),
              HasSubstr("absent.csv: No such file"));
}

TEST(Csv, WarnsOfWhatMayBeMisread) {
  const auto warnings = [](const std::string& text, const std::string& formula) {
    return load(text, {formula}).sites[0].warnings;
  };
  EXPECT_THAT(warnings("Title\ny,x\n1,2\n", "y ~ x"), ElementsAre(Says("took line 2")));
  EXPECT_THAT(warnings("y,f\n1,07\n2,A7\n", "y ~ factor(f)"), ElementsAre(HasCode("mixed-cells")));
  std::string amounts = "y,x\n";
  for (int row = 0; row < 60; ++row) {
    amounts += fmt::format("1,{} kg\n", row % 20);
  }
  EXPECT_THAT(warnings(amounts, "y ~ x"), ElementsAre(HasCode("amounts-as-levels")));
  EXPECT_THAT(warnings(amounts, "y ~ factor(x)"), ElementsAre());
}

TEST(Csv, WarnsOfAmountsInAnyCurrencyButNotOfNumberedNames) {
  const auto warnings = [](const std::string& pattern) {
    std::string text = "y;x\n";
    for (int row = 0; row < 60; ++row) {
      text += "1;" + fmt::format(fmt::runtime(pattern), row % 20) + "\n";
    }
    return load(text, {"y ~ x"}).sites[0].warnings;
  };
  for (const char* amount :
       {"CHF {}", "USD{}.50", "R$ {},90", "kr. {}", "₹{}", "EUR -{}", "{} zł", "CHF 1'00{}"}) {
    EXPECT_THAT(warnings(amount), ElementsAre(HasCode("amounts-as-levels"))) << amount;
  }
  for (const char* name : {"Site {}", "P{}", "ID-{}", "lab_{}", "A {}b"}) {
    EXPECT_THAT(warnings(name), ElementsAre()) << name;
  }
}

TEST(Csv, QuotesThatSwallowRowsAreRefusedUntilTheUserSaysWhatTheyAre) {
  for (const char* text : {"y,x,note\n1,2,ok\n3,4,\"\n5,6,ok\n\n7,8,\"\n",
                           "note;y;x\r\nok;1;2\r\n\";3;4\r\nok;5;6\r\n\";7;8\r\n",
                           "y,x,note\n1,2,ok\n3,4,\"big\n5,6,ok\n7,8,12\"\n"}) {
    EXPECT_THAT(refusal(text, {"y ~ x"}),
                AllOf(HasSubstr("line 3: a quote opens a cell that takes in the next"),
                      HasSubstr("--quotes text"), HasSubstr("--quotes enclose")));
    EXPECT_EQ(load(text, {"y ~ x"}, {.quotes = Quotes::kText}).rows,
              (Rows{{2, 1}, {4, 3}, {6, 5}, {8, 7}}));
    EXPECT_EQ(load(text, {"y ~ x"}, {.quotes = Quotes::kEnclose}).rows.size(), 2);
  }
  EXPECT_THAT(refusal("y,f\n1,a\n2,\"\n", {"y ~ f"}, {.quotes = Quotes::kText}),
              HasSubstr("line 3: column 'f' holds a ditto mark"));
}

TEST(Csv, NotesOfSeveralLinesAreNoRowsHoweverManyCommasTheyHave) {
  EXPECT_EQ(load("y,x,note\n1,2,\"1 High St\nLeeds, Yorkshire, UK\"\n3,4,\"a, b, c\nd\"\n"
                 "5,6,\"\nsizes 1, 2, 3\"\n",
                 {"y ~ x"})
                .rows,
            (Rows{{2, 1}, {4, 3}, {6, 5}}));
}

TEST(Csv, RefusesPastItsLimits) {
  const auto with_cell = [](std::size_t bytes) {
    return "y,x\n1,a\n2," + std::string(bytes, 'b') + "\n";
  };
  EXPECT_EQ(load(with_cell(kMaxLabelBytes), {"y ~ x"}).rows.size(), 2);
  EXPECT_THAT(refusal(with_cell(kMaxLabelBytes + 1), {"y ~ x"}),
              HasSubstr("line 3: column 'x' has text longer than the limit"));
  EXPECT_EQ(load(with_cell(kMaxCellBytes), {"y ~ 1"}).rows.size(), 2);
  EXPECT_THAT(refusal(with_cell(kMaxCellBytes + 1), {"y ~ 1"}),
              HasSubstr("line 3: a cell is longer than the limit"));
  EXPECT_THAT(refusal(with_cell(3 * kMaxRowBytes), {"y ~ 1"}),
              HasSubstr("line 3: the row is longer than the limit"));
  for (const std::size_t commas : {kMaxRowCells, kMaxRowBytes + 1}) {
    EXPECT_THAT(refusal("y" + std::string(commas, ',') + "\n1\n", {"y ~ 1"}),
                HasSubstr("line 1: the row is longer than the limit"));
  }
}

// Quoted line breaks and CRLFs fall on the cuts between the pieces that threads parse.
TEST(Csv, ALongFileGivesTheSameRowsAndLinesOnAnyThreads) {
  constexpr std::size_t kRows = 90'000;  // Several pieces, and a last tile that is not full.
  Random random(3);
  std::string text = "y,note,f\r\n";
  Rows expected;
  for (std::size_t row = 0; row < kRows; ++row) {
    const double y = random.normal();
    const bool late = row > kRows / 2 && row % 2 == 0;
    text += fmt::format("{},{},{}\r\n", y, row % 3 == 0 ? "\"a\r\n\"\"b\"\",\"" : "a plain note",
                        late ? "a" : "b");
    expected.push_back({late ? 0.0 : 1.0, y});
  }
  for (const std::size_t threads : {1, 3}) {
    EXPECT_TRUE(load_all({file(text)}, {"y ~ f"}, threads).rows == expected);
    convert(file(text), scratch("long.wmlr"), {}, threads);
    EXPECT_TRUE(load_all({File{scratch("long.wmlr")}}, {"y ~ f"}, threads).rows == expected);
    EXPECT_THAT(error_of([&] { load_all({file(text + "oops,,a")}, {"y ~ f"}, threads); }),
                HasSubstr(fmt::format("line {}: column 'y'", 2 + kRows + kRows / 3)));
  }
}

// A first cell with a doubled quote sends its line through read_record.
TEST(Csv, SimpleLinesAreReadAsWholeRecordsAre) {
  constexpr std::array kParts = {"1",  "2.5", "-",  "e3", "a",     " ",
                                 "NA", "Inf", "\"", ";",  "\"7\"", "0"};
  Random random(5);
  std::size_t accepted = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    std::string cells;
    for (int column = 0; column < 2; ++column) {
      cells += ';';
      for (std::size_t parts = 1 + random.below(2); parts > 0; --parts) {
        cells += kParts[random.below(kParts.size())];
      }
    }
    const auto outcome = [&](const std::string& first) {
      std::string levels;
      const std::string error = error_of([&] {
        const Loaded data = load("id;y;f\np;1;q\np;2;r\n" + first + cells + "\n", {"y ~ factor(f)"},
                                 {.decimal = '.'});
        levels = testing::PrintToString(std::pair(data.schema.factors[0].levels, data.rows));
      });
      return levels + error;
    };
    const std::string simple = outcome("p");
    ASSERT_EQ(simple, outcome("\"p\"\"\"")) << cells;
    accepted += simple.ends_with("(accepted)") ? 1 : 0;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace wmlr::tables
