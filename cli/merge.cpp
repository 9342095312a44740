// kernfit merge

#include <memory>

#include "commands.hpp"
#include "core/stopwatch.hpp"
#include "fit_outputs.hpp"
#include "interrupt.hpp"

namespace kernfit::cli {
namespace {

struct MergeJob {
  std::vector<std::string> shard_paths;
  FitOutputs outputs;
  int threads = 0;
  Console console;

  int run() {
    const Stopwatch clock;
    outputs.check_files(shard_paths, "", console);
    const Shards shards({shard_paths.begin(), shard_paths.end()});
    FitOptions options = shards.options();
    outputs.apply_to(options);
    options.cost_curves = !outputs.plot_path.empty();
    options.compute = {"cpu", threads};
    options.on_progress = [](const FitProgress&) { return !was_interrupted(); };
    defer_interrupts();
    FitResult result = shards.merge(options);
    result.seconds.total = clock.seconds();
    return outputs.deliver(std::move(result), options, console);
  }
};

}  // namespace

Command merge_command() {
  return {"merge", "Join the shards of a fit, and polish its best point", [](Arguments& arguments) {
            const auto job = std::make_shared<MergeJob>();
            arguments.positional("SHARD", "Every file that fit --shard wrote, in any order", job->shard_paths);
            job->outputs.add_flags(arguments, "The fit as JSON, for predict [none]",
                                   "Data, fit, residuals and the cost along each parameter, as SVG [none]");
            add_host_flags(arguments, job->threads, job->console);
            arguments.example("kernfit merge shard-*-of-8.json -o fit.json");
            return [job] { return job->run(); };
          }};
}

}  // namespace kernfit::cli
