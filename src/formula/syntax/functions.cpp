#include "formula/syntax/functions.hpp"

namespace kernfit::formula {

const std::map<std::string, Function>& functions() {
  using enum Function::Form;
  static const auto known = [] {
    std::map<std::string, Function> all{{"ln", {Op::log}},
                                        {"pow", {Op::power}},
                                        {"arctan2", {Op::atan2}},
                                        {"sec", {Op::cos, reciprocal}},
                                        {"csc", {Op::sin, reciprocal}},
                                        {"cot", {Op::tan, reciprocal}},
                                        {"sech", {Op::cosh, reciprocal}},
                                        {"csch", {Op::sinh, reciprocal}},
                                        {"coth", {Op::tanh, reciprocal}},
                                        {"sign", {Op::abs, sign}},
                                        {"re", {Op::abs, real_part}},
                                        {"im", {Op::abs, imaginary_part}},
                                        {"arg", {Op::abs, angle}},
                                        {"conj", {Op::abs, conjugate}}};
    for (const OpRow& facts : op_rows) {
      if (facts.notation != Notation::other) all.emplace(facts.name, Function{facts.op});
    }
    for (const Op op : {Op::asin, Op::acos, Op::atan, Op::asinh, Op::acosh, Op::atanh}) {
      all.emplace("arc" + std::string(name_of(op).substr(1)), Function{op});
    }
    return all;
  }();
  return known;
}

std::optional<Complex> make_composite(Graph& graph, Function::Form form, Complex operand) {
  using enum Function::Form;
  const NodeId zero = graph.constant(0);
  const NodeId re = operand.re;
  const NodeId im = operand.is_real() ? zero : operand.im;
  if (form == real_part) return Complex{re};
  if (form == imaginary_part) return Complex{im};
  if (form == angle) return Complex{graph.make(Op::atan2, im, re)};
  if (form == conjugate) return operand.is_real() ? operand : Complex{re, graph.make(Op::negate, im)};
  if (!operand.is_real()) return std::nullopt;
  // What is neither below nor above 0 is 0 or NaN.
  const NodeId rest = graph.make(Op::multiply, zero, re);
  const NodeId unless_above = graph.make(Op::where, graph.make(Op::less, re, zero), graph.constant(-1), rest);
  return Complex{graph.make(Op::where, graph.make(Op::less, zero, re), graph.constant(1), unless_above)};
}

}  // namespace kernfit::formula
