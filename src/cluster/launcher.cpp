#include "cluster/launcher.hpp"

#include <unistd.h>

#include <cstdlib>

#include "core/format.hpp"
#include "kernfit/error.hpp"

namespace kernfit::cluster {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Empty if no launcher says. An mpirun within a Slurm job overrides Slurm's count.
std::string rank_count() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (std::string count = variable(name); !count.empty()) return count;
  }
  return "";
}

std::vector<std::string> libraries_of_launcher() {
  const std::string open_mpi = "libmpi.so.40";
  if (!variable("OMPI_COMM_WORLD_SIZE").empty()) return {open_mpi};
  if (!variable("PMI_SIZE").empty()) return {"libmpi.so.12", "libmpich.so.12", open_mpi};
  return {open_mpi, "libmpi.so.12", "libmpich.so.12"};
}

// A machine may have several MPIs, and the one that suits the launcher is usually installed beside it.
std::vector<std::string> nearest_first(std::vector<std::string> files) {
  std::error_code unknown;
  const auto launcher = std::filesystem::read_symlink(formatted("/proc/{}/exe", ::getppid()), unknown);
  if (unknown) return files;
  std::vector<std::string> paths = files;
  for (std::string& path : paths) path = launcher.parent_path().parent_path() / "lib" / path;
  files.insert(files.begin(), paths.begin(), paths.end());
  return files;
}

SharedLibrary first_found(const std::vector<std::string>& files) {
  const auto open = [](const std::string& file) {
    // Open MPI's plug-ins take their symbols from it.
    return SharedLibrary(file, {}, "this process was started as one of several MPI ranks, but MPI",
                         "Set KERNFIT_MPI to the library's path, or to off for ranks that work apart.",
                         SharedLibrary::Symbols::global);
  };
  for (std::size_t at = 1; at < files.size(); ++at) try {
      return open(files[at - 1]);
    } catch (const DeviceError&) {
      continue;
    }
  return open(files.back());
}

}  // namespace

std::optional<Launch> find_launch() {
  const std::string choice = variable("KERNFIT_MPI");
  const std::string ranks = rank_count();
  const bool has_pmi = !(variable("OMPI_COMM_WORLD_SIZE") + variable("PMI_SIZE") + variable("PMIX_RANK")).empty();
  if (choice == "off" || ranks == "1" || (ranks.empty() && !has_pmi)) return std::nullopt;
  // A library that is named may have a way of its own to find the other tasks.
  if (!has_pmi && choice.empty()) {
    throw DeviceError(
        formatted("srun started {} tasks without MPI, so each would do the whole job and write the same files. "
                  "Give srun --mpi=pmix or --mpi=pmi2, or set KERNFIT_MPI=off for tasks that work apart.",
                  ranks));
  }
  return Launch{first_found(choice.empty() ? nearest_first(libraries_of_launcher()) : std::vector{choice}),
                !ranks.empty()};
}

}  // namespace kernfit::cluster
