// MPI through its binary interfaces, so that one build runs under Open MPI, under the MPICH family, and without either.
#include <chrono>
#include <climits>
#include <future>
#include <numeric>
#include <thread>

#include "cluster/launcher.hpp"
#include "core/format.hpp"
#include "kernfit/cluster.hpp"
#include "kernfit/error.hpp"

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

// Calling a library with the handles of another interface would crash. Each interface has a symbol that marks it.
std::unique_ptr<Cluster> start_mpi(const SharedLibrary& library) {
  if (library.has("ompi_mpi_comm_world")) {
    const Constants<void*> constants{library.find<char>("ompi_mpi_comm_world"), library.find<char>("ompi_mpi_byte"),
                                     nullptr};
    return std::make_unique<MpiCluster<void*>>(library, constants);
  }
  if (library.has("MPIR_Dup_fn")) {
    return std::make_unique<MpiCluster<int>>(library,
                                             Constants<int>{0x44000000, 0x4c00010d, reinterpret_cast<void*>(1)});
  }
  throw DeviceError(
      formatted("{} has the binary interface of neither Open MPI nor MPICH. Set KERNFIT_MPI to a libmpi.so.40 "
                "or libmpi.so.12, or to off for ranks that work apart.",
                library.file()));
}

}  // namespace

std::unique_ptr<Cluster> join_mpi() { return join_mpi({}); }

std::unique_ptr<Cluster> join_mpi(const std::function<void(const std::string&)>& on_delay) {
  const std::optional<cluster::Launch> launch = cluster::find_launch();
  if (!launch) return nullptr;

  // MPI's start waits for every rank and cannot be given up, so another thread keeps the time.
  std::future<void> timer;
  // Its end, however this function returns, stops the timer.
  std::promise<void> joining;
  if (on_delay) {
    timer = std::async(std::launch::async, [&on_delay, ended = joining.get_future()] {
      if (ended.wait_for(std::chrono::seconds(10)) == std::future_status::ready) return;
      on_delay(
          "still waiting for the other MPI ranks. Each must run the same kernfit command. If only some do, set "
          "KERNFIT_MPI=off.");
    });
  }
  std::unique_ptr<Cluster> cluster = start_mpi(launch->mpi);
  // A library that does not suit its launcher starts each process as a job of its own.
  if (cluster->size() == 1 && launch->has_several_ranks) {
    throw DeviceError(
        "MPI sees one rank where its launcher started several. Set KERNFIT_MPI to that launcher's library, "
        "and give srun an --mpi that suits it. For ranks that work apart, set KERNFIT_MPI=off.");
  }
  return cluster;
}

}  // namespace kernfit
