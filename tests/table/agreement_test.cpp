#include "engine/sites/agreement.hpp"
#include "base/cell_error.hpp"
#include "base/limits.hpp"
#include "common/messages.hpp"
#include "table/tables.hpp"

namespace wmlr::tables {
namespace {

Loaded load_pair(const std::string& north, const std::string& south,
                 const Specification& specification) {
  return load_all({file(north, "north.csv"), file(south, "south.csv")}, specification);
}

std::string disagreement(const std::string& north, const std::string& south,
                         const Specification& specification) {
  return error_of([&] { load_pair(north, south, specification); });
}

TEST(Agreement, MatchesColumnsAndLevelsByName) {
  const Loaded data =
      load_pair("y,x,f\n1,2,c\n3,4,b\n", "f;y;x\nB;5;6,5\nc;7;8\n", {"y ~ . + x:f"});
  EXPECT_EQ(data.terms.predictors, (Names{"x", "f[b]", "f[c]", "x:f[b]", "x:f[c]"}));
  EXPECT_EQ(
      data.rows,
      (Rows{{2, 0, 1, 0, 2, 1}, {4, 1, 0, 4, 0, 3}, {6.5, 0, 0, 0, 0, 5}, {8, 0, 1, 0, 8, 7}}));
}

TEST(Agreement, NamesTheSiteAndColumnThatDiffer) {
  const std::string north = "y,x\n1,2\n";
  EXPECT_THAT(disagreement(north, "y,z\n1,2\n", {"y ~ x"}), HasSubstr("south.csv: no column 'x'"));
  EXPECT_THAT(disagreement(north, "y,x,z\n1,2,3\n", {"y ~ ."}),
              HasSubstr("north.csv: no column 'z'"));
  EXPECT_THAT(disagreement(north, "y,x\n1,a\n", {"y ~ x"}),
              AllOf(HasSubstr("'x' is text in"), HasSubstr("south.csv but numeric")));
  EXPECT_THAT(disagreement(north, "y,x\n", {"y ~ x"}), HasSubstr("south.csv: no rows"));
  EXPECT_THAT(disagreement(north, "y,x\n1,NA\n", {"y ~ x"}), HasSubstr("'x' is missing in 1 of 1"));
  EXPECT_THAT(disagreement("y,f\n1,a\n", "y,f\n2,a\n", {"y ~ f"}), HasSubstr("'f' has one level"));
}

TEST(Agreement, SitesThatTellOnlyTheirOwnLabelsAreWarnedOfAndNotRefused) {
  const Specification specification{"y ~ f"};
  std::vector<Description> sites =
      load_pair("y,f\n1,a\n2,b\n1,a\n2,b\n", "y,f\n1,b\n2,c\n3,c\n", specification).sites;
  for (Description& site : sites) {
    site.variables[1].order = site.variables[1].levels;
  }
  EXPECT_EQ(agree(specification, sites).factors[0].levels, (Names{"a", "b", "c"}));
  EXPECT_THAT(pooled_warnings(specification, sites), ElementsAre(HasCode("different-labels")));
}

TEST(Agreement, AGroupInTwoFilesIsRefusedUnlessLabelsAreLocal) {
  const std::string north = "y,g\n1,ann\n2,bob\n";
  const std::string south = "y,g\n3,cy\n4,bob\n5,cy\n";
  EXPECT_THAT(disagreement(north, south, {.formula = "y ~ 1", .group = "g"}),
              AllOf(HasSubstr("group 'bob'"), HasSubstr("north.csv"), HasSubstr("south.csv"),
                    HasSubstr("--local-groups")));
  const Loaded local = load_pair(
      north, south, {.formula = "y ~ 1", .group = "g", .group_scope = GroupScope::kLocal});
  EXPECT_THAT(local.designs[1].group_starts, ElementsAre(0, 2, 3));
  EXPECT_THAT(local.sites[1].group_labels, ElementsAre());
  const Loaded whole =
      load_pair(north, south, {.formula = "y ~ 1", .group_scope = GroupScope::kWholeSite});
  EXPECT_THAT(whole.designs[1].group_starts, ElementsAre(0, 3));
}

TEST(Agreement, WhatIsALevelDoesNotDependOnTheSplit) {
  const Loaded data = load_pair("y,n\n1,None\n2,1\n", "y,n\n3,None\n4,many\n", {"y ~ factor(n)"});
  EXPECT_EQ(data.schema.factors[0].levels, (Names{"1", "None", "many"}));
  EXPECT_EQ(data.rows, (Rows{{1, 0, 1}, {0, 0, 2}, {1, 0, 3}, {0, 1, 4}}));
}

TEST(Agreement, WarnsOfDoubtfulLevelsOverAllSites) {
  const auto warnings = [](const std::string& south) {
    return pooled_warnings(
        {"y ~ f"},
        load_pair("y,f\n1,A+\n2,A+\n3,None\n", "y,f\n4,None\n" + south, {"y ~ f"}).sites);
  };
  EXPECT_THAT(warnings("5,A-\n6,A-\n"), ElementsAre());
  EXPECT_THAT(warnings("5,a+\n6,a+\n"), ElementsAre(Says("'A+' and 'a+', which look alike")));
  EXPECT_THAT(warnings("5,A +.\n"), ElementsAre(HasCode("similar-levels")));
  EXPECT_THAT(warnings("5,?\n6,?\n"), ElementsAre(HasCode("missing-level")));
  EXPECT_THAT(warnings("5,Ａ+\n"), ElementsAre(Says("'Ａ+' in one row only")));
}

TEST(Agreement, AWordSpeltInTwoWaysIsRefusedUnlessItIsInAFactor) {
  const std::string north = "y,f\n1,Male\n2,Female\n";
  EXPECT_THAT(disagreement(north, "y,f\n3,male\n", {"y ~ f"}),
              AllOf(HasSubstr("'Male' and 'male'"), HasSubstr("factor(f)")));
  EXPECT_EQ(disagreement(north, "y,f\n3,male\n", {"y ~ factor(f)"}), "(accepted)");
  EXPECT_EQ(disagreement("y,f\n1,AA\n2,hAd\n", "y,f\n3,aa\n4,had\n", {"y ~ f"}), "(accepted)");
}

TEST(Agreement, WarnsOfAFileGivenTwice) {
  const File data = file("y\n1\n");
  EXPECT_THAT(pooled_warnings({"y ~ 1"}, load_all({data, data}, {"y ~ 1"}).sites),
              ElementsAre(HasCode("repeated-file")));
}

TEST(Agreement, LimitsLevelsAndTakesFewerThroughADot) {
  const auto with_levels = [](std::size_t levels) {
    std::string text = "y,id\n";
    for (std::size_t row = 0; row < 2 * levels; ++row) {
      text += "1,p" + std::to_string(row / 2) + "\n";
    }
    return text;
  };
  EXPECT_EQ(load(with_levels(kMaxDotLevels), {"y ~ ."}).terms.predictors.size(), 99);
  EXPECT_THAT(refusal(with_levels(kMaxDotLevels + 1), {"y ~ ."}),
              HasSubstr("'. - id + factor(id)'"));
  EXPECT_EQ(load(with_levels(kMaxLevels), {"y ~ . - id + factor(id)"}).terms.predictors.size(),
            999);
  EXPECT_THAT(refusal(with_levels(kMaxLevels + 1), {"y ~ id"}), HasSubstr("limit of 1000"));
}

TEST(Agreement, RefusesAMalformedDescription) {
  const Specification specification{"y ~ f"};
  const Description sound = load("y,f\n1,a\n2,b\n", specification).sites[0];
  for (const auto& spoil : std::vector<std::function<void(Description&)>>{
           [](Description& site) { site.variables.clear(); },
           [](Description& site) { site.variables[0].categorical = true; },
           [](Description& site) { site.variables[1].levels.clear(); },
           [](Description& site) { site.variables[1].levels[0] = "\xFF"; },
       }) {
    Description remote = sound;
    remote.site = "clinic";
    spoil(remote);
    EXPECT_THAT(error_of([&] { agree(specification, {sound, remote}); }), HasSubstr("clinic: "));
  }
}

TEST(RemoteSite, CanWithholdEveryCellThatAnErrorQuotes) {
  for (const auto& [text, specification] : std::vector<std::pair<std::string, Specification>>{
           {"y,x\n1,2\n3,z4711\n5,6\n", {"y ~ x"}},
           {"y,x\n1,a\n3,4711\n5,b\n", {"y ~ x"}},
           {"1,4711\n3,4\n", {"y ~ x"}},
           {"y;x\n1;47.110\n", {"y ~ x"}},
           {"y,x\n1,-4711\n", {"y ~ log(x)"}},
           {"y,w\n1,-4711\n", {.formula = "y ~ 1", .row_weights = "w"}},
           {"y,z,g\n1,1,4711\n1,2,4711\n",
            {.formula = "y ~ 1", .class_formula = "z", .group = "g"}},
       }) {
    try {
      load_all({file(text)}, specification);
      ADD_FAILURE() << text;
    } catch (const CellError& error) {
      const std::size_t path = scratch("data.csv").size();
      EXPECT_THAT(error.what() + path, HasSubstr("47"));
      EXPECT_THAT(error.without_values(), testing::StartsWith(scratch("data.csv")));
      EXPECT_THAT(error.without_values() + path, Not(HasSubstr("47")));
    }
  }
}

}  // namespace
}  // namespace wmlr::tables
