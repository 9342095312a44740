#include "formula/derivative.hpp"

#include <algorithm>
#include <numbers>

namespace kernfit::formula {
namespace {

// A node that can be written with operators, so that the rules below read as they do in a textbook.
struct Term {
  Graph& graph;
  NodeId id;

  Term number(double value) const { return {graph, graph.constant(value)}; }
  Term of(Op op) const { return {graph, graph.make(op, id)}; }
  Term with(Op op, Term other) const { return {graph, graph.make(op, id, other.id)}; }
  bool is(double value) const { return graph.is_constant(id, value); }
};

Term operator-(Term a) { return a.is(0) ? a : a.of(Op::negate); }
Term operator+(Term a, Term b) { return a.is(0) ? b : b.is(0) ? a : a.with(Op::add, b); }
Term operator-(Term a, Term b) { return a.is(0) ? -b : b.is(0) ? a : a.with(Op::subtract, b); }
Term operator*(Term a, Term b) { return a.with(Op::multiply, b); }
Term operator/(Term a, Term b) { return a.with(Op::divide, b); }

// sqrt(a*x) has a slope of 0 in a where x is 0, though the square root's own slope is infinite there.
Term chain(Term a, Term b) { return a.is(0) || b.is(1) ? a : b.is(0) || a.is(1) ? b : a.with(Op::chain, b); }

Term choose(Term test, Term yes, Term no) {
  return yes.id == no.id ? yes : Term{test.graph, test.graph.make(Op::where, test.id, yes.id, no.id)};
}

Term unary_slope(Op op, Term x, Term value) {
  const Term one = x.number(1);
  const auto bell = [&] { return x.number(2 * std::numbers::inv_sqrtpi) * (-(x * x)).of(Op::exp); };
  switch (op) {
    case Op::abs: return choose(x.with(Op::less, x.number(0)), -one, one);
    case Op::sqrt: return x.number(0.5) / value;
    case Op::exp: return value;
    case Op::expm1: return x.of(Op::exp);
    case Op::log: return one / x;
    case Op::log1p: return one / (one + x);
    case Op::log10: return x.number(std::numbers::log10e) / x;
    case Op::sin: return x.of(Op::cos);
    case Op::cos: return -x.of(Op::sin);
    case Op::tan: return one + value * value;
    case Op::asin: return one / ((one - x) * (one + x)).of(Op::sqrt);
    case Op::acos: return -one / ((one - x) * (one + x)).of(Op::sqrt);
    case Op::atan: return one / (one + x * x);
    case Op::sinh: return x.of(Op::cosh);
    case Op::cosh: return x.of(Op::sinh);
    case Op::tanh: return one / (x.of(Op::cosh) * x.of(Op::cosh));
    case Op::asinh: return one / (x * x + one).of(Op::sqrt);
    case Op::acosh: return one / ((x - one) * (x + one)).of(Op::sqrt);
    case Op::atanh: return one / ((one - x) * (one + x));
    case Op::erf: return bell();
    case Op::erfc: return -bell();
    default: return -one;
  }
}

// `da` and `db` are the slopes of the operands `a` and `b`.
Term binary_slope(Op op, Term a, Term b, Term da, Term db, Term value) {
  const Term one = a.number(1);
  switch (op) {
    case Op::add: return da + db;
    case Op::subtract: return da - db;
    case Op::multiply:
    case Op::chain: return chain(da, b) + chain(a, db);
    case Op::divide: return chain(da - chain(value, db), one / b);
    case Op::power: return chain(chain(b, a.with(Op::power, b - one)), da) + chain(chain(value, a.of(Op::log)), db);
    case Op::min: return choose(a.with(Op::less, b), da, db);
    case Op::max: return choose(b.with(Op::less, a), da, db);
    case Op::atan2: return chain(chain(b, da) - chain(a, db), one / (a * a + b * b));
    default: return a.number(0);
  }
}

bool is_linear_in(const Graph& graph, NodeId root, const std::vector<int>& inputs) {
  constexpr int curved = 2;
  std::vector<int> degrees(graph.size());
  for (const NodeId id : graph.needed_by(root)) {
    const Node& node = graph[id];
    const auto of = [&](int slot) { return slot < arity(node.op) ? degrees[node.slots[slot]] : 0; };
    switch (node.op) {
      case Op::input: degrees[id] = static_cast<int>(std::ranges::count(inputs, node.input)); break;
      case Op::negate:
      case Op::add:
      case Op::subtract: degrees[id] = std::max(of(0), of(1)); break;
      case Op::multiply: degrees[id] = std::min(of(0) + of(1), curved); break;
      case Op::divide: degrees[id] = of(1) > 0 ? curved : of(0); break;
      case Op::where: degrees[id] = of(0) > 0 ? curved : std::max(of(1), of(2)); break;
      default: degrees[id] = of(0) + of(1) + of(2) > 0 ? curved : 0;
    }
  }
  return degrees[root] < curved;
}

}  // namespace

NodeId differentiate(Graph& graph, NodeId root, int input) {
  const NodeId zero = graph.constant(0);
  std::vector<NodeId> slopes(graph.size(), zero);
  for (const NodeId id : graph.needed_by(root)) {
    const Node node = graph[id];
    if (node.op == Op::input && node.input == input) slopes[id] = graph.constant(1);
    if (std::ranges::all_of(node.operands(), [&](NodeId operand) { return slopes[operand] == zero; })) continue;
    const auto operand = [&](int slot) { return Term{graph, node.slots[slot]}; };
    const auto slope = [&](int slot) { return Term{graph, slopes[node.slots[slot]]}; };
    const Term value{graph, id};
    slopes[id] = arity(node.op) == 1   ? chain(unary_slope(node.op, operand(0), value), slope(0)).id
                 : arity(node.op) == 2 ? binary_slope(node.op, operand(0), operand(1), slope(0), slope(1), value).id
                                       : choose(operand(0), slope(1), slope(2)).id;
  }
  return slopes[root];
}

std::vector<int> linear_inputs(const Graph& graph, NodeId root, const std::vector<int>& inputs) {
  std::vector<int> best;
  // In a*(b + c*x), taking a first would shut out both others, so each gets a turn at being first.
  for (const int first : inputs) {
    std::vector<int> chosen{first};
    if (std::ranges::count(best, first) > 0 || !is_linear_in(graph, root, chosen)) continue;
    for (const int input : inputs) {
      if (input == first) continue;
      chosen.push_back(input);
      if (!is_linear_in(graph, root, chosen)) chosen.pop_back();
    }
    if (chosen.size() > best.size()) best = chosen;
  }
  std::ranges::sort(best);
  return best;
}

}  // namespace kernfit::formula
