// Some models have two equally good answers that no known symmetry relates, as a Fano line has at q and at -1/q. The
// maps would be speckled unless all the curves took the same branch.
#pragma once

#include <optional>

#include "fit/search/symmetry.hpp"
#include "fit/solve/batch.hpp"
#include "fit/solve/plan.hpp"

namespace kernfit::fitting::many {

struct Branches {
  // The parameters that differ between them, as a mask of slots.
  u64 differing = 0;
  // The pilots' answers on the branch with the fewest negative values, or else where one of those is lowest, as a
  // pool's points.
  std::vector<double> points;
};

// `ends` has where each of `starts` starts on a pilot ended, for the first few pilots in turn. Nothing unless a third
// of them show two branches.
std::optional<Branches> find_branches(const batch::Plan& plan, const Symmetries& symmetries,
                                      const batch::Findings& pilots, const batch::Findings& ends, std::size_t starts);

}  // namespace kernfit::fitting::many
