// Where the shared parameters start. A few groups are fitted each by itself, and all as one. Every answer is then
// descended from, on a sample of the groups. While the sample leaves several minima in the running, it grows.
#pragma once

#include "fit/many/curve_source.hpp"
#include "fit/many/shared_sample.hpp"
#include "fit/problem/assembly.hpp"
#include "fit/search/shared_rival.hpp"
#include "fit/solve/team.hpp"

namespace kernfit::fitting::many {

class SampleFitter;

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
  // Whether more groups could make another minimum the best.
  bool is_in_doubt = false;
};

// Given the best of a small sample that is in doubt, it may find a start that spares the larger ones.
using Shortcut = std::function<std::optional<Sharing>(const Sharing&)>;

// `open` has the shared parameters that can take more than one value. With a `start`, that is the only one.
Sharing find_sharing(const CurveSource& source, const std::vector<Axis>& axes, const std::vector<int>& open,
                     const Values& start, const Shortcut& shortcut, Team& team);
// These two take the fitter's sample alone. The second goes on from some `starts`, and from scans.
Sharing search_sample_of(const SampleFitter& fitter, const std::vector<int>& open, Team& team);
Sharing scan_sample_of(const SampleFitter& fitter, const std::vector<int>& open, const std::vector<Values>& starts,
                       Team& team);

}  // namespace kernfit::fitting::many
