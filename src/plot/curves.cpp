#include "plot/curves.hpp"

#include <algorithm>

#include "fit/report/curve_at_rows.hpp"
#include "plot/terms.hpp"

namespace kernfit::plot {
namespace {

using fitting::CurveData;
using formula::Syntax;

// The rows where the model is lowest and highest in each stretch of x, so that no narrow peak is passed over.
std::vector<std::size_t> extreme_rows(const Trace& trace, std::size_t stretches) {
  const auto [least, most] = std::ranges::minmax(trace.x);
  const std::size_t none = trace.x.size();
  std::vector<std::size_t> rows(2 * stretches, none);
  for (std::size_t row = 0; row < trace.x.size(); ++row) {
    const double share = (trace.x[row] - least) / (most - least);
    const auto stretch = share > 0 ? static_cast<std::size_t>(share * static_cast<double>(stretches - 1)) : 0;
    std::size_t& low = rows[2 * stretch];
    std::size_t& high = rows[2 * stretch + 1];
    if (low == none || trace.model[row] < trace.model[low]) low = row;
    if (high == none || trace.model[row] > trace.model[high]) high = row;
  }
  std::erase(rows, none);
  std::ranges::sort(rows, {}, [&](std::size_t row) { return std::pair(trace.x[row], row); });
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

// Evenly spaced, and if the data spans a few times its least value, in even ratios too.
Numbers places_for(const Trace& trace, double start, std::size_t count) {
  const double most = std::ranges::max(trace.x);
  const auto share = [](std::size_t at, std::size_t of) { return static_cast<double>(at) / static_cast<double>(of); };
  Numbers places;
  for (const std::size_t row : extreme_rows(trace, count / 3)) places.push_back(trace.x[row]);
  for (std::size_t at = 0; at <= count; ++at) places.push_back(std::lerp(start, most, share(at, count)));
  double nearest = most;
  for (const double x : trace.x) nearest = x > 0 ? std::min(nearest, x) : nearest;
  if (start >= 0 && nearest < most / 3) {
    // A control at zero lies up to two decades below the rest.
    const double first = std::log(std::max(start, nearest / 100));
    for (std::size_t at = 1; at < count / 3; ++at)
      places.push_back(std::exp(std::lerp(first, std::log(most), share(at, count / 3))));
  }
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  return places;
}

std::size_t count_turns(const Numbers& values) {
  std::size_t turns = 0;
  for (std::size_t at = 2; at < values.size(); ++at)
    turns += (values[at] - values[at - 1]) * (values[at - 1] - values[at - 2]) < 0 ? 1 : 0;
  return turns;
}

// Linear between the rows, which are in the order of time, and level beyond them.
Numbers interpolated(const Column& time, const Column& column, const Numbers& times) {
  std::vector<std::pair<double, double>> knots;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!time.is_missing(row) && !column.is_missing(row)) knots.emplace_back(time.numbers[row], column.numbers[row]);
  }
  Numbers values(times.size(), NAN);
  for (std::size_t at = 0; at < times.size() && !knots.empty(); ++at) {
    const auto next = std::ranges::upper_bound(knots, times[at], {}, &std::pair<double, double>::first);
    const auto [left, before] = next[next == knots.begin() ? 0 : -1];
    const auto [right, after] = next[next == knots.end() ? -1 : 0];
    values[at] = left == right ? before : std::lerp(before, after, (times[at] - left) / (right - left));
  }
  return values;
}

class Sampler {
 public:
  Sampler(const FitResult& result, std::size_t response, const std::string& x_name, std::size_t row)
      : curve_(CurveData::of(result.curve)),
        syntax_(Syntax::of(curve_.formula)),
        inputs_(inputs_of(result)),
        response_(response),
        x_name_(x_name),
        row_(row) {}

  void run(std::size_t series, Trace& trace) const {
    const std::size_t places = std::clamp<std::size_t>(6000 / series, 90, 900);
    const Table* history = find_history();
    if (!syntax_.signals.empty() && history == nullptr) {
      for (const std::size_t row : extreme_rows(trace, 2 * places)) {
        trace.curve_x.push_back(trace.x[row]);
        trace.curve.push_back(trace.model[row]);
      }
      return;
    }
    const bool is_detailed = series <= most_detailed_series;
    Table table;
    // A fast wave would be drawn as a slower alias.
    for (const std::size_t count : {places, 4 * places + 1, 16 * places + 3}) {
      trace.curve_x = places_for(trace, start_of(trace, history), count);
      table = history == nullptr ? new_rows(trace.curve_x) : after_history(*history, trace.curve_x);
      add_indices(std::max(table.rows(), trace.curve_x.size()), table);
      trace.terms.clear();
      add_values(table, is_detailed, trace);
      if (!is_detailed || count_turns(trace.curve) < count / 8) break;
    }
    if (!is_detailed || !curve_.has_bands()) return;
    const fitting::Band band = evaluate_bands(curve_, table, 0.95, fitting::BandOf::curve)[response_];
    trace.curve = on_curve(band.middle, trace);
    trace.band_lower = on_curve(band.lower, trace);
    trace.band_upper = on_curve(band.upper, trace);
  }

 private:
  static Numbers on_curve(const Numbers& values, const Trace& trace) {
    return {values.end() - std::ssize(trace.curve_x), values.end()};
  }

  // Null if there is none, or the model has a value only on the rows.
  const Table* find_history() const {
    const auto is_series = [&](const Column& column) { return column.is_text && column.name == curve_.series; };
    const auto series = std::ranges::find_if(inputs_, is_series);
    const auto found = curve_.histories.find(
        curve_.series.empty() ? "" : label_at(series == inputs_.end() ? inputs_.back() : *series, row_));
    const bool convolves = !syntax_.signals.parts_of(formula::Signal::Kind::convolution, 0).empty();
    return found == curve_.histories.end() || convolves ? nullptr : &found->second;
  }

