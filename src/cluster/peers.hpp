// A process's view of the ranks that share its job. Without a cluster it is the only one.
#pragma once

#include <string>
#include <vector>

#include "kernfit/cluster.hpp"
#include "kernfit/device.hpp"

namespace kernfit::cluster {

class Peers {
 public:
  // Every rank must make one at the same point, as they find out which of them share a machine.
  explicit Peers(Cluster* cluster);

  int rank() const { return rank_; }
  int size() const { return size_; }
  // Its place among the ranks on this machine.
  int local_rank() const { return local_rank_; }
  // Unless it gives a thread count, with this rank's part of the cores.
  Compute share_of(Compute compute) const;

  // Throws if a rank has failed or left.
  std::vector<std::string> all_gather(const std::string& message) const;

 private:
  Cluster* cluster_;
  int rank_ = 0;
  int size_ = 1;
  int local_rank_ = 0;
  int ranks_on_these_cores_ = 1;
};

// How long to work before the ranks next meet, so that a short job is evened out and a long one loses little to
// waiting.
double seconds_until_meeting(double seconds_so_far);

}  // namespace kernfit::cluster
