#include "kernfit/model.hpp"

#include <algorithm>
#include <numeric>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "fit/curve_data.hpp"
#include "io/columns.hpp"
#include "io/input_bytes.hpp"
#include "mlp/model_data.hpp"
#include "mlp/time_estimate.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace {

namespace fs = std::filesystem;

Column output_column(std::string name, const mlp::Outputs& outputs, std::size_t index) {
  std::vector<double> values(outputs.values.size() / outputs.columns);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = outputs.row(row)[index];
  return Column::of_numbers(std::move(name), std::move(values));
}

std::vector<Column> prediction_columns(const mlp::Encoding& encoding, const mlp::Outputs& outputs, bool probabilities) {
  std::vector<Column> columns;
  if (encoding.task() == Task::regression) {
    for (const mlp::Target& target : encoding.targets)
      columns.push_back(output_column(target.name, outputs, columns.size()));
    return columns;
  }
  Column labels{.name = encoding.targets[0].name, .is_text = true, .labels = encoding.classes};
  labels.codes.resize(outputs.values.size() / outputs.columns);
  for (std::size_t row = 0; row < labels.size(); ++row) labels.codes[row] = outputs.likeliest_class(row);
  columns.push_back(std::move(labels));
  for (std::size_t index = 0; probabilities && index < outputs.columns; ++index) {
    columns.push_back(output_column("p_" + encoding.classes[index], outputs, index));
  }
  return columns;
}

Model open_model(const std::string& bytes, const fs::path& path) {
  try {
    return mlp::decode_model(bytes).into_model();
  } catch (const InputError& error) {
    throw InputError(formatted("{} cannot be opened as a model: {}", io::source_name(path), error.what()));
  }
}

}  // namespace

Model Model::load(const fs::path& path) { return open_model(io::read_bytes(path), path); }

std::variant<Model, Curve> load_model_or_curve(const fs::path& path) {
  std::string bytes = io::read_bytes(path);
  if (fitting::looks_like_curve(bytes)) return fitting::open_curve(std::move(bytes), path);
  return open_model(bytes, path);
}

void Model::save(const fs::path& path) const { write_file(path, mlp::encode_model(*data_)); }

fs::path Model::save_as_new(const fs::path& path) const {
  const std::string bytes = mlp::encode_model(*data_);
  // NAME.partial.safetensors becomes NAME-2.partial.safetensors.
  const bool is_partial = path.stem().extension() == ".partial";
  const fs::path stem = is_partial ? path.stem().stem() : path.stem();
  const std::string ending = path.filename().string().substr(stem.string().size());
  for (int number = 1;; ++number) {
    fs::path candidate = number == 1 ? path : path.parent_path() / formatted("{}-{}{}", stem.string(), number, ending);
    std::error_code unknown;
    if (fs::exists(fs::symlink_status(candidate, unknown))) continue;
    AtomicFile file(candidate);
    file.write(bytes);
    if (file.commit_if_absent()) return candidate;
  }
}

Task Model::task() const { return data_->encoding.task(); }
std::vector<int> Model::layer_sizes() const { return data_->net.sizes; }
std::vector<std::string> Model::classes() const { return data_->encoding.classes; }

std::vector<std::string> Model::targets() const {
  std::vector<std::string> names(data_->encoding.targets.size());
  std::ranges::transform(data_->encoding.targets, names.begin(), &mlp::Target::name);
  return names;
}

std::vector<std::string> Model::features() const {
  std::vector<std::string> names(data_->encoding.features.size());
  std::ranges::transform(data_->encoding.features, names.begin(), &mlp::Feature::name);
  return names;
}

ReadOptions Model::read_options(ReadOptions options) const {
  options.like = data_->encoding.conventions;
  for (const mlp::Feature& feature : data_->encoding.features) {
    if (feature.is_categorical()) options.text_columns.push_back(feature.name);
  }
  return options;
}

Prediction Model::predict(const Table& table, const PredictOptions& options) const {
  if (options.probabilities && task() == Task::regression) {
    throw OptionError("--proba is for classification, and this model predicts numbers.");
  }
  io::check_shape(table);
  const std::vector<const Column*> kept = io::kept_columns(table, options.keep);
  mlp::RowList rows(table.rows());
  std::iota(rows.begin(), rows.end(), 0);

  Prediction prediction{.table = {.source = "the predictions"}};
  std::vector<std::string>& notes = prediction.table.notes;
  const TimeEstimate estimate =
      mlp::estimate_prediction(data_->net, rows.size(), thread_count(options.compute.threads));
  const mlp::Outputs outputs = run_on_device(options.compute, estimate, notes, [&](const Device& device) {
    prediction.device = device.name();
    return mlp::predict_rows(*data_, table, rows, device, notes);
  });
  prediction.table.columns = prediction_columns(data_->encoding, outputs, options.probabilities);
  io::append_kept(prediction.table.columns, kept);
  return prediction;
}

}  // namespace kernfit
