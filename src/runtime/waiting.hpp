// How threads wait for each other, and how many should work in step on a machine that has other work.
#pragma once

#include <atomic>
#include <climits>
#include <condition_variable>
#include <ctime>
#include <mutex>

#include "core/aligned_array.hpp"
#include "core/portable.hpp"

namespace kernfit {

// About what it costs to sleep and be woken, on a virtual machine.
constexpr double spin_seconds = 200e-6;

// A count that one thread raises and others wait for.
class EventCount {
 public:
  u64 value() const { return value_.load(std::memory_order_acquire); }
  // A plain store, which does not make this thread wait for a cache line. `wake` must follow.
  void set(u64 value) { value_.store(value, std::memory_order_release); }
  void wake();

  // Returns whether it reached `target` in time.
  bool spin_until(u64 target, double seconds) const;
  void sleep_until(u64 target);
  // Spins, then sleeps. Returns the seconds of that for which the raising thread, whose CPU clock is `raiser`, was not
  // running. That tells a thread without a core from one with more to do.
  double wait_until(u64 target, clockid_t raiser) { return value() >= target ? 0 : wait_longer(target, raiser); }

 private:
  double wait_longer(u64 target, clockid_t raiser);

  alignas(cache_line_bytes) std::atomic<u64> value_ = 0;
  alignas(cache_line_bytes) std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable raised_;
};

// Limits the number of threads for a while after some have kept the rest waiting for want of a core. Times are in
// seconds, on any one clock. Threads may share it.
class Backoff {
 public:
  // Takes no lock, which a forked child could find held.
  int most_threads(double now) const { return now < limit_ends_ ? limit_.load() : INT_MAX; }
  // Notes that a team of `threads` has just lost `seconds`.
  void record_stall(double seconds, int threads, double now);

 private:
  std::mutex mutex_;
  double last_stall_ = -1e9;
  // Seconds lost beyond the tolerated share.
  double excess_ = 0;
  std::atomic<int> limit_ = INT_MAX;
  std::atomic<double> limit_ends_ = -1e9;
  double limit_seconds_ = 0;
};

}  // namespace kernfit
