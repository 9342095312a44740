// Where the shared parameters start. A few groups are fitted each by itself, and all as one. Every answer is then
// descended from, on a sample of the groups.
#pragma once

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

// So many curves are looked at, and the sample is drawn from them.
constexpr std::size_t curves_for_sample = 256;

// `groups` is as for a plan, and `all_rows` counts the samples of the whole job. With a `start`, that is the only one.
Sharing find_sharing(const Problem& problem, const std::vector<u64>& groups, std::size_t all_rows,
                     const std::vector<Axis>& axes, const std::vector<int>& shared, const Values& start, Team& team);

}  // namespace kernfit::fitting::many
