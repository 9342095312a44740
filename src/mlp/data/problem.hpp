// A table and its columns' roles, turned into a problem of numbers that any number of nets can share.
#pragma once

#include "mlp/data/targets.hpp"
#include "mlp/options/settings.hpp"

namespace kernfit::mlp {

// A table whose targets are known.
struct LabelledTable {
  // Adds notes on what is new to the encoding.
  LabelledTable(const Table& source, const Encoding& encoding, Targets known, std::vector<std::string>& notes)
      : table(source), targets(std::move(known)), features(encoding, index_categories(encoding), source, notes) {}

  const Table& table;
  Targets targets;
  FeatureEncoder features;
};

// What the settings to be tried, whether one or many, ask of the data.
struct Requirements {
  bool counts = false;
  bool is_tuned = false;

  void add(const TrainOptions& options);
};

class Problem {
 public:
  // No target's value goes into the encoding's features.
  Problem(const Table& table, const TrainOptions& options, const Requirements& requirements,
          std::vector<std::string>& notes);
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  ~Problem() = default;

  const Encoding& encoding() const { return encoding_; }
  const LabelledTable& data() const { return *data_; }
  // Null if there is none.
  const LabelledTable* test() const { return test_.get(); }
  // One for each regression target.
  const std::vector<NumberColumn>& target_numbers() const { return target_numbers_; }
  // For each of the table's rows, from 0. Empty without `--group`.
  const std::vector<int>& groups() const { return groups_; }
  // What is held out whole: those groups, or else copies of a row. Empty if each row stands alone.
  const std::vector<int>& units() const { return groups_.empty() ? copies_ : groups_; }
  // For each row, the latest time in its unit. Empty unless the folds are blocks of time.
  const std::vector<double>& times() const { return times_; }
  const std::string& time_name() const { return time_name_; }
  const TableSize& size() const { return size_; }
  // Under the tuned recipe, the first of each of these sets has the weight of all, and the rest are not among the
  // targets' rows. Nor are rows without weight.
  const std::vector<RowList>& repeats() const { return repeats_; }
  // As the table has them, before that.
  const std::vector<double>& given_weights() const {
    return repeats_.empty() ? data_->targets.weights : given_weights_;
  }
  std::size_t rows_with_target() const { return rows_with_target_; }
  // In an order to draw from. Under the tuned recipe it comes from their cells, and otherwise it stays as it is.
  RowList in_order(RowList rows) const;
  bool has_sorted_rows() const { return !order_.empty(); }

  Architecture architecture(const Settings& settings, int inputs) const;
  // A sample for each row of the table: its features, targets and weight. One that cannot count is all zeros.
  template <class Real>
  Samples<Real> samples(const LabelledTable& labelled, int threads) const;

 private:
  void describe_regression_targets(const RowList& rows, std::vector<std::string>& notes);
  void read_groups(const Table& table, const std::string& name, const RowList& rows, std::vector<std::string>& notes);
  void merge_copies(std::vector<std::string>& notes);
  void read_times(const TrainOptions& options, bool is_tuned, const RowList& rows, std::vector<std::string>& notes);
  void measure_size();

  Encoding encoding_;
  std::unique_ptr<LabelledTable> data_;
  std::unique_ptr<LabelledTable> test_;
  std::vector<NumberColumn> target_numbers_;
  std::vector<int> groups_;
  std::vector<int> copies_;
  std::vector<RowList> repeats_;
  std::vector<double> given_weights_;
  std::size_t rows_with_target_;
  RowList order_;
  std::vector<double> times_;
  std::string time_name_;
  TableSize size_;
};

}  // namespace kernfit::mlp
