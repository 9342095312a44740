#include "ranks.hpp"

#include <cstdio>

#include "interrupt.hpp"

namespace kernfit::cli {

int run_on_ranks(const std::string& data_path, Console& console, const std::function<int(Cluster*)>& job) {
  // Even under --quiet, as the wait may never end.
  const std::unique_ptr<Cluster> cluster =
      join_mpi([](const std::string& message) { std::fprintf(stderr, "kernfit: %s\n", message.c_str()); });
  if (!cluster) return job(nullptr);
  handle_termination();
  console.quiet |= !reports(cluster.get());
  int status = 0;
  try {
    run_together(*cluster, [&] {
      if (data_path == "-") throw OptionError("each rank reads the data itself, so name a file in place of -.");
      status = job(cluster.get());
    });
  } catch (const std::exception&) {
    // A launcher kills the job at the first failed rank, which could be before rank 0 has said why.
    if (reports(cluster.get())) throw;
  }
  return reports(cluster.get()) ? status : 0;
}

}  // namespace kernfit::cli
