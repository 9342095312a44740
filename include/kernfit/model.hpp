// A trained net, or an ensemble of them, with its encoding: all that is needed to predict from a raw table.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernfit/column_list.hpp"
#include "kernfit/curve.hpp"
#include "kernfit/device.hpp"
#include "kernfit/table.hpp"

namespace kernfit {

namespace mlp {
struct ModelData;
class ModelCache;
}  // namespace mlp

enum class Task { regression, classification };

struct PredictOptions {
  /// Adds a column `p_LABEL` for each class.
  bool probabilities = false;
  /// Adds the standard deviation among an ensemble's nets: a column `NAME_spread` for each target. For classification
  /// it is that of the predicted class's probability.
  bool spread = false;
  /// Columns of the input to copy after the predictions, from `Table::verbatim` if they are there.
  ColumnList keep;
  Compute compute;
  /// `mixed` lets a GPU multiply in fp16, unless the model is in f64. Either other keeps the model's own precision.
  Precision precision = Precision::f32;
  /// For regression, adds `lower` and `upper`, which hold a new row's target with this chance. With several targets
  /// they are `NAME_lower` and `NAME_upper`. The model must have been trained with folds.
  std::optional<double> interval;
};

struct Prediction {
  /// A row for each input row. It starts with a column for each target, in the target's own units or labels. Its notes
  /// tell of categories and gaps that training never saw.
  Table table;
  /// "cpu" or "cuda:N".
  std::string device;
};

/// Immutable: copies are cheap, and threads may share one.
class Model {
 public:
  /// Throws InputError for a damaged, truncated or newer file.
  static Model load(const std::filesystem::path& path);
  /// The file appears whole or not at all.
  void save(const std::filesystem::path& path) const;
  /// Never replaces a file: if NAME.EXT is taken, it uses NAME-2.EXT, and so on. Returns the path that it wrote.
  std::filesystem::path save_as_new(const std::filesystem::path& path) const;
  /// What the file would hold.
  std::string to_bytes() const;
  static Model from_bytes(const std::string& bytes);

  Task task() const;
  /// A prediction is a weighted mean of this many nets'.
  int nets() const;
  /// The inputs after encoding, each hidden layer, and the outputs. Of a blend, those of its largest part.
  std::vector<int> layer_sizes() const;
  std::vector<std::string> targets() const;
  /// Empty for regression.
  std::vector<std::string> classes() const;
  std::vector<std::string> features() const;
  /// `options`, completed for a file to predict on: every row is kept that can be answered, a category such as "007"
  /// keeps its spelling, and a doubtful date or number is read as the training file's were.
  ReadOptions read_options(ReadOptions options = {}) const;

  /// Columns are matched by name, and others are ignored.
  Prediction predict(const Table& table, const PredictOptions& options = {}) const;
  /// The slopes of the predictions, as rows × targets (or classes) × `features()`, in the columns' own units. They are
  /// NaN for a category or a gap. The table's notes are not reported.
  std::vector<double> gradient(const Table& table, int threads = 0) const;

 private:
  friend struct mlp::ModelData;
  explicit Model(std::shared_ptr<const mlp::ModelData> data);

  std::shared_ptr<const mlp::ModelData> data_;
  std::shared_ptr<mlp::ModelCache> cache_;
};

/// Opens a trained net or a saved fit, whichever the file holds.
std::variant<Model, Curve> load_model_or_curve(const std::filesystem::path& path);

}  // namespace kernfit
