#include "formula/syntax/complex.hpp"

#include <numbers>

namespace kernfit::formula {
namespace {

// A part that is the constant 0 is left out of sums and products, so that 2j*pi*f costs what 2*pi*f does.
class Lowering {
 public:
  explicit Lowering(Graph& graph) : graph_(graph), zero_(graph.constant(0)), one_(graph.constant(1)) {}

  std::optional<Complex> run(Op op, Complex a, Complex b) {
    if (a.is_real()) a.im = zero_;
    if (b.is_real()) b.im = zero_;
    switch (op) {
      case Op::negate: return Complex{negated(a.re), negated(a.im)};
      case Op::add: return Complex{sum(a.re, b.re), sum(a.im, b.im)};
      case Op::subtract: return Complex{difference(a.re, b.re), difference(a.im, b.im)};
      case Op::multiply: return product(a, b);
      case Op::divide: return quotient(a, b);
      case Op::power: return power(a, b);
      case Op::abs: return Complex{length(a)};
      case Op::sqrt: return root(a);
      case Op::exp: return polar(make(Op::exp, a.re), a.im);
      case Op::log: return logarithm(a);
      case Op::log2:
      case Op::log10: return scaled(logarithm(a), graph_.constant(apply(op, std::numbers::e)));
      case Op::sinh: return sinh(a);
      case Op::cosh: return cosh(a);
      case Op::tanh: return tanh(a);
      case Op::sin: return over_i(sinh(times_i(a)));
      case Op::cos: return cosh(times_i(a));
      case Op::tan: return over_i(tanh(times_i(a)));
      default: return std::nullopt;
    }
  }

 private:
  NodeId make(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node) { return graph_.make(op, a, b, c); }
  bool is_zero(NodeId id) const { return graph_.is_constant(id, 0); }
  NodeId negated(NodeId a) { return is_zero(a) ? zero_ : make(Op::negate, a); }
  NodeId sum(NodeId a, NodeId b) { return is_zero(a) ? b : is_zero(b) ? a : make(Op::add, a, b); }
  NodeId difference(NodeId a, NodeId b) { return is_zero(a) ? negated(b) : is_zero(b) ? a : make(Op::subtract, a, b); }
  NodeId times(NodeId a, NodeId b) { return is_zero(a) || is_zero(b) ? zero_ : make(Op::multiply, a, b); }
  NodeId over(NodeId a, NodeId b) { return is_zero(a) ? zero_ : make(Op::divide, a, b); }
  NodeId square(NodeId a) { return times(a, a); }
  NodeId if_zero(NodeId test, NodeId yes, NodeId no) { return make(Op::where, make(Op::equal, test, zero_), yes, no); }

  Complex times_i(Complex z) { return {negated(z.im), z.re}; }
  Complex over_i(Complex z) { return {z.im, negated(z.re)}; }
  Complex scaled(Complex z, NodeId factor) { return {times(z.re, factor), times(z.im, factor)}; }
  Complex polar(NodeId size, NodeId angle) { return scaled({make(Op::cos, angle), make(Op::sin, angle)}, size); }
  NodeId length(Complex z) {
    return is_zero(z.re) || is_zero(z.im) ? make(Op::abs, sum(z.re, z.im)) : make(Op::hypot, z.re, z.im);
  }
  Complex logarithm(Complex z) { return {make(Op::log, length(z)), make(Op::atan2, z.im, z.re)}; }

  Complex product(Complex a, Complex b) {
    return {difference(times(a.re, b.re), times(a.im, b.im)), sum(times(a.re, b.im), times(a.im, b.re))};
  }

  Complex quotient(Complex a, Complex b) {
    if (is_zero(b.im)) return {over(a.re, b.re), over(a.im, b.re)};
    if (is_zero(b.re)) return over_i({over(a.re, b.im), over(a.im, b.im)});
    const Complex top = product(a, {b.re, negated(b.im)});
    const NodeId bottom = sum(square(b.re), square(b.im));
    return {over(top.re, bottom), over(top.im, bottom)};
  }

  Complex whole_power(Complex base, int exponent) {
    if (exponent < 0) return quotient({one_, zero_}, whole_power(base, -exponent));
    if (exponent <= 1) return exponent == 0 ? Complex{one_, zero_} : base;
    const Complex half = whole_power(base, exponent / 2);
    return exponent % 2 == 0 ? product(half, half) : product(product(half, half), base);
  }

  Complex power(Complex base, Complex exponent) {
    if (!is_zero(exponent.im)) {
      const Complex raised = product(exponent, logarithm(base));
      return polar(make(Op::exp, raised.re), raised.im);
    }
    const Node real = graph_[exponent.re];
    if (real.op == Op::constant && real.value == std::floor(real.value) && std::abs(real.value) <= 16)
      return whole_power(base, static_cast<int>(real.value));
    return polar(make(Op::power, length(base), exponent.re), times(exponent.re, make(Op::atan2, base.im, base.re)));
  }

  // The larger part comes from a sum and the smaller from a quotient, so nothing cancels. No order is tested, as the
  // search would take that for a jump.
  Complex root(Complex z) {
    const NodeId half = graph_.constant(0.5);
    const NodeId larger = make(Op::sqrt, times(half, sum(length(z), make(Op::abs, z.re))));
    NodeId re = larger;
    if (!is_zero(z.re)) {
      const NodeId smaller = over(times(half, make(Op::abs, z.im)), larger);
      re = if_zero(larger, zero_, sum(smaller, over(make(Op::max, z.re, zero_), sum(larger, smaller))));
    }
    return {re, if_zero(re, larger, over(times(half, z.im), re))};
  }

  Complex sinh(Complex z) {
    return {times(make(Op::sinh, z.re), make(Op::cos, z.im)), times(make(Op::cosh, z.re), make(Op::sin, z.im))};
  }
  Complex cosh(Complex z) {
    return {times(make(Op::cosh, z.re), make(Op::cos, z.im)), times(make(Op::sinh, z.re), make(Op::sin, z.im))};
  }
  // Top and bottom are divided by cosh², so that neither overflows.
  Complex tanh(Complex z) {
    const NodeId real = make(Op::tanh, z.re);
    const NodeId per_cosh = over(one_, make(Op::cosh, z.re));
    const NodeId cosine = times(make(Op::cos, z.im), per_cosh);
    const NodeId bottom = sum(square(real), square(cosine));
    return {over(real, bottom), over(times(times(make(Op::sin, z.im), per_cosh), cosine), bottom)};
  }

  Graph& graph_;
  NodeId zero_;
  NodeId one_;
};

}  // namespace

std::optional<Complex> make_complex(Graph& graph, Op op, Complex a, Complex b) { return Lowering(graph).run(op, a, b); }

}  // namespace kernfit::formula
