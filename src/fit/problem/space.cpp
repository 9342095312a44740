#include "fit/problem/space.hpp"

#include <algorithm>

#include "formula/derivative.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting {

Space::Space(const Problem& problem, std::vector<Axis> all_axes) : axes(std::move(all_axes)) {
  const formula::Graph& graph = problem.graph;
  std::vector<NodeId> tests;
  for (const NodeId id : graph.needed_by(problem.model)) {
    if (has_jumps(graph[id].op)) tests.push_back(id);
  }
  const std::vector<NodeId> tested = graph.needed_by(tests);
  for (int parameter = 0; parameter < std::ssize(axes); ++parameter) {
    low.push_back(grid::least(axes[parameter]));
    high.push_back(grid::most(axes[parameter]));
    if (grid::is_discrete(axes[parameter])) continue;
    free.push_back(parameter);
    const auto is_this = [&](NodeId id) { return graph[id].op == Op::input && graph[id].input == parameter; };
    if (std::ranges::any_of(tested, is_this)) jumpy.push_back(parameter);
  }
  // The graph does not show what a simulation does with its parameters.
  std::vector<int> plain = free;
  std::erase_if(plain, [&](int at) { return problem.dynamics && problem.dynamics->depends_on(at); });
  if (problem.is_pointwise() && problem.blocks.empty()) linear = formula::linear_inputs(graph, problem.model, plain);
  periods = find_periods(problem, plain);
  const Blocks& blocks = problem.blocks;
  axes = blocks.spread(axes);
  for (Values* list : {&low, &high, &periods}) *list = blocks.spread(*list);
  for (std::vector<int>* list : {&free, &jumpy}) *list = blocks.places_of(*list);
}

bool Space::is_linear(int parameter) const { return std::ranges::count(linear, parameter) > 0; }

double Space::span_at(int parameter, double value) const {
  if (!is_bounded(parameter)) return value == 0 ? 1 : 10 * std::abs(value);
  if (axes[parameter].log)
    return std::abs(value * (std::log(std::abs(high[parameter])) - std::log(std::abs(low[parameter]))));
  return std::min(high[parameter] - low[parameter], std::numeric_limits<double>::max());
}

double Space::wrapped(int parameter, double value) const {
  if (!goes_round(parameter)) return value;
  const double period = periods[parameter];
  // Of a range such as 0:6.3 or -3:4, the turn is the one at the end nearer to zero.
  const double first = std::max(low[parameter], std::min(-period / 2, high[parameter] - period));
  const double turned = value - period * std::floor((value - first) / period);
  if (turned <= high[parameter]) return std::max(turned, low[parameter]);
  return turned - high[parameter] < first + period - turned ? high[parameter] : low[parameter];
}

void Space::wrap_phases(Values& values) const {
  for (const int parameter : free) values[parameter] = wrapped(parameter, values[parameter]);
}

Space Space::holding(int parameter) const {
  Space rest = *this;
  for (std::vector<int>* list : {&rest.free, &rest.linear, &rest.jumpy}) std::erase(*list, parameter);
  return rest;
}

}  // namespace kernfit::fitting
