// The best points of a grid or a shard, over all the ranks of a job and all its runs.
#pragma once

#include <functional>

#include "cluster/peers.hpp"
#include "fit/search/grid/job/record.hpp"

namespace kernfit::fitting {

struct SweepResult {
  // If any of it remains, the sweep was interrupted.
  SweepRecord record;
  // Of a piece that remains, the points that had been evaluated.
  u64 points_in_hand = 0;
  std::string device;
  double compile_seconds = 0;
  // The rest, from planning to the last score.
  double seconds = 0;
};

// `choose_counts` gives the size of each axis, unless a checkpoint has them.
SweepResult sweep(const Problem& problem, const SweepJob& job, Shard shard,
                  const std::function<std::vector<u64>()>& choose_counts, const FitOptions& options,
                  const cluster::Peers& peers, std::vector<std::string>& notes);

// With the best points scored here, so that their costs are this machine's.
GridSearch summarise_sweep(const Problem& problem, const SweepResult& swept, int threads);

}  // namespace kernfit::fitting
