#include "mlp/data/problem.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "mlp/data/copies.hpp"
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

void note_possible_classes(const Encoding& encoding, const Targets& targets, std::vector<std::string>& notes) {
  constexpr std::size_t few_values = 10;
  if (encoding.task() != Task::regression || encoding.targets.size() > 1) return;
  std::set<double> values;
  for (const u32 row : targets.rows) {
    const double value = *values.insert(targets.values[0][row]).first;
    if (value != std::floor(value) || values.size() > few_values) return;
  }
  if (values.size() < 2 || targets.rows.size() < 2 * values.size()) return;
  notes.push_back(
      formatted("the target {} has only {} whole numbers, and is taken as a quantity. If they are classes, give --task "
                "classification.",
                in_quotes(encoding.targets[0]), values.size()));
}

std::size_t distinct_count(std::vector<double> values) {
  std::ranges::sort(values);
  return std::ranges::unique(values).begin() - values.begin();
}

// The first date among the features that can order most of the rows.
const Column* date_to_order_by(const Encoding& encoding, const FeatureEncoder& features, const RowList& rows) {
  constexpr std::size_t least_dates = 4;
  for (std::size_t index = 0; index < encoding.features.size(); ++index) {
    if (!encoding.features[index].is_date) continue;
    const std::vector<double> dates = present_values(features.column(index).numbers, rows);
    if (2 * dates.size() > rows.size() && distinct_count(dates) >= least_dates) return &features.column(index);
  }
  return nullptr;
}

void note_random_folds(const Encoding& encoding, std::vector<std::string>& notes) {
  const auto date = std::ranges::find_if(encoding.features, &Feature::is_date);
  if (date == encoding.features.end()) return;
  notes.push_back(
      formatted("{} has too few dates to order the rows, so the score is for the dates that training saw. "
                "To score forwards, name it in --time.",
                in_quotes(date->name)));
}

}  // namespace

void Requirements::add(const TrainOptions& options) {
  counts = counts || options.loss == Loss::poisson;
  is_tuned = is_tuned || options.recipe != Recipe::plain;
}

Problem::Problem(const Table& table, const TrainOptions& options, const Requirements& requirements,
                 std::vector<std::string>& notes) {
  io::check_shape(table);
  encoding_ = describe_targets(table, options);
  Targets targets = read_targets(table, encoding_, options.weight, requirements.counts);
  note_dropped_rows(table, targets, notes);
  rows_with_target_ = targets.rows.size();
  RowList weighted = targets.weighted(targets.rows);
  size_ = {.rows = targets.rows.size(), .groups = weighted.size(), .task = encoding_.task()};
  if (!options.group.empty()) read_groups(table, options.group, weighted, notes);

  encoding_.features = fit_features(table, options, weighted, encoding_.task(), requirements.is_tuned, notes);
  measure_size();
  // What is new to the encoding in the training table comes from rows that were dropped: no news.
  std::vector<std::string> unwanted;
  data_ = std::make_unique<LabelledTable>(table, encoding_, std::move(targets), unwanted);
  if (requirements.is_tuned) {
    merge_copies(notes);
    weighted = data_->targets.rows;
  }
  read_times(options, requirements.is_tuned, weighted, notes);
  if (encoding_.task() == Task::regression) describe_regression_targets(weighted, notes);
  if (!task_from_options(options)) note_possible_classes(encoding_, data_->targets, notes);
  for (const Feature& feature : encoding_.features) io::note_look_alikes(feature.name, feature.categories, notes);
  io::note_look_alikes(encoding_.targets[0], encoding_.classes, notes);
  if (options.test == nullptr) return;
  test_ = std::make_unique<LabelledTable>(*options.test, encoding_,
                                          test_targets(*options.test, encoding_, options, requirements, notes), notes);
}

void Problem::measure_size() {
  size_.outputs = encoding_.outputs();
  size_.inputs = 0;
  for (const Feature& feature : encoding_.features) {
    // A cycle makes about as many as the week has days.
    size_.inputs +=
        (feature.cycle != nullptr ? 7 : std::clamp<std::size_t>(feature.categories.size(), 1, most_one_hot)) +
        (feature.has_gaps ? 1 : 0);
  }
}

void Problem::merge_copies(std::vector<std::string>& notes) {
  Targets& targets = data_->targets;
  Copies copies = find_copies(*data_, encoding_.columns(), targets.weighted(targets.rows));
  order_ = std::move(copies.order);
  if (groups_.empty()) repeats_ = std::move(copies.repeats);
  if (!repeats_.empty()) given_weights_ = targets.weights;
  for (const RowList& set : repeats_) {
    for (const u32 row : std::span(set).subspan(1)) targets.weights[set[0]] += std::exchange(targets.weights[row], 0);
  }
  targets.rows = targets.weighted(targets.rows);
  size_.rows = targets.rows.size();
  if (!groups_.empty()) return;
  if (copies.few_cases > 0) {
    notes.push_back(
        formatted("the rows are only {} cases, many times over. The score is for those, and not for new ones.",
                  copies.few_cases));
  }
  size_.groups = std::ranges::count_if(targets.rows, [&](u32 row) { return std::cmp_equal(copies.units[row], row); });
  if (size_.groups < size_.rows) copies_ = std::move(copies.units);
}

RowList Problem::in_order(RowList rows) const {
  if (order_.empty()) return rows;
  std::vector<bool> is_wanted(data_->table.rows());
  for (const u32 row : rows) is_wanted[row] = true;
  std::ranges::copy_if(order_, rows.begin(), [&](u32 row) { return is_wanted[row]; });
  return rows;
}

void Problem::read_times(const TrainOptions& options, bool is_tuned, const RowList& rows,
                         std::vector<std::string>& notes) {
  const Table& table = data_->table;
  const bool is_named = !options.time.empty();
  if (is_named ? options.time == "none" && table.find("none") == nullptr : !is_tuned || !groups_.empty()) return;
  const Column* const column = is_named ? &io::numeric_column(table, options.time, "the time")
                                        : date_to_order_by(encoding_, data_->features, rows);
  if (column == nullptr) return note_random_folds(encoding_, notes);
  // A row without a date counts as the earliest, so it is never scored.
  std::vector<double> latest(table.rows(), -INFINITY);
  const auto unit_of = [&](u32 row) { return units().empty() ? row : static_cast<u32>(units()[row]); };
  for (const u32 row : rows) latest[unit_of(row)] = std::fmax(latest[unit_of(row)], column->numbers[row]);
  times_.resize(table.rows());
  for (const u32 row : rows) times_[row] = latest[unit_of(row)];
  size_.groups = distinct_count(present_values(times_, rows));
  if (size_.groups < 2) {
    throw InputError(formatted("{}, column {}: every {} ends at one time, so none comes after another.", table.source,
                               in_quotes(column->name), groups_.empty() ? "row" : "group"));
  }
  time_name_ = column->name;
  if (is_named) return;
  notes.push_back(
      formatted("rows are held out in blocks of {}, and scored forwards in time. For random folds, give --time none.",
                in_quotes(time_name_)));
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
