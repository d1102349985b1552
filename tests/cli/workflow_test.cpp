// simulate, fit and predict, from end to end.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "cli/process.hpp"
#include "front/full_model.hpp"
#include "wmlr/model.hpp"
#include "wmlr/report.hpp"
#include "wmlr/simulate.hpp"

namespace wmlr {
namespace {

const std::string kPenguinFit = "fit '" WMLR_SOURCE_DIR
                                "/examples/data/penguins.csv' "
                                "--formula 'bill_depth_mm ~ bill_length_mm' ";

void expect_same_parameters(const Model& a, const Model& b, double tolerance) {
  ASSERT_EQ(a.terms, b.terms);
  ASSERT_EQ(a.components.size(), b.components.size());
  for (std::size_t j = 0; j < a.components.size(); ++j) {
    EXPECT_NEAR(a.components[j].weight, b.components[j].weight, tolerance);
    EXPECT_NEAR(a.components[j].sigma, b.components[j].sigma, tolerance);
    for (std::size_t t = 0; t < a.terms.size(); ++t) {
      EXPECT_NEAR(a.components[j].coefficients[t], b.components[j].coefficients[t], tolerance);
    }
  }
}

TEST_F(Command, SimulateWritesTheLibrarysNumbersExactly) {
  const auto lines =
      split_at('\n', output("simulate -n 30000 --group-size 4 --classes --seed 010"));
  const auto data = simulate({.n = 30000, .group_size = 4, .seed = 10});
  ASSERT_EQ(lines.size(), 30001U);
  EXPECT_EQ(lines[0], "y,x1,x2,group,class");
  for (std::size_t row = 0; row < 30000; ++row) {
    const auto cells = split_at(',', lines[row + 1]);
    ASSERT_EQ(std::stod(cells[0]), data.y[row]);
    ASSERT_EQ(std::stod(cells[2]), data.x[30000 + row]);
    ASSERT_EQ(std::stoi(cells[4]), data.classes[row] + 1);
  }
}

TEST_F(Command, SimulatedSitesHoldThePooledRows) {
  output("simulate -n 25 --classes --sites 10 -o part.csv");
  std::string joined = "y,x1,x2,class\n";
  for (int site = 1; site <= 10; ++site) {
    const std::string text = file((site < 10 ? "part0" : "part") + std::to_string(site) + ".csv");
    joined += text.substr(text.find('\n') + 1);
  }
  EXPECT_EQ(joined, output("simulate -n 25 --classes"));
}

TEST_F(Command, EveryMethodRecoversTheTruth) {
  output("simulate -n 3000 -d 3 --intercept --weights 2,1 -o rows.csv --truth truth.json");
  const Model truth = load_model(folder.path("truth.json"));
  for (const std::string method : {"auto", "wmlr", "em", "gem"}) {
    const Model model =
        model_from_json(output("fit rows.csv --formula 'y ~ .' -k 2 --json --method " + method));
    EXPECT_EQ(to_string(model.method), method);
    EXPECT_GT(model.criteria.log_likelihood, truth.criteria.log_likelihood);
    expect_same_parameters(model, truth, 0.15);
  }
}

TEST_F(Command, SavedModelClassifiesItsRows) {
  output("simulate -n 600 -d 3 --weights 3,1 --group-size 6 --classes -o rows.csv");
  output("fit rows.csv --formula 'y ~ . - class' --group group -o model.json");
  const auto rows = split_at('\n', file("rows.csv"));
  const auto scores = split_at('\n', output("predict model.json rows.csv"));
  ASSERT_EQ(scores.size(), rows.size());
  EXPECT_EQ(scores[0], "mean,mean_1,mean_2,probability_1,probability_2,component");
  for (std::size_t line = 1; line < rows.size(); ++line) {
    ASSERT_EQ(scores[line].back(), rows[line].back());
  }
}

TEST_F(Command, FilesAndStandardInputGiveOneFit) {
  output("simulate --weights 2,1 -o all.csv");
  output("simulate --weights 2,1 --sites 3 -o part.csv");
  const std::string flags = " --formula 'y ~ .' --json";
  const std::string pooled = output("fit all.csv" + flags);
  EXPECT_EQ(output("fit - <all.csv --threads 1" + flags), pooled);
  const Model split = model_from_json(output("fit part*.csv" + flags));
  EXPECT_EQ(split.sites, 3U);
  expect_same_parameters(split, model_from_json(pooled), 1e-6);
}

TEST_F(Command, EachOutputShowsTheSameModel) {
  const std::string table = output(kPenguinFit + "-o model.json --report report.html");
  EXPECT_EQ(table, summary(load_model(folder.path("model.json"))));
  EXPECT_TRUE(mentions(table, "342; 2 dropped"));
  EXPECT_TRUE(mentions(file("report.html"), "<svg"));
  EXPECT_EQ(output(kPenguinFit + "--json"), file("model.json"));
  EXPECT_EQ(output(kPenguinFit + "-o -"), file("model.json"));
  EXPECT_EQ(folder.entries(), 2);
}

TEST_F(Command, FlagsReachTheModel) {
  const auto fitted = [&](const std::string& flags) {
    return model_from_json(output(kPenguinFit + "--json " + flags));
  };
  const Model model = fitted(
      "-k 1..2 --shape plain --equal-sigma --shared bill_length_mm --class-formula '~ sex' "
      "--starts 3 "
      "--covariance sandwich --level 0.9");
  EXPECT_EQ(model.selection.size(), 2U);
  ASSERT_EQ(model.components.size(), 2U);
  EXPECT_EQ(model.components[0].sigma, model.components[1].sigma);
  EXPECT_EQ(model.shared_terms, std::vector<std::string>{"bill_length_mm"});
  EXPECT_EQ(model.class_terms.back(), "sex[male]");
  EXPECT_EQ(model.search.starts, 3U);
  EXPECT_EQ(model.covariance, Covariance::kSandwich);
  EXPECT_EQ(model.level, 0.9);
  EXPECT_EQ(fitted("--sigma 1.5").components[1].sigma, 1.5);
  EXPECT_EQ(fitted("--symmetric").components[1].weight, 0.5);
  EXPECT_EQ(fitted("-k 1 --weights body_mass_g").observations, 1437000);
}

TEST_F(Command, GroupsCanBeLocalOrWholeSites) {
  output("simulate -n 200 --group-size 10 -o a.csv");
  output("simulate -n 200 --group-size 10 -o b.csv --seed 2");
  const std::string call = "fit a.csv b.csv --formula 'y ~ x1 + x2' -k 1 --json ";
  EXPECT_TRUE(mentions(run(call + "--group group").err, "--local-groups"));
  EXPECT_EQ(model_from_json(output(call + "--group group --local-groups")).observations, 40);
  EXPECT_EQ(model_from_json(output(call + "--group-by-site")).observations, 2);
}

TEST_F(Command, StartsFromASavedModelAndTakesItsK) {
  output("simulate -k 3 -d 4 --weights 5,3,2 -o rows.csv --truth model.json");
  const Model truth = load_model(folder.path("model.json"));
  output("fit rows.csv --formula 'y ~ 0 + .' --start model.json -o model.json");
  const Model model = load_model(folder.path("model.json"));
  EXPECT_EQ(model.search.starts, 1U);
  expect_same_parameters(model, truth, 0.3);
}

TEST_F(Command, ReadingFlagsServeFitAndPredict) {
  folder.write("odd.csv", "a|b\ny|x\n1,5|1\n2,5|2\n-99|3\n4,25|4\n5,5|gone\n6,5|6\n8|7\n7|8\n");
  const std::string flags = "--delimiter '|' --decimal , --skip 1 --na -99 --na gone odd.csv";
  output("fit --formula 'y ~ x' -k 1 -o model.json " + flags);
  EXPECT_EQ(load_model(folder.path("model.json")).rows_dropped, 2U);
  EXPECT_EQ(split_at('\n', output("predict model.json " + flags)).at(5), ",,,");
}

TEST_F(Command, PredictWritesNumbersAlone) {
  folder.write("model.json", to_json(full_model()));
  folder.write("rows.csv", "clinic,sex,age,dose\n=1+1,female,80,0\n@cmd,female,80,NA\n");
  output("predict model.json rows.csv --level 0.5 -o scores.csv");
  const auto lines = split_at('\n', file("scores.csv"));
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_TRUE(lines[0].ends_with(",component,lower,upper"));
  EXPECT_TRUE(lines[1].starts_with("3,10,-4,0.5,0.5,1,"));
  EXPECT_NEAR(std::stod(split_at(',', lines[1]).at(6)), -4, 1e-9);
  EXPECT_NEAR(std::stod(split_at(',', lines[1]).at(7)), 10, 1e-9);
  EXPECT_EQ(lines[2], ",,,,,,,");
}

TEST_F(Command, WarningsGoToStandardErrorUnlessQuiet) {
  const std::string call = kPenguinFit + "--json --starts 1 --max-iterations 1 --method em";
  const Outcome outcome = run(call);
  const Model model = model_from_json(outcome.out);
  EXPECT_FALSE(model.converged);
  EXPECT_TRUE(mentions(outcome.err, "wmlr: warning: " + to_string(model.warnings.at(0))));
  EXPECT_EQ(run(call + " --quiet").err, "");
}

TEST_F(Command, ManualNamesEveryFlag) {
  EXPECT_TRUE(output("--version").starts_with("wmlr 0."));
  const std::string manual = contents_of(WMLR_SOURCE_DIR "/docs/command.md");
  for (const std::string command : {"fit", "predict", "simulate"}) {
    EXPECT_TRUE(mentions(output("--help"), command));
    for (const std::string& line : split_at('\n', output(command + " --help"))) {
      if (line.starts_with("  -")) {
        const std::string flag = line.substr(2, line.find_first_of(" ,", 2) - 2);
        EXPECT_NE(manual.find('`' + flag), std::string::npos) << flag;
      }
    }
  }
}

}  // namespace
}  // namespace wmlr
