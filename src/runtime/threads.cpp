#include "runtime/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <limits>
#include <vector>

#include "kernfit/error.hpp"
#include "runtime/cgroup.hpp"
#include "runtime/thread_pool.hpp"
#include "runtime/waiting.hpp"

namespace kernfit {
namespace {

Backoff team_backoff;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int cores_in_affinity() {
  // Room for the 8,192 cores that Linux can have.
  std::array<cpu_set_t, 8> cores{};
  return ::sched_getaffinity(0, sizeof(cores), cores.data()) == 0 ? CPU_COUNT_S(sizeof(cores), cores.data()) : 1;
}

}  // namespace

// Each member has a count of its own, as a shared one would make every arrival wait for a cache line.
class Barrier {
 public:
  explicit Barrier(const WorkerLease& lease) : members_(lease.threads()) {
    for (int rank = 0; rank < lease.threads(); ++rank) members_[rank].cpu_clock = lease.cpu_clock(rank);
  }

  void arrive(int rank) { members_[rank].arrivals.set(++members_[rank].round); }

  void wait(int rank) {
    Member& own = members_[rank];
    own.arrivals.wake();
    double stalled = 0;
    for (Member& other : members_) {
      if (&other != &own) stalled += other.arrivals.wait_until(own.round, other.cpu_clock);
    }
    if (stalled > 0) record_stall(stalled, own.round);
  }

  bool is_over(int rank) const { return last_round_.load(std::memory_order_relaxed) <= members_[rank].round; }

 private:
  static constexpr u64 never = std::numeric_limits<u64>::max();

  struct Member {
    EventCount arrivals;
    clockid_t cpu_clock{};
    alignas(cache_line_bytes) u64 round = 0;
  };

  void record_stall(double seconds, u64 round) {
    const auto size = static_cast<int>(members_.size());
    const double now = seconds_now();
    // All the other members report the same stall.
    team_backoff.record_stall(seconds / (size - 1), size, now);
    // Some may have left this round already, but none can leave the next before this member arrives.
    if (u64 unset = never; size > team_backoff.most_threads(now)) last_round_.compare_exchange_strong(unset, round + 1);
  }

  std::vector<Member> members_;
  std::atomic<u64> last_round_ = never;
};

int available_cores() { return std::min(cores_in_affinity(), cgroup_limits().cores.value_or(INT_MAX)); }

int thread_count(int requested) {
  if (requested < 0) throw OptionError("--threads must be 0 (one for each core) or more.");
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long wanted = requested == 0 && setting != nullptr ? std::strtol(setting, nullptr, 10) : requested;
  return wanted > 0 ? static_cast<int>(std::min<long>(wanted, available_cores())) : available_cores();
}

void TeamMember::arrive() const {
  if (size > 1) barrier->arrive(rank);
}

void TeamMember::await_others() const {
  if (size > 1) barrier->wait(rank);
}

void TeamMember::wait_for_all() const {
  arrive();
  await_others();
}

bool TeamMember::should_disband() const { return size > 1 && barrier->is_over(rank); }

IndexRange TeamMember::share(std::size_t count, std::size_t grain) const {
  if (size == 1) return {0, count};
  const std::size_t grains = divide_up(count, grain);
  const auto boundary = [&](int member) { return std::min(count, grains * member / size * grain); };
  return {boundary(rank), boundary(rank + 1)};
}

void run_team(int threads, const std::function<void(const TeamMember&)>& work) {
  const WorkerLease lease(threads > 1 ? std::min(threads, team_backoff.most_threads(seconds_now())) - 1 : 0);
  if (lease.threads() == 1) return work({});
  Barrier barrier(lease);
  const double stalled =
      lease.run([&](int rank) { work({rank, lease.threads(), &barrier}); }, WorkerLease::Latecomers::awaited);
  if (stalled > 0) team_backoff.record_stall(stalled, lease.threads(), seconds_now());
}

void parallel_for(int threads, std::size_t count, const std::function<void(std::size_t, int)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  const auto take_items = [&](int rank) {
    try {
      for (std::size_t index = next++; index < count; index = next++) work(index, rank);
    } catch (...) {
      next = count;
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  };
  const WorkerLease lease(static_cast<int>(std::min<std::size_t>(threads, count)) - 1);
  lease.run(std::cref(take_items), WorkerLease::Latecomers::skipped);
  if (failure) std::rethrow_exception(failure);
}

void in_parts(int threads, std::size_t count, std::size_t part, const std::function<void(IndexRange)>& work) {
  if (count <= part) return work({0, count});
  parallel_for(threads, divide_up(count, part),
               [&](std::size_t at, int) { work({at * part, std::min(count, (at + 1) * part)}); });
}

}  // namespace kernfit
