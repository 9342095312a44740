#include "fit/search/grid/grid_rows.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "fit/problem/fit_options.hpp"
#include "formula/syntax/binding.hpp"
#include "grid/axis.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"

namespace kernfit {
namespace fitting {

RowMaker::RowMaker(const Grid& grid, const GridRows& request)
    : grid_(grid), data_(request.data), extent_{names_of(grid.axes()), grid.size()}, windows_(grid.axes().size()) {
  if (grid.axes().empty()) throw OptionError("a grid needs an axis, as in --param a=0:1:11.");
  if (data_ != nullptr && !request.model) throw OptionError("--data needs a --model to evaluate on it.");
  for (const Axis& axis : grid.axes()) sizes_.push_back(axis.size());
  sizes_.push_back(data_ == nullptr ? 1 : data_->rows());
  if (sizes_.back() == 0) throw InputError(data_->source + " has no rows.");
  if (sizes_.back() > grid::most_points / grid.size()) {
    throw OptionError(
        formatted("{} points times {} rows of data is past 2^63. Use smaller counts.", grid.size(), sizes_.back()));
  }
  if (request.model) bind_model(*request.model);

  extent_.all_rows *= sizes_.back();
  if (request.from >= extent_.all_rows) {
    throw OptionError(formatted("--from {} is past the end: the last row is {}.", request.from, extent_.all_rows - 1));
  }
  left_ = extent_.rows = std::min(extent_.all_rows - request.from, request.count.value_or(UINT64_MAX));
  if (request.count > extent_.rows)
    extent_.notes.push_back(formatted("the grid ends after {} of those rows.", extent_.rows));
  digits_.resize(sizes_.size());
  std::uint64_t rest = request.from;
  for (std::size_t digit = sizes_.size(); digit-- > 0; rest /= sizes_[digit]) digits_[digit] = rest % sizes_[digit];
  columns_.assign(extent_.columns.size(), std::vector<double>(formula::Evaluator::chunk_rows));
}

void RowMaker::bind_model(const Formula& model) {
  const formula::Syntax& syntax = formula::Syntax::of(model);
  const Table none;
  if (data_ != nullptr) io::check_shape(*data_);
  formula::check_is_one_curve(syntax, "a grid's --model");
  formula::check_is_pointwise(syntax, "a grid's --model");
  formula::check_parameters(syntax, extent_.columns, false);
  formula::Binding binding = bind_names(syntax, extent_.columns, data_ == nullptr ? none : *data_,
                                        data_ == nullptr ? formula::Sides::model : formula::Sides::both);
  extent_.notes = binding.notes;
  model_columns_ = binding.model_columns;
  if (!binding.texts.empty()) throw OptionError("a grid's --model compares no text, as its rows hold only numbers.");
  data_columns_ = binding.columns;

  Table named;
  const auto add = [&](const std::string& name) { named.columns.push_back({io::unused_name(name, named)}); };
  for (const std::string& name : extent_.columns) add(name);
  for (std::size_t at = 0; at < model_columns_; ++at) add(binding.column_names[at]);
  add("model");
  std::vector roots{binding.model()};
  if (const formula::NodeId measured = binding.responses[0].measured; measured != formula::no_node) {
    add("residual");
    roots.push_back(binding.graph.make(formula::Op::subtract, measured, binding.model()));
  }
  extent_.columns.clear();
  for (const Column& column : named.columns) extent_.columns.push_back(column.name);
  // The parameters change from row to row here, so they are columns too.
  model_.emplace(binding.graph, roots, 0);
}

double RowMaker::axis_value(std::size_t axis) {
  constexpr std::uint64_t window_size = 4096;
  auto& [first, values] = windows_[axis];
  if (digits_[axis] - first >= values.size()) {
    first = digits_[axis] / window_size * window_size;
    values = grid::values_from(grid_.axes()[axis], first, std::min(window_size, sizes_[axis] - first));
  }
  return values[digits_[axis] - first];
}

void RowMaker::step() {
  for (std::size_t digit = digits_.size(); digit-- > 0;) {
    if (++digits_[digit] < sizes_[digit]) return;
    digits_[digit] = 0;
  }
}

std::size_t RowMaker::next() {
  const std::size_t count = std::min<std::uint64_t>(left_, formula::Evaluator::chunk_rows);
  const std::size_t axes = grid_.axes().size();
  left_ -= count;
  inputs_.resize(axes + data_columns_.size(), columns_[0]);
  for (std::size_t row = 0; row < count; ++row, step()) {
    for (std::size_t axis = 0; axis < axes; ++axis) inputs_[axis][row] = axis_value(axis);
    for (std::size_t at = 0; at < data_columns_.size(); ++at)
      inputs_[axes + at][row] = data_columns_[at]->numbers[digits_.back()];
  }
  const std::size_t shown = axes + model_columns_;
  std::copy_n(inputs_.begin(), shown, columns_.begin());
  if (!model_) return count;
  model_->run(inputs_, 0, count);
  for (std::size_t at = shown; at < columns_.size(); ++at)
    std::copy_n(model_->result(at - shown), count, columns_[at].begin());
  return count;
}

}  // namespace fitting

GridExtent measure_grid(const Grid& grid, const GridRows& rows) { return fitting::RowMaker(grid, rows).extent(); }

Table grid_table(const Grid& grid, const GridRows& rows) {
  constexpr double most_values = 1e9;
  fitting::RowMaker maker(grid, rows);
  const GridExtent& extent = maker.extent();
  if (static_cast<double>(extent.rows) * static_cast<double>(extent.columns.size()) > most_values) {
    throw OptionError(
        formatted("{} rows are too many to hold in memory. Ask for fewer, or write them to a file.", extent.rows));
  }
  Table table{.source = "the grid", .notes = extent.notes};
  for (const std::string& name : extent.columns) table.columns.push_back(Column::of_numbers(name, {}));
  while (const std::size_t count = maker.next()) {
    for (std::size_t at = 0; at < table.columns.size(); ++at) {
      std::copy_n(maker.columns()[at].begin(), count, std::back_inserter(table.columns[at].numbers));
    }
  }
  return table;
}

}  // namespace kernfit
