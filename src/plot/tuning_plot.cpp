// A panel for each axis of a search, with every trial's score over its value there.
#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "core/atomic_file.hpp"
#include "core/text.hpp"
#include "kernfit/tune.hpp"
#include "mlp/options/names.hpp"
#include "plot/layout.hpp"
#include "plot/scale.hpp"
#include "plot/svg_figure.hpp"
#include "plot/ticks.hpp"

namespace kernfit {
namespace {

// Where each of the axis's values goes. Numbers are at their own places, and anything else gets a name on the scale.
std::map<std::string, double> place_values(const TuneAxis& axis, plot::Scale& scale) {
  constexpr double wide_ratio = 10;
  const bool are_numbers =
      std::ranges::all_of(axis.values, [](const std::string& value) { return text_number(value).has_value(); });
  std::map<std::string, double> places;
  for (const std::string& value : axis.values) {
    places.emplace(value, are_numbers ? text_number(value).value_or(0) : static_cast<double>(places.size()));
  }
  const auto [least, most] = std::ranges::minmax(std::views::values(places));
  scale.is_log = least > 0 && most >= wide_ratio * least;
  if (!are_numbers) scale = plot::named_scale("", axis.values);
  return places;
}

plot::Panel trials_panel(const TuneResult& result, std::size_t axis) {
  const bool has_axis = axis < result.axes.size();
  plot::Panel panel{.title = has_axis ? result.axes[axis].name : "The one setting",
                    .y = plot::Scale{.label = std::string("mean ") + mlp::name_in(mlp::metric_titles, result.metric)},
                    .area = {.height = 260}};
  const std::map<std::string, double> places = place_values(has_axis ? result.axes[axis] : TuneAxis{"", {""}}, panel.x);
  plot::Layer finished{"finished", plot::Style::dots, plot::palette[0]};
  plot::Layer cut_short{"cut short", plot::Style::dots, plot::palette[1]};
  plot::Layer front{"best", plot::Style::line, plot::palette[2]};
  const auto add = [](plot::Layer& layer, double x, double y) {
    layer.x.push_back(x);
    layer.y.push_back(y);
  };
  std::map<double, double> best;
  for (const Trial& trial : result.trials) {
    const double value = trial.metrics.contains(result.metric) ? trial.metrics.at(result.metric) : NAN;
    // One that is worse than predicting the mean would squeeze the rest into a line.
    if (std::isnan(value) || (trial.score < 0 && result.trials[0].score > 0)) continue;
    const double x = places.at(has_axis ? trial.values[axis] : "");
    add(trial.status == Trial::Status::finished ? finished : cut_short, x, value);
    best.emplace(x, value);
  }
  for (const auto& [x, score] : best) add(front, x, score);
  for (plot::Layer* layer : {&front, &cut_short, &finished}) {
    if (!layer->x.empty()) panel.layers.push_back(std::move(*layer));
  }
  if (panel.x.names.empty()) plot::span_x(panel.x, panel.layers);
  plot::span_y(panel.y, panel.layers);
  return panel;
}

}  // namespace

void write_tuning_plot(const TuneResult& result, const std::filesystem::path& path) {
  std::vector<plot::Panel> panels(std::max<std::size_t>(result.axes.size(), 1));
  for (std::size_t axis = 0; axis < panels.size(); ++axis) panels[axis] = trials_panel(result, axis);
  write_file(path, plot::to_svg(plot::lay_out({plot::in_rows(panels, 2)}, panels.size() > 1 ? 1040 : 520)));
}

}  // namespace kernfit
