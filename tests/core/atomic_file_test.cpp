#include "core/atomic_file.hpp"

#include <fcntl.h>

#include <csignal>

#include "kernfit/files.hpp"
#include "support/child.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

namespace fs = std::filesystem;

auto files_in(const Scratch& scratch) { return std::distance(fs::directory_iterator(scratch.folder()), {}); }

TEST(AtomicFile, LeavesTheOldFileUntilCommitted) {
  const Scratch scratch;
  const fs::path path = scratch.write("file", "old");
  {
    AtomicFile abandoned(path);
    abandoned.write("half");
  }
  EXPECT_EQ(contents(path), "old");
  write_file(path, "new");
  EXPECT_EQ(contents(path), "new");
  EXPECT_EQ(files_in(scratch), 1);
}

TEST(AtomicFile, LeavesNothingIfTheProcessIsKilled) {
  const Scratch scratch;
  const int unnamed = ::open(scratch.folder().c_str(), O_WRONLY | O_TMPFILE, 0600);
  if (unnamed < 0) GTEST_SKIP() << "this file system has no O_TMPFILE";
  ::close(unnamed);
  EXPECT_FALSE(passed(in_child([&] {
    AtomicFile file(scratch.path("file"));
    file.write("half");
    std::raise(SIGKILL);
    return true;
  })));
  EXPECT_EQ(files_in(scratch), 0);
}

TEST(TemporaryName, CanBeRemovedByASignalHandler) {
  const Scratch scratch;
  // Names that have ended make room for others.
  for (int earlier = 0; earlier < 100; ++earlier) const TemporaryName ended(scratch.folder());
  const TemporaryName first(scratch.folder());
  const TemporaryName second(scratch.folder());
  for (const char* name : {first.c_str(), second.c_str()}) std::ofstream(name) << "half";
  ASSERT_EQ(files_in(scratch), 2);
  remove_temporary_files();
  EXPECT_EQ(files_in(scratch), 0);
}

TEST(AtomicFile, WritesThroughALinkAndKeepsAPrivateFilePrivate) {
  const Scratch scratch;
  const fs::path target = scratch.write("target", "old");
  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("target", scratch.path("link"));
  write_file(scratch.path("link"), "new");
  EXPECT_TRUE(fs::is_symlink(scratch.path("link")));
  EXPECT_EQ(contents(target), "new");
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(AtomicFile, CanRefuseToReplace) {
  const Scratch scratch;
  for (const std::string text : {"first", "second"}) {
    AtomicFile file(scratch.path("file"));
    file.write(text);
    EXPECT_EQ(file.commit_if_absent(), text == "first");
  }
  EXPECT_EQ(contents(scratch.path("file")), "first");
  EXPECT_EQ(files_in(scratch), 1);
}

TEST(AtomicFile, NamesWhyAPathCannotBeWritten) {
  const Scratch scratch;
  EXPECT_TRUE(fails_with("folder does not exist", [&] { check_writable(scratch.path("no/file")); }));
  EXPECT_TRUE(fails_with("Is a directory", [&] { check_writable(scratch.folder()); }));
  EXPECT_TRUE(fails_with("too long", [&] { check_writable(scratch.path(std::string(300, 'x'))); }));
  EXPECT_TRUE(fails_with("No space left", [] { write_file("/dev/full", "x"); }));
  check_writable(scratch.path("fine"));
  EXPECT_EQ(files_in(scratch), 0);
}

}  // namespace
}  // namespace kernfit::testing
