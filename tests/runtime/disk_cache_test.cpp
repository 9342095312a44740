#include "runtime/disk_cache.hpp"

#include "support/child.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

namespace fs = std::filesystem;

TEST(DiskCache, KeepsValuesByKey) {
  const Scratch scratch;
  const std::string value("a\0b", 3);
  DiskCache(scratch.path("new/folder")).store("key", value);
  EXPECT_EQ(DiskCache(scratch.path("new/folder")).find("key"), value);
  EXPECT_FALSE(DiskCache(scratch.path("new/folder")).find("other"));
}

TEST(DiskCache, TreatsAnyDamageAsAMissAndMendsIt) {
  const Scratch scratch;
  const DiskCache cache(scratch.folder());
  cache.store("key", "value");
  const std::string name = fs::directory_iterator(scratch.folder())->path().filename();
  const std::string whole = contents(scratch.path(name));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      scratch.write(name, damaged);
      EXPECT_FALSE(cache.find("key")) << damaged;
    }
  }
  cache.store("key", "value");
  EXPECT_EQ(cache.find("key"), "value");
}

TEST(DiskCache, StillReadsAFolderThatItCannotWrite) {
  const Scratch scratch;
  const DiskCache cache(scratch.folder());
  cache.store("old", "value");
  fs::permissions(scratch.folder(), static_cast<fs::perms>(0555));
  EXPECT_TRUE(passed(in_child([&] {
    constexpr uid_t nobody = 65534;  // Permissions do not bind root.
    if (::geteuid() == 0 && ::setuid(nobody) != 0) return false;
    cache.store("new", "value");
    return cache.find("old") == "value" && !cache.find("new");
  })));
  fs::permissions(scratch.folder(), fs::perms::owner_all);
}

TEST(DiskCache, WorksWithoutAFolder) {
  const Scratch scratch;
  for (const fs::path& folder : {fs::path(), scratch.write("file", "") / "below"}) {
    DiskCache(folder).store("key", "value");
    EXPECT_FALSE(DiskCache(folder).find("key"));
  }
}

TEST(DiskCache, NeverShowsHalfAnEntryToAnotherProcess) {
  const Scratch scratch;
  const DiskCache cache(scratch.folder());
  const auto write_and_read = [&] {
    const std::string value(100'000, 'x');
    for (int round = 0; round < 20; ++round) {
      cache.store("key", value);
      if (cache.find("key") != value) return false;
    }
    return true;
  };
  const pid_t child = in_child(write_and_read);
  EXPECT_TRUE(write_and_read());
  EXPECT_TRUE(passed(child));
}

TEST(DiskCache, DropsItsOldestEntriesAndNothingElse) {
  const Scratch scratch;
  const DiskCache cache(scratch.folder(), 1500);
  scratch.write("notes.txt", std::string(5000, 'n'));
  cache.store("old", std::string(1000, 'x'));
  for (const auto& entry : fs::directory_iterator(scratch.folder())) {
    fs::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  }
  cache.store("new", std::string(1000, 'y'));
  EXPECT_FALSE(cache.find("old"));
  EXPECT_TRUE(cache.find("new"));
  EXPECT_TRUE(fs::exists(scratch.path("notes.txt")));
}

}  // namespace
}  // namespace kernfit::testing
