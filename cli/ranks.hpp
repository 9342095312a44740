// Running a command as one of the ranks that mpirun started.
#pragma once

#include <functional>

#include "common.hpp"

namespace kernfit::cli {

// Gives `job` the cluster, or null without one. Only rank 0 speaks, and it alone has an exit status other than 0.
int run_on_ranks(const std::string& data_path, Console& console, const std::function<int(Cluster*)>& job);

inline bool reports(const Cluster* cluster) { return cluster == nullptr || cluster->rank() == 0; }

}  // namespace kernfit::cli
