// MPI through its binary interfaces, so that one build runs under Open MPI, under the MPICH family, and without either.
#include <unistd.h>

#include <chrono>
#include <climits>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "core/format.hpp"
#include "kernfit/cluster.hpp"
#include "kernfit/error.hpp"
#include "runtime/shared_library.hpp"

namespace kernfit {
namespace {

// Open MPI's handles are addresses, and MPICH's are numbers that its interface fixes.
template <class Handle>
struct Constants {
  Handle world;
  Handle byte;
  void* ignored_status;
};

template <class Handle>
class MpiCluster : public Cluster {
 public:
  MpiCluster(SharedLibrary library, Constants<Handle> constants) : library_(std::move(library)), constants_(constants) {
    int is_started = 0;
    call("MPI_Initialized", &is_started);
    constexpr int only_this_thread_calls = 1;
    int granted = 0;
    if (is_started == 0) call("MPI_Init_thread", nullptr, nullptr, only_this_thread_calls, &granted);
    if (is_started == 0) finalize_ = library_.find<int()>("MPI_Finalize");
    call("MPI_Comm_rank", constants.world, &rank_);
    call("MPI_Comm_size", constants.world, &size_);
  }
  MpiCluster(const MpiCluster&) = delete;
  MpiCluster& operator=(const MpiCluster&) = delete;
  ~MpiCluster() override {
    if (finalize_ != nullptr) finalize_();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<std::string> all_gather(const std::string& message) override {
    const auto [world, byte, ignored_status] = constants_;
    const auto length = static_cast<int>(std::min<std::size_t>(message.size(), INT_MAX));
    constexpr int length_bytes = sizeof(length);
    std::vector<int> lengths(size_);
    Handle request{};
    call("MPI_Iallgather", &length, length_bytes, byte, lengths.data(), length_bytes, byte, world, &request);
    // MPI's own wait spins, which would take a core from a rank that is still at work.
    for (int is_done = 0; call("MPI_Test", &request, &is_done, ignored_status), is_done == 0;) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }

    const auto total = std::reduce(lengths.begin(), lengths.end(), std::size_t{0});
    if (total >= INT_MAX) throw Error("the ranks' messages come to more than 2 GB. Use fewer ranks, or a lower --top.");
    std::vector<int> starts(size_);
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    std::string all(total, '\0');
    call("MPI_Allgatherv", message.data(), length, byte, all.data(), lengths.data(), starts.data(), byte, world);
    std::vector<std::string> messages(size_);
    for (int rank = 0; rank < size_; ++rank) messages[rank] = all.substr(starts[rank], lengths[rank]);
    return messages;
  }

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const int status = library_.find<int(Arguments...)>(name)(arguments...);
    if (status != 0) throw Error(formatted("{} failed with error {}.", name, status));
  }

  SharedLibrary library_;
  Constants<Handle> constants_;
  int (*finalize_)() = nullptr;
  int rank_ = 0;
  int size_ = 1;
};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// The files to try, or none if no launcher started several ranks.
std::vector<std::string> libraries_of_launcher() {
  const std::string open_mpi = "libmpi.so.40";
  const auto are_many = [](const std::string& count) { return !count.empty() && count != "1"; };
  if (const std::string count = variable("OMPI_COMM_WORLD_SIZE"); !count.empty()) {
    return are_many(count) ? std::vector{open_mpi} : std::vector<std::string>();
  }
  if (are_many(variable("PMI_SIZE"))) return {"libmpi.so.12", "libmpich.so.12", open_mpi};
  if (!variable("PMIX_RANK").empty() && variable("SLURM_STEP_NUM_TASKS") != "1") {
    return {open_mpi, "libmpi.so.12", "libmpich.so.12"};
  }
  return {};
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

std::unique_ptr<Cluster> join_mpi() {
  const std::string choice = variable("KERNFIT_MPI");
  const std::vector<std::string> files = libraries_of_launcher();
  if (choice == "off" || files.empty()) return nullptr;
  const SharedLibrary library = first_found(choice.empty() ? nearest_first(files) : std::vector{choice});
  std::unique_ptr<Cluster> cluster;
  if (library.has("ompi_mpi_comm_world")) {
    const Constants<void*> constants{library.find<char>("ompi_mpi_comm_world"), library.find<char>("ompi_mpi_byte"),
                                     nullptr};
    cluster = std::make_unique<MpiCluster<void*>>(library, constants);
  } else {
    const Constants<int> constants{0x44000000, 0x4c00010d, reinterpret_cast<void*>(1)};
    cluster = std::make_unique<MpiCluster<int>>(library, constants);
  }
  // A library that does not suit its launcher starts each process as a job of its own.
  if (cluster->size() == 1 && !(variable("OMPI_COMM_WORLD_SIZE") + variable("PMI_SIZE")).empty()) {
    throw DeviceError(
        "MPI sees one rank where its launcher started several. Set KERNFIT_MPI to that launcher's library.");
  }
  return cluster;
}

}  // namespace kernfit
