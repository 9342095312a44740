#include "formula/syntax/inverse.hpp"

#include <algorithm>
#include <map>

namespace kernfit::formula {
namespace {

// The operand for which `op` gives `result`, or `no_node`.
NodeId undo_unary(Graph& graph, Op op, NodeId result) {
  static const std::map<Op, Op> opposites{{Op::negate, Op::negate}, {Op::log, Op::exp},     {Op::exp, Op::log},
                                          {Op::log1p, Op::expm1},   {Op::expm1, Op::log1p}, {Op::sinh, Op::asinh},
                                          {Op::asinh, Op::sinh},    {Op::tanh, Op::atanh},  {Op::atanh, Op::tanh}};
  if (op == Op::log10 || op == Op::log2) return graph.make(Op::power, graph.constant(op == Op::log2 ? 2 : 10), result);
  if (op == Op::sqrt) return graph.make(Op::power, graph.make(Op::max, result, graph.constant(0)), graph.constant(2));
  return opposites.contains(op) ? graph.make(opposites.at(op), result) : no_node;
}

// The same where the other operand is `known`, and stands first if `is_second`.
NodeId undo_binary(Graph& graph, Op op, NodeId result, NodeId known, bool is_second) {
  switch (op) {
    case Op::add: return graph.make(Op::subtract, result, known);
    case Op::power:
      return is_second ? graph.make(Op::divide, graph.make(Op::log, result), graph.make(Op::log, known)) : no_node;
    case Op::multiply: return graph.make(Op::divide, result, known);
    case Op::subtract: return is_second ? graph.make(Op::subtract, known, result) : graph.make(Op::add, result, known);
    case Op::divide: return is_second ? graph.make(Op::divide, known, result) : graph.make(Op::multiply, result, known);
    default: return no_node;
  }
}

}  // namespace

NodeId solve_for(Graph& graph, NodeId root, NodeId result, int input) {
  const std::vector<bool> holds = graph.depends_on([&](int other) { return other == input; });
  while (result != no_node && arity(graph[root].op) > 0) {
    const Node node = graph[root];
    if (std::ranges::count_if(node.operands(), [&](NodeId id) -> bool { return holds[id]; }) != 1) return no_node;
    const bool is_second = !holds[node.slots[0]];
    result = arity(node.op) == 1 ? undo_unary(graph, node.op, result)
                                 : undo_binary(graph, node.op, result, node.slots[is_second ? 0 : 1], is_second);
    root = node.slots[is_second ? 1 : 0];
  }
  return result;
}

std::optional<Inverse> invert_response(const Syntax& syntax, NodeId measured) {
  std::vector<NodeId> columns = syntax.graph.needed_by(measured);
  std::erase_if(columns, [&](NodeId id) { return syntax.graph[id].op != Op::input; });
  if (columns.size() != 1) return std::nullopt;
  Inverse inverse{.column = syntax.symbols[syntax.graph[columns[0]].input].name};
  Graph& graph = inverse.graph;
  const NodeId forward =
      graph.copy(syntax.graph, measured, [&](NodeId id) { return id == columns[0] ? graph.input(1) : no_node; });
  inverse.root = solve_for(graph, forward, graph.input(0), 1);
  return inverse.root == no_node ? std::nullopt : std::optional(std::move(inverse));
}

}  // namespace kernfit::formula
