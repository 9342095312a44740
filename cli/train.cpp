// kernfit train

#include <algorithm>
#include <filesystem>
#include <memory>

#include "commands.hpp"
#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "interrupt.hpp"
#include "progress_bar.hpp"
#include "train_flags.hpp"
#include "train_report.hpp"

namespace kernfit::cli {
namespace {

namespace fs = std::filesystem;

// In the current folder: houses.csv.gz gives houses.safetensors.
fs::path name_after(const fs::path& data) {
  std::error_code unknown;
  if (data == "-" || data.string().starts_with("/dev/") || fs::is_directory(data, unknown)) return "model.safetensors";
  return (data.extension() == ".gz" ? data.stem() : data.filename()).replace_extension(".safetensors");
}

std::string progress_detail(const TrainProgress& progress) {
  const EpochRecord& epoch = progress.epoch;
  return formatted("epoch {}/{}  loss {:.4g}", epoch.epoch, progress.max_epochs, epoch.train_loss) +
         (epoch.validation_loss ? formatted("  val {:.4g}", *epoch.validation_loss) : "") +
         (epoch.test_loss ? formatted("  test {:.4g}", *epoch.test_loss) : "");
}

struct TrainJob {
  std::string data_path;
  std::string test_path;
  std::string model_path;
  std::string log_path;
  std::string plot_path;
  TrainOptions options;
  ReadOptions reading;
  Console console;

  void check() const {
    check_options(options);
    if (model_path == "-" || (console.json && (log_path == "-" || plot_path == "-"))) {
      throw OptionError("standard output is taken by the result. Name a file in place of -.");
    }
    check_format(log_path, "tab-separated text");
    check_format(plot_path, "SVG");
    check_outputs({model_path, log_path, plot_path}, {data_path, test_path});
    // A name that is taken will not be used, so what matters is whether the folder takes a new file.
    if (model_path.empty()) check_writable(name_after(data_path).replace_extension(".new.safetensors"));
  }

  // Categories and classes keep the file's own spelling.
  Table read_training_rows() {
    reading.text_columns = possible_names(options.categorical);
    if (check_options(options) == Task::classification)
      std::ranges::copy(options.target, std::back_inserter(reading.text_columns));
    return read_noisily(data_path, reading, console);
  }

  Table read_test_rows(const Table& training) {
    if (test_path.empty()) return {};
    reading.like = training.conventions;
    for (const Column& column : training.columns) {
      if (column.is_text) reading.text_columns.push_back(column.name);
    }
    return read_noisily(test_path, reading, console);
  }

  TrainResult read_and_train() {
    const Table table = read_training_rows();
    const Table test = read_test_rows(table);
    ProgressBar bar(!console.quiet);
    TrainOptions complete = options;
    if (!test_path.empty()) complete.test = &test;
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

  fs::path save(const TrainResult& result) const {
    fs::path path = model_path.empty() ? name_after(data_path) : fs::path(model_path);
    if (result.stop == Stop::interrupted) {
      if (path.string().starts_with("/dev/")) path = name_after(data_path);
      if (path.extension() == ".safetensors") path.replace_extension();
      return result.model.save_as_new(path += ".partial.safetensors");
    }
    if (model_path.empty()) return result.model.save_as_new(path);
    result.model.save(path);
    return path;
  }

  int run() {
    const Stopwatch clock;
    check();
    TrainResult result = read_and_train();
    console.notes(result.notes);
    result.notes = console.all_notes;
    const std::string saved = save(result).string();
    if (!log_path.empty()) write_loss_log(result.history, log_path);
    if (!plot_path.empty()) write_loss_plot(result, plot_path);
    result.seconds.total = clock.seconds();
    console.json ? print_json(training_json(result, saved)) : print(training_summary(result, saved));
    return result.stop == Stop::interrupted ? interrupted_status : 0;
  }
};

}  // namespace

Command train_command() {
  return {
      "train", "Train a neural net on a table", [](Arguments& arguments) {
        const auto job = std::make_shared<TrainJob>();
        arguments.positional("DATA", "Delimited text or .npy, perhaps gzipped; - is standard input", job->data_path);
        arguments.group("Files");
        arguments.text("--test", "DATA", "Rows to score on, which influence nothing [none]", job->test_path);
        arguments.text("-o,--output", "FILE", "The model [named after DATA, never replacing a file]", job->model_path);
        arguments.text("--log", "FILE", "Each epoch's losses, tab-separated [none]", job->log_path);
        arguments.text("--plot", "FILE", "The losses as an SVG chart [none]", job->plot_path);
        add_training_flags(arguments, job->options);
        add_table_flags(arguments, job->reading);
        add_common_flags(arguments, job->options.compute, job->console);
        arguments.example("kernfit train houses.csv --target price --hidden 128,128 --validation 0.1 --plot loss.svg");
        return [job] { return job->run(); };
      }};
}

}  // namespace kernfit::cli
