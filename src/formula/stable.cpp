#include "formula/stable.hpp"

#include <numbers>

namespace kernfit::formula {
namespace {

// factor × e^exponent.
struct Scaled {
  NodeId factor = no_node;
  // `no_node` for 0.
  NodeId exponent = no_node;

  bool has_exponent() const { return exponent != no_node; }
};

// Builds each node both as a number and as a Scaled. What the root does not need is never run.
class Stabiliser {
 public:
  explicit Stabiliser(Graph& graph) : graph_(graph), numbers_(graph.size()), scaled_(graph.size()) {}

  NodeId run(NodeId root) {
    for (const NodeId id : graph_.needed_by(root)) rewrite(id);
    return numbers_[root];
  }

 private:
  NodeId make(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node) { return graph_.make(op, a, b, c); }
  NodeId of(double value) { return graph_.constant(value); }
  NodeId exponent_of(Scaled value) { return value.has_exponent() ? value.exponent : of(0); }
  // The difference of two infinite exponents would be NaN.
  static constexpr double cap = 1e30;
  NodeId capped_exponent(Scaled value) { return make(Op::min, exponent_of(value), of(cap)); }
  // The factor that goes with another exponent.
  NodeId factor_at(Scaled value, NodeId exponent) {
    return make(Op::multiply, value.factor, make(Op::exp, make(Op::subtract, capped_exponent(value), exponent)));
  }

  void rewrite(NodeId id) {
    const Node node = graph_[id];
    if (arity(node.op) == 0) {
      scaled_[id] = {numbers_[id] = id};
      return;
    }
    const auto number = [&](int slot) { return slot < arity(node.op) ? numbers_[node.slots[slot]] : no_node; };
    const Scaled a = scaled_[node.slots[0]];
    const Scaled b = arity(node.op) > 1 ? scaled_[node.slots[1]] : Scaled{};
    numbers_[id] = make(node.op, number(0), number(1), number(2));
    scaled_[id] = split(node.op, a, b, number(0), number(1));
    const bool is_product = node.op == Op::multiply || node.op == Op::divide;
    const bool is_root = node.op == Op::sqrt || node.op == Op::power;
    if ((is_product && a.has_exponent() && b.has_exponent()) || (is_root && scaled_[id].has_exponent())) {
      numbers_[id] = make(Op::multiply, scaled_[id].factor, make(Op::exp, scaled_[id].exponent));
    } else if (a.has_exponent() && ((node.op >= Op::log && node.op <= Op::log10) || node.op == Op::lambertw)) {
      numbers_[id] = logarithm(node.op, a, numbers_[id]);
    }
    if (scaled_[id].factor == no_node) scaled_[id] = {numbers_[id]};
  }

  NodeId logarithm(Op op, Scaled a, NodeId plain) {
    const NodeId natural = make(Op::add, make(Op::log, a.factor), a.exponent);
    // Past this the 1 is lost in rounding.
    if (op == Op::log1p) return make(Op::where, make(Op::less, of(40), natural), natural, plain);
    if (op == Op::lambertw) return make(Op::where, make(Op::less, of(60), natural), lambert_of_exp(natural), plain);
    return op == Op::log ? natural : make(Op::multiply, natural, of(apply(op, std::numbers::e)));
  }

  // Newton's method on w + log(w) = x, for x above 60.
  NodeId lambert_of_exp(NodeId x) {
    NodeId w = make(Op::subtract, x, make(Op::log, x));
    for (int step = 0; step < 3; ++step) {
      const NodeId miss = make(Op::subtract, make(Op::subtract, x, w), make(Op::log, w));
      w = make(Op::add, w, make(Op::multiply, miss, make(Op::divide, w, make(Op::add, of(1), w))));
    }
    return w;
  }

  // Empty if the result gains nothing by an exponent. `x` and `y` are the operands as numbers.
  Scaled split(Op op, Scaled a, Scaled b, NodeId x, NodeId y) {
    if (op == Op::exp) return {of(1), x};
    if (op == Op::expm1 || op == Op::erfc) {
      const NodeId is_positive = make(Op::less, of(0), x);
      const NodeId minus_x = make(Op::negate, x);
      const NodeId factor = op == Op::erfc ? make(Op::erfcx, x) : make(Op::negate, make(Op::expm1, minus_x));
      const NodeId exponent = op == Op::erfc ? make(Op::multiply, minus_x, x) : x;
      return {make(Op::where, is_positive, factor, make(op, x)), make(Op::where, is_positive, exponent, of(0))};
    }
    if (op == Op::cosh || op == Op::sinh) {
      const NodeId size = make(Op::abs, x);
      const NodeId half = make(Op::multiply, of(0.5), make(Op::expm1, make(Op::multiply, of(-2), size)));
      if (op == Op::cosh) return {make(Op::add, of(1), half), size};
      return {make(Op::where, make(Op::less, x, of(0)), half, make(Op::negate, half)), size};
    }
    if (!a.has_exponent() && !b.has_exponent()) return {};
    switch (op) {
      case Op::negate:
      case Op::abs: return {make(op, a.factor), a.exponent};
      case Op::sqrt: return {make(op, a.factor), make(Op::multiply, of(0.5), a.exponent)};
      case Op::power:
        return a.has_exponent() ? Scaled{make(op, a.factor, y), make(Op::multiply, y, a.exponent)} : Scaled{};
      case Op::multiply:
      case Op::divide: {
        const Op joining = op == Op::multiply ? Op::add : Op::subtract;
        return {make(op, a.factor, b.factor),
                b.has_exponent() ? make(joining, exponent_of(a), b.exponent) : a.exponent};
      }
      case Op::add:
      case Op::subtract: {
        const NodeId exponent = make(Op::max, make(Op::max, capped_exponent(a), of(-cap)), capped_exponent(b));
        return {make(op, factor_at(a, exponent), factor_at(b, exponent)), exponent};
      }
      default: return {};
    }
  }

  Graph& graph_;
  std::vector<NodeId> numbers_;
  std::vector<Scaled> scaled_;
};

}  // namespace

NodeId stabilise(Graph& graph, NodeId root) { return Stabiliser(graph).run(root); }

}  // namespace kernfit::formula
