#include "formula/derivative.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "formula/syntax/parser.hpp"

namespace kernfit::formula {
namespace {

// Each operation's slopes, as the table writes them.
const std::vector<Syntax>& slope_rules(Op op) {
  static const auto all = [] {
    std::array<std::vector<Syntax>, op_count> parsed;
    for (const OpRow& facts : op_rows) {
      if (facts.arity == 0) continue;
      for (const std::string& text : split(facts.slopes, ';'))
        parsed[static_cast<int>(facts.op)].push_back(parse(text, Dialect::slope));
    }
    return parsed;
  }();
  return all[static_cast<int>(op)];
}

// A sign that is kept apart costs no operation until the end.
struct Signed {
  NodeId id = no_node;
  bool is_negative = false;
};

// sqrt(a*x) has a slope of 0 in a where x is 0, though the square root's own slope is infinite there.
NodeId chained(Graph& graph, NodeId a, NodeId b) {
  if (graph.is_constant(a, 0) || graph.is_constant(b, 0)) return graph.constant(0);
  const auto is_plain = [&](NodeId id) { return graph[id].op == Op::constant && std::isfinite(graph[id].value); };
  return graph.make(is_plain(a) || is_plain(b) ? Op::multiply : Op::chain, a, b);
}

// The slope of one node in one of its operands.
Signed local_slope(Graph& graph, NodeId id, int slot) {
  const Node node = graph[id];
  const Syntax& rule = slope_rules(node.op).at(slot);
  std::vector<NodeId> built(rule.graph.size());
  const NodeId whole = rule.responses[0].model;
  const Node& top = rule.graph[whole];
  const NodeId root = top.op == Op::negate ? top.slots[0] : whole;
  for (const NodeId part : rule.graph.needed_by(root)) {
    const Node& step = rule.graph[part];
    const auto operand = [&](int at) { return at < arity(step.op) ? built[step.slots[at]] : no_node; };
    if (step.op == Op::input) {
      const char name = rule.symbols[step.input].name[0];
      built[part] = name == 'y' ? id : node.slots.at(name - 'a');
    } else {
      built[part] = step.op == Op::constant   ? graph.constant(step.value)
                    : step.op == Op::multiply ? chained(graph, operand(0), operand(1))
                                              : graph.make(step.op, operand(0), operand(1), operand(2));
    }
  }
  if (graph.is_constant(built[root], -1)) return {graph.constant(1), root == whole};
  return {built[root], root != whole};
}

Signed added(Graph& graph, Signed a, Signed b) {
  if (a.id == no_node) return b;
  return {graph.make(a.is_negative == b.is_negative ? Op::add : Op::subtract, a.id, b.id), a.is_negative};
}

constexpr int curved = 2;

// The least and the greatest degree of the terms of `root` in `inputs`. Anything but 0 and 1 counts as `curved`.
std::pair<int, int> degrees_in(const Graph& graph, NodeId root, const std::vector<int>& inputs) {
  std::vector<std::pair<int, int>> degrees(graph.size());
  for (const NodeId id : graph.needed_by(root)) {
    const Node& node = graph[id];
    const auto of = [&](int slot) { return degrees[node.slots[std::min(slot, arity(node.op) - 1)]]; };
    const auto either = [&](int a, int b) {
      return std::pair(std::min(of(a).first, of(b).first), std::max(of(a).second, of(b).second));
    };
    const auto both = [](int degree) { return std::pair(degree, degree); };
    switch (node.op) {
      case Op::constant: break;
      case Op::input: degrees[id] = both(static_cast<int>(std::ranges::count(inputs, node.input))); break;
      case Op::negate:
      case Op::add:
      case Op::subtract: degrees[id] = either(0, 1); break;
      case Op::multiply:
        degrees[id] = {std::min(of(0).first + of(1).first, curved), std::min(of(0).second + of(1).second, curved)};
        break;
      case Op::divide: degrees[id] = of(1).second > 0 ? both(curved) : of(0); break;
      case Op::where: degrees[id] = of(0).second > 0 ? both(curved) : either(1, 2); break;
      default: degrees[id] = both(of(0).second + of(1).second + of(2).second > 0 ? curved : 0);
    }
  }
  return degrees[root];
}

}  // namespace

std::vector<NodeId> differentiate(Graph& graph, NodeId root, const std::vector<int>& inputs) {
  const std::vector<bool> matters = graph.depends_on([&](int input) { return std::ranges::count(inputs, input) > 0; });
  // From the root down, so that the inputs share the slope of each node above them.
  std::vector<Signed> slopes(graph.size());
  slopes[root] = {graph.constant(1)};
  std::vector<NodeId> results(inputs.size(), graph.constant(0));
  for (NodeId id = root; id >= 0; --id) {
    const Node node = graph[id];
    const Signed own = slopes[id];
    if (own.id == no_node || !matters[id]) continue;
    if (node.op == Op::input) {
      results[std::ranges::find(inputs, node.input) - inputs.begin()] =
          own.is_negative ? graph.make(Op::negate, own.id) : own.id;
    }
    for (int slot = 0; slot < arity(node.op); ++slot) {
      if (!matters[node.slots[slot]]) continue;
      const Signed local = local_slope(graph, id, slot);
      const Signed part{chained(graph, own.id, local.id), own.is_negative != local.is_negative};
      if (!graph.is_constant(part.id, 0)) slopes[node.slots[slot]] = added(graph, slopes[node.slots[slot]], part);
    }
  }
  return results;
}

std::vector<NodeId> rates_of_change(Graph& graph, const std::vector<NodeId>& roots,
                                    const std::function<NodeId(int)>& rate_of) {
  std::vector<Signed> rates(graph.size());
  for (const NodeId id : graph.needed_by(roots)) {
    const Node node = graph[id];
    if (node.op == Op::input) rates[id] = {rate_of(node.input)};
    for (int slot = 0; slot < arity(node.op); ++slot) {
      const Signed own = rates[node.slots[slot]];
      if (own.id == no_node) continue;
      const Signed local = local_slope(graph, id, slot);
      const Signed part{chained(graph, own.id, local.id), own.is_negative != local.is_negative};
      if (!graph.is_constant(part.id, 0)) rates[id] = added(graph, rates[id], part);
    }
  }
  std::vector<NodeId> results(roots.size());
  std::ranges::transform(roots, results.begin(), [&](NodeId root) {
    const auto [id, is_negative] = rates[root];
    return id == no_node ? graph.constant(0) : is_negative ? graph.make(Op::negate, id) : id;
  });
  return results;
}

std::vector<int> linear_inputs(const Graph& graph, NodeId root, const std::vector<int>& inputs) {
  const auto is_linear = [&](const std::vector<int>& set) { return degrees_in(graph, root, set).second < curved; };
  // Of two sets of one size, that which scales the whole model takes more out of a search.
  const auto merit = [&](const std::vector<int>& set) {
    return std::pair(set.size(), degrees_in(graph, root, set).first);
  };
  std::vector<int> best;
  // In a*(b + c*x), taking a first would shut out both others, so each gets a turn at being first.
  for (const int first : inputs) {
    std::vector<int> chosen{first};
    if (std::ranges::count(best, first) > 0 || !is_linear(chosen)) continue;
    for (const int input : inputs) {
      if (input == first) continue;
      chosen.push_back(input);
      if (!is_linear(chosen)) chosen.pop_back();
    }
    if (merit(chosen) > merit(best)) best = chosen;
  }
  std::ranges::sort(best);
  return best;
}

bool vanishes_with(const Graph& graph, NodeId root, const std::vector<int>& linear) {
  return degrees_in(graph, root, linear).first > 0;
}

}  // namespace kernfit::formula
