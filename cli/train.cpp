// kernfit train

#include <memory>

#include "commands.hpp"
#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "interrupt.hpp"
#include "progress_bar.hpp"
#include "train_files.hpp"
#include "train_flags.hpp"
#include "train_report.hpp"

namespace kernfit::cli {
namespace {

std::string progress_detail(const TrainProgress& progress) {
  const EpochRecord& epoch = progress.epoch;
  return formatted("epoch {}/{}  loss {:.4g}", epoch.epoch, progress.max_epochs, epoch.train_loss) +
         (epoch.validation_loss ? formatted("  val {:.4g}", *epoch.validation_loss) : "") +
         (epoch.test_loss ? formatted("  test {:.4g}", *epoch.test_loss) : "");
}

struct TrainJob {
  TrainingFiles files;
  std::string log_path;
  std::string plot_path;
  TrainOptions options;
  Console console;

  TrainResult read_and_train(std::optional<Task> task) {
    const auto [table, test] = files.read(options, task, console);
    ProgressBar bar(!console.quiet);
    TrainOptions complete = options;
    if (!files.test_path.empty()) complete.test = &test;
    complete.on_progress = [&](const TrainProgress& progress) {
      defer_interrupts();  // There is now a model worth saving.
      if (bar.is_due(progress.seconds)) bar.draw(progress.fraction, progress.seconds, progress_detail(progress));
      if (!was_interrupted()) return true;
      bar.wipe();
      console.note("stopping, to save the best model so far. Ctrl-C again quits without it.");
      return false;
    };
    return train(table, complete);
  }

  int run() {
    const Stopwatch clock;
    const std::optional<Task> task = check_options(options);
    check_format(log_path, "tab-separated text");
    check_format(plot_path, "SVG");
    files.check({log_path, plot_path}, console, true);
    TrainResult result = read_and_train(task);
    console.notes(result.notes);
    result.notes = console.all_notes;
    const std::string saved = files.save(result);
    if (!log_path.empty()) write_loss_log(result.history, log_path);
    if (!plot_path.empty()) write_loss_plot(result, plot_path);
    result.seconds.total = clock.seconds();
    console.json ? print_json(training_json(result, saved)) : print(training_summary(result, saved));
    return result.stop == Stop::interrupted ? interrupted_status : 0;
  }
};

}  // namespace

Command train_command() {
  return {"train", "Train neural nets on a table", [](Arguments& arguments) {
            const auto job = std::make_shared<TrainJob>();
            job->files.add_flags(arguments);
            arguments.text("--log", "FILE", "Each epoch's losses, tab-separated [none]", job->log_path);
            arguments.text("--plot", "FILE", "The losses as an SVG chart [none]", job->plot_path);
            add_training_flags(arguments, job->options);
            arguments.integer("--folds", "Each net holds out one of this many [8, more for large tables; 1: none]",
                              job->options.folds);
            add_data_flags(arguments, job->files.reading, job->options.compute, job->console);
            arguments.example("kernfit train houses.csv --target price --importance --plot loss.svg");
            return [job] { return job->run(); };
          }};
}

}  // namespace kernfit::cli
