#include "formula/difference.hpp"

#include <cmath>
#include <utility>

namespace kernfit::formula {
namespace {

// The known forms are shallow, and both orders of each sum and product are tried.
constexpr int most_depth = 8;

class Rewriter {
 public:
  explicit Rewriter(Graph& graph) : graph_(graph) {}

  NodeId rewrite(NodeId id, int depth) {
    const auto [op, slots, value, input] = graph_[id];
    const auto [a, b, c] = slots;
    if (depth == 0) return id;
    if (op == Op::multiply) return graph_.make(op, rewrite(a, depth - 1), rewrite(b, depth - 1));
    if (op == Op::divide) return graph_.make(op, rewrite(a, depth - 1), b);
    NodeId found = op == Op::add || op == Op::subtract ? joined(a, op, b, depth) : no_node;
    if (found == no_node && op == Op::add) found = joined(b, op, a, depth);
    return found == no_node ? id : found;
  }

 private:
  bool is_constant(NodeId id) const { return graph_[id].op == Op::constant; }
  NodeId one() { return graph_.constant(1); }
  NodeId times(NodeId factor, NodeId id) { return id == no_node ? id : graph_.make(Op::multiply, factor, id); }

  // Constants such as 1/3 and 2/3 are meant to add up, though their roundings may not.
  bool is_about(NodeId id, double value) const { return is_constant(id) && std::abs(graph_[id].value - value) < 2e-15; }

  // `id` over `factor`, or `no_node` if that is none of its factors.
  NodeId without(NodeId factor, NodeId id, int depth) {
    if (id == factor) return one();
    const auto [op, slots, value, input] = graph_[id];
    for (int side = 0; depth > 0 && side < (op == Op::multiply ? 2 : op == Op::divide ? 1 : 0); ++side) {
      const NodeId rest = without(factor, slots[side], depth - 1);
      if (rest == no_node) continue;
      return op == Op::multiply && rest == one() ? slots[1 - side] : graph_.make(op, rest, slots[1 - side]);
    }
    return no_node;
  }

  // `total` plus or minus `id`, or `no_node` if no better form is known.
  NodeId joined(NodeId total, Op sign, NodeId id, int depth) {
    const auto [op, slots, value, input] = graph_[id];
    const auto [a, b, c] = slots;
    const Op other_sign = sign == Op::add ? Op::subtract : Op::add;
    if (depth-- == 0) return no_node;
    if (is_about(total, 1)) total = one();
    const NodeId share = total == one() ? no_node : without(total, id, depth);
    if (const NodeId found = share == no_node ? no_node : joined(one(), sign, share, depth); found != no_node)
      return times(total, found);
    if (op == Op::negate) return joined(total, other_sign, a, depth);
    if (op == Op::subtract && sign == Op::subtract && a == total) return rewrite(b, depth);
    if (op == Op::subtract) return joined(graph_.make(sign, total, a), other_sign, b, depth);
    if (op == Op::divide && is_constant(b))
      return joined(total, sign, times(graph_.constant(1 / graph_[b].value), a), depth);
    if (op == Op::divide) return sign == Op::subtract && total == one() ? rest_of_share(a, b) : no_node;
    if (op == Op::power && is_constant(a) && graph_[a].value > 0)
      return with_function(total, sign, Op::exp, times(graph_.make(Op::log, a), b));
    if (op != Op::add && op != Op::multiply) return with_function(total, sign, op, a);
    for (const auto& [first, rest] : {std::pair(a, b), std::pair(b, a)}) {
      NodeId found = no_node;
      if (op == Op::add)
        found = joined(graph_.make(sign, total, first), sign, rest, depth);
      else if (is_constant(first) && is_constant(total))
        found = times(first, joined(graph_.make(Op::divide, total, first), sign, rest, depth));
      if (found != no_node) return found;
    }
    return no_node;
  }

  // 1 - u/(u + v).
  NodeId rest_of_share(NodeId above, NodeId below) {
    const Node sum = graph_[below];
    if (sum.op != Op::add || (sum.slots[0] != above && sum.slots[1] != above)) return no_node;
    return graph_.make(Op::divide, sum.slots[sum.slots[0] == above ? 1 : 0], below);
  }

  NodeId with_function(NodeId total, Op sign, Op op, NodeId x) {
    const bool is_less = sign == Op::subtract;
    if (op == Op::erfc && is_less && is_about(total, 2)) return graph_.make(op, graph_.make(Op::negate, x));
    if (total != one()) return no_node;
    if (op == Op::exp && is_less) return graph_.make(Op::negate, graph_.make(Op::expm1, x));
    if (op == Op::expm1 && !is_less) return graph_.make(Op::exp, x);
    if (op != Op::erf && op != Op::tanh) return no_node;
    if (!is_less) x = graph_.make(Op::negate, x);
    if (op == Op::erf) return graph_.make(Op::erfc, x);
    const NodeId two = graph_.constant(2);
    return graph_.make(Op::divide, two, graph_.make(Op::add, one(), graph_.make(Op::exp, times(two, x))));
  }

  Graph& graph_;
};

NodeId log_of_choices(Graph& graph, NodeId root, int depth) {
  const Node node = graph[root];
  if (node.op != Op::where || depth == 0) return graph.make(Op::log, without_cancellation(graph, root));
  const NodeId first = log_of_choices(graph, node.slots[1], depth - 1);
  return graph.make(Op::where, node.slots[0], first, log_of_choices(graph, node.slots[2], depth - 1));
}

}  // namespace

NodeId without_cancellation(Graph& graph, NodeId root) { return Rewriter(graph).rewrite(root, most_depth + 2); }

NodeId precise_log(Graph& graph, NodeId root) { return log_of_choices(graph, root, most_depth + 2); }

}  // namespace kernfit::formula
