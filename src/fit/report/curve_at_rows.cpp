#include "fit/report/curve_at_rows.hpp"

#include <algorithm>
#include <numeric>

#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/model/model.hpp"
#include "fit/problem/assembly.hpp"
#include "io/columns.hpp"
#include "io/units.hpp"
#include "runtime/long_vector.hpp"

namespace kernfit::fitting {
namespace {

// Under the formula's own names, so that other columns of the table cannot change what a name means.
Table model_columns(const CurveData& curve, const Table& table, BandOf kind) {
  const std::size_t fitted = curve.conventions.unnamed_columns;
  const std::size_t given = table.conventions.unnamed_columns;
  if (fitted > 0 && given > 0 && given != fitted && given != curve.columns.size() + curve.labels.size()) {
    throw InputError(
        formatted("{} has {} without names, and the fitted table had {}, so they cannot be matched by place. "
                  "Say which they are with --columns.",
                  table.source, count_of(given, "column"), fitted));
  }
  std::vector<std::string> names = curve.columns;
  for (const std::string& name : kind == BandOf::measurement ? curve.noise.columns : std::vector<std::string>()) {
    require<InputError>(table.find(name) != nullptr,
                        "--interval needs the column {} for the new measurements, and {} lacks it.", in_quotes(name),
                        table.source);
    names.push_back(name);
  }
  Table inputs{.source = table.source, .lines = table.lines};
  for (const std::string& name : names) {
    const bool is_text = std::ranges::count(curve.text_columns, name) > 0;
    Column column = is_text ? io::as_text(table.column(name)) : io::numeric_column(table, name, "in the formula");
    io::mark_gaps(column, curve.conventions.na);
    const bool is_date = std::ranges::count(curve.date_columns, name) > 0;
    if (is_date) io::check_could_be_dates(table, column);
    if (!is_text) io::check_same_unit(curve.conventions, table, column);
    if (!is_text) column = Column::of_numbers(name, std::move(column.numbers));
    column.name = name;
    column.is_date = is_date;
    inputs.columns.push_back(std::move(column));
  }
  return inputs;
}

}  // namespace

CurveAtRows::CurveAtRows(const CurveData& curve, const Table& table, BandOf kind, bool has_slopes,
                         std::vector<std::string>& notes)
    : curve_(curve), table_(table), inputs_(model_columns(curve, table, kind)) {
  std::vector<std::string> declared = curve.names;
  for (const std::string& name : curve.names) {
    const std::string stem = name.substr(0, name.find('['));
    if (stem != name && stem != declared.back()) declared.push_back(stem);
  }
  bind(with_sigmas(curve.formula, kind == BandOf::measurement ? curve.noise.sigmas : SigmaTexts(), inputs_, declared),
       has_slopes, notes);
}

CurveAtRows::CurveAtRows(const CurveData& curve, const formula::Syntax& syntax, const Table& table,
                         std::vector<std::string>& notes)
    : curve_(curve), table_(table), inputs_(model_columns(curve, table, BandOf::curve)) {
  bind(syntax, false, notes);
}

void CurveAtRows::bind(const formula::Syntax& syntax, bool has_slopes, std::vector<std::string>& notes) {
  for (int at = 0; at < std::ssize(curve_.names); ++at) places_.emplace(curve_.names[at], at);
  std::vector<std::string> names;
  const std::vector<formula::Symbol> symbols = syntax.symbols_under(syntax.fitted());
  for (const formula::Symbol& symbol : symbols) {
    if (!symbol.index.empty() || symbol.is_column || !places_.contains(symbol.name)) continue;
    names.push_back(symbol.name);
    plain_.push_back(places_.at(symbol.name));
  }
  for (const formula::Symbol& symbol : symbols) {
    if (symbol.index.empty()) continue;
    names.push_back(symbol.name);
    add_indexed(symbol);
  }
  binding_ = bind_names(syntax, names, inputs_, formula::Sides::model);
  for (const Column* column : binding_.columns) columns_.push_back(column->numbers);
  for (const formula::Response& response : binding_.responses)
    read_.push_back(binding_.inputs_on_row({response.model}));
  if (!binding_.signals.empty()) prepare_simulation(symbols, has_slopes, notes);
  set_values(curve_.values);
}

void CurveAtRows::set_values(const std::vector<double>& values) {
  parameters_.resize(plain_.size());
  std::ranges::transform(plain_, parameters_.begin(), [&](int place) { return values[place]; });
  for (std::size_t at = 0; at < indexed_.size(); ++at)
    std::ranges::transform(indexed_[at], columns_[at].begin(),
                           [&](int place) { return place < 0 ? NAN : values[place]; });
  if (timeline_) simulate(*timeline_, values);
}

bool CurveAtRows::has_gap(std::size_t response, std::size_t row) const {
  return std::ranges::any_of(read_[response], [&](std::size_t input) {
    return input >= plain_.size() && std::isnan(columns_[input - plain_.size()][row]);
  });
}

formula::Evaluator CurveAtRows::evaluator_of(const std::vector<NodeId>& values, const std::vector<int>& inputs) const {
  return with_slopes(binding_.graph, values, plain_.size(), inputs, simulation_ ? &simulation_->program() : nullptr,
                     slots() + binding_.columns.size());
}

// For each row of the table, the place of its label among the fitted ones, or -1 for a gap.
std::vector<int> CurveAtRows::find_labels(const std::string& column, const std::vector<std::string>& known) const {
  Column labels = labels_of(table_, column);
  io::mark_gaps(labels, curve_.conventions.na);
  const io::NameIndex index = io::label_index(known);
  std::vector<int> by_code(labels.labels.size(), -1);
  std::vector<int> found(labels.codes.size(), -1);
  for (std::size_t row = 0; row < found.size(); ++row) {
    if (labels.is_missing(row)) continue;
    const std::string& label = labels.labels[labels.codes[row]];
    int& place = by_code[labels.codes[row]];
    if (place < 0) place = index.find(label).value_or(-1);
    if (place < 0) {
      throw InputError(formatted("{}: the fit never saw the label {}, so it has no parameters for it.{}",
                                 io::cell_place(table_, labels, row), in_quotes(label), suggestion(label, known)));
    }
    found[row] = place;
  }
  return found;
}

void CurveAtRows::add_indexed(const formula::Symbol& symbol) {
  require<InputError>(curve_.labels.contains(symbol.index), "the labels of {} are missing.", in_quotes(symbol.index));
  const std::vector<std::string>& known = curve_.labels.at(symbol.index);
  std::vector<int> by_label;
  for (const std::string& label : known) {
    const auto place = places_.find(indexed_name(symbol.name, label));
    require<InputError>(place != places_.end(), "{} has no value.", in_quotes(indexed_name(symbol.name, label)));
    by_label.push_back(place->second);
  }
  std::vector<int>& places = indexed_.emplace_back(find_labels(symbol.index, known));
  columns_.emplace_back(places.size());
  for (int& place : places) place = place < 0 ? place : by_label[place];
}

// The rows that have their labels, and a time that is not before the start.
std::vector<std::size_t> CurveAtRows::placed_rows(const std::vector<Column>& keys) const {
  std::vector<std::size_t> rows;
  const std::vector<int> time = binding_.inputs_on_row({});
  for (std::size_t row = 0; row < table_.rows(); ++row) {
    if ((time.empty() || columns_[time[0] - plain_.size()][row] >= binding_.signals.start_time) &&
        std::ranges::none_of(keys, [&](const Column& key) { return key.is_missing(row); }) &&
        std::ranges::none_of(indexed_, [&](const std::vector<int>& places) { return places[row] < 0; }))
      rows.push_back(row);
  }
  return rows;
}

void CurveAtRows::prepare_simulation(const std::vector<formula::Symbol>& symbols, bool has_slopes,
                                     std::vector<std::string>& notes) {
  const std::size_t parameters = slots();
  std::vector<Column> keys;
  if (!curve_.series.empty() && table_.find(curve_.series) != nullptr) keys.push_back(labels_of(table_, curve_.series));
  const std::vector<std::size_t> rows = placed_rows(keys);
  simulation::Timeline& timeline = timeline_.emplace(table_, binding_, parameters, keys, rows, notes);
  const std::vector<int> simulated = binding_.graph.inputs_under(binding_.signals.nodes());
  for (std::size_t at = 0; const formula::Symbol& symbol : symbols) {
    if (symbol.index.empty()) continue;
    const std::vector<int> places = tabulate(rows.size(), 1, [&](std::size_t own) { return indexed_[at][rows[own]]; });
    timeline.add_index(symbol.index, rows, places, std::ranges::count(simulated, plain_.size() + at++) > 0);
  }
  std::vector<NodeId*> roots;
  for (formula::Response& response : binding_.responses) {
    roots.push_back(&response.model);
    if (response.sigma != formula::no_node) roots.push_back(&response.sigma);
  }
  dynamics_ = make_dynamics(binding_.graph, parameters, binding_.signals, timeline, roots);
  std::vector<int> unknowns(has_slopes ? parameters : 0);
  std::iota(unknowns.begin(), unknowns.end(), 0);
  simulation_ = std::make_unique<simulation::Simulation>(*dynamics_, unknowns);
  columns_.resize(columns_.size() + simulation_->program().layout.exports.count,
                  std::vector<double>(table_.rows(), NAN));
}

void CurveAtRows::simulate(const simulation::Timeline& timeline, const std::vector<double>& values) {
  // A prediction may reach far beyond the data.
  constexpr double most_steps = 1e7;
  formula::Columns exports(simulation_->program().layout.exports.count);
  const std::size_t first = columns_.size() - exports.size();
  for (std::size_t series = 0; series < timeline.series_count(); ++series) {
    std::vector<double> points;
    for (std::size_t point = timeline.starts[series]; point < timeline.starts[series + 1]; ++point) {
      if (timeline.is_wanted[point]) points.push_back(static_cast<double>(point));
    }
    const auto row_of = [&](std::size_t at) { return timeline.rows[static_cast<std::size_t>(points[at])]; };
    simulation_->start(tabulate(slots(), 1, [&](std::size_t slot) { return values[place_of(slot, row_of(0))]; }),
                       simulation::final_tolerance, most_steps);
    simulation_->fill(points, exports);
    for (std::size_t column = 0; column < exports.size(); ++column) {
      for (std::size_t at = 0; at < points.size(); ++at) columns_[first + column][row_of(at)] = exports[column][at];
    }
  }
}

}  // namespace kernfit::fitting
