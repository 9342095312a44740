#include "formula/ops/ops.hpp"

namespace kernfit::formula {

double apply(Op op, double a, double b, double c) {
  static constexpr auto values = for_each_op([]<Op Operation> {
    return +[](double first, double second, double third) { return scalar_value<Operation>(first, second, third); };
  });
  return values[static_cast<int>(op)](a, b, c);
}

double error_of(Op op, double operand, double result) {
  const auto [kind, units] = facts_of(op).error;
  const double size = std::abs(result);
  if (kind == Rounding::angular) return units + 2 * std::abs(operand);
  if (kind == Rounding::absolute) return units * (1 + size);
  if (kind == Rounding::exponential) return size == 0 ? 0 : size * (units + std::abs(std::log(size)));
  // The scorer rounds an fma's product, and a kernel does not.
  return units * size + (op == Op::fma ? std::abs(operand) : 0);
}

}  // namespace kernfit::formula
