#include "mlp/data/targets.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "io/columns.hpp"
#include "io/units.hpp"
#include "kernfit/error.hpp"

namespace kernfit::mlp {
namespace {

// More than this is almost surely a column of measurements or names, and would need a huge last layer.
constexpr std::size_t max_classes = 10'000;

bool has_two_values(const Column& column) {
  std::set<double> values;
  for (const double value : column.numbers) {
    if (!std::isnan(value) && values.insert(value).second && values.size() > 2) return false;
  }
  return values.size() == 2;
}

bool is_categorical(const Table& table, const TrainOptions& options, const Column& column) {
  return std::ranges::count(io::select_columns(table, options.categorical), &column) > 0;
}

Task decide_task(const Table& table, const TrainOptions& options, const std::vector<const Column*>& targets) {
  if (const std::optional<Task> stated = task_from_options(options)) return *stated;
  const bool has_labels = std::ranges::any_of(
      targets, [&](const Column* target) { return target->is_text || is_categorical(table, options, *target); });
  return has_labels || (targets.size() == 1 && has_two_values(*targets[0])) ? Task::classification : Task::regression;
}

std::vector<std::string> find_classes(const Table& table, const Column& target, bool was_asked_for) {
  std::vector<std::string> classes = io::as_text(target).labels;
  const std::string place = formatted("{}, column {}", table.source, in_quotes(target.name));
  if (classes.empty()) throw InputError(place + ": no row has a value.");
  if (classes.size() == 1) {
    throw InputError(formatted("{}: the rows are all of one class, {}, so there is nothing to tell apart.", place,
                               in_quotes(classes[0])));
  }
  if (classes.size() > max_classes) {
    throw InputError(formatted("{} has {} different values, and the most classes allowed is {}.", place, classes.size(),
                               max_classes));
  }
  constexpr std::size_t few_classes = 20;
  const auto starts_like_number = [](const std::string& label) { return label.find_first_of("0123456789") <= 1; };
  if (!was_asked_for && classes.size() > few_classes &&
      (3 * classes.size() > target.size() || std::ranges::all_of(classes, starts_like_number))) {
    throw InputError(
        formatted("{} has {} different texts, such as {}, which look like measurements or names and not "
                  "classes. Write numbers without their unit, or give --task classification.",
                  place, classes.size(), in_quotes(classes[0])));
  }
  io::sort_labels(classes);
  return classes;
}

std::vector<double> class_numbers(const Column& target, const std::vector<std::string>& classes) {
  const Column text = io::as_text(target);
  const io::NameIndex known = io::label_index(classes);
  std::vector<double> by_code;
  by_code.reserve(text.labels.size());
  for (const std::string& label : text.labels) by_code.push_back(known.find(label).value_or(Targets::unknown_class));
  std::vector<double> numbers(text.size());
  std::ranges::transform(text.codes, numbers.begin(),
                         [&](std::int32_t code) { return code == Column::missing_code ? NAN : by_code[code]; });
  return numbers;
}

std::vector<double> regression_values(const Table& table, const std::string& name, bool is_poisson) {
  const Column& column = io::numeric_column(table, name, "a regression target");
  const auto negative = std::ranges::find_if(column.numbers, [](double value) { return value < 0; });
  if (is_poisson && negative != column.numbers.end()) {
    throw InputError(formatted("{}: {} is negative, and --loss poisson is for counts and rates.",
                               io::cell_place(table, column, negative - column.numbers.begin()), *negative));
  }
  return column.numbers;
}

std::vector<double> row_weights(const Table& table, const std::string& name, const RowList& rows) {
  const Column& column = io::numeric_column(table, name, "the rows' weight");
  double largest = 0;
  for (const std::size_t row : rows) {
    if (const double weight = column.numbers[row]; !(weight >= 0)) {
      throw InputError(formatted("{}: {} is not a usable weight. Give the row a weight of 0 or more.",
                                 io::cell_place(table, column, row),
                                 std::isnan(weight) ? "an empty cell" : number_text(weight)));
    }
    largest = std::max(largest, column.numbers[row]);
  }
  if (largest == 0) throw InputError(formatted("{}, column {}: every weight is zero.", table.source, in_quotes(name)));
  // Only the ratios matter, and this way no sum of weights overflows.
  std::vector<double> weights(table.rows());
  for (const std::size_t row : rows) weights[row] = column.numbers[row] / largest;
  return weights;
}

}  // namespace

RowList Targets::weighted(RowList some) const {
  std::erase_if(some, [&](u32 row) { return weights[row] == 0; });
  return some;
}

Encoding describe_targets(const Table& table, const TrainOptions& options) {
  const std::vector<const Column*> targets = io::select_columns(table, options.target);
  if (table.rows() == 0) throw InputError(table.source + " has no rows.");
  Encoding encoding{.conventions = table.conventions};
  for (const Column* target : targets) {
    if (!target->label_fault.empty()) throw InputError(target->label_fault);
    encoding.targets.push_back(table.column(target->name).name);
  }
  if (decide_task(table, options, targets) == Task::regression) return encoding;
  if (targets.size() > 1) {
    throw InputError("classification takes one target, and several targets must all be numbers for regression.");
  }
  // A metric for classes is no reason to take measurements as such.
  TrainOptions without_metric = options;
  without_metric.metric.reset();
  encoding.classes = find_classes(
      table, *targets[0], task_from_options(without_metric).has_value() || is_categorical(table, options, *targets[0]));
  return encoding;
}

Targets read_targets(const Table& table, const Encoding& encoding, const std::string& weight, bool is_poisson) {
  if (table.rows() > max_rows) throw InputError(formatted("kernfit trains on at most {} rows.", max_rows));
  Targets targets;
  for (const std::string& target : encoding.targets) {
    io::check_same_unit(encoding.conventions, table, table.column(target));
    targets.values.push_back(encoding.task() == Task::regression
                                 ? regression_values(table, target, is_poisson)
                                 : class_numbers(table.column(target), encoding.classes));
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto is_missing = [&](const std::vector<double>& values) { return std::isnan(values[row]); };
    if (std::ranges::none_of(targets.values, is_missing)) targets.rows.push_back(row);
  }
  if (targets.rows.empty()) throw InputError(table.source + " has no row with a value for the target.");
  targets.weights = weight.empty() ? std::vector(table.rows(), 1.0) : row_weights(table, weight, targets.rows);
  return targets;
}

std::vector<double> class_weights(const Encoding& encoding, const Preparation& preparation, const Targets& targets,
                                  const RowList& rows) {
  std::vector<double> weights(encoding.classes.size(), 1.0);
  if (preparation.balance_classes) {
    std::vector<double> totals(weights.size());
    for (const std::size_t row : rows) totals[static_cast<std::size_t>(targets.values[0][row])] += targets.weights[row];
    std::ranges::transform(totals, weights.begin(), [](double total) { return total > 0 ? 1 / total : 0; });
  }
  const io::NameIndex known = io::label_index(encoding.classes);
  for (const auto& [label, weight] : preparation.class_weights) {
    const std::optional<int> index = known.find(label);
    if (!index) {
      throw InputError(formatted("--class-weight names {}, which is not a class of {}.{}", in_quotes(label),
                                 in_quotes(encoding.targets[0]), suggestion(label, encoding.classes)));
    }
    weights[*index] *= weight;
  }
  // Only the ratios matter, and these fit f32.
  const double largest = weights.empty() ? 0 : std::ranges::max(weights);
  for (double& weight : weights) weight = largest > 0 ? weight / largest : 0;
  return weights;
}

}  // namespace kernfit::mlp
