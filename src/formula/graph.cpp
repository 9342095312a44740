#include "formula/graph.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace kernfit::formula {

std::size_t Graph::SameNode::operator()(const Node& node) const {
  auto hash = std::bit_cast<std::uint64_t>(node.value) + static_cast<std::uint64_t>(node.op);
  for (const int part : {node.slots[0], node.slots[1], node.slots[2], node.input}) {
    hash = std::rotl(hash * 0x9E3779B97F4A7C15U, 29) + static_cast<std::uint64_t>(part);
  }
  return hash;
}

bool Graph::SameNode::operator()(const Node& first, const Node& second) const {
  return first.op == second.op && first.slots == second.slots && first.input == second.input &&
         std::bit_cast<std::uint64_t>(first.value) == std::bit_cast<std::uint64_t>(second.value);
}

NodeId Graph::intern(const Node& node) {
  const auto [entry, is_new] = ids_.try_emplace(node, size());
  if (is_new) nodes_.push_back(node);
  return entry->second;
}

NodeId Graph::constant(double value) { return intern({.value = value}); }
NodeId Graph::input(int number) { return intern({.op = Op::input, .input = number}); }

NodeId Graph::whole_power(NodeId base, int exponent) {
  if (exponent < 0) return make(Op::divide, constant(1), whole_power(base, -exponent));
  if (exponent == 1) return base;
  const NodeId half = whole_power(base, exponent / 2);
  const NodeId square = make(Op::multiply, half, half);
  return exponent % 2 == 0 ? square : make(Op::multiply, square, base);
}

NodeId Graph::make(Op op, NodeId a, NodeId b, NodeId c) {
  constexpr double largest_unrolled_power = 16;
  if ((op == Op::add || op == Op::multiply) && b < a) std::swap(a, b);
  const Node node{op, {a, b, c}};
  const auto value_of = [&](NodeId id) { return id == no_node ? 0 : nodes_[id].value; };
  if (std::ranges::all_of(node.operands(), [&](NodeId id) { return nodes_[id].op == Op::constant; })) {
    return constant(apply(op, value_of(a), value_of(b), value_of(c)));
  }
  if (op == Op::power && nodes_[b].op == Op::constant) {
    const double exponent = value_of(b);
    if (exponent != 0 && exponent == std::floor(exponent) && std::abs(exponent) <= largest_unrolled_power) {
      return whole_power(a, static_cast<int>(exponent));
    }
  }
  if ((op == Op::multiply || op == Op::divide) && is_constant(b, 1)) return a;
  if (op == Op::multiply && is_constant(a, 1)) return b;
  if (op == Op::where && nodes_[a].op == Op::constant) return value_of(a) != 0 ? b : c;
  return intern(node);
}

std::vector<NodeId> Graph::needed_by(std::span<const NodeId> roots) const {
  std::vector<bool> is_needed(nodes_.size());
  for (const NodeId root : roots) is_needed[root] = true;
  std::vector<NodeId> needed;
  for (NodeId id = size() - 1; id >= 0; --id) {
    if (!is_needed[id]) continue;
    needed.push_back(id);
    for (const NodeId operand : nodes_[id].operands()) is_needed[operand] = true;
  }
  std::ranges::reverse(needed);
  return needed;
}

std::vector<int> Graph::inputs_under(std::span<const NodeId> roots) const {
  std::vector<int> inputs;
  for (const NodeId id : needed_by(roots)) {
    if (nodes_[id].op == Op::input) inputs.push_back(nodes_[id].input);
  }
  return inputs;
}

std::vector<int> Graph::uses_under(NodeId root) const {
  std::vector<int> uses(nodes_.size());
  for (const NodeId id : needed_by(root)) {
    for (const NodeId operand : nodes_[id].operands()) ++uses[operand];
  }
  return uses;
}

std::vector<bool> Graph::depends_on(const std::function<bool(int)>& counts) const {
  std::vector<bool> depends(nodes_.size());
  for (NodeId id = 0; id < size(); ++id) {
    const Node& node = nodes_[id];
    depends[id] = node.op == Op::input
                      ? counts(node.input)
                      : std::ranges::any_of(node.operands(), [&](NodeId operand) -> bool { return depends[operand]; });
  }
  return depends;
}

NodeId Graph::copy(const Graph& other, NodeId root, const std::function<NodeId(NodeId)>& replace) {
  std::vector<NodeId> copies(root + 1, no_node);
  std::vector<bool> is_needed(root + 1);
  is_needed[root] = true;
  for (NodeId id = root; id >= 0; --id) {
    if (is_needed[id]) copies[id] = replace(id);
    if (!is_needed[id] || copies[id] != no_node) continue;
    for (const NodeId operand : other[id].operands()) is_needed[operand] = true;
  }
  for (NodeId id = 0; id <= root; ++id) {
    if (!is_needed[id] || copies[id] != no_node) continue;
    Node node = other[id];
    for (int slot = 0; slot < arity(node.op); ++slot) node.slots[slot] = copies[node.slots[slot]];
    copies[id] = arity(node.op) == 0 ? intern(node) : make(node.op, node.slots[0], node.slots[1], node.slots[2]);
  }
  return copies[root];
}

NodeId Graph::with_inputs(NodeId root, const std::function<NodeId(int)>& replace) {
  return copy(*this, root, [&](NodeId id) { return nodes_[id].op == Op::input ? replace(nodes_[id].input) : no_node; });
}

}  // namespace kernfit::formula
