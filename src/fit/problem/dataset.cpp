#include "fit/problem/dataset.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "formula/syntax/row_filter.hpp"
#include "io/columns.hpp"
#include "kernfit/error.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

std::vector<double> values_at(const Column& column, const std::vector<std::size_t>& rows, int threads) {
  return tabulate(rows.size(), threads, [&](std::size_t at) { return column.numbers[rows[at]]; });
}

void check_rows(const Dataset& data, const Table& table, const formula::Syntax& syntax, const FitOptions& options) {
  for (std::size_t at = 0; at < data.rows.size(); ++at) {
    const double response = data.response[at];
    if (!data.sigma.empty() && data.sigma[at] <= 0) {
      throw InputError(formatted("{}: {} is not a usable uncertainty. Remove the row or drop --sigma.",
                                 io::cell_place(table, table.column(options.sigma), data.rows[at]), data.sigma[at]));
    }
    if (!std::isfinite(response)) {
      throw InputError(formatted("{}: the response, {}, has no finite value here. Leave such rows out with --where.",
                                 io::row_place(table, data.rows[at]), in_quotes(syntax.response_name)));
    }
    if (options.loss == FitLoss::poisson && response < 0) {
      throw InputError(formatted("{}: the response is {}, and --loss poisson needs counts of 0 or more.",
                                 io::row_place(table, data.rows[at]), response));
    }
  }
}

}  // namespace

Dataset::Dataset(const Table& table, const formula::Syntax& syntax, const std::vector<std::string>& parameters,
                 const FitOptions& options)
    : binding(formula::bind_names(syntax, parameters, table, formula::Sides::both)), notes(binding.notes) {
  std::vector<const Column*> needed = binding.columns;
  for (const Column* column : needed) io::numeric_column(table, column->name, "in the formula");
  if (!options.sigma.empty()) needed.push_back(&io::numeric_column(table, options.sigma, "sigma"));

  const std::size_t first_where_note = notes.size();
  const std::vector<bool> picks = formula::pick_rows(table, options.where, notes);
  std::size_t first_dropped = 0;
  const int threads = thread_count(options.compute.threads);
  const auto has_gap = [&](std::size_t row) {
    return std::ranges::any_of(needed, [&](const Column* column) { return std::isnan(column->numbers[row]); });
  };
  rows = tabulate(picks.size(), threads, [](std::size_t row) { return row; });
  if (!options.where.empty() || sum_of_rows(threads, rows.size(), has_gap) > 0) {
    std::erase_if(rows, [&](std::size_t row) {
      if (picks[row] && has_gap(row) && dropped_rows++ == 0) first_dropped = row;
      return !picks[row] || has_gap(row);
    });
  }
  if (rows.empty()) {
    std::string hint;
    for (std::size_t at = first_where_note; at < notes.size(); ++at) hint += " " + notes[at];
    throw InputError(table.source +
                     (picks.empty()      ? " has no rows."
                      : dropped_rows > 0 ? " has no row to fit: each lacks a value that the fit needs."
                                         : " has no row for which --where holds.") +
                     hint);
  }
  if (dropped_rows > 0) {
    notes.push_back(formatted("dropped {} with a missing value (the first: {}).", count_of(dropped_rows, "row"),
                              io::row_place(table, first_dropped)));
  }
  if (!options.where.empty()) {
    notes.push_back(formatted("--where left out {} of {}.", picks.size() - rows.size() - dropped_rows,
                              count_of(picks.size(), "row")));
  }

  for (const Column* column : binding.columns) {
    columns.push_back(values_at(*column, rows, threads));
    check_resolution(table, *column, columns.back());
    if (column->is_date) notes.push_back(in_quotes(column->name) + " holds dates or times, which count in seconds.");
  }
  if (!options.sigma.empty()) sigma = values_at(*needed.back(), rows, threads);
  response =
      formula::Evaluator(binding.graph, binding.response, parameters.size()).on_all_rows(columns, rows.size(), threads);
  check_rows(*this, table, syntax, options);
}

void check_resolution(const Table& table, const Column& column, std::span<const double> values) {
  const double size = values.empty() ? 0 : std::abs(values.front());
  if (size < 1e9 || size > 0x1p64) return;
  const auto [least, most] = std::ranges::minmax(values);
  const double spacing = std::nextafter(size, INFINITY) - size;
  // Rounding then moves a slope by under a millionth, and each value by under a hundredth of the usual step.
  if (least == most || most - least >= spacing * std::max(1e6, 100.0 * static_cast<double>(values.size()))) return;
  // Smaller whole numbers are exact.
  if (size < 0x1p53 && std::ranges::all_of(values, [](double value) { return value == std::floor(value); })) return;
  throw InputError(formatted(
      "{}, column {}: numbers near {:.3g} are rounded to multiples of {:.3g}, and these span only {:.3g}. Subtract the "
      "first from each before it is read; in the formula that is too late.",
      table.source, in_quotes(column.name), least, spacing, most - least));
}

std::vector<std::string> offset_hints(const Dataset& data, std::size_t parameters, double far_ratio) {
  const formula::Graph& graph = data.binding.graph;
  std::vector<bool> is_used_bare(data.binding.model_columns);
  for (const NodeId id : graph.needed_by(data.binding.model)) {
    const Op op = graph[id].op;
    if (op == Op::subtract || op == Op::add || is_comparison(op)) continue;
    for (const NodeId operand : graph[id].operands()) {
      const auto input = static_cast<std::size_t>(graph[operand].input);
      if (graph[operand].op == Op::input && input >= parameters) is_used_bare[input - parameters] = true;
    }
  }
  std::vector<std::string> hints;
  for (std::size_t column = 0; column < is_used_bare.size(); ++column) {
    const auto [least, most] = std::ranges::minmax(data.columns[column]);
    if (!is_used_bare[column] || least == most || std::abs(least) < far_ratio * (most - least)) continue;
    const std::string& name = data.binding.column_names[column];
    const char* quote = name.find_first_of(" -+*/()[]%") == std::string::npos ? "" : "`";
    hints.push_back(
        formatted("{} starts at {} and spans only {:.4g}. Subtract that offset in the formula: write ({}{}{} {} {}).",
                  in_quotes(name), number_text(least), most - least, quote, name, quote, least < 0 ? '+' : '-',
                  number_text(std::abs(least))));
  }
  return hints;
}

}  // namespace kernfit::fitting
