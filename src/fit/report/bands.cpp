#include "fit/report/bands.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/infer/distributions.hpp"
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

// A parameter with an index is worked out as a column, which has each row's own value.
class BandMaker {
 public:
  BandMaker(const CurveData& curve, const Table& table, double confidence, BandOf kind, std::vector<std::string>& notes)
      : curve_(curve),
        table_(table),
        notes_(notes),
        confidence_(confidence),
        kind_(kind),
        inputs_(model_columns(curve, table, kind)) {
    for (int at = 0; at < std::ssize(curve.names); ++at) places_.emplace(curve.names[at], at);
    std::vector<std::string> declared = curve.names;
    for (const std::string& name : curve.names) {
      const std::string stem = name.substr(0, name.find('['));
      if (stem != name && stem != declared.back()) declared.push_back(stem);
    }
    const formula::Syntax syntax =
        with_sigmas(curve.formula, kind == BandOf::measurement ? curve.noise.sigmas : SigmaTexts(), inputs_, declared);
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
    if (!binding_.signals.empty()) simulate(symbols);
    widths_ = curve.covariance.empty() ? NAN : two_sided_quantile(confidence, curve.degrees_of_freedom);
  }

  std::vector<Band> run() const {
    std::vector<Band> bands(binding_.responses.size());
    for (std::size_t response = 0; response < bands.size(); ++response) fill(response, bands[response]);
    return bands;
  }

