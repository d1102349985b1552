// wmlr check, and wmlr fit --check.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "cli/process.hpp"

namespace wmlr {
namespace {

struct CheckCommand : Command {
  void SetUp() override {
    output("simulate -n 600 -d 2 -k 2 --seed 3 --sites 2 -o part.csv --truth truth.json");
  }

  nlohmann::json checked(const std::string& arguments) const {
    return nlohmann::json::parse(output("check --json " + arguments));
  }
};

const std::string kFitOfParts = "fit part1.csv part2.csv --formula 'y ~ x1 + x2' ";

TEST_F(CheckCommand, PassesTheRightModelAndRejectsTooFewClasses) {
  output(kFitOfParts + "-k 2 -o two.json");
  output(kFitOfParts + "-k 1 -o one.json");
  const auto right = checked("two.json part1.csv part2.csv");
  const auto wrong = checked("one.json part1.csv part2.csv");
  EXPECT_GT(right["p_value"], 0.05);
  EXPECT_TRUE(right["findings"].empty());
  EXPECT_EQ(right["fitting_data"], true);
  EXPECT_EQ(right["rows"], 600);
  EXPECT_LT(wrong["p_value"], 1e-10);
  EXPECT_EQ(wrong["findings"][0]["kind"], "missing-class");
  EXPECT_NEAR(wrong["distance"].get<double>(), 0.725,
              0.15);  // wasserstein_distance() to the truth.
  EXPECT_TRUE(output("check one.json part1.csv part2.csv").starts_with("The data lies"));
  EXPECT_EQ(checked("truth.json - <part2.csv")["fitting_data"], false);
}

TEST_F(CheckCommand, TheFitAndItsReportGiveTheSameVerdict) {
  const std::string printed = output(kFitOfParts + "-k 1 -o one.json --check --report fit.html");
  EXPECT_TRUE(printed.ends_with(output("check one.json part?.csv --report check.html")));
  const std::string page = file("check.html");
  const std::size_t start = page.find("<section");
  EXPECT_TRUE(mentions(page, "Try -k 2"));
  EXPECT_TRUE(mentions(page, "<svg"));
  EXPECT_TRUE(mentions(file("fit.html"), page.substr(start, page.find("</body>") - start)));
}

TEST_F(CheckCommand, ACheckThatCannotBeMadeKeepsTheFit) {
  output("simulate -n 15 -d 1 -k 1 -o few.csv");
  const Outcome outcome = run("fit few.csv --formula 'y ~ x1' -k 1 --check -o few.json");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(mentions(outcome.err, "not checked: a check needs at least 20 rows"));
  EXPECT_TRUE(mentions(file("few.json"), "components"));
}

TEST_F(CheckCommand, RefusesBadInputAndLosesNothing) {
  folder.write("no-response.csv", "x1,x2\n1,2\n");
  const std::string model = file("truth.json");
  for (const auto& [arguments, message] :
       {std::pair("check truth.json no-response.csv", "no column 'y'"),
        {"check part1.csv truth.json", "part1.csv"},
        {"check truth.json part1.csv --report truth.json", "truth.json"},
        {"fit - --formula 'y ~ x1' --check <part1.csv", "not a pipe"}}) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(mentions(outcome.err, message));
  }
  EXPECT_EQ(file("truth.json"), model);
}

}  // namespace
}  // namespace wmlr
