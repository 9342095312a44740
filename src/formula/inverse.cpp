#include "formula/inverse.hpp"

#include <map>

namespace kernfit::formula {
namespace {

// The operand for which `op` gives `result`, or `no_node`.
NodeId undo_unary(Graph& graph, Op op, NodeId result) {
  static const std::map<Op, Op> opposites{{Op::negate, Op::negate}, {Op::log, Op::exp},     {Op::exp, Op::log},
                                          {Op::log1p, Op::expm1},   {Op::expm1, Op::log1p}, {Op::sinh, Op::asinh},
                                          {Op::asinh, Op::sinh},    {Op::tanh, Op::atanh},  {Op::atanh, Op::tanh}};
  if (op == Op::log10) return graph.make(Op::power, graph.constant(10), result);
  if (op == Op::sqrt) return graph.make(Op::power, graph.make(Op::max, result, graph.constant(0)), graph.constant(2));
  return opposites.contains(op) ? graph.make(opposites.at(op), result) : no_node;
}

// The same where the other operand is `known`, and stands first if `is_second`.
NodeId undo_binary(Graph& graph, Op op, NodeId result, NodeId known, bool is_second) {
  switch (op) {
    case Op::add: return graph.make(Op::subtract, result, known);
    case Op::multiply: return graph.make(Op::divide, result, known);
    case Op::subtract: return is_second ? graph.make(Op::subtract, known, result) : graph.make(Op::add, result, known);
    case Op::divide: return is_second ? graph.make(Op::divide, known, result) : graph.make(Op::multiply, result, known);
    default: return no_node;
  }
}

}  // namespace

std::optional<Inverse> invert_response(const Syntax& syntax) {
  const Graph& forward = syntax.graph;
  Inverse inverse;
  inverse.root = inverse.graph.input(0);
  NodeId at = syntax.response;
  while (inverse.root != no_node && arity(forward[at].op) > 0) {
    const Node& node = forward[at];
    if (arity(node.op) == 1) {
      inverse.root = undo_unary(inverse.graph, node.op, inverse.root);
      at = node.slots[0];
      continue;
    }
    const bool is_second = forward[node.slots[0]].op == Op::constant;
    const Node& known = forward[node.slots[is_second ? 0 : 1]];
    if (known.op != Op::constant) return std::nullopt;
    inverse.root = undo_binary(inverse.graph, node.op, inverse.root, inverse.graph.constant(known.value), is_second);
    at = node.slots[is_second ? 1 : 0];
  }
  if (inverse.root == no_node || forward[at].op != Op::input) return std::nullopt;
  inverse.column = syntax.symbols[forward[at].input].name;
  return inverse;
}

}  // namespace kernfit::formula
