#include "kernfit/model.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "fit/report/curve_data.hpp"
#include "io/columns.hpp"
#include "io/input_bytes.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/model/model_cache.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace {

namespace fs = std::filesystem;

// Of a row-major matrix with the shape of `predictions`, the entry in each row at `place(row)`.
template <class Place>
Column picked(std::string name, const mlp::Predictions& predictions, const std::vector<double>& matrix,
              const Place& place) {
  std::vector<double> values(predictions.rows());
  for (std::size_t row = 0; row < values.size(); ++row) values[row] = matrix[row * predictions.columns + place(row)];
  return Column::of_numbers(std::move(name), std::move(values));
}

Table prediction_table(const mlp::Encoding& encoding, const mlp::Predictions& predictions,
                       const PredictOptions& options) {
  Table table{.source = "the predictions"};
  std::unordered_set<std::string> taken;
  const auto unused = [&](std::string name) {
    while (!taken.insert(name).second) name += '_';
    return name;
  };
  const auto add = [&](const std::string& name, const std::vector<double>& matrix, const auto& place) {
    table.columns.push_back(picked(unused(name), predictions, matrix, place));
  };
  const auto add_each = [&](const std::vector<std::string>& names, const char* before, const char* after,
                            const std::vector<double>& matrix) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      add(before + names[index] + after, matrix, [&](std::size_t) { return index; });
    }
  };
  if (encoding.task() == Task::regression) {
    add_each(encoding.targets, "", "", predictions.values);
    if (options.spread) add_each(encoding.targets, "", "_spread", predictions.spreads);
    return table;
  }
  std::vector<std::int32_t> codes(predictions.rows());
  for (std::size_t row = 0; row < codes.size(); ++row) codes[row] = predictions.likeliest_class(row);
  table.columns.push_back(
      {.name = unused(encoding.targets[0]), .is_text = true, .codes = codes, .labels = encoding.classes});
  if (options.probabilities) add_each(encoding.classes, "p_", "", predictions.values);
  if (options.spread)
    add(encoding.targets[0] + "_spread", predictions.spreads, [&](std::size_t row) { return codes[row]; });
  return table;
}

Model open_model(const std::string& bytes, const fs::path& path) {
  try {
    return mlp::ModelData::as_model(std::make_shared<const mlp::ModelData>(mlp::decode_model(bytes)));
  } catch (const InputError& error) {
    throw InputError(formatted("{} cannot be opened as a model: {}", io::source_name(path), error.what()));
  }
}

}  // namespace

Model::Model(std::shared_ptr<const mlp::ModelData> data)
    : data_(std::move(data)), cache_(std::make_shared<mlp::ModelCache>(*data_)) {}

Model Model::load(const fs::path& path) { return open_model(io::read_bytes(path), path); }

std::variant<Model, Curve> load_model_or_curve(const fs::path& path) {
  const std::string bytes = io::read_bytes(path);
  if (fitting::looks_like_curve(bytes)) return fitting::open_curve(bytes, path);
  return open_model(bytes, path);
}

Model Model::from_bytes(const std::string& bytes) { return open_model(bytes, "the bytes"); }
std::string Model::to_bytes() const { return mlp::encode_model(*data_); }

void Model::save(const fs::path& path) const { write_file(path, to_bytes()); }

fs::path Model::save_as_new(const fs::path& path) const {
  const std::string bytes = to_bytes();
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
int Model::nets() const { return static_cast<int>(data_->members.size()); }
std::vector<int> Model::layer_sizes() const { return data_->net.sizes; }
std::vector<std::string> Model::classes() const { return data_->encoding.classes; }
std::vector<std::string> Model::targets() const { return data_->encoding.targets; }

std::vector<std::string> Model::features() const {
  std::vector<std::string> names(data_->encoding.features.size());
  std::ranges::transform(data_->encoding.features, names.begin(), &mlp::Feature::name);
  return names;
}

ReadOptions Model::read_options(ReadOptions options) const {
  options.like = data_->encoding.conventions;
  options.numeric_inputs.emplace();
  for (const mlp::Feature& feature : data_->encoding.features)
    (feature.is_categorical() ? options.text_columns : *options.numeric_inputs).push_back(feature.name);
  return options;
}

Prediction Model::predict(const Table& given, const PredictOptions& options) const {
  if (options.probabilities && task() == Task::regression) {
    throw OptionError("--proba is for classification, and this model predicts numbers.");
  }
  if (options.spread && nets() == 1) {
    throw OptionError("--spread needs an ensemble, and this model is one net. Train with --recipe tuned or --nets 8.");
  }
  io::check_shape(given);
  if (given.rows() > mlp::max_rows)
    throw InputError(formatted("kernfit predicts at most {} rows at once.", mlp::max_rows));
  const std::vector<const Column*> kept = io::kept_columns(given, options.keep);
  // A table that `read_options` did not read still holds the training file's marks for a gap.
  const std::vector<std::string>& marks = data_->encoding.conventions.na;
  const bool has_marks = !marks.empty() && marks != given.conventions.na;
  Table marked = has_marks ? given : Table();
  for (Column& column : marked.columns) io::mark_gaps(column, marks);
  const Table& table = has_marks ? marked : given;
  mlp::RowList rows(table.rows());
  std::iota(rows.begin(), rows.end(), 0);

  std::vector<std::string> notes;
  const mlp::FeatureEncoder features(data_->encoding, cache_->categories(), table, notes);
  const TimeEstimate estimate = mlp::estimate_prediction(data_->net, rows.size() * nets(), data_->is_double,
                                                         thread_count(options.compute.threads));
  Prediction prediction = run_on_device(options.compute, estimate, notes, [&](const Device& device) {
    const mlp::Predictions predictions = mlp::predict_rows(
        *data_, mlp::all_members(*data_),
        {table, features, rows, options.spread, cache_.get(), options.precision == Precision::mixed}, device);
    return Prediction{prediction_table(data_->encoding, predictions, options), device.name()};
  });
  prediction.table.notes = std::move(notes);
  io::append_kept(prediction.table.columns, kept);
  return prediction;
}

}  // namespace kernfit
