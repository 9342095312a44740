// The table of operations, as the host looks things up in it.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "formula/ops/scalar.hpp"

namespace kernfit::formula {

// A table with `make.template operator()<op>()` for each operation.
template <class Make>
constexpr auto for_each_op(const Make& make) {
  return [&]<int... Index>(std::integer_sequence<int, Index...>) {
    return std::array{make.template operator()<static_cast<Op>(Index)>()...};
  }(std::make_integer_sequence<int, op_count>());
}

inline constexpr std::array op_rows = for_each_op([]<Op Operation> { return row<Operation>; });

constexpr const OpRow& facts_of(Op op) { return op_rows[static_cast<int>(op)]; }
constexpr int arity(Op op) { return facts_of(op).arity; }
constexpr std::string_view name_of(Op op) { return facts_of(op).name; }
constexpr double effort(Op op) { return facts_of(op).effort; }
constexpr bool is_comparison(Op op) { return op >= Op::less && op <= Op::not_equal; }
// Whether the result is flat but for jumps. An equality holds too seldom to count.
constexpr bool has_jumps(Op op) { return op == Op::less || op == Op::less_equal || op == Op::floor; }
constexpr bool is_transcendental(Op op) { return facts_of(op).error.kind >= Rounding::library; }
constexpr bool is_sensitive(Op op, int operand) { return (facts_of(op).sensitive_operands >> operand & 1) != 0; }

// The value that defines an operation. It is out of line, so code for any instruction set may call it.
double apply(Op op, double a, double b = 0, double c = 0);

// How far a kernel's result may be from that, in units in the last place of 1. `operand` is the first, or an fma's
// last.
double error_of(Op op, double operand, double result);

}  // namespace kernfit::formula
