// Sharing one job among processes. docs/clusters.md shows how.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace kernfit {

/// The processes, or ranks, of a job. Each makes the same calls with the same data.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// From 0 to `size() - 1`.
  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Waits until every rank has called it, and returns their messages in the order of the ranks.
  virtual std::vector<std::string> all_gather(const std::string& message) = 0;
};

/// The ranks that mpirun or srun started. It is null without a launcher or with one rank, and then MPI is not loaded.
/// If this call starts MPI, destroying the result ends it. Throws DeviceError if there are several ranks and no MPI
/// library that can join them.
std::unique_ptr<Cluster> join_mpi();
/// The same, but if some ranks have not joined after 10 seconds, another thread calls `on_delay` with a message for the
/// user. The wait goes on, as a large job can be slow to start.
std::unique_ptr<Cluster> join_mpi(const std::function<void(const std::string&)>& on_delay);

/// Runs `work` on each rank. If it throws on any, this throws on all, where they would otherwise wait for ever.
void run_together(Cluster& cluster, const std::function<void()>& work);

}  // namespace kernfit
