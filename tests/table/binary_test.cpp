#include <fmt/format.h>

#include <cstdlib>
#include <numeric>

#include "data/io/design_file.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

const std::string kFixtures = WMLR_SOURCE_DIR "/tests/table/";

File converted(const Source& source, const Specification& specification = {}) {
  convert(source, scratch("data.wmlr"), specification);
  return {scratch("data.wmlr")};
}

std::string mapping_error(const std::string& bytes, const std::string& name = "bad.wmlr") {
  return error_of([&] { load_all({file(bytes, name)}, {"y ~ x"}); });
}

// These two files were written by the first release. Never write them again.
TEST(BinaryFile, VersionOneStillOpens) {
  const Loaded data = load_all({File{kFixtures + "table_v1.wmlr"}},
                               {.formula = "y ~ x + f", .row_weights = "w", .group = "g"});
  EXPECT_EQ(data.terms.predictors, (Names{"x", "f[é]"}));
  EXPECT_EQ(data.sites[0].group_labels, (Names{"007", "7"}));
  EXPECT_EQ(data.sites[0].rows_dropped, 1);
  EXPECT_THAT(error_of([] { load_all({File{kFixtures + "table_v1.wmlr"}}, {"y ~ note"}); }),
              HasSubstr("column 'note' was left out"));
  EXPECT_EQ(data.rows, (Rows{{-2, 0, 1.5}, {1e-300, 0, 5}, {4.25, 1, 3}}));

  const Design design = map_design(kFixtures + "design_v1.wmlr");
  EXPECT_EQ(rows_of(design), data.rows);
  EXPECT_THAT(design.weights, ElementsAre(1, 3, 2));
  EXPECT_THAT(design.group_starts, ElementsAre(0, 2, 3));
}

TEST(BinaryFile, GivesTheRowsOfItsSourceUnderAnyFormula) {
  std::string text = "y,a,b,f,g\n";
  for (int row = 0; row < 9001; ++row) {
    text += fmt::format("{},{},{},level{},{}\n", row / 7.0, row + 1,
                        row % 11 == 0 ? "NA" : std::to_string(-row), row % 3, row % 100);
  }
  const File csv = file(text);
  for (const Specification& specification :
       std::vector<Specification>{{"y ~ a"},
                                  {"y ~ ."},
                                  {"y ~ . - g"},
                                  {"y ~ log(a) * f"},
                                  {"a ~ y"},
                                  {.formula = "y ~ b", .group = "g"}}) {
    const Loaded expected = load_all({csv}, specification);
    for (const Specification& stored : {Specification{}, specification}) {
      const Loaded mapped = load_all({converted(csv, stored)}, specification, 2);
      EXPECT_EQ(mapped.terms.predictors, expected.terms.predictors);
      EXPECT_EQ(mapped.designs[0].group_starts, expected.designs[0].group_starts);
      EXPECT_TRUE(mapped.rows == expected.rows) << specification.formula;
    }
  }
}

TEST(BinaryFile, ALargeDerivedDesignGoesThroughAScratchFile) {
  constexpr std::size_t kRows = 1'100'000;
  std::vector<double> values(kRows);
  std::iota(values.begin(), values.end(), 0.0);
  const Numbers column{values.data()};
  const File stored = converted(Table{"t", kRows, {{"y", column}, {"x", column}}});
  const auto design_of = [&](const std::string& formula) {
    return SiteTable(stored, {formula}, {}).into_design({});
  };
  setenv("TMPDIR", scratch("absent").c_str(), 1);
  EXPECT_EQ(design_of("x ~ y").at(kRows - 1, 0), kRows - 1);  // Mapped as it is stored.
  EXPECT_THAT(error_of([&] { design_of("y ~ I(2*x)"); }), HasSubstr("set TMPDIR"));
  setenv("TMPDIR", scratch("").c_str(), 1);
  EXPECT_EQ(design_of("y ~ I(2*x)").at(kRows - 1, 0), 2 * (kRows - 1));
  unsetenv("TMPDIR");
}

