#include "fit/search/grid/screen/regroup.hpp"

#include <algorithm>

namespace kernfit::fitting {
namespace {

using formula::no_node;
using formula::Node;
using formula::NodeId;
using formula::Op;

// A sum or a product: `join` adds a part, and `undo` an inverted one.
struct ChainKind {
  Op join;
  Op undo;
  double identity;
};
constexpr ChainKind sum{Op::add, Op::subtract, 0};
constexpr ChainKind product{Op::multiply, Op::divide, 1};

struct Part {
  // In the new graph.
  NodeId id;
  Reach reach;
  bool is_inverted = false;
};
using Parts = std::vector<Part>;

class Regrouper {
 public:
  Regrouper(const Expression& source, const std::vector<Reach>& inputs, Reach inner)
      : old_(source.graph),
        reach_(reach_of_nodes(old_, inputs)),
        uses_(old_.uses_under(source.root)),
        is_exact_(must_be_exact(source)),
        built_(old_.size(), no_node),
        inner_(inner) {
    new_.root = build(source.root);
  }

  Expression take() { return std::move(new_); }

 private:
  // A square stays whole, so that its range is known to have no sign.
  bool is_product(NodeId id) const {
    return (old_[id].op == Op::multiply && old_[id].slots[0] != old_[id].slots[1]) || old_[id].op == Op::divide;
  }
  bool may_open(NodeId id) const { return uses_[id] <= 1 && !is_exact_[id]; }

  NodeId build(NodeId id) {
    if (built_[id] != no_node) return built_[id];
    const Node& node = old_[id];
    if (node.op == Op::constant) return built_[id] = new_.graph.constant(node.value);
    if (node.op == Op::input) return built_[id] = new_.graph.input(node.input);
    if (!is_exact_[id] && is_product(id)) return built_[id] = build_product(id, false);
    if (!is_exact_[id] && (node.op == Op::add || node.op == Op::subtract)) {
      Parts terms;
      gather_terms(id, false, true, terms);
      return built_[id] = arrange(sum, std::move(terms));
    }
    std::array<NodeId, 3> operands = node.slots;
    for (int slot = 0; slot < arity(node.op); ++slot) operands[slot] = build(operands[slot]);
    return built_[id] = new_.graph.make(node.op, operands[0], operands[1], operands[2]);
  }

  NodeId build_product(NodeId id, bool is_negative) {
    Parts factors;
    gather_factors(id, false, true, factors);
    if (is_negative) factors.push_back({new_.graph.constant(-1), 0});
    return arrange(product, std::move(factors));
  }

  void gather_terms(NodeId id, bool is_inverted, bool is_top, Parts& terms) {
    const Node& node = old_[id];
    const bool opens = is_top || may_open(id);
    if (opens && (node.op == Op::add || node.op == Op::subtract || node.op == Op::negate)) {
      gather_terms(node.slots[0], is_inverted != (node.op == Op::negate), false, terms);
      if (node.op != Op::negate) gather_terms(node.slots[1], is_inverted != (node.op == Op::subtract), false, terms);
    } else if (opens && is_product(id)) {
      // With its sign inside, the product and the addition can fuse.
      terms.push_back({build_product(id, is_inverted), reach_[id]});
    } else {
      terms.push_back({build(id), reach_[id], is_inverted});
    }
  }

  void gather_factors(NodeId id, bool is_inverted, bool is_top, Parts& factors) {
    const Node& node = old_[id];
    const bool opens = is_top || may_open(id);
    if (opens && is_product(id)) {
      gather_factors(node.slots[0], is_inverted, false, factors);
      gather_factors(node.slots[1], is_inverted != (node.op == Op::divide), false, factors);
    } else if (opens && node.op == Op::negate) {
      factors.push_back({new_.graph.constant(-1), 0});
      gather_factors(node.slots[0], is_inverted, false, factors);
    } else {
      factors.push_back({build(id), reach_[id], is_inverted});
    }
  }

  // Joins `parts` in order. A lone divisor becomes a reciprocal, so that what follows only multiplies.
  Part fold(const ChainKind& kind, const Parts& parts) {
    Part whole{new_.graph.constant(kind.identity), 0};
    for (const Part& part : parts) {
      const bool starts = &part == parts.data() && !part.is_inverted;
      whole.id = starts ? part.id : new_.graph.make(part.is_inverted ? kind.undo : kind.join, whole.id, part.id);
      whole.reach |= part.reach;
    }
    return whole;
  }

  // The parts that change least come first, and join into one value before the others meet them.
  Part fold_by_level(const ChainKind& kind, Parts parts) {
    const auto level = [](const Part& part) { return std::pair((part.reach & row_reach) != 0, part.is_inverted); };
    std::ranges::stable_sort(parts, {}, level);
    return fold(kind, parts);
  }

  NodeId arrange(const ChainKind& kind, Parts parts) {
    Parts outer;
    Parts inner;
    Parts mixed;
    Reach outer_reach = 0;
    Reach inner_reach = 0;
    for (const Part& part : parts) {
      const bool has_inner = (part.reach & inner_) != 0;
      const bool has_outer = (part.reach & ~inner_ & ~row_reach) != 0;
      (!has_inner ? outer : has_outer ? mixed : inner).push_back(part);
      if (!has_inner) outer_reach |= part.reach;
      if (has_inner && !has_outer) inner_reach |= part.reach;
    }
    // Constants, and columns, cost nothing in a table that is made anyway.
    if (!inner.empty() && (outer_reach & ~(inner_reach & row_reach)) == 0) {
      inner.insert(inner.begin(), outer.begin(), outer.end());
      outer.clear();
    }
    parts.clear();
    if (!outer.empty()) parts.push_back(fold_by_level(kind, std::move(outer)));
    if (!inner.empty()) parts.push_back(fold_by_level(kind, std::move(inner)));
    parts.insert(parts.end(), mixed.begin(), mixed.end());
    return fold_by_level(kind, std::move(parts)).id;
  }

  const formula::Graph& old_;
  std::vector<Reach> reach_;
  std::vector<int> uses_;
  std::vector<bool> is_exact_;
  std::vector<NodeId> built_;
  Reach inner_;
  Expression new_;
};

}  // namespace

std::vector<bool> must_be_exact(const Expression& expression) {
  std::vector<bool> is_exact(expression.graph.size());
  const std::vector<NodeId> needed = expression.graph.needed_by(expression.root);
  for (auto id = needed.rbegin(); id != needed.rend(); ++id) {
    const Node& node = expression.graph[*id];
    for (int slot = 0; slot < arity(node.op); ++slot) {
      if (is_exact[*id] || is_sensitive(node.op, slot)) is_exact[node.slots[slot]] = true;
    }
  }
  return is_exact;
}

Expression regroup(const Expression& expression, const std::vector<Reach>& inputs, Reach inner) {
  return Regrouper(expression, inputs, inner).take();
}

}  // namespace kernfit::fitting
