// A whole fit of many curves that may share parameters.
#pragma once

#include "fit/many/runner.hpp"

namespace kernfit::fitting::many {

struct SharedFit {
  // Where it began.
  Sharing sharing;
  FitMaps maps;
};

// It starts from the best that a sample shows, and again if the curves that then fit worst want another minimum. The
// other arguments are as for a Runner.
SharedFit fit_shared(Assembly assembly, const std::vector<u64>& groups, const std::vector<int>& shared,
                     const Workload& work, const FitOptions& options, const std::vector<std::string>& offset_hints,
                     Team& team);

}  // namespace kernfit::fitting::many
