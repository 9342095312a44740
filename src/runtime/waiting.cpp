#include "runtime/waiting.hpp"

#include <algorithm>

#include "core/stopwatch.hpp"
#include "runtime/isa.hpp"

namespace kernfit {
namespace {

double seconds_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

void EventCount::wake() {
  // Either this sees a new sleeper, or that sleeper sees the new value.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (sleepers_.load(std::memory_order_relaxed) == 0) return;
  // Waits out a sleeper that has looked at the value and is not yet asleep.
  mutex_.lock();
  mutex_.unlock();
  raised_.notify_all();
}

bool EventCount::spin_until(u64 target, double seconds) const {
  constexpr int spins_between_clock_reads = 32;
  for (const Stopwatch clock; clock.seconds() < seconds;) {
    for (int spin = 0; spin < spins_between_clock_reads; ++spin) {
      if (value() >= target) return true;
      relax_core();
    }
  }
  return false;
}

void EventCount::sleep_until(u64 target) {
  std::unique_lock lock(mutex_);
  ++sleepers_;
  raised_.wait(lock, [&] { return value_.load() >= target; });
  --sleepers_;
}

double EventCount::wait_longer(u64 target, clockid_t raiser) {
  // Reading a CPU clock is a system call, and most waits end before it would pay.
  if (spin_until(target, spin_seconds / 10)) return 0;
  const Stopwatch wait;
  const double ran_before = seconds_on(raiser);
  if (spin_until(target, spin_seconds)) return 0;
  sleep_until(target);
  return std::max(0.0, wait.seconds() - (seconds_on(raiser) - ran_before));
}

void Backoff::record_stall(double seconds, int threads, double now) {
  // A thread that shares its core is away for half the time. On a quiet machine a lone stall is soon forgiven.
  constexpr double tolerated_share = 0.15;
  constexpr double most_excess = 2e-3;
  // Trying a full team again costs about 10 ms, so it is tried less and less often.
  constexpr double shortest_limit = 0.05;
  constexpr double longest_limit = 0.8;

  const std::scoped_lock lock(mutex_);
  excess_ = std::max(0.0, excess_ + seconds - tolerated_share * (now - last_stall_));
  last_stall_ = now;
  const bool is_limited = now < limit_ends_;
  if (excess_ < most_excess || (is_limited && threads > limit_)) return;
  excess_ = 0;
  limit_ = std::max(1, threads * 3 / 4);
  const bool has_recurred = now < limit_ends_ + longest_limit;
  if (!is_limited) limit_seconds_ = has_recurred ? std::min(2 * limit_seconds_, longest_limit) : shortest_limit;
  limit_ends_ = now + limit_seconds_;
}

}  // namespace kernfit
