// How a table's columns become samples, and each net's samples its own numbers. It is stored in the model file.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "io/column_names.hpp"
#include "kernfit/model.hpp"
#include "mlp/data/calendar.hpp"
#include "mlp/engine/data_view.hpp"

namespace kernfit::mlp {

// Gives (value - offset) / spread, or always 0 with a spread of 0.
struct Scaling {
  double offset = 0;
  double spread = 1;

  double apply(double value) const { return spread == 0 ? 0 : (value - offset) / spread; }
  double undo(double scaled) const { return scaled * spread + offset; }
};

// What is known of a column of numbers before any net looks at it.
struct NumberColumn {
  // Brings the numbers to a size at which f32 keeps the digits that vary.
  Scaling storage;
  double least = 0;
  double most = 0;

  // A number that is further outside those may be in another unit.
  double margin() const { return 3 * (most - least); }
};

// A column of the samples.
struct Feature {
  std::string name;
  // Empty for a numeric feature.
  std::vector<std::string> categories;
  NumberColumn numbers;
  // These two tell of the training table: it had gaps here, or more categories than were kept.
  bool has_gaps = false;
  bool has_rare_categories = false;
  bool is_date = false;
  // If set, this is the place in that cycle of the feature numbered `date`, whose name it has.
  const Cycle* cycle = nullptr;
  std::size_t date = 0;

  bool is_categorical() const { return !categories.empty(); }
};

// What all the nets of a model share.
struct Encoding {
  // Those with a cycle come last.
  std::vector<Feature> features;
  std::vector<std::string> targets;
  // Empty for regression.
  std::vector<std::string> classes;
  // Those of the training file.
  Conventions conventions;

  Task task() const { return classes.empty() ? Task::regression : Task::classification; }
  // Two classes share one output, the log-odds of the second.
  int outputs() const;
  // The features that are a table's own columns.
  std::span<const Feature> columns() const;
};

// What one net learned about the numbers from its own training rows.
struct InputTransform {
  Rules<double> inputs;
  // From each target's own units to the net's.
  std::vector<Scaling> targets;
};

// A cell as the samples hold it. Throws InputError if Real cannot. A gap stays NaN.
template <class Real>
Real stored_number(const Scaling& storage, const Table& table, const Column& column, std::size_t row);

// One for each feature.
using CategoryIndexes = std::vector<io::NameIndex>;
CategoryIndexes index_categories(const Encoding& encoding);

// An encoding's features, matched to the columns of one table.
class FeatureEncoder {
 public:
  // Throws if a feature is absent or of the wrong kind. Adds notes on values that training never saw.
  FeatureEncoder(const Encoding& encoding, const CategoryIndexes& indexes, const Table& table,
                 std::vector<std::string>& notes);
  FeatureEncoder(const FeatureEncoder&) = delete;
  FeatureEncoder& operator=(const FeatureEncoder&) = delete;
  ~FeatureEncoder() = default;

  std::size_t size() const { return sources_.size(); }
  // For a categorical feature, each row's category as the samples hold it.
  const std::vector<float>& categories(std::size_t feature) const { return sources_[feature].categories; }
  const Column& column(std::size_t feature) const { return *sources_[feature].column; }
  // A number in its own units, or a category's number.
  double value(std::size_t feature, std::size_t row) const {
    const Source& source = sources_[feature];
    return source.feature->is_categorical() ? source.categories[row] : source.column->numbers[row];
  }

  // A sample for each of `rows`. The `spare_columns` after the features are zeros.
  template <class Real>
  Samples<Real> encode(std::span<const u32> rows, int spare_columns, int threads) const;

 private:
  struct Source {
    const Feature* feature;
    const Column* column;
    std::vector<float> categories;
  };

  void match_categories(Source& source, const io::NameIndex& known, std::vector<std::string>& notes) const;

  const Table& table_;
  std::vector<Source> sources_;
  std::deque<Column> cycle_columns_;
};

}  // namespace kernfit::mlp
