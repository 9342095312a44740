// A panel for each axis of a search, with every trial's score over its value there.
#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "core/atomic_file.hpp"
#include "core/portable.hpp"
#include "core/text.hpp"
#include "kernfit/tune.hpp"
#include "mlp/options/names.hpp"
#include "plot/line_chart.hpp"

namespace kernfit {
namespace {

// Where each of the axis's values goes. Numbers are at their own places, and anything else gets a name on the x axis.
std::map<std::string, double> lay_out(const TuneAxis& axis, plot::LineChart& chart) {
  constexpr double wide_ratio = 10;
  const bool are_numbers =
      std::ranges::all_of(axis.values, [](const std::string& value) { return text_number(value).has_value(); });
  std::map<std::string, double> places;
  for (const std::string& value : axis.values) {
    places.emplace(value, are_numbers ? text_number(value).value_or(0) : static_cast<double>(places.size()));
  }
  const auto [least, most] = std::ranges::minmax(std::views::values(places));
  chart.is_x_logarithmic = least > 0 && most >= wide_ratio * least;
  if (!are_numbers) chart.x_names = axis.values;
  return places;
}

plot::LineChart panel(const TuneResult& result, std::size_t axis) {
  const bool has_axis = axis < result.axes.size();
  plot::LineChart chart{.title = has_axis ? result.axes[axis].name : "The one setting",
                        .y_label = std::string("mean ") + mlp::name_in(mlp::metric_titles, result.metric),
                        .may_y_be_logarithmic = false};
  const std::map<std::string, double> places = lay_out(has_axis ? result.axes[axis] : TuneAxis{"", {""}}, chart);
  plot::Line finished{"finished", {}, plot::Style::dots, 0};
  plot::Line cut_short{"cut short", {}, plot::Style::dots, 1};
  std::map<double, double> best;
  for (const Trial& trial : result.trials) {
    const double value = trial.metrics.contains(result.metric) ? trial.metrics.at(result.metric) : NAN;
    // One that is worse than predicting the mean would squeeze the rest into a line.
    if (std::isnan(value) || (trial.score < 0 && result.trials[0].score > 0)) continue;
    const double x = places.at(has_axis ? trial.values[axis] : "");
    (trial.status == Trial::Status::finished ? finished : cut_short).points.push_back({x, value});
    best.emplace(x, value);
  }
  plot::Line front{.name = "best", .colour = 2};
  for (const auto& [x, score] : best) front.points.push_back({x, score});
  for (plot::Line* line : {&front, &cut_short, &finished}) {
    if (!line->points.empty()) chart.lines.push_back(std::move(*line));
  }
  return chart;
}

}  // namespace

void write_tuning_plot(const TuneResult& result, const std::filesystem::path& path) {
  constexpr int width = 520;
  constexpr int height = 380;
  const int panels = std::max(static_cast<int>(result.axes.size()), 1);
  const int across = std::min(panels, 2);
  std::string elements;
  for (int axis = 0; axis < panels; ++axis) {
    const int row = axis / across;
    elements += plot::draw(panel(result, axis), {1.0 * width * (axis % across), 1.0 * height * row, width, height});
  }
  write_file(path, plot::document(width * across, height * divide_up(panels, across), elements));
}

}  // namespace kernfit
