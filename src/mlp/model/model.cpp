#include "kernfit/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <unordered_set>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/report/curve_data.hpp"
#include "io/columns.hpp"
#include "io/input_bytes.hpp"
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

// Each lies as the predictions do.
struct Bounds {
  std::vector<double> lower;
  std::vector<double> upper;
};

void check_interval(const mlp::ModelData& model, double level) {
  require<OptionError>(level > 0 && level < 1, "--interval must be above 0 and below 1, such as 0.9, not {}.", level);
  require<OptionError>(model.encoding.task() == Task::regression,
                       "--interval is for numbers, and this model predicts classes. Give --proba.");
  require<OptionError>(!model.noise.empty(),
                       "--interval needs the errors of held-out rows, and this model has none. Train it again, with "
                       "the tuned recipe or with --folds.");
  const mlp::NoiseModel& noise = model.noise[0];
  require<OptionError>(level <= noise.highest_level() + 1e-12,
                       "--interval can be at most {}, as this model knows the errors of only {}.",
                       std::floor(1000 * noise.highest_level() + 1e-9) / 1000,
                       count_of(noise.residuals.size(), "held-out row"));
}

Bounds bounds_of(const mlp::ModelData& model, const mlp::FeatureEncoder& features, const mlp::Predictions& predictions,
                 double level, int threads) {
  constexpr std::size_t block = 256;
  const mlp::IntervalLevel wanted(level);
  Bounds bounds{predictions.values, predictions.values};
  parallel_for(threads, divide_up(bounds.lower.size(), block), [&](std::size_t index, int) {
    for (std::size_t at = index * block; at < std::min(bounds.lower.size(), (index + 1) * block); ++at) {
      std::tie(bounds.lower[at], bounds.upper[at]) = model.noise[at % predictions.columns].interval(
          features, at / predictions.columns, predictions.values[at], wanted);
    }
  });
  return bounds;
}

// A table that `read_options` did not read still holds the training file's marks for a gap. Empty if it has none.
std::optional<Table> with_gaps_marked(const Table& given, const mlp::Encoding& encoding) {
  io::check_shape(given);
  require<InputError>(given.rows() <= mlp::max_rows, "kernfit predicts at most {} rows at once.", mlp::max_rows);
  const std::vector<std::string>& marks = encoding.conventions.na;
  if (marks.empty() || marks == given.conventions.na) return std::nullopt;
  Table marked = given;
  for (Column& column : marked.columns) io::mark_gaps(column, marks);
  return marked;
}

mlp::RowList every_row(const Table& table) {
  mlp::RowList rows(table.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// From slopes by a sample's numbers to those by the table's own.
void to_own_units(const mlp::Encoding& encoding, const double* sample, const double* slopes, double* own) {
  for (std::size_t index = 0; index < encoding.features.size(); ++index) {
    const mlp::Feature& feature = encoding.features[index];
    if (feature.cycle == nullptr)
      own[index] =
          feature.is_categorical() || std::isnan(sample[index]) ? NAN : slopes[index] / feature.numbers.storage.spread;
    else if (!feature.cycle->is_stepped)
      own[feature.date] += slopes[index] / feature.cycle->unit_seconds;
  }
}

Table prediction_table(const mlp::Encoding& encoding, const mlp::Predictions& predictions, const Bounds& bounds,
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
    for (std::size_t target = 0; options.interval && target < encoding.targets.size(); ++target) {
      const std::string stem = encoding.targets.size() > 1 ? encoding.targets[target] + "_" : "";
      add(stem + "lower", bounds.lower, [&](std::size_t) { return target; });
      add(stem + "upper", bounds.upper, [&](std::size_t) { return target; });
    }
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
std::vector<int> Model::layer_sizes() const { return data_->members[0].net.sizes; }
std::vector<std::string> Model::classes() const { return data_->encoding.classes; }
std::vector<std::string> Model::targets() const { return data_->encoding.targets; }

std::vector<std::string> Model::features() const {
  std::vector<std::string> names(data_->encoding.columns().size());
  std::ranges::transform(data_->encoding.columns(), names.begin(), &mlp::Feature::name);
  return names;
}

ReadOptions Model::read_options(ReadOptions options) const {
  options.like = data_->encoding.conventions;
  options.numeric_inputs.emplace();
  for (const mlp::Feature& feature : data_->encoding.columns())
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
  if (options.interval) check_interval(*data_, *options.interval);
  const std::optional<Table> marked = with_gaps_marked(given, data_->encoding);
  const Table& table = marked ? *marked : given;
  const std::vector<const Column*> kept = io::kept_columns(given, options.keep);
  const mlp::RowList rows = every_row(table);

  std::vector<std::string> notes;
  const mlp::FeatureEncoder features(data_->encoding, cache_->categories(), table, notes);
  const TimeEstimate estimate = mlp::estimate_prediction(mlp::all_members(*data_), rows.size(), data_->is_double,
                                                         thread_count(options.compute.threads));
  Prediction prediction = run_on_device(options.compute, estimate, notes, [&](const Device& device) {
    const mlp::Predictions predictions = mlp::predict_rows(
        *data_, mlp::all_members(*data_),
        {table, features, rows, options.spread, cache_.get(), options.precision == Precision::mixed}, device);
    const Bounds bounds =
        options.interval ? bounds_of(*data_, features, predictions, *options.interval, device.threads) : Bounds();
    return Prediction{prediction_table(data_->encoding, predictions, bounds, options), device.name()};
  });
  prediction.table.notes = std::move(notes);
  io::append_kept(prediction.table.columns, kept);
  return prediction;
}

std::vector<double> Model::gradient(const Table& given, int threads) const {
  const mlp::Encoding& encoding = data_->encoding;
  const std::optional<Table> marked = with_gaps_marked(given, encoding);
  const Table& table = marked ? *marked : given;
  std::vector<std::string> notes;
  const mlp::Samples<double> samples =
      mlp::FeatureEncoder(encoding, cache_->categories(), table, notes).encode<double>(every_row(table), 0, 1);
  const std::size_t outputs = std::max(encoding.targets.size(), encoding.classes.size());
  const std::size_t columns = encoding.columns().size();
  const std::size_t width = samples.width;
  std::vector<double> gradient(samples.rows * outputs * columns);
  parallel_for(thread_count(threads), samples.rows, [&](std::size_t row, int) {
    const std::span sample = samples.features().subspan(row * width, width);
    std::vector<double> slopes(outputs * width);
    cache_->precise().add_slopes(sample, slopes);
    mlp::add_trend_slopes(data_->trend, sample, slopes);
    for (std::size_t output = 0; output < outputs; ++output)
      to_own_units(encoding, sample.data(), &slopes[output * width], &gradient[(row * outputs + output) * columns]);
  });
  return gradient;
}

}  // namespace kernfit
