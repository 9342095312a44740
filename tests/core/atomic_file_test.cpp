#include "core/atomic_file.hpp"

#include "kernfit/files.hpp"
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