  // A trajectory is drawn from its starting time, unless that is far before the data.
  double start_of(const Trace& trace, const Table* history) const {
    const auto [least, most] = std::ranges::minmax(trace.x);
    const double start = syntax_.signals.start_time;
    return history != nullptr && (least - start <= most - least || least == most) ? start : least;
  }

  // Here and below, `is_date` says that numbers are known to be in the fitted column's own units.
  Table new_rows(const Numbers& x) const {
    Table table;
    for (std::size_t at = 0; at < curve_.columns.size(); ++at) {
      const std::string& name = curve_.columns[at];
      const Column& input = inputs_[at];
      Column& column = table.columns.emplace_back(
          input.is_text ? Column::of_text(name, std::vector(x.size(), label_at(input, row_)))
                        : Column::of_numbers(name, name == x_name_ ? x : Numbers(x.size(), input.numbers[row_])));
      column.is_date = !column.is_text;
    }
    return table;
  }

  // The new rows have only what the response reads on them, so they add no dose and change no input.
  Table after_history(const Table& history, const Numbers& times) const {
    const std::vector<formula::Symbol> on_row = syntax_.symbols_under({syntax_.responses[response_].model});
    const Column& time = history.column(x_name_);
    Table table = history;
    for (std::size_t at = 0; at < table.columns.size(); ++at) {
      Column& column = table.columns[at];
      const bool is_read = std::ranges::count(on_row, column.name, &formula::Symbol::name) > 0;
      if (column.is_text) {
        column.codes.insert(column.codes.end(), times.size(), is_read ? inputs_[at].codes[row_] : Column::missing_code);
        continue;
      }
      const Numbers more = column.name == time.name ? times
                           : is_read                ? interpolated(time, column, times)
                                                    : Numbers(times.size(), NAN);
      column.numbers.insert(column.numbers.end(), more.begin(), more.end());
      column.is_date = true;
    }
    return table;
  }

  void add_indices(std::size_t rows, Table& table) const {
    for (std::size_t at = curve_.columns.size(); const auto& index : curve_.labels) {
      Column column = Column::of_text(index.first, std::vector(rows, label_at(inputs_[at++], row_)));
      (table.find(index.first) == nullptr ? table.columns : table.verbatim).push_back(std::move(column));
    }
  }

  // The curve and any terms, as more responses. Under a posterior, they are the means of some of its draws.
  void add_values(const Table& table, bool has_terms, Trace& trace) const {
    constexpr std::size_t most_draws = 200;
    Syntax syntax = syntax_;
    const std::vector<TermNode> terms =
        has_terms ? split_into_terms(syntax, response_, x_name_) : std::vector<TermNode>();
    for (const TermNode& term : terms) syntax.responses.push_back({.model = term.node});
    std::vector<std::string> notes;
    fitting::CurveAtRows rows(curve_, syntax, table, notes);
    const auto evaluate = [&](std::size_t response) {
      formula::Evaluator evaluator = rows.evaluator_of({rows.binding().responses[response].model}, {});
      evaluator.set_parameters(rows.parameters());
      return on_curve(evaluator.on_all_rows(rows.columns(), table.rows()), trace);
    };
    trace.curve = evaluate(response_);
    for (const TermNode& term : terms)
      trace.terms.push_back({term.name, term.is_constant, Numbers(trace.curve.size())});
    const std::size_t count = std::clamp<std::size_t>(curve_.draws.count, 1, most_draws);
    for (std::size_t draw = 0; draw < count && !terms.empty(); ++draw) {
      if (curve_.draws.count > 0) rows.set_values(values_of_draw(draw * curve_.draws.count / count));
      for (std::size_t at = 0; at < terms.size(); ++at) {
        Numbers& sums = trace.terms[at].values;
        std::ranges::transform(sums, evaluate(syntax_.responses.size() + at), sums.begin(),
                               [&](double sum, double value) { return sum + value / static_cast<double>(count); });
      }
    }
  }

  Numbers values_of_draw(std::size_t draw) const {
    Numbers values = curve_.values;
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (!curve_.draws.parameters[at].empty()) values[at] = curve_.draws.parameters[at][draw];
    }
    return values;
  }

  const CurveData& curve_;
  const Syntax& syntax_;
  std::span<const Column> inputs_;
  std::size_t response_;
  const std::string& x_name_;
  std::size_t row_;
};

}  // namespace

std::string time_name(const CurveData& curve) {
  const Syntax& syntax = Syntax::of(curve.formula);
  return curve.histories.empty() ? "" : syntax.symbols[syntax.graph[syntax.signals.time].input].name;
}

std::span<const Column> inputs_of(const FitResult& result) {
  const CurveData& curve = CurveData::of(result.curve);
  const std::span own = std::span(result.residuals.columns).first(curve.columns.size() + curve.labels.size());
  const auto is_series = [&](const Column& column) { return column.is_text && column.name == curve.series; };
  return {own.data(), own.size() + (curve.series.empty() || std::ranges::any_of(own, is_series) ? 0 : 1)};
}

std::string label_at(const Column& column, std::size_t row) {
  return column.is_missing(row) ? "" : column.labels[column.codes[row]];
}

void add_curve(const FitResult& result, std::size_t response, const std::string& x_name, std::size_t row,
               std::size_t series, Trace& trace) {
  Sampler(result, response, x_name, row).run(series, trace);
}

}  // namespace kernfit::plot
