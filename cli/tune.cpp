// kernfit tune

#include <memory>

#include "commands.hpp"
#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "interrupt.hpp"
#include "progress_bar.hpp"
#include "ranks.hpp"
#include "train_files.hpp"
#include "train_flags.hpp"
#include "tune_report.hpp"

namespace kernfit::cli {
namespace {

struct TuneJob {
  TrainingFiles files;
  std::string table_path;
  std::string plot_path;
  std::string checkpoint_path;
  bool no_halving = false;
  bool no_model = false;
  std::size_t top = 10;
  TuneOptions options;
  Console console;

  void check_files() const {
    if (no_model && !(files.model_path.empty() && files.test_path.empty() && !options.training.importance)) {
      throw OptionError("-o, --test and --importance are for the winner's model, so they do not go with --no-model.");
    }
    if (checkpoint_path == "-") throw OptionError("--checkpoint needs a file, which it also reads.");
    check_format(table_path, "CSV");
    check_format(plot_path, "SVG");
    files.check({table_path, plot_path, checkpoint_path}, console, !no_model);
  }

  TuneResult read_and_tune(std::optional<Task> task) {
    const auto [table, test] = files.read(options.training, task, console);
    ProgressBar bar(!console.quiet);
    TuneOptions complete = options;
    if (!files.test_path.empty()) complete.training.test = &test;
    complete.on_progress = [&](const TuneProgress& progress) {
      defer_interrupts();  // There may now be results worth showing.
      if (bar.is_due(progress.seconds)) {
        bar.draw(progress.fraction, progress.seconds,
                 progress.is_training_winner ? "training the winner"
                 : progress.best_score       ? formatted("best {:.4f}", *progress.best_score)
                                             : "searching");
      }
      if (!was_interrupted()) return true;
      bar.wipe();
      console.note("stopping, to show the results so far. Ctrl-C again quits without them.");
      return false;
    };
    return tune(table, complete);
  }

  int run(Cluster* cluster) {
    const Stopwatch clock;
    options.cluster = cluster;
    options.halving = !no_halving;
    options.train_winner = !no_model;
    options.checkpoint = checkpoint_path;
    const std::optional<Task> task = check_options(options);
    if (reports(cluster)) check_files();
    TuneResult result = read_and_tune(task);
    if (!reports(cluster)) return 0;
    console.notes(result.notes);
    result.notes = console.all_notes;
    const std::string saved = result.winner ? files.save(*result.winner) : "";
    if (!table_path.empty()) write_table(trials_table(result), table_path, table_path.ends_with(".tsv") ? '\t' : ',');
    if (!plot_path.empty()) write_tuning_plot(result, plot_path);
    result.seconds.total = clock.seconds();
    console.json ? print_json(tuning_json(result, saved)) : print(tuning_summary(result, top, saved));
    if (!result.was_interrupted) return result.winner || no_model ? 0 : 1;
    if (!checkpoint_path.empty()) console.note("the same command goes on from here.");
    return interrupted_status;
  }

  void add_search_flags(Arguments& arguments) {
    arguments.text("--table", "FILE", "Every setting's scores, as CSV [none]", table_path);
    arguments.text("--plot", "FILE", "The scores along each axis, as an SVG chart [none]", plot_path);
    arguments.text("--checkpoint", "FILE", "Save results here as they come, and resume from it [none]",
                   checkpoint_path);
    arguments.flag("--no-model", "Only search; do not train the winner", no_model);
    arguments.group("The search");
    arguments.option("--param", "AXIS",
                     "An option and its values: rate=1e-4:1e-1:8:log, dropout=0,0.1, 'hidden=64|128,128'",
                     [this](const std::string& text) { options.axes.push_back(TuneAxis::parse(text)); });
    arguments.integer("--folds", "Each setting is scored on this many [5]", options.folds);
    arguments.option("--trials", "N", "Try only this many settings, drawn at random [0: all]",
                     [this](const std::string& text) { options.trials = parse_count("--trials", text, SIZE_MAX); });
    arguments.flag("--no-halving", "Run every setting in full, even if there are 24 or more", no_halving);
    arguments.option("--top", "N", "The length of the leaderboard [10]",
                     [this](const std::string& text) { top = parse_count("--top", text, SIZE_MAX); });
  }
};

}  // namespace

Command tune_command() {
  return {"tune", "Choose training options by cross-validation, and train the winner", [](Arguments& arguments) {
            const auto job = std::make_shared<TuneJob>();
            job->files.add_flags(arguments);
            job->add_search_flags(arguments);
            add_training_flags(arguments, job->options.training);
            add_data_flags(arguments, job->files.reading, job->options.training.compute, job->console);
            arguments.example(
                "kernfit tune houses.csv --target price --param rate=1e-4:1e-1:8:log --param 'hidden=64|128,128'");
            return [job] {
              return run_on_ranks(job->files.data_path, job->console,
                                  [&](Cluster* cluster) { return job->run(cluster); });
            };
          }};
}

}  // namespace kernfit::cli
