// wmlr reproduce, at its smallest.
#include "cli/process.hpp"

namespace wmlr {
namespace {

TEST_F(Command, ReproduceWritesItsPageAndEveryPlotThatThePageShows) {
  const std::string page = output("reproduce -n 400 -d 2 --data-sets 1 --rounds 10 -o a/b");
  EXPECT_EQ(file("a/b/results.md"), page);
  EXPECT_TRUE(mentions(page, "40 sites of 10 rows"));
  EXPECT_TRUE(mentions(page, "| published F-EM | α = "));
  EXPECT_TRUE(mentions(page, "| sampled | WMLR "));
  std::size_t plots = 0;
  for (const std::string& line : split_at('\n', page)) {
    if (line.starts_with("![")) {
      const std::size_t name = line.rfind('(') + 1;
      EXPECT_TRUE(file("a/b/" + line.substr(name, line.size() - name - 1)).starts_with("<svg"));
      ++plots;
    }
  }
  EXPECT_EQ(plots, 10);
}

TEST_F(Command, ReproduceRefusesBadFlagsBeforeItsWork) {
  folder.write("taken", "");
  for (const auto& [flags, message] :
       {std::pair("-n 500", "-n is 500"), std::pair("-n 20001", "multiple"),
        std::pair("--data-sets 0", "--data-sets is 0"), std::pair("--only all", "centralised"),
        std::pair("--full --rounds 2", "--rounds is 2"), std::pair("-o taken", "'taken'")}) {
    const Outcome outcome = run(std::string("reproduce ") + flags);
    EXPECT_EQ(outcome.status, 2) << flags;
    EXPECT_TRUE(mentions(outcome.err, message));
  }
  EXPECT_EQ(folder.entries(), 1);
}

}  // namespace
}  // namespace wmlr
