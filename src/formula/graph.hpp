// An expression graph in which equal subexpressions are one node.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "formula/ops/ops.hpp"

namespace kernfit::formula {

using NodeId = int;
constexpr NodeId no_node = -1;

struct Node {
  Op op = Op::constant;
  std::array<NodeId, 3> slots{no_node, no_node, no_node};
  // A constant's value.
  double value = 0;
  // An input's number.
  int input = 0;

  std::span<const NodeId> operands() const { return {slots.data(), static_cast<std::size_t>(arity(op))}; }
};

// A node's operands come before it, so a loop over the ids needs no recursion.
class Graph {
 public:
  NodeId constant(double value);
  NodeId input(int number);
  // Folds constants, and turns small whole powers into products. Nothing else is simplified: x - x may be NaN.
  NodeId make(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  int size() const { return static_cast<int>(nodes_.size()); }
  bool is_constant(NodeId id, double value) const { return nodes_[id].op == Op::constant && nodes_[id].value == value; }

  // The nodes that `roots` need, themselves included, in order.
  std::vector<NodeId> needed_by(std::span<const NodeId> roots) const;
  std::vector<NodeId> needed_by(NodeId root) const { return needed_by({&root, 1}); }
  // The numbers of the inputs among those.
  std::vector<int> inputs_under(std::span<const NodeId> roots) const;
  std::vector<int> inputs_under(NodeId root) const { return inputs_under({&root, 1}); }
  // For each node, how many of those that `root` needs take it as an operand.
  std::vector<int> uses_under(NodeId root) const;
  // For each node, whether an input for which `counts` is true lies under it.
  std::vector<bool> depends_on(const std::function<bool(int)>& counts) const;

  // Builds `root` of another graph in this one. `replace` gives a node to stand for one of the other's, or `no_node` to
  // have it copied.
  NodeId copy(const Graph& other, NodeId root, const std::function<NodeId(NodeId)>& replace);
  // `root` again, with `replace(n)` for input n, unless that is `no_node`.
  NodeId with_inputs(NodeId root, const std::function<NodeId(int)>& replace);

 private:
  struct SameNode {
    std::size_t operator()(const Node& node) const;
    bool operator()(const Node& first, const Node& second) const;
  };

  NodeId intern(const Node& node);
  NodeId whole_power(NodeId base, int exponent);

  std::vector<Node> nodes_;
  std::unordered_map<Node, NodeId, SameNode, SameNode> ids_;
};

}  // namespace kernfit::formula