TEST(BinaryFile, RefusesATruncatedDamagedForeignOrNewerFile) {
  const std::string sound = bytes_of(converted(file("y,x\n1,a\n2,b\n")).path);
  for (std::size_t at = 0; at < sound.size(); ++at) {
    EXPECT_THAT(mapping_error(sound.substr(0, at)), HasSubstr("bad.wmlr is truncated")) << at;
    std::string damaged = sound;
    damaged[at] ^= 0x10;
    EXPECT_THAT(mapping_error(damaged), HasSubstr("bad.wmlr ")) << at;
  }
  EXPECT_THAT(mapping_error(sound.substr(0, 500), "bad.bin"), HasSubstr("is truncated"));
  EXPECT_THAT(mapping_error("y,x\n1,2\n"), HasSubstr("is not a wmlr data file"));
  EXPECT_THAT(mapping_error(bytes_of(kFixtures + "design_v1.wmlr")), HasSubstr("not hold a table"));
  EXPECT_THAT(mapping_error(std::string(sound).replace(8, 1, "\2")),
              HasSubstr("format version 2, but this wmlr reads up to version 1"));
}

TEST(BinaryFile, RefusesAUseThatItsConversionSpoiled) {
  const File csv = file("y,g\n1,07\n2,7\n");
  const Specification grouped{.formula = "y ~ 1", .group = "g"};
  EXPECT_THAT(error_of([&] { load_all({converted(csv)}, grouped); }), HasSubstr("with `--group`"));
  EXPECT_THAT(error_of([&] { load_all({converted(csv, grouped)}, {"y ~ g"}); }),
              HasSubstr("without `--group`"));
  EXPECT_THAT(error_of([&] { load_all({converted(csv, {"y ~ 1"})}, {"y ~ ."}); }),
              HasSubstr("column 'g' was left out"));
}

TEST(BinaryFile, AFailedConversionKeepsTheEarlierFile) {
  const std::string earlier = bytes_of(converted(file("y,x\n1,2\n")).path);
  EXPECT_THAT(error_of([] { converted(file("y,x\n1,2\n3\n")); }), HasSubstr("line 3"));
  EXPECT_EQ(bytes_of(scratch("data.wmlr")), earlier);
}

TEST(DesignFile, MapsWhatWasSaved) {
  const Loaded data = load("y,x,g,w\n1,2,a,1\n3,4,b,2\n5,6,a,3\n",
                           {.formula = "y ~ x", .row_weights = "w", .group = "g"});
  save_design(data.designs[0], scratch("design.bin"));
  const Design mapped = map_design(scratch("design.bin"));
  EXPECT_EQ(rows_of(mapped), (Rows{{2, 1}, {6, 5}, {4, 3}}));
  EXPECT_THAT(mapped.weights, ElementsAre(1, 3, 2));
  EXPECT_THAT(mapped.group_starts, ElementsAre(0, 2, 3));
}

TEST(Fingerprint, FollowsTheUsedCellsAndTheSalt) {
  const auto print = [](const std::string& text, const std::string& salt = {}) {
    return SiteTable(file(text), {"y ~ x + f"}, {1}).fingerprint(salt);
  };
  const std::string first = print("y,x,f\n1,2.5,a\n3,4,b\n");
  EXPECT_EQ(print("f;other;x;y\r\na;9;2,5;1\r\nb;9;4;3\r\n"), first);
  EXPECT_EQ(print("y,x,f\n1,2.5,a\n,,\n3,4,b\n"), first);
  EXPECT_NE(print("y,x,f\n1,2.5,a\n3,4.000000001,b\n"), first);
  EXPECT_NE(print("y,x,f\n1,2.5,a\n3,4,c\n"), first);
  EXPECT_NE(print("y,x,f\n1,2.5,a\n3,4,b\n", "salt"), first);
}

}  // namespace
}  // namespace wmlr::tables
