// kernfit predict

#include <memory>

#include "commands.hpp"
#include "common.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "runtime/devices.hpp"

namespace kernfit::cli {
namespace {

struct PredictJob {
  std::string model_path;
  std::string data_path;
  std::string output_path;
  PredictOptions options;
  std::optional<double> confidence;
  ReadOptions reading;
  Console console;

  Prediction predict_with(const Model& model) {
    if (confidence) throw OptionError("--confidence is for a saved fit, and this is a trained net. Give --interval.");
    return model.predict(read_noisily(data_path, model.read_options(reading), console), options);
  }

  Prediction predict_with(const Curve& curve) {
    if (options.probabilities) throw OptionError("--proba is for a classifier, and this is a saved fit.");
    if (options.spread) throw OptionError("--spread is for an ensemble of nets. A saved fit gives its band unasked.");
    check_compute(options.compute);
    if (confidence && options.interval)
      throw OptionError("give --confidence for the curve, or --interval for a new measurement, not both.");
    const CurveOptions band{confidence.value_or(CurveOptions().confidence), options.keep, options.interval};
    return {curve.predict(read_noisily(data_path, curve.read_options(reading), console), band), "cpu"};
  }

  int run() {
    check_format(output_path, "CSV");
    check_outputs({output_path}, {model_path, data_path});
    reading.verbatim_columns = possible_names(options.keep);
    const Prediction prediction =
        std::visit([&](const auto& model) { return predict_with(model); }, load_model_or_curve(model_path));
    const Table& table = prediction.table;
    console.notes(table.notes);

    const bool to_file = !output_path.empty() && output_path != "-";
    if (to_file) {
      write_table(table, output_path, output_path.ends_with(".tsv") ? '\t' : ',');
    }
    if (console.json) {
      Json report{{"rows", table.rows()}, {"device", prediction.device}, {"notes", console.all_notes}};
      if (!to_file) report["columns"] = columns_json(table);
      print_json(report);
      return 0;
    }
    if (!to_file) write_table(table, "-");
    console.note(formatted("predicted {} on {}.", count_of(table.rows(), "row"), prediction.device));
    return 0;
  }
};

}  // namespace

Command predict_command() {
  return {"predict", "Predict for each row of a table, with a trained net or a saved fit", [](Arguments& arguments) {
            const auto job = std::make_shared<PredictJob>();
            arguments.positional("MODEL", "A file that kernfit train or kernfit fit -o wrote", job->model_path);
            arguments.positional("DATA", "A table with the model's columns, in any order; - is standard input",
                                 job->data_path);
            arguments.text("-o,--output", "FILE", "Where to write the CSV [standard output]", job->output_path);
            arguments.flag("--proba", "Add each class's probability", job->options.probabilities);
            arguments.flag("--spread", "Add the standard deviation among an ensemble's nets", job->options.spread);
            arguments.number("--confidence", "The level of a saved fit's band [0.95]", job->confidence);
            arguments.number("--interval", "Add lower and upper, which hold a new measurement with this chance [none]",
                             job->options.interval);
            arguments.list("--keep", "Columns of DATA to copy after the predictions [none]", job->options.keep);
            add_data_flags(arguments, job->reading, job->options.compute, job->console);
            arguments.example("kernfit predict houses.safetensors new.csv --keep id -o prices.csv");
            return [job] { return job->run(); };
          }};
}

}  // namespace kernfit::cli
