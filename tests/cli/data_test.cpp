// Formulas, sites and converted files, from end to end.
#include <gtest/gtest.h>

#include <filesystem>

#include "cli/process.hpp"
#include "wmlr/model.hpp"

namespace wmlr {
namespace {

using DataCommand = Command;

// y = 1 + 2 log(x) + 10 [f = b] + 20 [f = c], and the errors ±1 cancel within each pair of rows.
TEST_F(DataCommand, SitesInOtherFormatsAgreeByName) {
  folder.write("north.csv", "y,x,f\n2,1,a\n0,1,a\n6,4,a\n4,4,a\n14,2,b\n12,2,b\n99,NA,b\n");
  folder.write("south.csv",
               "Survey\r\nf;x;y\r\nc;0,5;20\r\nc;0,5;18\r\nb;8;18\r\nb;8;16\r\n;1;9\r\n");
  const Model model =
      model_from_json(output("fit south.csv north.csv --formula 'y ~ log2(x) + f' -k 1 --json"));
  ASSERT_EQ(model.terms, (std::vector<std::string>{"(Intercept)", "log2(x)", "f[b]", "f[c]"}));
  EXPECT_EQ(model.rows_dropped, 2U);
  const std::vector<double> truth{1, 2, 10, 20};
  for (std::size_t term = 0; term < truth.size(); ++term) {
    EXPECT_NEAR(model.components[0].coefficients[term], truth[term], 1e-6);
  }
}

TEST_F(DataCommand, AConvertedFileGivesTheFitAndScoresOfItsSource) {
  output("simulate -n 300 --group-size 5 -o rows.csv");
  EXPECT_EQ(output("convert - -o rows.wmlr <rows.csv"), "Stored 300 rows of 4 columns.\n");
  for (const std::string flags : {"'y ~ . - group'", "'y ~ x1 * x2' --group group"}) {
    const std::string call = " --starts 2 --json -o model.json --formula " + flags;
    EXPECT_EQ(output("fit rows.wmlr" + call), output("fit rows.csv" + call));
    EXPECT_EQ(output("predict model.json rows.wmlr"), output("predict model.json rows.csv"));
  }
}

TEST_F(DataCommand, TheAdviceOnAMissingValueCodeWorks) {
  folder.write("rows.csv", "y,x\n1,0\n3,0\n5,-999.0\n5,2\n7,2\n4,-999\n3,1\n5,1\n");
  const std::string call = "fit rows.csv --formula 'y ~ x' -k 1 --json";
  EXPECT_TRUE(mentions(run(call).err, "rows.csv, lines 4 and 7: column 'x' holds -999"));
  EXPECT_NEAR(model_from_json(output(call + " --na -999")).components[0].coefficients[1], 2, 1e-6);
}

TEST_F(DataCommand, PredictionsLineUpWithTheRowsOrStop) {
  output("simulate -n 10 -d 1 -k 1 -o rows.csv --truth model.json");
  folder.write("empty.csv", "x1,note\n1,a\n,\n1,b\n");
  EXPECT_TRUE(mentions(output("predict model.json empty.csv"), "1\n,,,\n"));
  folder.write("ditto.csv", "x1,note\n1,a\n2,\"\n3,\"\n");
  EXPECT_TRUE(mentions(run("predict model.json ditto.csv").err, "error: ditto.csv, line 3"));
  EXPECT_EQ(std::ranges::count(output("predict model.json ditto.csv --quotes text"), '\n'), 4);
}

TEST_F(DataCommand, ATruncatedOrForeignFileIsRefused) {
  output("simulate -n 300 -o rows.csv");
  output("convert rows.csv -o rows.wmlr");
  folder.write("cut.wmlr", file("rows.wmlr").substr(0, 5000));
  folder.write("foreign.wmlr", file("rows.csv"));
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"fit cut.wmlr --formula 'y ~ .'", "cut.wmlr is truncated"},
           {"fit foreign.wmlr --formula 'y ~ .'", "foreign.wmlr is not a wmlr data file"},
           {"convert rows.csv -o rows.csv", "would overwrite"}}) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_TRUE(mentions(outcome.err, message));
  }
}

TEST_F(DataCommand, AConvertedFileIsFittedInHalfItsSizeOfMemory) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's own memory exceeds any such cap";
#endif
  output("simulate -n 500000 -d 16 -k 1 -o rows.csv");
  output("convert rows.csv -o rows.wmlr");
  const auto kibibytes = std::filesystem::file_size(folder.path("rows.wmlr")) / 1024;
  const std::string cap = "ulimit -d " + std::to_string(kibibytes / 2);
  const std::string flags = " --formula 'y ~ .' -k 1 --threads 1 --json";
  const Outcome mapped = finish(start("fit rows.wmlr" + flags, cap));
  EXPECT_EQ(mapped.out, output("fit rows.csv" + flags)) << mapped.err;
  EXPECT_TRUE(mentions(finish(start("fit rows.csv" + flags, cap)).err,
                       "out of memory with rows.csv; `wmlr convert`"));
}

}  // namespace
}  // namespace wmlr
