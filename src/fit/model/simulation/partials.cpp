#include "fit/model/simulation/partials.hpp"

#include <algorithm>

#include "formula/derivative.hpp"

namespace kernfit::fitting::simulation {

std::vector<bool> find_varying(const formula::Graph& graph) {
  return graph.depends_on([](int input) { return bank_of(input) > Bank::constant; });
}

NodeId with_factors_gathered(formula::Graph& graph, NodeId root) {
  struct Product {
    NodeId steady;
    NodeId varying;
  };
  const NodeId one = graph.constant(1);
  const std::vector<bool> varies = find_varying(graph);
  std::vector<Product> products(graph.size());
  const auto whole = [&](NodeId id) {
    return id == formula::no_node ? id : graph.make(Op::multiply, products[id].steady, products[id].varying);
  };
  for (const NodeId id : graph.needed_by(root)) {
    const formula::Node node = graph[id];
    if (!varies[id] || node.op == Op::input) {
      products[id] = varies[id] ? Product{one, id} : Product{id, one};
    } else if (node.op == Op::multiply || node.op == Op::divide) {
      const Product a = products[node.slots[0]];
      const Product b = products[node.slots[1]];
      products[id] = {graph.make(node.op, a.steady, b.steady), graph.make(node.op, a.varying, b.varying)};
    } else if (node.op == Op::negate) {
      products[id] = {graph.make(Op::negate, products[node.slots[0]].steady), products[node.slots[0]].varying};
    } else {
      products[id] = {one, graph.make(node.op, whole(node.slots[0]), whole(node.slots[1]), whole(node.slots[2]))};
    }
  }
  return whole(root);
}

void fuse_products(formula::Graph& graph, std::vector<NodeId>& roots) {
  const std::vector<bool> varies = find_varying(graph);
  const std::vector<NodeId> needed = graph.needed_by(roots);
  std::vector<int> uses(graph.size());
  for (const NodeId root : roots) ++uses[root];
  for (const NodeId id : needed) {
    for (const NodeId operand : graph[id].operands()) ++uses[operand];
  }
  std::vector<NodeId> copies(graph.size());
  for (const NodeId id : needed) {
    const formula::Node node = graph[id];
    const auto of = [&](int slot) { return slot < arity(node.op) ? copies[node.slots[slot]] : formula::no_node; };
    copies[id] = arity(node.op) == 0 ? id : graph.make(node.op, of(0), of(1), of(2));
    for (int side = node.op == Op::add ? 0 : 1; side < 2 && (node.op == Op::add || node.op == Op::subtract); ++side) {
      const NodeId product = node.slots[side];
      if (graph[product].op != Op::multiply || uses[product] > 1 || !varies[product]) continue;
      NodeId first = graph[product].slots[0];
      NodeId second = graph[product].slots[1];
      if (varies[first]) std::swap(first, second);
      if (node.op == Op::subtract && varies[first]) continue;
      const NodeId factor = node.op == Op::add ? copies[first] : graph.make(Op::negate, copies[first]);
      copies[id] = graph.make(Op::fma, factor, copies[second], of(1 - side));
    }
  }
  for (NodeId& root : roots) root = copies[root];
}

NodeId finite_or_zero(formula::Graph& graph, NodeId node) {
  const auto may_be_infinite = [&](NodeId id) {
    const Op op = graph[id].op;
    return op == Op::sqrt || op == Op::power || facts_of(op).notation == formula::Notation::slope;
  };
  if (std::ranges::none_of(graph.needed_by(node), may_be_infinite)) return node;
  const NodeId is_finite = graph.make(Op::less, graph.make(Op::abs, node), graph.constant(1e300));
  return graph.make(Op::where, is_finite, node, graph.constant(0));
}

Partials partials_of(formula::Graph& graph, const std::vector<NodeId>& values, int variables,
                     const std::vector<int>& unknowns) {
  // For a while, each steady part is an input of its own, beyond all the banks.
  constexpr int first_part = bank_count * bank_size;
  Partials partials;
  for (int row = 0; row < std::ssize(values); ++row) {
    const std::vector<bool> varies = find_varying(graph);
    std::vector<int> inputs(variables);
    for (int at = 0; at < variables; ++at) inputs[at] = input_in(Bank::variable, at);
    std::vector<NodeId> parts;
    const NodeId value = graph.copy(graph, values[row], [&](NodeId id) {
      if (varies[id] || graph[id].op == Op::constant) return formula::no_node;
      parts.push_back(id);
      return graph.input(inputs.emplace_back(first_part + static_cast<int>(parts.size()) - 1));
    });
    const std::vector<NodeId> slopes = differentiate(graph, value, inputs);
    for (int at = 0; at < std::ssize(slopes); ++at) {
      if (graph.is_constant(slopes[at], 0)) continue;
      const NodeId slope = finite_or_zero(graph, graph.with_inputs(slopes[at], [&](int input) {
        return input < first_part ? formula::no_node : parts[input - first_part];
      }));
      if (at < variables) {
        partials.by_variable.push_back({row, at, slope, graph.constant(1)});
        continue;
      }
      const std::vector<NodeId> factors = differentiate(graph, parts[at - variables], unknowns);
      for (int column = 0; column < std::ssize(factors); ++column) {
        if (!graph.is_constant(factors[column], 0))
          partials.by_unknown.push_back({row, column, slope, factors[column]});
      }
    }
  }
  return partials;
}

Partials changes_of(formula::Graph& graph, Partials partials, int states) {
  for (std::vector<Partial>* list : {&partials.by_variable, &partials.by_unknown}) {
    std::vector<NodeId> nodes(list->size());
    std::ranges::transform(*list, nodes.begin(), &Partial::node);
    nodes = rates_of_change(graph, nodes, [&](int input) {
      if (bank_of(input) != Bank::time && bank_of(input) != Bank::variable) return formula::no_node;
      return graph.input(input_in(Bank::direction, bank_of(input) == Bank::time ? states : input % bank_size));
    });
    for (std::size_t at = 0; at < nodes.size(); ++at) (*list)[at].node = finite_or_zero(graph, nodes[at]);
    std::erase_if(*list, [&](const Partial& partial) { return graph.is_constant(partial.node, 0); });
  }
  return partials;
}

}  // namespace kernfit::fitting::simulation
