#include "base/atomic_file.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "front/helpers.hpp"

namespace wmlr {
namespace {

namespace fs = std::filesystem;

struct AtomicFileTest : testing::Test {
  ScratchFolder folder;
  std::string path = folder.write("out", "earlier");

  void expect_only(const std::string& text) const {
    EXPECT_EQ(contents_of(path), text);
    EXPECT_EQ(folder.entries(), 1);
  }
};

TEST_F(AtomicFileTest, ReplacesOnCommitAndKeepsPermissions) {
  const auto permissions = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, permissions);
  AtomicFile file(path);
  file.write("new ");
  file.write("text");
  EXPECT_EQ(contents_of(path), "earlier");
  file.commit();
  expect_only("new text");
  EXPECT_EQ(fs::status(path).permissions(), permissions);
}

TEST_F(AtomicFileTest, LeavesNoTraceWithoutCommit) {
  AtomicFile(path).write("new");
  expect_only("earlier");
}

TEST_F(AtomicFileTest, WritesThroughLinksEvenToNothing) {
  for (const std::string target : {"out", "absent"}) {
    const std::string link = folder.path("link to " + target);
    fs::create_symlink(target, link);
    write_file(link, "new");
    EXPECT_TRUE(fs::is_symlink(link));
    EXPECT_EQ(contents_of(folder.path(target)), "new");
  }
}

TEST_F(AtomicFileTest, WritesIntoAPipe) {
  const std::string pipe = folder.path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  check_outputs({pipe});
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  write_file(pipe, "new");
  std::string text(3, ' ');
  EXPECT_EQ(read(reader, text.data(), text.size()), 3);
  close(reader);
  EXPECT_EQ(text, "new");
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST_F(AtomicFileTest, NamesWhatCannotBeWritten) {
  fs::create_symlink("loop", folder.path("loop"));
  EXPECT_TRUE(refuses([&] { check_outputs({folder.path("loop")}); }, "symbolic links"));
  EXPECT_TRUE(refuses([&] { check_outputs({folder.path("no/out")}); }, "no/out: No such file"));
  EXPECT_TRUE(refuses([&] { check_outputs({folder.path("")}); }, "Is a directory"));
  EXPECT_TRUE(refuses([&] { write_file(path + "/below", ""); }, "Not a directory"));
}

TEST_F(AtomicFileTest, CheckChangesNothing) {
  check_outputs({path, "", folder.path("new")});
  expect_only("earlier");
}

TEST_F(AtomicFileTest, CheckFindsOneFileUnderTwoNames) {
  fs::create_hard_link(path, folder.path("twin"));
  EXPECT_TRUE(refuses([&] { check_outputs({folder.path("twin")}, {path}); }, "would overwrite"));
  EXPECT_TRUE(refuses(
      [&] {
        check_outputs({folder.path("new"), folder.path("./new")});
      },
      "same file"));
}

TEST_F(AtomicFileTest, OneFailedOutputSparesTheOthers) {
  const auto write_both = [&] {
    OutputFiles files;
    files.add(path).write("new");
    files.add(folder.path("no/out")).write("new");
    files.commit();
  };
  EXPECT_TRUE(refuses(write_both, "no/out"));
  expect_only("earlier");
}

TEST_F(AtomicFileTest, UnfinishedFilesCanBeDiscarded) {
  OutputFiles files;
  for (int i = 0; i < 40; ++i) files.add(folder.path(std::to_string(i)));
  EXPECT_EQ(folder.entries(), 41);
  discard_unfinished_files();
  expect_only("earlier");
}

}  // namespace
}  // namespace wmlr
