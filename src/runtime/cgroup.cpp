#include "runtime/cgroup.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace kernfit {
namespace {

namespace fs = std::filesystem;

bool lists_controller(const std::string& list, const std::string& controller) {
  return std::ranges::count(split(list, ','), controller) > 0;
}

struct Membership {
  fs::path group;
  bool is_v2 = false;
};

// A line is ID:CONTROLLERS:GROUP. A controller that no v1 hierarchy has is in v2's, which lists none.
Membership membership_for(const fs::path& root, const std::string& controller) {
  Membership found;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, group);) {
    if (lists_controller(controllers, controller)) return {group, false};
    if (controllers.empty()) found = {group, true};
  }
  return found;
}

// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string unescaped_mount_path(std::string path) {
  for (std::size_t at = 0; at + 3 < path.size(); ++at) {
    if (path[at] == '\\') path.replace(at, 4, 1, static_cast<char>(std::stoi(path.substr(at + 1, 3), nullptr, 8)));
  }
  return path;
}

// The folders of the process's group and of all its ancestors that are mounted.
std::vector<fs::path> group_folders(const fs::path& root, const std::string& controller) {
  const auto [group, is_v2] = membership_for(root, controller);
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string skipped, top_group, mount_point, type, options;
    fields >> skipped >> skipped >> skipped >> top_group >> mount_point;
    while (skipped != "-" && fields >> skipped) continue;
    fields >> type >> skipped >> options;
    if (is_v2 ? type != "cgroup2" : type != "cgroup" || !lists_controller(options, controller)) continue;
    // A container is shown only the part of the hierarchy from its own group down.
    const fs::path below = group.lexically_relative(unescaped_mount_path(top_group));
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / fs::path(unescaped_mount_path(mount_point)).relative_path());
    for (const fs::path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

// No limit is written "max" in v2, and -1 in v1.
std::optional<int> quota_in(const fs::path& folder) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<long>((quota - 1) / period + 1, INT_MAX));
}

// No limit is written "max" in v2, and as nearly 2^63 in v1.
std::optional<std::size_t> memory_limit_in(const fs::path& folder) {
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (std::size_t bytes = 0; std::ifstream(folder / file) >> bytes && bytes < std::size_t{1} << 62) return bytes;
  }
  return std::nullopt;
}

template <class Limit>
std::optional<Limit> tightest(const std::vector<fs::path>& folders, std::optional<Limit> (*read)(const fs::path&)) {
  std::optional<Limit> least;
  for (const fs::path& folder : folders) {
    if (const std::optional<Limit> limit = read(folder)) least = std::min(*limit, least.value_or(*limit));
  }
  return least;
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& root) {
  return {tightest(group_folders(root, "cpu"), quota_in), tightest(group_folders(root, "memory"), memory_limit_in)};
}

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits limits = read_cgroup_limits("/");
  return limits;
}

std::size_t available_memory() {
  const auto installed = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return std::min(installed, cgroup_limits().memory_bytes.value_or(installed));
}

}  // namespace kernfit
