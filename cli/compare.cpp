// kernfit compare

#include <memory>

#include "commands.hpp"
#include "common.hpp"
#include "compare_report.hpp"

namespace kernfit::cli {
namespace {

struct CompareJob {
  std::vector<std::string> paths;
  int threads = 0;
  Console console;

  int run() {
    std::vector<Curve> fits;
    fits.reserve(paths.size());
    for (const std::string& path : paths) fits.push_back(Curve::load(path));
    const Comparison comparison = compare(fits, paths);
    console.notes(comparison.notes);
    console.json ? print_json(comparison_json(comparison, fits, paths)) : print(comparison_summary(comparison, paths));
    return 0;
  }
};

}  // namespace

Command compare_command() {
  return {"compare", "Rank saved fits of the same data", [](Arguments& arguments) {
            const auto job = std::make_shared<CompareJob>();
            arguments.positional("FIT", "Two or more files that kernfit fit -o wrote", job->paths);
            add_host_flags(arguments, job->threads, job->console);
            arguments.example("kernfit compare one_rate.json two_rates.json");
            return [job] { return job->run(); };
          }};
}

}  // namespace kernfit::cli
