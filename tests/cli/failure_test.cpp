// Each way to fail has its status and message, and leaves earlier files as they were.
#include <gtest/gtest.h>
#include <sys/stat.h>

#include "cli/process.hpp"

namespace wmlr {
namespace {

struct FailingCommand : Command {
  FailingCommand() {
    output("simulate -n 60 -o rows.csv --truth model.json");
    folder.write("out", "earlier");
  }

  void expect_failure(const std::string& arguments, const std::vector<std::string>& parts,
                      int status = 2) const {
    SCOPED_TRACE(arguments);
    const auto entries = folder.entries();
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    for (const std::string& part : parts) EXPECT_TRUE(mentions(outcome.err, part));
    EXPECT_EQ(file("out"), "earlier");
    EXPECT_EQ(folder.entries(), entries);
  }
};

TEST_F(FailingCommand, BadData) {
  const std::string rows = file("rows.csv");
  folder.write("word.csv", rows + "1,oops,2\n");
  folder.write("infinite.csv", rows + "1,2,Inf\n");
  folder.write("empty.csv", "");
  const std::string call = "fit -o out --formula ";
  expect_failure(call + "'y ~ .' absent.csv", {"absent.csv"});
  expect_failure(call + "'y ~ .' empty.csv", {"empty.csv"});
  expect_failure(call + "'y ~ x3' rows.csv", {"rows.csv", "x3"});
  expect_failure(call + "'y ~ .' word.csv", {"word.csv", "62", "x1", "oops"});
  expect_failure(call + "'y ~ .' infinite.csv", {"infinite.csv", "62", "x2"});
  expect_failure(call + "'y ~ (x1 +' rows.csv", {"formula"});
  expect_failure(call + "'y ~ x1 + I(2 * x1)' rows.csv", {"collinear", "x1"});
  expect_failure(call + "'y ~ .' -k 30 rows.csv", {"rows", "30"});
}

TEST_F(FailingCommand, BadFlagsOfFit) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"-k 0", "-k"},
      {"-k -1", "-k: '-1'"},
      {"-k 2.5", "-k: '2.5'"},
      {"-k 1..", "-k"},
      {"-k 4..2", "-k"},
      {"-k 1..1000", "-k"},
      {"--sigma 0", "--sigma"},
      {"--sigma nan", "--sigma"},
      {"--starts 0", "--starts"},
      {"--seed 18446744073709551616", "--seed"},
      {"--threads -2", "--threads"},
      {"--max-iterations 0", "--max-iterations"},
      {"--level 95", "--level"},
      {"--method magic", "--method"},
      {"--symmetric -k 3", "symmetric"},
      {"--delimiter ab", "--delimiter"},
      {"--group ''", "--group"},
      {"--local-groups", "--group"},
      {"--group x1 --group-by-site", "--group-by-site"},
      {"--start absent.json", "absent.json"},
      {"--colour", "--colour"}};
  for (const auto& [flags, part] : cases) {
    expect_failure("fit rows.csv --formula 'y ~ .' -o out " + flags, {part});
  }
}

TEST_F(FailingCommand, BadUsage) {
  expect_failure("", {"wmlr --help"});
  expect_failure("fti", {"fti"});
  expect_failure("fit rows.csv", {"--formula", "wmlr fit --help"});
  expect_failure("predict model.json", {"DATA"});
  expect_failure("predict model.json rows.csv --level 1 -o out", {"--level is 1"});
  expect_failure("simulate -n 0 -o out", {"-n is 0"});
  expect_failure("simulate --weights 1,x -o out", {"--weights: 'x'"});
  expect_failure("simulate --sites 2", {"--sites"});
  expect_failure("simulate --noise pink -o out", {"--noise", "heavy-tailed"});
}

TEST_F(FailingCommand, BadModelFile) {
  const std::string model = file("model.json");
  folder.write("cut.json", model.substr(0, model.size() / 2));
  folder.write("newer.json", "{\"format_version\": 4}");
  expect_failure("predict cut.json rows.csv -o out", {"cut.json", "damaged"});
  expect_failure("predict newer.json rows.csv -o out", {"newer.json", "newer release"});
  expect_failure("predict rows.csv model.json -o out", {"rows.csv", "not a model"});
}

