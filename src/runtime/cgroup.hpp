// The limits that a container or a batch scheduler sets through control groups.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace kernfit {

// Each is the tightest over the process's group and its ancestors, in cgroup v1 and v2.
struct CgroupLimits {
  // The CPU quota, rounded up.
  std::optional<int> cores;
  std::optional<std::size_t> memory_bytes;
};

// `root` holds proc/self and the mounted hierarchies.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root);
// This process's, as they were when first asked for.
const CgroupLimits& cgroup_limits();

// The machine's memory in bytes, or this process's limit if that is less.
std::size_t available_memory();

}  // namespace kernfit
