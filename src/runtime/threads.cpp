#include "runtime/threads.hpp"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "core/aligned_array.hpp"
#include "core/portable.hpp"
#include "kernfit/error.hpp"
#include "runtime/isa.hpp"

namespace kernfit {

// OpenMP's own barrier makes a system call each time, which would be a large part of a small training step.
class Barrier {
 public:
  explicit Barrier(int members) : arrivals_(members) {}

  // A plain store, which unlike a shared counter does not make this thread wait for a cache line.
  void arrive(int rank) { arrivals_[rank].shown.store(++arrivals_[rank].own, std::memory_order_release); }

  void wait(int rank, int members) const {
    // Past this many spins the thread we wait for may have lost its core, so offer it ours.
    constexpr int patient_spins = 1000;
    for (int other = 0, spins = 0; other < members;) {
      if (other == rank || arrivals_[other].shown.load(std::memory_order_acquire) >= arrivals_[rank].own) {
        ++other;
      } else if (spins < patient_spins) {
        ++spins;
        relax_core();
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  struct Count {
    alignas(cache_line_bytes) std::atomic<u64> shown = 0;
    alignas(cache_line_bytes) u64 own = 0;
  };
  std::vector<Count> arrivals_;
};

namespace {

// A child that loads this library after its fork may have inherited libgomp from another. Linux flags such a process.
bool is_forked_child() {
  constexpr unsigned long forked_and_not_replaced = 0x40;
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status);
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < 6; ++field) fields >> skipped;
  unsigned long flags = 0;
  return fields >> flags && (flags & forked_and_not_replaced) != 0;
}

const pid_t loading_process = is_forked_child() ? 0 : ::getpid();

}  // namespace

int available_cores() {
  const int cores = omp_get_num_procs();
  long quota = 0;
  long period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && quota > 0 && period > 0) {
    return static_cast<int>(std::min<long>(cores, divide_up(quota, period)));
  }
  return cores;
}

int thread_count(int requested) {
  if (requested < 0) throw OptionError("--threads must be 0 (one for each core) or more.");
  return std::min(requested == 0 ? omp_get_max_threads() : requested, available_cores());
}

void TeamMember::arrive() const {
  if (size > 1) barrier->arrive(rank);
}

void TeamMember::await_others() const {
  if (size > 1) barrier->wait(rank, size);
}

void TeamMember::wait_for_all() const {
  arrive();
  await_others();
}

IndexRange TeamMember::share(std::size_t count, std::size_t grain) const {
  if (size == 1) return {0, count};
  const std::size_t grains = divide_up(count, grain);
  const auto boundary = [&](int member) { return std::min(count, grains * member / size * grain); };
  return {boundary(rank), boundary(rank + 1)};
}

void run_team(int threads, const std::function<void(const TeamMember&)>& work) {
  if (threads <= 1 || ::getpid() != loading_process) {
    work({});
    return;
  }
  Barrier barrier(threads);
#pragma omp parallel num_threads(threads)
  work({omp_get_thread_num(), omp_get_num_threads(), &barrier});
}

void parallel_for(int threads, std::size_t count, const std::function<void(std::size_t, int)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  run_team(static_cast<int>(std::min<std::size_t>(threads, count)), [&](const TeamMember& member) {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index, member.rank);
    } catch (...) {
      next = count;
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kernfit
