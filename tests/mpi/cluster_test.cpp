// `wmlr fit --mpi` on real ranks, which talk through shared memory.
#include <fmt/format.h>

#include "cli/process.hpp"
#include "wmlr/model.hpp"

namespace wmlr {
namespace {

struct Cluster : Command {
  std::string wrapper;  // Shell text between mpirun and the command.
  // By default all of a user's mpiruns keep their files in one folder, which each creates and
  // removes. Tests that ran at once would race for it.
  ScratchFolder session;

  // Four files of unequal length, with groups of five rows and a level that only one file has.
  void SetUp() override {
    const auto lines = split_at('\n', output("simulate -n 1000 -d 2 -k 2 --seed 4"));
    std::size_t row = 0;
    for (const std::size_t part : {1, 2, 3, 4}) {
      std::string text = lines[0] + ",g,ward\n";
      for (const std::size_t end = row + 100 * part; row < end; ++row) {
        text +=
            fmt::format("{},g{},{}\n", lines[row + 1], row / 5, "abc"[row % (part < 4 ? 2 : 3)]);
      }
      folder.write(fmt::format("part{}.csv", part), text);
    }
  }

  Outcome on_ranks(int ranks, const std::string& arguments, const std::string& verb = "fit") {
    // Open MPI leaks by design, so the sanitizer's last check is off.
    launcher = fmt::format(
        "env ASAN_OPTIONS=detect_leaks=0 '" WMLR_MPIRUN
        "' -n {0} --quiet --timeout 120 --allow-run-as-root --oversubscribe --mca pml ob1 "
        "--mca btl self,vader --mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0 "
        "--mca orte_tmpdir_base '{1}' --mca btl_vader_backing_directory '{1}' {2}",
        ranks, session.path(""), wrapper);
    Outcome outcome = run(verb + " --mpi " + arguments);
    launcher.clear();
    return outcome;
  }

  void expect_pooled_fit(int ranks, const std::string& arguments) {
    const Outcome outcome = on_ranks(ranks, arguments + " --json");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Model spread = model_from_json(outcome.out);
    const Model pooled = model_from_json(output("fit --json " + arguments));
    EXPECT_EQ(spread.terms, pooled.terms);
    EXPECT_EQ(spread.selection.size(), pooled.selection.size());
    EXPECT_NEAR(spread.criteria.bic, pooled.criteria.bic, 1e-6);
    ASSERT_EQ(spread.components.size(), pooled.components.size());
    for (std::size_t j = 0; j < pooled.components.size(); ++j) {
      const Component& a = spread.components[j];
      const Component& b = pooled.components[j];
      EXPECT_NEAR(a.weight, b.weight, 1e-6);
      EXPECT_NEAR(a.sigma, b.sigma, 1e-6);
      for (std::size_t term = 0; term < pooled.terms.size(); ++term) {
        EXPECT_NEAR(a.coefficients[term], b.coefficients[term], 1e-6);
        EXPECT_NEAR(a.uncertainty.value().coefficients[term].std_error,
                    b.uncertainty.value().coefficients[term].std_error, 1e-6);
      }
    }
  }

  // The message comes once, and the earlier model stays.
  void expect_failure(const std::string& arguments, const std::string& message) {
    folder.write("model.json", "earlier");
    const Outcome outcome = on_ranks(3, arguments + " -o model.json");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_TRUE(mentions(outcome.err, message));
    EXPECT_EQ(outcome.err.find("wmlr: error"), outcome.err.rfind("wmlr: error"));
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(file("model.json"), "earlier");
  }
};

const char* const kParts = "part*.csv --formula 'y ~ x1 + x2 + ward' ";

TEST_F(Cluster, GivesThePooledFitForARangeOfK) {
  expect_pooled_fit(3, std::string(kParts) + "-k 1..3");
}

TEST_F(Cluster, GivesThePooledFitWithGroups) {
  expect_pooled_fit(2, std::string(kParts) + "--group g");
}

TEST_F(Cluster, TermsLearnWhatTheyWouldOfThePooledRows) {
  expect_pooled_fit(2, "part*.csv --formula 'y ~ ns(x1, df = 3) + poly(x2, 2)' -k 1");
}

TEST_F(Cluster, GivesThePooledBootstraps) {
  expect_pooled_fit(
      2, std::string(kParts) +
             "-k 1..2 --starts 3 --criterion bootstrap --covariance bootstrap --replicates 19");
}

TEST_F(Cluster, TheNumberOfRanksChangesNoBit) {
  const std::string arguments = std::string(kParts) + "--json --report report.html";
  const Outcome one = on_ranks(1, arguments);
  ASSERT_EQ(one.status, 0) << one.err;
  const std::string report = file("report.html");
  EXPECT_EQ(on_ranks(5, arguments).out, one.out);
  EXPECT_EQ(file("report.html"), report);
}

TEST_F(Cluster, TheReportPlotsTheSameCounts) {
  output("simulate -n 300 -k 1 --family binomial --trials 9 --offset -o counts.csv");
  const std::string arguments =
      "counts.csv --formula 'y ~ x1' -k 1 --family binomial --trials trials --offset offset "
      "--report ";
  ASSERT_EQ(on_ranks(2, arguments + "spread.html").status, 0);
  output("fit " + arguments + "pooled.html");
  EXPECT_EQ(file("spread.html"), file("pooled.html"));
}

TEST_F(Cluster, GivesThePooledCheck) {
  const Outcome fitted = on_ranks(2, std::string(kParts) + "-k 1 -o one.json --check");
  const Outcome checked = on_ranks(3, "one.json part*.csv", "check");
  ASSERT_EQ(checked.status, 0) << checked.err;
  EXPECT_TRUE(mentions(checked.out, "Try -k 2"));
  EXPECT_EQ(checked.out, output("check one.json part*.csv"));
  EXPECT_TRUE(fitted.out.ends_with(checked.out)) << fitted.out << fitted.err;
}

TEST_F(Cluster, EachRankReadsOnlyItsOwnFiles) {
  // Each rank works in a folder that holds its own files and no others.
  const std::string arrange = "mkdir 0 1 && mv part1.csv part3.csv 0 && mv part2.csv part4.csv 1";
  ASSERT_EQ(finish(start("--version", arrange)).status, 0);
  wrapper = R"(sh -c 'cd $OMPI_COMM_WORLD_RANK && exec "$@"' rank)";
  const Outcome outcome =
      on_ranks(2, "part1.csv part2.csv part3.csv part4.csv --formula 'y ~ x1' -k 1 --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(model_from_json(outcome.out).rows, 1000U);
}

TEST_F(Cluster, AnErrorOnOneRankEndsAllWithItsMessage) {
  folder.write("part2.csv", "y,x1,ward\n1,2,a\n");
  expect_failure(kParts, "part2.csv: no column 'x2'");
}

TEST_F(Cluster, AnErrorInTheSolverEndsAllRanks) {
  expect_failure("part*.csv --formula 'y ~ x1 + I(2 * x1)'", "collinear");
}

}  // namespace
}  // namespace wmlr
