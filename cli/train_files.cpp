#include "train_files.hpp"

#include <algorithm>
#include <filesystem>

namespace kernfit::cli {
namespace {

namespace fs = std::filesystem;

// In the current folder: houses.csv.gz gives houses.safetensors.
fs::path name_after(const fs::path& data) {
  std::error_code unknown;
  if (data == "-" || data.string().starts_with("/dev/") || fs::is_directory(data, unknown)) return "model.safetensors";
  return (data.extension() == ".gz" ? data.stem() : data.filename()).replace_extension(".safetensors");
}

}  // namespace

void TrainingFiles::add_flags(Arguments& arguments) {
  arguments.positional("DATA", "Delimited text, .xlsx or .npy, perhaps gzipped; - is standard input", data_path);
  arguments.group("Files");
  arguments.text("--test", "DATA", "Rows to score the model on, which influence nothing [none]", test_path);
  arguments.text("-o,--output", "FILE", "The model [named after DATA, never replacing a file]", model_path);
}

void TrainingFiles::check(std::vector<std::string> reports, const Console& console, bool writes_model) const {
  if (model_path == "-" || (console.json && std::ranges::count(reports, "-") > 0)) {
    throw OptionError("standard output is taken by the result. Name a file in place of -.");
  }
  reports.insert(reports.begin(), model_path);
  check_outputs(reports, {data_path, test_path});
  // A name that is taken will not be used, so what matters is whether the folder takes a new file.
  if (writes_model && model_path.empty()) check_writable(name_after(data_path).replace_extension(".new.safetensors"));
}

TrainingFiles::Tables TrainingFiles::read(const TrainOptions& options, std::optional<Task> task,
                                          Console& console) const {
  // Categories, groups and classes keep the file's own spelling.
  ReadOptions adapted = reading;
  adapted.text_columns = possible_names(options.categorical);
  if (!options.group.empty() && options.features.empty()) adapted.text_columns.push_back(options.group);
  if (task == Task::classification) std::ranges::copy(options.target, std::back_inserter(adapted.text_columns));
  Tables tables{read_noisily(data_path, adapted, console)};
  if (test_path.empty()) return tables;
  adapted.like = tables.data.conventions;
  for (const Column& column : tables.data.columns) {
    if (column.is_text) adapted.text_columns.push_back(column.name);
  }
  tables.test = read_noisily(test_path, adapted, console);
  return tables;
}

std::string TrainingFiles::save(const TrainResult& result) const {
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

}  // namespace kernfit::cli