 private:
  // For each row of the table, the place of its label among the fitted ones, or -1 for a gap.
  std::vector<int> find_labels(const std::string& column, const std::vector<std::string>& known) const {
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

  void add_indexed(const formula::Symbol& symbol) {
    require<InputError>(curve_.labels.contains(symbol.index), "the labels of {} are missing.", in_quotes(symbol.index));
    const std::vector<std::string>& known = curve_.labels.at(symbol.index);
    std::vector<int> by_label;
    for (const std::string& label : known) {
      const auto place = places_.find(indexed_name(symbol.name, label));
      require<InputError>(place != places_.end(), "{} has no value.", in_quotes(indexed_name(symbol.name, label)));
      by_label.push_back(place->second);
    }
    std::vector<int>& places = indexed_.emplace_back(find_labels(symbol.index, known));
    std::vector<double>& values = columns_.emplace_back();
    for (int& place : places) {
      place = place < 0 ? place : by_label[place];
      values.push_back(place < 0 ? NAN : curve_.values[place]);
    }
  }

  // The rows that have their labels, and a time that is not before the start.
  std::vector<std::size_t> placed_rows(const std::vector<Column>& keys) const {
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

  // Adds the program's exports to the columns.
  void simulate(const std::vector<formula::Symbol>& symbols) {
    // A prediction may reach far beyond the data.
    constexpr double most_steps = 1e7;
    const std::size_t parameters = plain_.size() + indexed_.size();
    std::vector<Column> keys;
    if (!curve_.series.empty() && table_.find(curve_.series) != nullptr)
      keys.push_back(labels_of(table_, curve_.series));
    const std::vector<std::size_t> rows = placed_rows(keys);
    simulation::Timeline timeline(table_, binding_, parameters, keys, rows, notes_);
    const std::vector<int> simulated = binding_.graph.inputs_under(binding_.signals.nodes());
    for (std::size_t at = 0; const formula::Symbol& symbol : symbols) {
      if (symbol.index.empty()) continue;
      const std::vector<int> places =
          tabulate(rows.size(), 1, [&](std::size_t own) { return indexed_[at][rows[own]]; });
      timeline.add_index(symbol.index, rows, places, std::ranges::count(simulated, plain_.size() + at++) > 0);
    }
    std::vector<NodeId*> roots;
    for (formula::Response& response : binding_.responses) {
      roots.push_back(&response.model);
      if (response.sigma != formula::no_node) roots.push_back(&response.sigma);
    }
    dynamics_ = make_dynamics(binding_.graph, parameters, binding_.signals, timeline, roots);
    std::vector<int> unknowns(parameters);
    std::iota(unknowns.begin(), unknowns.end(), 0);
    simulation::Simulation simulation(*dynamics_, unknowns);
    program_ = &simulation.program();
    formula::Columns exports(program_->layout.exports.count);
    const std::size_t first = columns_.size();
    columns_.resize(first + exports.size(), std::vector<double>(table_.rows(), NAN));
    for (std::size_t series = 0; series < timeline.series_count(); ++series) {
      std::vector<double> points;
      for (std::size_t point = timeline.starts[series]; point < timeline.starts[series + 1]; ++point) {
        if (timeline.is_wanted[point]) points.push_back(static_cast<double>(point));
      }
      const auto row_of = [&](std::size_t at) { return timeline.rows[static_cast<std::size_t>(points[at])]; };
      simulation.start(
          tabulate(parameters, 1, [&](std::size_t slot) { return curve_.values[place_of(slot, row_of(0))]; }),
          simulation::final_tolerance, most_steps);
      simulation.fill(points, exports);
      for (std::size_t column = 0; column < exports.size(); ++column) {
        for (std::size_t at = 0; at < points.size(); ++at) columns_[first + column][row_of(at)] = exports[column][at];
      }
    }
  }

  int place_of(std::size_t slot, std::size_t row) const {
    return slot < plain_.size() ? plain_[slot] : std::max(indexed_[slot - plain_.size()][row], 0);
  }

  formula::Evaluator evaluator_of(const std::vector<NodeId>& values, const std::vector<int>& inputs) const {
    formula::Evaluator evaluator = with_slopes(binding_.graph, values, plain_.size(), inputs, program_,
                                               plain_.size() + indexed_.size() + binding_.columns.size());
    std::vector<double> parameters(plain_.size());
    std::ranges::transform(plain_, parameters.begin(), [&](int place) { return curve_.values[place]; });
    evaluator.set_parameters(parameters);
    return evaluator;
  }

  void fill(std::size_t response, Band& band) const {
    const formula::Response& own = binding_.responses[response];
    const std::vector<int>& read = read_[response];
    const std::size_t parameters = plain_.size() + indexed_.size();
    std::vector<int> inputs(parameters);
    std::iota(inputs.begin(), inputs.end(), 0);
    std::vector<NodeId> sigmas{own.sigma == formula::no_node ? own.model : own.sigma};
    for (const auto& [input, sigma] : binding_.uncertain) {
      inputs.push_back(input);
      sigmas.push_back(sigma);
    }
    formula::Evaluator model = evaluator_of({own.model}, inputs);
    formula::Evaluator noise = evaluator_of(sigmas, {});
    std::vector<Slope> slopes(parameters);
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const std::size_t at = row % model.chunk_rows;
      const std::size_t count = std::min(model.chunk_rows, table_.rows() - row);
      if (at == 0) model.run(columns_, row, count);
      if (at == 0 && kind_ == BandOf::measurement) noise.run(columns_, row, count);
      // A comparison would hide a missing value.
      const bool has_gap = std::ranges::any_of(read, [&](std::size_t input) {
        return input >= plain_.size() && std::isnan(columns_[input - plain_.size()][row]);
      });
      for (std::size_t slot = 0; slot < parameters; ++slot)
        slopes[slot] = {place_of(slot, row), model.result(slot + 1)[at]};
      const double middle = band.middle.emplace_back(has_gap ? NAN : model.result()[at]);
      const double error = curve_.covariance.error_of(slopes);
      std::pair ends(middle - widths_ * error, middle + widths_ * error);
      if (kind_ == BandOf::measurement) {
        double sigma = own.sigma == formula::no_node ? 1 : std::abs(noise.result()[at]);
        for (std::size_t input = 1; input < sigmas.size(); ++input) {
          const double slope = model.result(parameters + input)[at];
          if (slope != 0) sigma = std::hypot(sigma, slope * noise.result(input)[at]);
        }
        ends = interval_of(middle, error, sigma, curve_.noise.scatters[response]);
      }
      band.lower.push_back(ends.first);
      band.upper.push_back(ends.second);
    }
  }

  // For successes, `sigma` is the number of trials.
  std::pair<double, double> interval_of(double middle, double error, double sigma, double scatter) const {
    if (curve_.measures.loss == FitLoss::poisson)
      return count_interval(middle, scatter * scatter * middle + error * error, INFINITY, confidence_);
    if (curve_.measures.loss == FitLoss::binomial) {
      const double trials = sigma >= 1 && sigma == std::round(sigma) ? sigma : NAN;
      const double variance =
          scatter * scatter * trials * middle * (1 - middle) + trials * (trials - 1) * error * error;
      const auto [low, high] = count_interval(trials * middle, variance, trials, confidence_);
      return {low / trials, high / trials};
    }
    double widths = widths_;
    if (const std::vector<double>& sizes = curve_.noise.percentiles; !sizes.empty()) {
      const double place = confidence_ * static_cast<double>(sizes.size() - 1);
      const auto below = std::min(static_cast<std::size_t>(place), sizes.size() - 2);
      widths = std::lerp(sizes[below], sizes[below + 1], place - static_cast<double>(below));
    }
    const double reach = std::hypot(widths_ * error, widths * sigma * scatter);
    return {middle - reach, middle + reach};
  }

  const CurveData& curve_;
  const Table& table_;
  std::vector<std::string>& notes_;
  double confidence_;
  BandOf kind_;
  Table inputs_;
  std::unordered_map<std::string, int> places_;
  // Among the curve's parameters: those without an index, and for each with one, each row's or -1.
  std::vector<int> plain_;
  std::vector<std::vector<int>> indexed_;
  formula::Binding binding_;
  // For each response, the inputs that must have a value on a row.
  std::vector<std::vector<int>> read_;
  std::shared_ptr<const simulation::Dynamics> dynamics_;
  const simulation::Program* program_ = nullptr;
  // The indexed parameters, the binding's columns, then that program's exports.
  formula::Columns columns_;
  double widths_ = 0;
};

}  // namespace

std::vector<Band> evaluate_bands(const CurveData& curve, const Table& table, double confidence, BandOf kind,
                                 std::vector<std::string>* notes) {
  if (kind == BandOf::measurement && curve.noise.scatters.empty()) {
    throw InputError(curve.measures.data_checksum.empty()
                         ? "this fit was saved by kernfit 0.1, without the scatter that --interval needs. Fit it again."
                         : "--interval needs the scatter of a new measurement, which this fit does not know: it has no "
                           "residuals, or had a covariance matrix.");
  }
  std::vector<std::string> unread;
  return BandMaker(curve, table, confidence, kind, notes == nullptr ? unread : *notes).run();
}

}  // namespace kernfit::fitting
