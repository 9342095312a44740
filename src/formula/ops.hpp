// What each operation of an expression graph means in f64.
#pragma once

#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "formula/op.hpp"

namespace kernfit::formula {

constexpr int arity(Op op) { return op < Op::negate ? 0 : op < Op::add ? 1 : op < Op::where ? 2 : 3; }

constexpr std::string_view name_of(Op op) {
  constexpr std::array<std::string_view, op_count> names{
      "constant", "input", "negate", "abs",        "sqrt",  "exp",       "expm1",    "log",    "log1p", "log10",
      "sin",      "cos",   "tan",    "asin",       "acos",  "atan",      "sinh",     "cosh",   "tanh",  "asinh",
      "acosh",    "atanh", "erf",    "erfc",       "add",   "subtract",  "multiply", "divide", "power", "min",
      "max",      "atan2", "less",   "less_equal", "equal", "not_equal", "chain",    "where",  "fma"};
  return names[static_cast<int>(op)];
}

constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }

// Whether the result's last bits depend on the maths library. IEEE 754 fixes the rest.
constexpr bool is_transcendental(Op op) {
  return (op >= Op::exp && op <= Op::erfc) || op == Op::power || op == Op::atan2;
}

// Whether the last bit of an operand can decide between two far-apart results: at a jump, a pole or a domain's edge.
constexpr bool is_touchy(Op op, int operand) {
  switch (op) {
    case Op::divide: return operand == 1;
    case Op::where: return operand == 0;
    case Op::sqrt:
    case Op::log:
    case Op::log1p:
    case Op::log10:
    case Op::tan:
    case Op::asin:
    case Op::acos:
    case Op::acosh:
    case Op::atanh:
    case Op::power:
    case Op::atan2: return true;
    default: return is_comparison(op);
  }
}

// Rough time, in additions.
constexpr double effort(Op op) {
  if (op == Op::power || op == Op::atan2) return 30;
  if (op == Op::exp || op == Op::sin || op == Op::cos) return 8;
  if (op == Op::divide || op == Op::sqrt) return 4;
  return is_transcendental(op) ? 16 : 1;
}

[[gnu::always_inline]] inline double apply(Op op, double a, double b = 0, double c = 0) {
  switch (op) {
    case Op::constant:
    case Op::input: return a;
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::log10: return std::log10(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::erfc: return std::erfc(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::power: return std::pow(a, b);
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::atan2: return std::atan2(a, b);
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    case Op::not_equal: return a != b ? 1 : 0;
    case Op::chain: return a == 0 || b == 0 ? 0 : a * b;
    case Op::where: return a != 0 ? b : c;
    case Op::fma: return a * b + c;
  }
  return NAN;
}

// The same, out of line, for code that is built for a wider instruction set.
double apply_to_one(Op op, double a, double b);

// A table with `make.template operator()<op>()` for each operation.
template <class Make>
constexpr auto for_each_op(const Make& make) {
  return [&]<int... Index>(std::integer_sequence<int, Index...>) {
    return std::array{make.template operator()<static_cast<Op>(Index)>()...};
  }(std::make_integer_sequence<int, op_count>());
}

}  // namespace kernfit::formula
