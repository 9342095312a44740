#include "runtime/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <memory>
#include <system_error>
#include <thread>

#include "runtime/waiting.hpp"

namespace kernfit {
namespace {

// A fork copies no threads, and the child is usually one of many that share the cores.
const pid_t loading_process = ::getpid();
thread_local bool is_in_leased_work = false;

clockid_t cpu_clock_of(pthread_t thread) {
  clockid_t clock = CLOCK_MONOTONIC;
  ::pthread_getcpuclockid(thread, &clock);
  return clock;
}

}  // namespace

// A thread that runs until the process ends. Only its lease's holder calls it.
class Worker {
 public:
  Worker() {
    std::thread thread([this] { serve(); });
    clock_ = cpu_clock_of(thread.native_handle());
    thread.detach();
  }

  clockid_t cpu_clock() const { return clock_; }

  void offer(const std::function<void(int)>& work, int rank) {
    rank_ = rank;
    caller_core_.store(::sched_getcpu(), std::memory_order_relaxed);
    work_ = &work;
    offers_.set(offers_.value() + 1);
    offers_.wake();
  }

  // Returns false if it has begun.
  bool withdraw() { return work_.exchange(nullptr) != nullptr; }
  double await_work() { return finished_.wait_until(++awaited_, clock_); }

  bool is_lent = false;

 private:
  [[noreturn]] void serve() {
    is_in_leased_work = true;
    for (u64 seen = 0;;) {
      // Spinning on the caller's core would hold up the very work that it waits for.
      const bool may_spin = ::sched_getcpu() != caller_core_.load(std::memory_order_relaxed);
      if (!may_spin || !offers_.spin_until(seen + 1, spin_seconds)) offers_.sleep_until(seen + 1);
      seen = offers_.value();
      if (const auto* work = work_.exchange(nullptr)) {
        (*work)(rank_);
        finished_.set(finished_.value() + 1);
        finished_.wake();
      }
    }
  }

  EventCount offers_;
  EventCount finished_;
  std::atomic<const std::function<void(int)>*> work_ = nullptr;
  std::atomic<int> caller_core_ = -1;
  int rank_ = 0;
  u64 awaited_ = 0;
  clockid_t clock_{};
};

namespace {

struct WorkerPool {
  std::mutex mutex;
  std::vector<std::unique_ptr<Worker>> workers;

  void grow_to(std::size_t count) {
    workers.reserve(count);
    try {
      while (workers.size() < count) workers.push_back(std::make_unique<Worker>());
    } catch (const std::system_error&) {
      return;  // The system allows no more threads. The work is the same on fewer.
    }
  }
};

WorkerPool& worker_pool() {
  // Never freed: its threads outlive the statics.
  static WorkerPool& pool = *new WorkerPool;
  return pool;
}

}  // namespace

WorkerLease::WorkerLease(int wanted) {
  if (wanted < 1 || is_in_leased_work || ::getpid() != loading_process) return;
  workers_.reserve(wanted);
  WorkerPool& pool = worker_pool();
  const std::scoped_lock lock(pool.mutex);
  pool.grow_to(wanted);
  // Always in one order, so that a rank finds its data in the cache where it left it.
  for (const std::unique_ptr<Worker>& worker : pool.workers) {
    if (worker->is_lent || threads() > wanted) continue;
    worker->is_lent = true;
    workers_.push_back(worker.get());
  }
}

WorkerLease::~WorkerLease() {
  if (workers_.empty()) return;
  const std::scoped_lock lock(worker_pool().mutex);
  for (Worker* worker : workers_) worker->is_lent = false;
}

clockid_t WorkerLease::cpu_clock(int rank) const {
  return rank == 0 ? cpu_clock_of(::pthread_self()) : workers_[rank - 1]->cpu_clock();
}

double WorkerLease::run(const std::function<void(int)>& work, Latecomers latecomers) const {
  if (workers_.empty()) {
    work(0);
    return 0;
  }
  for (int rank = 1; rank < threads(); ++rank) workers_[rank - 1]->offer(work, rank);
  is_in_leased_work = true;
  work(0);
  is_in_leased_work = false;
  double stalled = 0;
  for (Worker* worker : workers_) {
    if (latecomers == Latecomers::awaited || !worker->withdraw()) stalled += worker->await_work();
  }
  return stalled;
}

}  // namespace kernfit
