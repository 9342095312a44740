#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/portable.hpp"
#include "core/text.hpp"
#include "fit/report/bands.hpp"
#include "formula/syntax/syntax.hpp"
#include "kernfit/fit.hpp"
#include "plot/corner_plot.hpp"
#include "plot/line_chart.hpp"
#include "plot/trajectory.hpp"

namespace kernfit {
namespace {

using namespace plot;

constexpr double figure_width = 900;
constexpr double data_height = 420;
constexpr double residual_height = 190;
constexpr double cost_height = 220;
constexpr std::size_t costs_per_row = 3;
constexpr std::size_t data_colour = 0;
constexpr std::size_t fit_colour = 1;

std::vector<Point> paired(const std::vector<double>& x, const std::vector<double>& y) {
  std::vector<Point> points(x.size());
  std::ranges::transform(x, y, points.begin(), [](double across, double up) { return Point{across, up}; });
  return points;
}

// As an area that has none, it keeps a peak between the data in view.
std::vector<Point> peak_of(const std::vector<double>& x, const std::vector<double>& y) {
  Point peak{x[0], NAN};
  for (std::size_t at = 0; at < y.size(); ++at) {
    if (std::isfinite(y[at]) && !(y[at] <= peak.y)) peak = {x[at], y[at]};
  }
  return {peak, peak};
}

// As for doses or frequencies: evenly spaced, most of the points would crowd at one end. Returns where a logarithmic
// axis would start, which for a control at zero is a decade below the rest.
std::optional<double> log_axis_start(std::vector<double> x) {
  std::ranges::sort(x);
  const auto positive = std::ranges::upper_bound(x, 0.0);
  if (x[0] < 0 || positive == x.end() || positive[(x.end() - positive) / 2] >= x.back() / 20) return std::nullopt;
  return x[0] == 0 ? *positive / 10 : x[0];
}

// The model's columns, its indices, and the series unless it is one of those.
std::span<const Column> inputs_of(const Table& residuals, const fitting::CurveData& curve) {
  const std::span own = std::span(residuals.columns).first(curve.columns.size() + curve.labels.size());
  const auto is_series = [&](const Column& column) { return column.is_text && column.name == curve.series; };
  return {own.data(), own.size() + (curve.series.empty() || std::ranges::any_of(own, is_series) ? 0 : 1)};
}

// One response's data, fit and residuals: against time, or the model's column of numbers if it has just one, and
// otherwise against the model's value. Rows with the same labels are a series, with a curve of its own.
class Panel {
 public:
  Panel(const FitResult& result, std::size_t response)
      : result_(result),
        curve_(fitting::CurveData::of(result.curve)),
        response_(response),
        inputs_(inputs_of(result.residuals, curve_)) {
    const bool has_several = formula::Syntax::of(curve_.formula).responses.size() > 1;
    const std::span rest = std::span(result.residuals.columns).subspan(inputs_.size());
    outputs_ = rest.subspan(has_several ? 1 : 0);
    name_ = has_several ? rest[0].labels[response] : outputs_[0].name;
    std::map<std::string, std::size_t> numbers;
    for (std::size_t row = 0; row < result.residuals.rows(); ++row) {
      if (has_several && std::cmp_not_equal(rest[0].codes[row], response)) continue;
      const auto [entry, is_new] = numbers.try_emplace(labels_at(row), series_.size());
      if (is_new) series_.emplace_back();
      series_[entry->second].push_back(row);
      rows_.push_back(row);
    }
    const Column* across = find_across();
    has_one_column_ = across != nullptr;
    x_ = has_one_column_ ? *across : outputs_[1];
    const std::optional<double> log_start = has_one_column_ ? log_axis_start(values_at(x_, rows_)) : std::nullopt;
    is_logarithmic_ = log_start.has_value();
    if (log_start && std::ranges::count(x_.numbers, 0.0) > 0) {
      std::ranges::replace(x_.numbers, 0.0, *log_start);
      x_.name += formatted(" (0 is drawn at {:g})", *log_start);
    }
  }

