// What the model's graph shows of its parameters.
#include <algorithm>
#include <numbers>

#include "fit/problem/space.hpp"
#include "formula/derivative.hpp"

namespace kernfit::fitting {
namespace {

using formula::Graph;

// The power of s by which the model grows when the chosen parameters are scaled by s, or NaN if there is none.
double degree_under(const Problem& problem, const std::vector<NodeId>& nodes, const std::vector<bool>& is_scaled) {
  const Graph& graph = problem.graph;
  std::vector<double> degrees(graph.size());
  for (const NodeId id : nodes) {
    const formula::Node& node = graph[id];
    const auto of = [&](int slot) { return slot < arity(node.op) ? degrees[node.slots[slot]] : 0; };
    const auto common = [&](int a, int b) {
      return graph.is_constant(node.slots[a], 0)                     ? of(b)
             : graph.is_constant(node.slots[b], 0) || of(a) == of(b) ? of(a)
                                                                     : NAN;
    };
    const bool has_fixed_power = node.op == Op::power && graph[node.slots[1]].op == Op::constant;
    switch (node.op) {
      case Op::input: degrees[id] = node.input < std::ssize(is_scaled) && is_scaled[node.input] ? 1 : 0; break;
      case Op::negate:
      case Op::abs: degrees[id] = of(0); break;
      case Op::sqrt: degrees[id] = of(0) / 2; break;
      case Op::add:
      case Op::subtract:
      case Op::min:
      case Op::max: degrees[id] = common(0, 1); break;
      case Op::multiply: degrees[id] = of(0) + of(1); break;
      case Op::divide: degrees[id] = of(0) - of(1); break;
      case Op::where: degrees[id] = common(1, 2); break;
      default:
        degrees[id] = has_fixed_power            ? of(0) * graph[node.slots[1]].value
                      : is_comparison(node.op)   ? 0 * common(0, 1)
                      : of(0) == 0 && of(1) == 0 ? 0
                                                 : NAN;
    }
    if (std::isnan(degrees[id])) return NAN;
  }
  return degrees[problem.model];
}

// The size of a slope that is constant, or that picks some rows, as a label's phase does. Otherwise NaN.
double steady_size(const Problem& problem, const Graph& graph, NodeId slope) {
  // They show most slopes to be neither.
  constexpr std::size_t first_rows = 64;
  if (graph[slope].op == Op::constant) return std::abs(graph[slope].value);
  const auto is_column = [&](int input) {
    return std::cmp_greater_equal(input, problem.parameters) && !formula::is_signal(input);
  };
  if (!std::ranges::all_of(graph.inputs_under(slope), is_column)) return NAN;
  formula::Evaluator evaluator(graph, slope, problem.parameters);
  evaluator.set_parameters(Values(problem.parameters));
  std::vector<double> picked;
  for (const std::size_t rows : {std::min(first_rows, problem.rows()), problem.rows()}) {
    picked = evaluator.on_all_rows(problem.columns, rows);
    std::erase(picked, 0.0);
    if (std::ranges::adjacent_find(picked, std::not_equal_to()) != picked.end()) return NAN;
  }
  return picked.size() > 1 && picked.size() < problem.rows() ? std::abs(picked[0]) : NAN;
}

}  // namespace

bool is_periodic(Op op) { return op == Op::sin || op == Op::cos || op == Op::tan; }

Values find_periods(const Problem& problem, const std::vector<int>& free) {
  Graph graph = problem.graph;
  // The slowest that each parameter turns an angle, or NaN if it does anything else.
  Values rates(problem.parameters, INFINITY);
  std::vector<bool> is_outside(graph.size());
  is_outside[problem.model] = true;
  for (NodeId id = problem.model; id >= 0; --id) {
    const formula::Node node = graph[id];
    if (!is_outside[id]) continue;
    if (node.op == Op::input && node.input < std::ssize(rates)) rates[node.input] = NAN;
    if (!is_periodic(node.op)) {
      for (const NodeId operand : node.operands()) is_outside[operand] = true;
      continue;
    }
    const std::vector<NodeId> slopes = differentiate(graph, node.slots[0], free);
    for (std::size_t at = 0; at < free.size(); ++at) {
      double& rate = rates[free[at]];
      const double own = std::isnan(rate) ? 0 : steady_size(problem, graph, slopes[at]);
      if (own == 0) continue;
      const bool is_multiple =
          std::isinf(rate) || std::abs(std::remainder(std::max(own, rate), std::min(own, rate))) < 1e-12 * own;
      rate = is_multiple && !std::isnan(own) ? std::min(own, rate) : NAN;
    }
  }
  for (double& rate : rates) rate = std::isnan(rate) ? 0 : 2 * std::numbers::pi / rate;
  return rates;
}

std::vector<int> baseline_of(const Problem& problem, const Space& space) {
  if (!formula::vanishes_with(problem.graph, problem.model, space.linear)) return {};
  Graph graph = problem.graph;
  const std::vector<NodeId> slopes = differentiate(graph, problem.model, space.linear);
  const std::vector<bool> has_parameter =
      graph.depends_on([&](std::size_t input) { return input < problem.parameters || formula::is_signal(input); });
  std::vector<int> baseline;
  for (std::size_t at = 0; at < slopes.size(); ++at) {
    if (!has_parameter[slopes[at]]) baseline.push_back(space.linear[at]);
  }
  return baseline;
}

std::vector<int> scaling_of(const Problem& problem, const Space& space) {
  // Every subset is tried.
  constexpr std::size_t most_free = 12;
  if (problem.dynamics) return {};
  const std::vector<NodeId> nodes = problem.graph.needed_by(problem.model);
  for (unsigned subset = 1; space.free.size() <= most_free && subset >> space.free.size() == 0; ++subset) {
    std::vector<bool> is_scaled(problem.parameters);
    std::vector<int> members;
    for (std::size_t at = 0; at < space.free.size(); ++at) {
      if ((subset >> at & 1) != 0) is_scaled[members.emplace_back(space.free[at])] = true;
    }
    if (degree_under(problem, nodes, is_scaled) == 1) return members;
  }
  return {};
}

}  // namespace kernfit::fitting
