#include <algorithm>
#include <cmath>
#include <span>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/portable.hpp"
#include "core/text.hpp"
#include "fit/report/curve_data.hpp"
#include "kernfit/fit.hpp"
#include "plot/line_chart.hpp"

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

// As for doses or frequencies: evenly spaced, most of the points would crowd at one end. Returns where a logarithmic
// axis would start, which for a control at zero is a decade below the rest.
std::optional<double> log_axis_start(std::vector<double> x) {
  std::ranges::sort(x);
  const auto positive = std::ranges::upper_bound(x, 0.0);
  if (x[0] < 0 || positive == x.end() || positive[(x.end() - positive) / 2] >= x.back() / 20) return std::nullopt;
  return x[0] == 0 ? *positive / 10 : x[0];
}

// The curve between the data's points too, with its band.
void add_curve(LineChart& chart, const fitting::CurveData& curve, const std::vector<double>& x) {
  constexpr double confidence = 0.95;
  constexpr std::uint64_t places = 900;
  const Axis axis{curve.columns[0], std::ranges::min(x), std::ranges::max(x), places, chart.is_x_logarithmic};
  Table fine{{Column::of_numbers(axis.name, {})}};
  fine.columns[0].is_date = true;  // These are known to be in the fitted column's own units.
  std::vector<double>& across = fine.columns[0].numbers;
  for (std::uint64_t place = 0; place < places; ++place) across.push_back(axis.at(place));
  const fitting::Band band = evaluate_band(curve, fine, confidence);
  std::vector<Point> edge = paired(across, band.lower);
  std::ranges::reverse_copy(paired(across, band.upper), std::back_inserter(edge));
  chart.lines.push_back({"fit", paired(across, band.middle), Style::line, fit_colour, false});
  if (!curve.covariance_factor.empty()) chart.lines.push_back({"95% band", edge, Style::area, fit_colour, false});
}

// Against the model's column if it has just one, and otherwise against the model's value.
std::string draw_data_and_residuals(const FitResult& result) {
  const fitting::CurveData& curve = fitting::CurveData::of(result.curve);
  const std::span<const Column> outputs = std::span(result.residuals.columns).subspan(curve.columns.size());
  const Column& response = outputs[0];
  const Column& model = outputs[1];
  const bool has_one_column = curve.columns.size() == 1;
  Column x = has_one_column ? result.residuals.columns[0] : model;
  const std::optional<double> log_start = has_one_column ? log_axis_start(x.numbers) : std::nullopt;
  if (log_start && std::ranges::count(x.numbers, 0.0) > 0) {
    std::ranges::replace(x.numbers, 0.0, *log_start);
    x.name += formatted(" (0 is drawn at {:g})", *log_start);
  }
  const auto [least, most] = std::ranges::minmax(x.numbers);

  const char* caveat = result.status == FitStatus::interrupted ? " (partial)" : "";
  LineChart data{.title = formatted("Fit of {}{}: cost {:.6g}", in_quotes(response.name), caveat, result.cost),
                 .y_label = response.name,
                 .is_x_logarithmic = log_start.has_value(),
                 .may_y_be_logarithmic = false,
                 .lines = {{"data", paired(x.numbers, response.numbers), Style::dots, data_colour}}};
  if (has_one_column) {
    add_curve(data, curve, x.numbers);
    const auto [low, high] = std::ranges::minmax(model.numbers);
    data.lines.push_back({"", {{least, low}, {least, high}}, Style::area});  // No area: it only keeps the fit in view.
  } else {
    data.lines.push_back({"data = model", {{least, least}, {most, most}}, Style::line, fit_colour});
  }

  std::vector<double> residuals = outputs[2].numbers;
  const bool has_sigma = outputs.size() > 3;
  if (has_sigma) std::ranges::transform(residuals, outputs[3].numbers, residuals.begin(), std::divides());
  const LineChart misses{.x_label = x.name,
                         .y_label = has_sigma ? "residual / sigma" : "residual",
                         .is_x_logarithmic = data.is_x_logarithmic,
                         .may_y_be_logarithmic = false,
                         .lines = {{"", {{least, 0}, {most, 0}}, Style::line, fit_colour},
                                   {"", paired(x.numbers, residuals), Style::dots, data_colour}}};
  return draw(data, {0, 0, figure_width, data_height}) +
         draw(misses, {0, data_height - 30, figure_width, residual_height});
}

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
  std::string elements = draw_data_and_residuals(result);
  const std::size_t across = costs.size() == 4 ? 2 : std::clamp<std::size_t>(costs.size(), 1, costs_per_row);
  const auto top_of = [](std::size_t row) {
    return data_height + residual_height - 20 + cost_height * static_cast<double>(row);
  };
  const double cost_width = figure_width / static_cast<double>(across);
  for (std::size_t at = 0; at < costs.size(); ++at) {
    elements +=
        draw(costs[at], {cost_width * static_cast<double>(at % across), top_of(at / across), cost_width, cost_height});
  }
  write_file(path, document(static_cast<int>(figure_width), static_cast<int>(top_of(divide_up(costs.size(), across))),
                            elements));
}

}  // namespace kernfit