  std::string draw_at(double top) const {
    constexpr std::size_t most_series = 8;
    const std::size_t most_curves = is_simulated() ? 16 : most_series;
    const auto [least, most] = std::ranges::minmax(values_at(x_, rows_));
    const char* caveat = result_.status == FitStatus::interrupted ? " (partial)" : "";
    LineChart data{.title = formatted("Fit of {}{}: cost {:.6g}", in_quotes(name_), caveat, result_.cost),
                   .y_label = name_,
                   .is_x_logarithmic = is_logarithmic_,
                   .may_y_be_logarithmic = false};
    LineChart misses{.x_label = x_.name,
                     .y_label = outputs_.size() > 3 ? "residual / sigma" : "residual",
                     .is_x_logarithmic = is_logarithmic_,
                     .may_y_be_logarithmic = false,
                     .lines = {{"", {{least, 0}, {most, 0}}, Style::line, fit_colour}}};
    const bool is_coloured = series_.size() > 1 && series_.size() <= most_series;
    for (std::size_t at = 0; at < (is_coloured ? series_.size() : 1); ++at) {
      const std::vector<std::size_t>& rows = is_coloured ? series_[at] : rows_;
      const std::vector<double> x = values_at(x_, rows);
      std::vector<double> residuals = values_at(outputs_[2], rows);
      if (outputs_.size() > 3)
        std::ranges::transform(residuals, values_at(outputs_[3], rows), residuals.begin(), std::divides());
      data.lines.push_back(
          {is_coloured ? labels_at(rows[0]) : "data", paired(x, values_at(outputs_[0], rows)), Style::dots, at});
      misses.lines.push_back({"", paired(x, residuals), Style::dots, at});
    }
    if (has_one_column_) {
      for (std::size_t at = 0; at < std::min(series_.size(), most_curves); ++at)
        add_curve(data, series_[at], is_coloured ? at : fit_colour);
      const auto [low, high] = std::ranges::minmax(values_at(outputs_[1], rows_));
      data.lines.push_back(
          {"", {{least, low}, {least, high}}, Style::area});  // No area: it only keeps the fit in view.
    } else {
      data.lines.push_back({"data = model", {{least, least}, {most, most}}, Style::line, fit_colour});
    }
    return draw(data, {0, top, figure_width, data_height}) +
           draw(misses, {0, top + data_height - 30, figure_width, residual_height});
  }

 private:
  static std::vector<double> values_at(const Column& column, const std::vector<std::size_t>& rows) {
    std::vector<double> values(rows.size());
    std::ranges::transform(rows, values.begin(), [&](std::size_t row) { return column.numbers[row]; });
    return values;
  }
  static std::string label_at(const Column& column, std::size_t row) {
    return column.is_missing(row) ? "" : column.labels[column.codes[row]];
  }

  bool is_simulated() const { return !formula::Syntax::of(curve_.formula).signals.empty(); }

  // Or null. Of the columns of conv or interp, it is the first that rises.
  const Column* find_across() const {
    const std::string time = time_name(curve_);
    if (!time.empty()) return &*std::ranges::find(inputs_, time, &Column::name);
    if (!is_simulated() && std::ranges::count(inputs_, false, &Column::is_text) > 1) return nullptr;
    const auto found = std::ranges::find_if(inputs_, [&](const Column& column) {
      if (column.is_text || !is_simulated()) return !column.is_text;
      const std::vector<double> values = values_at(column, series_[0]);
      return std::ranges::is_sorted(values) && values.front() < values.back();
    });
    return found == inputs_.end() ? nullptr : &*found;
  }

  // Null if there is none, or the model has a value only on the rows.
  const Table* history_at(std::size_t row) const {
    const auto is_series = [&](const Column& column) { return column.is_text && column.name == curve_.series; };
    const auto series = std::ranges::find_if(inputs_, is_series);
    const auto found = curve_.histories.find(
        curve_.series.empty() ? "" : label_at(series == inputs_.end() ? inputs_.back() : *series, row));
    const bool convolves =
        !formula::Syntax::of(curve_.formula).signals.parts_of(formula::Signal::Kind::convolution, 0).empty();
    return found == curve_.histories.end() || convolves ? nullptr : &found->second;
  }

  std::string labels_at(std::size_t row) const {
    std::string text;
    for (const Column& column : inputs_)
      text += !column.is_text ? "" : (text.empty() ? "" : ", ") + label_at(column, row);
    return text;
  }

