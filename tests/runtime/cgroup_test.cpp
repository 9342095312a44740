#include "runtime/cgroup.hpp"

#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

CgroupLimits limits_in(const std::vector<std::pair<std::string, std::string>>& files) {
  const Scratch root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(root.path(name).parent_path());
    root.write(name, text + "\n");
  }
  return read_cgroup_limits(root.folder());
}

constexpr const char* v2_mounts =
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";

TEST(Cgroups, ANestedV2GroupGetsTheTightestOfItsAncestors) {
  const CgroupLimits limits = limits_in({{"proc/self/cgroup", "0::/jobs/job:7/step"},
                                         {"proc/self/mountinfo", v2_mounts},
                                         {"sys/fs/cgroup/jobs/cpu.max", "250000 100000"},
                                         {"sys/fs/cgroup/jobs/memory.max", "8000000000"},
                                         {"sys/fs/cgroup/jobs/job:7/cpu.max", "800000 100000"},
                                         {"sys/fs/cgroup/jobs/job:7/memory.max", "5000000000"},
                                         {"sys/fs/cgroup/jobs/job:7/step/cpu.max", "max 100000"},
                                         {"sys/fs/cgroup/jobs/job:7/step/memory.max", "max"},
                                         {"sys/fs/cgroup/jobs/other/cpu.max", "100000 100000"}});
  EXPECT_EQ(limits.cores, 3);
  EXPECT_EQ(limits.memory_bytes, 5'000'000'000U);
}

TEST(Cgroups, AV2ContainerFindsItsLimitsAtTheTop) {
  const CgroupLimits limits = limits_in(
      {{"proc/self/cgroup", "0::/"}, {"proc/self/mountinfo", v2_mounts}, {"sys/fs/cgroup/cpu.max", "50000 100000"}});
  EXPECT_EQ(limits.cores, 1);
  EXPECT_FALSE(limits.memory_bytes);
}

TEST(Cgroups, V1ControllersHaveGroupsAndMountsOfTheirOwn) {
  const CgroupLimits limits =
      limits_in({{"proc/self/cgroup", "5:cpuset:/pinned\n4:memory:/box/inner\n3:cpu,cpuacct:/batch/job\n0::/"},
                 {"proc/self/mountinfo",
                  "31 22 0:27 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                  "32 22 0:28 /box /my\\040groups rw master:9 - cgroup cgroup rw,memory\n"
                  "33 22 0:28 /elsewhere /theirs rw - cgroup cgroup rw,memory\n"
                  "34 22 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw"},
                 {"sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_quota_us", "100000"},
                 {"sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_period_us", "50000"},
                 {"sys/fs/cgroup/cpu,cpuacct/batch/job/cpu.cfs_quota_us", "-1"},
                 {"sys/fs/cgroup/cpu,cpuacct/batch/job/cpu.cfs_period_us", "100000"},
                 {"my groups/memory.limit_in_bytes", "9223372036854771712"},
                 {"my groups/inner/memory.limit_in_bytes", "1073741824"},
                 {"theirs/memory.limit_in_bytes", "4096"}});
  EXPECT_EQ(limits.cores, 2);
  EXPECT_EQ(limits.memory_bytes, 1U << 30);
}

TEST(Cgroups, ASystemWithoutThemHasNoLimits) {
  const CgroupLimits limits = limits_in({});
  EXPECT_FALSE(limits.cores || limits.memory_bytes);
}

}  // namespace
}  // namespace kernfit::testing
