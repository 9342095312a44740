// The process's worker threads. They are not OpenMP's, whose spinning only the environment can limit, and whose every
// parallel region waits for threads that have no core.
#pragma once

#include <ctime>
#include <functional>
#include <vector>

namespace kernfit {

class Worker;

// Idle workers, lent to the calling thread while this lives. Callers on several threads share the pool, which grows
// only to the largest single request.
class WorkerLease {
 public:
  // There may be fewer than `wanted`. There are none within other leased work, or in a forked child.
  explicit WorkerLease(int wanted);
  WorkerLease(const WorkerLease&) = delete;
  WorkerLease& operator=(const WorkerLease&) = delete;
  ~WorkerLease();

  // With the caller, which has rank 0.
  int threads() const { return static_cast<int>(workers_.size()) + 1; }
  clockid_t cpu_clock(int rank) const;

  enum class Latecomers { awaited, skipped };
  // Calls `work(rank)`, which must not throw, on each thread. A latecomer is a worker that has not begun when the
  // caller is done. Returns the seconds that the caller then waited for workers without a core.
  double run(const std::function<void(int)>& work, Latecomers latecomers) const;

 private:
  std::vector<Worker*> workers_;
};

}  // namespace kernfit