  // The curve between the data's points too, with its band.
  void add_curve(LineChart& chart, const std::vector<std::size_t>& rows, std::size_t colour) const {
    constexpr double confidence = 0.95;
    constexpr std::uint64_t places = 900;
    const bool is_named = series_.size() == 1;
    const Table* history = history_at(rows[0]);
    if (is_simulated() && history == nullptr) {
      std::vector<Point> points = paired(values_at(x_, rows), values_at(outputs_[1], rows));
      std::ranges::stable_sort(points, {}, &Point::x);
      return chart.lines.push_back({is_named ? "fit" : "", std::move(points), Style::line, colour, false});
    }
    const double most = std::ranges::max(values_at(x_, rows));
    const double least = std::ranges::min(values_at(x_, history == nullptr ? rows : rows_));
    const Axis axis{"", least, most, places, is_logarithmic_};
    std::vector<double> across(places);
    for (std::uint64_t place = 0; place < places; ++place) across[place] = axis.at(place);
    Table fine;
    std::map<std::string, std::string> labels;
    auto index = curve_.labels.begin();
    for (std::size_t at = 0; at < curve_.columns.size() + curve_.labels.size(); ++at) {
      const std::string& name = at < curve_.columns.size() ? curve_.columns[at] : index++->first;
      if (inputs_[at].is_text) labels[name] = label_at(inputs_[at], rows[0]);
      Column column = inputs_[at].is_text ? Column::of_text(name, std::vector(places, labels[name]))
                                          : Column::of_numbers(name, across);
      column.is_date = !column.is_text;  // These are known to be in the fitted column's own units.
      (fine.find(name) == nullptr ? fine.columns : fine.verbatim).push_back(std::move(column));
    }
    const fitting::Band band = history != nullptr
                                   ? trajectory(curve_, *history, labels, across, response_, confidence)
                                   : evaluate_bands(curve_, fine, confidence, fitting::BandOf::curve)[response_];
    std::vector<Point> edge = paired(across, band.lower);
    std::ranges::reverse_copy(paired(across, band.upper), std::back_inserter(edge));
    if (history != nullptr) chart.lines.push_back({"", peak_of(across, band.middle), Style::area});
    chart.lines.push_back({is_named ? "fit" : "", paired(across, band.middle), Style::line, colour, false});
    if (curve_.has_bands()) chart.lines.push_back({is_named ? "95% band" : "", edge, Style::area, colour, false});
  }

  const FitResult& result_;
  const fitting::CurveData& curve_;
  std::size_t response_;
  // Of the table of residuals: the model's columns and labels; then what was measured, the model, the residual and any
  // sigma.
  std::span<const Column> inputs_;
  std::span<const Column> outputs_;
  std::string name_;
  std::vector<std::size_t> rows_;
  std::vector<std::vector<std::size_t>> series_;
  bool has_one_column_ = false;
  bool is_logarithmic_ = false;
  Column x_;
};

LineChart cost_chart(const FitResult& result, std::size_t at) {
  const FittedParameter& parameter = result.parameters[at];
  // An exact fit would stretch a logarithmic axis over thirty decades of rounding.
  std::vector<double> costs(parameter.cost_curve.size());
  std::ranges::transform(parameter.cost_curve, costs.begin(), &std::pair<double, double>::second);
  std::ranges::sort(costs);
  const double floor = 1e-12 * costs[costs.size() / 4];
  const auto point = [&](double value, double cost) { return Point{value, std::max(cost, floor)}; };
  Line curve{.style = parameter.held ? Style::dots : Style::line, .colour = data_colour};
  for (const auto& [value, cost] : parameter.cost_curve) curve.points.push_back(point(value, cost));
  Line minima{"", {point(parameter.value, result.cost)}, Style::dots, fit_colour};
  for (const Minimum& rival : result.rivals) minima.points.push_back(point(rival.values[at], rival.cost));
  return {.x_label = formatted("{} = {:.6g}", parameter.name, parameter.value),
          .y_label = "least cost found",
          .is_x_logarithmic = at < result.grid.axes.size() && result.grid.axes[at].log,
          .lines = {curve, minima},
          .marker = Marker{parameter.value}};
}

}  // namespace

void write_fit_plot(const FitResult& result, const std::filesystem::path& path) {
  std::vector<LineChart> costs;
  for (std::size_t at = 0; at < result.parameters.size(); ++at) {
    if (!result.parameters[at].cost_curve.empty()) costs.push_back(cost_chart(result, at));
  }
  std::string elements;
  double top = 0;
  for (std::size_t response = 0; response < formula::Syntax::of(result.curve.formula()).responses.size(); ++response) {
    elements += Panel(result, response).draw_at(top);
    top += data_height + residual_height - 20;
  }
  if (result.posterior) {
    const CornerPlot corner = draw_corner_plot(*result.posterior, top, figure_width);
    elements += corner.elements;
    top += corner.height;
  }
  const std::size_t across = costs.size() == 4 ? 2 : std::clamp<std::size_t>(costs.size(), 1, costs_per_row);
  const auto top_of = [&](std::size_t row) { return top + cost_height * static_cast<double>(row); };
  const double cost_width = figure_width / static_cast<double>(across);
  for (std::size_t at = 0; at < costs.size(); ++at) {
    elements +=
        draw(costs[at], {cost_width * static_cast<double>(at % across), top_of(at / across), cost_width, cost_height});
  }
  write_file(path, document(static_cast<int>(figure_width), static_cast<int>(top_of(divide_up(costs.size(), across))),
                            elements));
}

}  // namespace kernfit
