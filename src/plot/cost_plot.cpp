#include "plot/cost_plot.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "plot/layout.hpp"
#include "plot/scale.hpp"

namespace kernfit::plot {
namespace {

Panel cost_panel(const FitResult& result, std::size_t at) {
  const FittedParameter& parameter = result.parameters[at];
  Layer curve{.style = parameter.held ? Style::dots : Style::line};
  for (const auto& [value, cost] : parameter.cost_curve) {
    curve.x.push_back(value);
    curve.y.push_back(cost);
  }
  Layer minima{"", Style::dots, palette[1], {parameter.value}, {result.cost}};
  for (const Minimum& rival : result.rivals) {
    minima.x.push_back(rival.values[at]);
    minima.y.push_back(rival.cost);
  }
  // An exact fit would stretch a logarithmic axis over thirty decades of rounding.
  Numbers costs = curve.y;
  std::ranges::sort(costs);
  const double floor = 1e-12 * costs[costs.size() / 4];
  for (Layer* layer : {&curve, &minima}) {
    for (double& cost : layer->y) cost = std::max(cost, floor);
  }
  Panel panel{.x = Scale{.label = formatted("{} = {:.6g}", parameter.name, parameter.value),
                         .is_log = at < result.grid.axes.size() && result.grid.axes[at].log},
              .y = Scale{.label = "least cost found", .is_log = minima.y[0] > 0 && costs.back() > 10 * minima.y[0]},
              .layers = {curve, minima},
              .markers = {{parameter.value}},
              .area = {.height = 150}};
  span_x(panel.x, panel.layers);
  span_y(panel.y, panel.layers);
  return panel;
}

}  // namespace

Block cost_plot(const FitResult& result) {
  std::vector<Panel> costs;
  for (std::size_t at = 0; at < result.parameters.size(); ++at) {
    if (!result.parameters[at].cost_curve.empty()) costs.push_back(cost_panel(result, at));
  }
  const std::size_t columns = costs.size() == 4 ? 2 : 3;
  return in_rows(std::move(costs), columns, "The cost along each parameter");
}

}  // namespace kernfit::plot
