#include "plot/trajectory.hpp"

#include <algorithm>
#include <cmath>

namespace kernfit::plot {
namespace {

// Linear between the rows, which are in the order of time, and level beyond them.
std::vector<double> interpolated(const Column& time, const Column& column, const std::vector<double>& times) {
  std::vector<std::pair<double, double>> knots;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!time.is_missing(row) && !column.is_missing(row)) knots.emplace_back(time.numbers[row], column.numbers[row]);
  }
  std::vector<double> values(times.size(), NAN);
  for (std::size_t at = 0; at < times.size() && !knots.empty(); ++at) {
    const auto next = std::ranges::upper_bound(knots, times[at], {}, &std::pair<double, double>::first);
    const auto [left, before] = next[next == knots.begin() ? 0 : -1];
    const auto [right, after] = next[next == knots.end() ? -1 : 0];
    values[at] = left == right ? before : std::lerp(before, after, (times[at] - left) / (right - left));
  }
  return values;
}

}  // namespace

std::string time_name(const fitting::CurveData& curve) {
  const formula::Syntax& syntax = formula::Syntax::of(curve.formula);
  return curve.histories.empty() ? "" : syntax.symbols[syntax.graph[syntax.signals.time].input].name;
}

fitting::Band trajectory(const fitting::CurveData& curve, const Table& history,
                         const std::map<std::string, std::string>& labels, const std::vector<double>& times,
                         std::size_t response, double confidence) {
  const formula::Syntax& syntax = formula::Syntax::of(curve.formula);
  const std::vector<formula::Symbol> on_row = syntax.symbols_under({syntax.responses[response].model});
  const Column& time = history.column(time_name(curve));
  // The new rows have only what the response reads on them, so they add no dose and change no input.
  Table fine = history;
  for (Column& column : fine.columns) {
    const bool is_read = std::ranges::count(on_row, column.name, &formula::Symbol::name) > 0;
    if (column.is_text) {
      const auto code = std::ranges::find(column.labels, labels.at(column.name)) - column.labels.begin();
      const bool is_known = is_read && code < std::ssize(column.labels);
      column.codes.insert(column.codes.end(), times.size(), is_known ? static_cast<int>(code) : Column::missing_code);
      continue;
    }
    const std::vector<double> more = column.name == time.name ? times
                                     : is_read                ? interpolated(time, column, times)
                                                              : std::vector<double>(times.size(), NAN);
    column.numbers.insert(column.numbers.end(), more.begin(), more.end());
    column.is_date = true;  // These are known to be in the fitted column's own units.
  }
  for (const auto& index : curve.labels) {
    Column column = Column::of_text(index.first, std::vector(history.rows() + times.size(), labels.at(index.first)));
    (fine.find(index.first) == nullptr ? fine.columns : fine.verbatim).push_back(std::move(column));
  }
  fitting::Band band = evaluate_bands(curve, fine, confidence, fitting::BandOf::curve)[response];
  for (std::vector<double>* values : {&band.middle, &band.lower, &band.upper})
    values->erase(values->begin(), values->end() - std::ssize(times));
  return band;
}

}  // namespace kernfit::plot
