// Sharing work among threads.
#pragma once

#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

namespace kernfit {

// The cores this process may use, by its affinity and its container's quota.
int available_cores();
// The threads to use for a `Compute::threads` setting, and never more than the cores. For 0, OMP_NUM_THREADS counts
// too: that is how schedulers and joblib share out a machine.
int thread_count(int requested);

struct IndexRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

class Barrier;

// One thread's place in a team.
struct TeamMember {
  int rank = 0;
  int size = 1;
  Barrier* barrier = nullptr;

  // Returns once every member has called it.
  void wait_for_all() const;
  // The same in two halves, so that other work can fill the wait.
  void arrive() const;
  void await_others() const;
  // Whether the team should end here, because a member keeps losing its core. Between the same two barriers, all
  // members get the same answer. A new team will be smaller.
  bool should_disband() const;
  // This member's part of `count` items, cut at multiples of `grain`.
  IndexRange share(std::size_t count, std::size_t grain = 1) const;
};

// Runs `work`, which must not throw, on up to `threads` threads. How many it gets depends on the machine's load, so no
// result may depend on the team's size. In a forked child, or within other shared work, it is the caller alone.
void run_team(int threads, const std::function<void(const TeamMember&)>& work);

// Calls `work(index, rank)` for each index below `count`, dealing them out as threads come free. `rank` is below
// `threads`. The first exception ends the work, and is thrown again here.
void parallel_for(int threads, std::size_t count, const std::function<void(std::size_t, int)>& work);

// Calls `work(range)` for `count` items, `part` of them at a time.
void in_parts(int threads, std::size_t count, std::size_t part, const std::function<void(IndexRange)>& work);

// A long column is cut into parts of this many rows for threads to share.
constexpr std::size_t rows_per_part = 1 << 14;

// The sum of `term(row)`, with the same bits on any number of threads.
template <class Term>
double sum_of_rows(int threads, std::size_t rows, const Term& term) {
  std::vector<double> sums(rows / rows_per_part + 1);
  in_parts(threads, rows, rows_per_part, [&](IndexRange own) {
    double sum = 0;
    for (std::size_t row = own.begin; row < own.end; ++row) sum += term(row);
    sums[own.begin / rows_per_part] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace kernfit
