#include "ranks.hpp"

namespace kernfit::cli {

int run_on_ranks(Console& console, const std::function<int(Cluster*)>& job) {
  const std::unique_ptr<Cluster> cluster = join_mpi();
  if (!cluster) return job(nullptr);
  console.quiet |= !reports(cluster.get());
  int status = 0;
  try {
    run_together(*cluster, [&] { status = job(cluster.get()); });
  } catch (const std::exception&) {
    // A launcher kills the job at the first failed rank, which could be before rank 0 has said why.
    if (reports(cluster.get())) throw;
  }
  return reports(cluster.get()) ? status : 0;
}

}  // namespace kernfit::cli
