// Where the shared parameters start. A few groups are fitted each by itself, and all as one. Every answer is then
// descended from, on a sample of the groups. While the sample leaves several minima in the running, it grows.
#pragma once

#include "fit/many/shared_sample.hpp"
#include "fit/problem/assembly.hpp"
#include "fit/search/shared_rival.hpp"
#include "fit/solve/team.hpp"

namespace kernfit::fitting::many {

struct Sharing {
  // The assembly's axes, with the shared ones held where they start.
  std::vector<Axis> held;
  // Those of them that are free.
  std::vector<int> moving;
  // How many starts there were, and how many ended there.
  int starts = 0;
  int hits = 0;
  // As the sample shows them, the lowest first.
  std::vector<SharedRival> rivals;
};

struct SharedJob {
  // Some or all of the curves, and their `groups` as for a plan.
  const Problem& problem;
  const std::vector<u64>& groups;
  // Of the whole job.
  std::size_t all_curves = groups.size() - 1;
  std::size_t all_rows = problem.rows();
  // Gives so many curves in that form. It is needed unless `problem` has them all.
  std::function<std::pair<Problem, std::vector<u64>>(std::size_t)> fetch;
};

// With a `start`, that is the only one.
Sharing find_sharing(const SharedJob& job, const std::vector<Axis>& axes, const std::vector<int>& shared,
                     const Values& start, Team& team);

}  // namespace kernfit::fitting::many
