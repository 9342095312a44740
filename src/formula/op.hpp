// The operations of an expression graph. NVRTC reads this too.
#pragma once

namespace kernfit::formula {

// A comparison gives 1 or 0. `chain` is a product in which zero beats infinity and NaN, as the chain rule needs.
enum class Op {
  constant,
  input,
  negate,
  abs,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  erfc,
  add,
  subtract,
  multiply,
  divide,
  power,
  min,
  max,
  atan2,
  less,
  less_equal,
  equal,
  not_equal,
  chain,
  where,
  fma,
};
constexpr int op_count = static_cast<int>(Op::fma) + 1;

}  // namespace kernfit::formula
