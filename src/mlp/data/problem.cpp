#include "mlp/data/problem.hpp"

#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "mlp/data/features.hpp"
#include "mlp/data/scaling.hpp"

namespace kernfit::mlp {
namespace {

Objective choose_objective(const Encoding& encoding, std::optional<Loss> loss) {
  if (encoding.task() == Task::classification)
    return encoding.outputs() == 1 ? Objective::logistic : Objective::softmax;
  if (loss == Loss::absolute) return Objective::absolute;
  if (loss == Loss::huber) return Objective::huber;
  return loss == Loss::poisson ? Objective::poisson : Objective::squared;
}

void note_dropped_rows(const Table& table, const Targets& targets, std::vector<std::string>& notes) {
  if (const std::size_t dropped = table.rows() - targets.rows.size(); dropped > 0) {
    notes.push_back(formatted("{}: dropped {} without a target.", table.source, count_of(dropped, "row")));
  }
}

Targets test_targets(const Table& table, const Encoding& encoding, const TrainOptions& options,
                     const Requirements& requirements, std::vector<std::string>& notes) {
  io::check_shape(table);
  const std::string weight = table.find(options.weight) != nullptr ? options.weight : "";
  Targets targets = read_targets(table, encoding, weight, requirements.counts);
  note_dropped_rows(table, targets, notes);
  const auto unknown = std::ranges::count(targets.values[0], Targets::unknown_class);
  if (encoding.task() == Task::classification && unknown > 0) {
    notes.push_back(formatted("{}: training never saw the class of {}, which count as wrong.", table.source,
                              count_of(unknown, "row")));
  }
  return targets;
}

}  // namespace

void Requirements::add(const TrainOptions& options) {
  counts = counts || options.loss == Loss::poisson;
  all_categories = all_categories || options.recipe != Recipe::plain;
}

Problem::Problem(const Table& table, const TrainOptions& options, const Requirements& requirements,
                 std::vector<std::string>& notes) {
  io::check_shape(table);
  encoding_ = describe_targets(table, options);
  Targets targets = read_targets(table, encoding_, options.weight, requirements.counts);
  note_dropped_rows(table, targets, notes);
  const RowList weighted = targets.weighted(targets.rows);
  size_ = {.rows = targets.rows.size(), .groups = weighted.size(), .task = encoding_.task()};
  if (!options.group.empty()) read_groups(table, options.group, weighted, notes);

  encoding_.features =
      fit_features(table, options, weighted, requirements.all_categories ? most_waved : most_one_hot, notes);
  size_.numeric_features =
      encoding_.features.size() - std::ranges::count_if(encoding_.features, &Feature::is_categorical);
  // What is new to the encoding in the training table comes from rows that were dropped: no news.
  std::vector<std::string> unwanted;
  data_ = std::make_unique<LabelledTable>(table, encoding_, std::move(targets), unwanted);
  if (encoding_.task() == Task::regression) describe_regression_targets(weighted, notes);
  for (const Feature& feature : encoding_.features) io::note_look_alikes(feature.name, feature.categories, notes);
  io::note_look_alikes(encoding_.targets[0], encoding_.classes, notes);
  if (options.test == nullptr) return;
  test_ = std::make_unique<LabelledTable>(*options.test, encoding_,
                                          test_targets(*options.test, encoding_, options, requirements, notes), notes);
}

void Problem::describe_regression_targets(const RowList& rows, std::vector<std::string>& notes) {
  for (std::size_t index = 0; index < encoding_.targets.size(); ++index) {
    const NumberColumn& numbers =
        target_numbers_.emplace_back(describe_numbers(present_values(data_->targets.values[index], rows)));
    if (numbers.least != numbers.most) continue;
    notes.push_back(formatted("the target {} is {} in every row.", in_quotes(encoding_.targets[index]), numbers.least));
  }
}

void Problem::read_groups(const Table& table, const std::string& name, const RowList& rows,
                          std::vector<std::string>& notes) {
  const Column labels = io::as_text(table.column(name));
  std::set<int> present;
  for (const u32 row : rows) {
    if (labels.is_missing(row)) {
      throw InputError(io::cell_place(table, table.column(name), row) + ": the cell is empty. Give every row a group.");
    }
    present.insert(labels.codes[row]);
  }
  if (present.size() < 2) {
    throw InputError(formatted("{}, column {}: every row is in one group, so none can be held out.", table.source,
                               in_quotes(labels.name)));
  }
  io::note_look_alikes(labels.name, labels.labels, notes);
  groups_ = labels.codes;
  size_.groups = present.size();
}

Architecture Problem::architecture(const Settings& settings, int inputs) const {
  Architecture net{{inputs},
                   settings.activation,
                   settings.preparation.output_activation,
                   choose_objective(encoding_, settings.loss)};
  net.sizes.insert(net.sizes.end(), settings.hidden.begin(), settings.hidden.end());
  net.sizes.push_back(encoding_.outputs());
  return net;
}

template <class Real>
Samples<Real> Problem::samples(const LabelledTable& labelled, int threads) const {
  const Targets& targets = labelled.targets;
  const bool is_regression = encoding_.task() == Task::regression;
  RowList rows = targets.weighted(targets.rows);
  if (!is_regression) std::erase_if(rows, [&](u32 row) { return targets.values[0][row] == Targets::unknown_class; });
  const std::size_t target_count = encoding_.targets.size();
  Samples<Real> samples = labelled.features.encode<Real>(rows, static_cast<int>(target_count) + 1, threads);

  const std::size_t width = samples.width;
  for (std::size_t target = 0; target < target_count; ++target) {
    const Column& column = labelled.table.column(encoding_.targets[target]);
    Real* to = samples.values.data() + encoding_.features.size() + target;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      to[i * width] = is_regression
                          ? stored_number<Real>(target_numbers_[target].storage, labelled.table, column, rows[i])
                          : static_cast<Real>(targets.values[0][rows[i]]);
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i)
    samples.values[(i + 1) * width - 1] = static_cast<Real>(targets.weights[rows[i]]);

  // Each moves down to its own row, the last first.
  samples.rows = labelled.table.rows();
  samples.values.resize(samples.rows * width);
  for (std::size_t i = rows.size(); i-- > 0;) {
    if (rows[i] == i) break;
    Real* const from = &samples.values[i * width];
    std::swap_ranges(from, from + width, &samples.values[rows[i] * width]);
  }
  return samples;
}

template Samples<float> Problem::samples(const LabelledTable&, int) const;
template Samples<double> Problem::samples(const LabelledTable&, int) const;

}  // namespace kernfit::mlp
