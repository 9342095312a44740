#include "runtime/threads.hpp"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>

#include "core/aligned_array.hpp"
#include "core/portable.hpp"
#include "kernfit/error.hpp"
#include "runtime/isa.hpp"

namespace kernfit {

// OpenMP's own barrier makes a system call each time, which would be a large part of a small training step.
class Barrier {
 public:
  void wait(int members) {
    const unsigned round = round_.load(std::memory_order_relaxed);
    if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == members) {
      arrived_.store(0, std::memory_order_relaxed);
      round_.store(round + 1, std::memory_order_release);
      return;
    }
    // Past this many spins the thread we wait for may have lost its core, so offer it ours.
    constexpr int patient_spins = 1000;
    for (int spins = 0; round_.load(std::memory_order_acquire) == round; spins = std::min(spins + 1, patient_spins)) {
      if (spins < patient_spins) {
        relax_core();
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  alignas(cache_line_bytes) std::atomic<int> arrived_ = 0;
  alignas(cache_line_bytes) std::atomic<unsigned> round_ = 0;
};

namespace {
const pid_t loading_process = ::getpid();
}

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

void TeamMember::wait_for_all() const {
  if (size > 1) barrier->wait(size);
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
  Barrier barrier;
#pragma omp parallel num_threads(threads)
  work({omp_get_thread_num(), omp_get_num_threads(), &barrier});
}

}  // namespace kernfit
