#include "formula/ops/ops.hpp"

namespace kernfit::formula {

double apply(Op op, double a, double b, double c) { return scalar_value(op, a, b, c); }

double error_of(Op op, double operand, double result) {
  const auto [kind, units] = facts_of(op).error;
  const double size = std::abs(result);
  if (kind == Rounding::angular) return units + 2 * std::abs(operand);
  if (kind == Rounding::exponential) return size == 0 ? 0 : size * (units + std::abs(std::log(size)));
  // The scorer rounds an fma's product, and a kernel does not.
  return units * size + (op == Op::fma ? std::abs(operand) : 0);
}

}  // namespace kernfit::formula
