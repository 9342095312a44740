// How a table's columns become a net's numbers, and back. It is stored in the model file.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernfit/model.hpp"

namespace kernfit::mlp {

// The net sees (value - offset) / spread. A feature with a spread of 0 was constant, and always gives 0.
struct Scaling {
  double offset = 0;
  double spread = 1;

  double apply(double value) const { return spread == 0 ? 0 : (value - offset) / spread; }
  double undo(double scaled) const { return scaled * spread + offset; }
};

// One input for a number, or one for each category, then one that marks a missing value if training saw any.
struct Feature {
  std::string name;
  // Empty for a numeric feature.
  std::vector<std::string> categories;
  bool marks_missing = false;
  Scaling scaling;
  // Stands in for a missing number.
  double fill = 0;
  // The range of the numbers in training.
  double least = 0;
  double most = 0;
  bool is_date = false;
  // Training met more categories than it kept.
  bool has_rare_categories = false;

  bool is_categorical() const { return !categories.empty(); }
  int width() const { return (is_categorical() ? static_cast<int>(categories.size()) : 1) + (marks_missing ? 1 : 0); }
};

struct Target {
  std::string name;
  Scaling scaling;
};

struct Encoding {
  std::vector<Feature> features;
  std::vector<Target> targets;
  // Empty for regression.
  std::vector<std::string> classes;
  // Those of the training file.
  Conventions conventions;

  Task task() const { return classes.empty() ? Task::regression : Task::classification; }
  int inputs() const;
  // Two classes share one output, the log-odds of the second.
  int outputs() const;
};

using RowList = std::vector<std::size_t>;

// An encoding's features, matched to the columns of one table.
class FeatureEncoder {
 public:
  // Throws if a feature is absent or of the wrong kind. Adds notes on values that training never saw.
  FeatureEncoder(const Encoding& encoding, const Table& table, std::vector<std::string>& notes);

  // Dense and row-major.
  template <class Real>
  std::vector<Real> encode(std::span<const std::size_t> rows) const;

 private:
  static constexpr int no_input = -1;
  struct Source {
    const Feature* feature;
    const Column* column;
    // For a categorical feature: which of its inputs each row sets.
    std::vector<int> hot_inputs;
  };

  void match_categories(Source& source, std::vector<std::string>& notes) const;
  template <class Real>
  void encode_numbers(const Source& source, std::span<const std::size_t> rows, Real* inputs) const;

  const Table& table_;
  std::size_t width_;
  std::vector<Source> sources_;
};

}  // namespace kernfit::mlp
