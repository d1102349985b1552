#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "common/messages.hpp"
#include "front/full_model.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

const Message kOutliers("outliers", {.terms = {"--seed"},
                                     .place = "--na.csv, line 3",
                                     .values = {{"count", 1}},
                                     .remedy = {{"family", "t"}}});

TEST(Message, IsWordedFromItsFactsInEachFrontEndsStyle) {
  const std::string start =
      "1 row has an outlying '--seed', far from every large component (--na.csv, line 3); look for "
      "a typo or a code for missing, or fit without those rows";
  EXPECT_EQ(to_string(kOutliers), start + ", or use --family t");
  EXPECT_EQ(to_string(kOutliers, as_argument), start + ", or use family='t'");
  Message bare = kOutliers;
  bare.remedy.clear();
  EXPECT_EQ(to_string(bare), start);
  bare.values["count"] = 2;
  EXPECT_THAT(to_string(bare), testing::StartsWith("2 rows have "));
}

TEST(Message, NamesOnlyTheFirstOfManyTerms) {
  EXPECT_THAT(Message("class-separation", {.terms = {"a", "b", "c", "d", "e", "f", "{g}"}}),
              Says("by 'a', 'b', 'c', 'd', 'e', and 2 more, so"));
}

TEST(Message, OfAnErrorRespellsOnlyTheOptionsThatItMarks) {
  const InputError error(
      "data/--seed has --seed and x[[-1]]; try [[--equal-sigma]], [[-k 3]], "
      "[[--na -999]] or [[--decimal ',']] [[-");
  const std::string typed = "data/--seed has --seed and x[[-1]]; try ";
  EXPECT_EQ(error.what(), typed + "--equal-sigma, -k 3, --na -999 or --decimal ',' [[-");
  const FitError outer("site 1: " + error.marked());
  EXPECT_EQ(to_string(outer.message(), as_argument),
            "site 1: " + typed + "equal_sigma, k=3, na=-999 or decimal=',' [[-");
  EXPECT_EQ(to_string("pass [[--na 'x[[1]]=9']]", as_argument), "pass na='x[[1]]=9'");
}

TEST(Message, IsSavedBothAsASentenceAndAsData) {
  Model model = full_model();
  model.warnings = {kOutliers, "a sentence"};
  model.termination = {"iteration-limit", {.values = {{"iterations", 5}}}};
  const auto file = nlohmann::json::parse(to_json(model));
  EXPECT_EQ(file["warnings"], nlohmann::json({to_string(kOutliers), "a sentence"}));
  EXPECT_EQ(file["termination"], "the limit of 5 iterations was reached");
  EXPECT_EQ(file["warning_details"][0]["code"], "outliers");
  const Model read = model_from_json(file.dump());
  EXPECT_EQ(read.warnings, model.warnings);
  EXPECT_EQ(read.termination, model.termination);
}

TEST(Message, FromAnotherReleaseKeepsItsSentence) {
  Model model = full_model();
  model.warnings = {kOutliers, kOutliers};
  const std::vector<std::string> saved = sentences(model.warnings);
  auto file = nlohmann::json::parse(to_json(model));
  file["warning_details"][0]["code"] = "not-yet-known";
  file["warning_details"][1]["values"].clear();
  const Model later = model_from_json(file.dump());
  EXPECT_EQ(sentences(later.warnings), saved);
  EXPECT_EQ(later.warnings[0].code, "not-yet-known");

  file.erase("warning_details");
  file.erase("termination_details");
  const Model earlier = model_from_json(file.dump());
  EXPECT_EQ(earlier.warnings, std::vector<Message>(saved.begin(), saved.end()));
  EXPECT_EQ(to_string(earlier.termination), file["termination"]);
}

}  // namespace
}  // namespace wmlr