TEST_F(FailingCommand, OutputsAreCheckedBeforeTheData) {
  const std::string call = "fit rows.csv --formula 'y ~ absent' ";
  expect_failure(call + "-o out --report no/page.html", {"no/page.html"});
  expect_failure(call + "-o out --report ./out", {"same file"});
  expect_failure(call + "-o rows.csv", {"would overwrite"});
  expect_failure("predict model.json rows.csv -o model.json", {"would overwrite"});
  expect_failure("simulate -o out --truth out", {"same file"});
}

// As the shell expands `-o part?.csv`.
TEST_F(FailingCommand, DataIsNotTakenForAnOutput) {
  const std::string rows = file("rows.csv");
  folder.write("twin.csv", rows);
  folder.write("twin", rows);
  folder.write("other.csv", "x2;y;x1\n1;2;3\n");
  const std::string fit = "fit --formula 'y ~ .' -k 1 ";
  for (const std::string& call :
       {fit + "-o twin.csv", fit + "-o twin", fit + "-o other.csv", fit + "--report other.csv",
        std::string("convert -o other.csv"), std::string("predict model.json -o twin.csv")}) {
    expect_failure(call + " rows.csv", {"name left out"});
  }
  EXPECT_EQ(file("twin.csv"), rows);
  // An earlier output may be replaced, whatever it is called.
  for (int turn = 0; turn < 2; ++turn) {
    output(fit + "-o model.csv --report page.csv rows.csv");
    output("convert -o stored.csv rows.csv");
    output("predict model.json -o scores.csv rows.csv");
  }
}

TEST_F(FailingCommand, ALargeFileThatIsNoModelIsRefusedInLittleMemory) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizer's own memory exceeds any such cap";
#endif
  std::string list = "[0";
  while (list.size() < 20'000'000) list += ",0";
  for (const std::string& text : {list + "]", "{\"data\": " + list + "]}"}) {
    folder.write("large.json", text);
    const Outcome outcome = finish(start("predict large.json rows.csv", "ulimit -d 60000"));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_TRUE(mentions(outcome.err, "not a model file"));
  }
}

TEST_F(FailingCommand, FailedWriteIsReported) {
  const Outcome refused = finish(start("simulate -o out", "trap '' XFSZ && ulimit -f 8"));
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(mentions(refused.err, "cannot write out"));
  EXPECT_EQ(finish(start("simulate -o out", "ulimit -c 0 && ulimit -f 8")).status, -SIGXFSZ);
  EXPECT_EQ(file("out"), "earlier");
  EXPECT_EQ(folder.entries(), 3);
}

// Opening a pipe waits for its other end, which shows how far the command has come.
TEST_F(FailingCommand, CtrlCWhileWaitingForInput) {
  ASSERT_EQ(mkfifo(folder.path("pipe").c_str(), 0600), 0);
  const pid_t process = start("fit pipe --formula 'y ~ x' -o out");
  const std::ofstream writer(folder.path("pipe"));
  kill(process, SIGINT);
  const Outcome outcome = finish(process);
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(outcome.err, "wmlr: interrupted\n");
  EXPECT_EQ(file("out"), "earlier");
}

TEST_F(FailingCommand, SignalWhileWritingLeavesNoTemporaryFile) {
  ASSERT_EQ(mkfifo(folder.path("pipe").c_str(), 0600), 0);
  for (const int signal : {SIGINT, SIGTERM}) {
    const pid_t process = start("simulate -n 50000 --truth out -o pipe");
    const std::ifstream reader(folder.path("pipe"));
    EXPECT_EQ(folder.entries(), 5);
    kill(process, signal);
    EXPECT_EQ(finish(process).status, signal == SIGINT ? 130 : -SIGTERM);
    EXPECT_EQ(file("out"), "earlier");
    EXPECT_EQ(folder.entries(), 4);
  }
}

}  // namespace
}  // namespace wmlr
