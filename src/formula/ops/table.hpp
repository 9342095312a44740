// The operations of an expression graph, with a row of facts for each. NVRTC reads this too.
//
// A new function of one argument needs its row here and its value in scalar.hpp. The parser, the slopes, the intervals
// and both devices' kernels follow from those.
#pragma once

namespace kernfit::formula {

// A comparison gives 1 or 0. `chain` is a product in which zero beats infinity and NaN, as the chain rule needs.
// clang-format off
enum class Op {
  constant, input,
  negate, abs, sqrt, exp, expm1, log, log1p, log2, log10, sin, cos, tan, asin, acos, atan,
  sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, erfcx,
  floor, gamma, lgamma, sinc, j0, j1, i0, i1, lambertw, digamma,
  add, subtract, multiply, divide, power, min, max, atan2, hypot,
  less, less_equal, equal, not_equal, chain, where, fma,
  voigt, voigt_by_x, voigt_by_sigma, voigt_by_gamma,
};
// clang-format on
constexpr int op_count = static_cast<int>(Op::voigt_by_gamma) + 1;

// A `function` is called by its name. So is a `slope`, but only in this table, and its own slope is NaN. The others
// have a sign of their own, or are never written.
enum class Notation { function, slope, other };

// How a function of one argument runs. A `valley` is even, and rises from 0 on. With `own_rule`, intervals.hpp and
// ranges.cpp each have a rule for the operation, or do not compile. With `unknown`, no interval bounds it.
enum class Trend { rising, falling, valley, own_rule, unknown };

// What the C standard fixes of a function, so that intervals need no slack there.
enum class Exactly { keeps_zero, one_at_zero, zero_at_one, nowhere };

// What a kernel's error is measured in. A `library` function is not fixed by IEEE 754. An `exponential` one also loses
// a unit for each e-fold of its result, and an `angular` one two for each radian of its argument. An
// `absolute` error does not shrink with a result below 1.
enum class Rounding { none, ieee, library, exponential, angular, absolute };

constexpr double unbounded = 1.7976931348623157e308;

struct OpRow {
  // Closed at both ends.
  struct Span {
    double low;
    double high;
  };
  struct Error {
    Rounding kind;
    // In the last place.
    double units;
  };

  // There are no defaults: a fact that is left out does not compile.
  constexpr OpRow(Op which, const char* its_name, Notation written, int operands, const char* its_slopes,
                  Span defined_on, Trend runs, bool never_negative, Exactly fixed, int sensitive, Error its_error,
                  double additions)
      : op(which),
        name(its_name),
        notation(written),
        arity(operands),
        slopes(its_slopes),
        domain(defined_on),
        trend(runs),
        is_unsigned(never_negative),
        exactly(fixed),
        sensitive_operands(sensitive),
        error(its_error),
        effort(additions) {}

  Op op;
  const char* name;
  Notation notation;
  int arity;
  // In each operand, as formulas of the operands a, b and c and of the result y, with ";" between them.
  const char* slopes;
  // Of a function of one argument. It is NaN elsewhere.
  Span domain;
  Trend trend;
  bool is_unsigned;
  Exactly exactly;
  // A bit for each operand whose last bit can decide between far-apart results: at a jump, a pole or a domain's edge.
  int sensitive_operands;
  Error error;
  // Rough time, in additions.
  double effort;
};

constexpr OpRow row_of(Op op) {
  using enum Notation;
  using enum Trend;
  using enum Exactly;
  constexpr OpRow::Span all{-unbounded, unbounded};
  constexpr OpRow::Error exact{Rounding::none, 0};
  constexpr OpRow::Error rounded{Rounding::ieee, 0.5};
  constexpr OpRow::Error library{Rounding::library, 4};
  // clang-format off
  switch (op) {
    case Op::constant:   return {op, "constant",   other,    0, "", all, own_rule, false, nowhere, 0, exact, 1};
    case Op::input:      return {op, "input",      other,    0, "", all, own_rule, false, nowhere, 0, exact, 1};
    case Op::negate:     return {op, "negate",     other,    1, "-1", all, own_rule, false, keeps_zero, 0, exact, 1};
    case Op::abs:        return {op, "abs",        function, 1, "where(a < 0, -1, 1)", all, own_rule, true, nowhere, 0, exact, 1};
    case Op::sqrt:       return {op, "sqrt",       function, 1, "0.5/y", {-0.0, unbounded}, own_rule, false, keeps_zero, 1, {Rounding::ieee, 2}, 4};
    case Op::exp:        return {op, "exp",        function, 1, "y", all, rising, true, one_at_zero, 0, {Rounding::exponential, 4}, 8};
    case Op::expm1:      return {op, "expm1",      function, 1, "exp(a)", all, rising, false, keeps_zero, 0, library, 16};
    case Op::log:        return {op, "log",        function, 1, "1/a", {0, unbounded}, rising, false, zero_at_one, 1, library, 16};
    case Op::log1p:      return {op, "log1p",      function, 1, "1/(1 + a)", {-1, unbounded}, rising, false, keeps_zero, 1, library, 16};
    case Op::log2:       return {op, "log2",       function, 1, "1.4426950408889634/a", {0, unbounded}, rising, false, zero_at_one, 1, library, 16};
    case Op::log10:      return {op, "log10",      function, 1, "0.4342944819032518/a", {0, unbounded}, rising, false, zero_at_one, 1, library, 16};
    case Op::sin:        return {op, "sin",        function, 1, "cos(a)", all, own_rule, false, keeps_zero, 0, {Rounding::angular, 4}, 8};
    case Op::cos:        return {op, "cos",        function, 1, "-sin(a)", all, own_rule, false, one_at_zero, 0, {Rounding::angular, 4}, 8};
    case Op::tan:        return {op, "tan",        function, 1, "1 + y*y", all, own_rule, false, keeps_zero, 1, library, 16};
    case Op::asin:       return {op, "asin",       function, 1, "1/sqrt((1 - a)*(1 + a))", {-1, 1}, rising, false, keeps_zero, 1, library, 16};
    case Op::acos:       return {op, "acos",       function, 1, "-1/sqrt((1 - a)*(1 + a))", {-1, 1}, falling, true, nowhere, 1, library, 16};
    case Op::atan:       return {op, "atan",       function, 1, "1/(1 + a*a)", all, rising, false, keeps_zero, 0, library, 16};
    case Op::sinh:       return {op, "sinh",       function, 1, "cosh(a)", all, rising, false, keeps_zero, 0, library, 16};
    case Op::cosh:       return {op, "cosh",       function, 1, "sinh(a)", all, valley, false, one_at_zero, 0, library, 16};
    case Op::tanh:       return {op, "tanh",       function, 1, "1/cosh(a)^2", all, rising, false, keeps_zero, 0, library, 16};
    case Op::asinh:      return {op, "asinh",      function, 1, "1/sqrt(a*a + 1)", all, rising, false, keeps_zero, 0, library, 16};
    case Op::acosh:      return {op, "acosh",      function, 1, "1/sqrt((a - 1)*(a + 1))", {1, unbounded}, rising, true, nowhere, 1, library, 16};
    case Op::atanh:      return {op, "atanh",      function, 1, "1/((1 - a)*(1 + a))", {-1, 1}, rising, false, keeps_zero, 1, library, 16};
    case Op::erf:        return {op, "erf",        function, 1, "1.1283791670955126*exp(-a*a)", all, rising, false, keeps_zero, 0, library, 16};
    case Op::erfc:       return {op, "erfc",       function, 1, "-1.1283791670955126*exp(-a*a)", all, falling, true, nowhere, 0, {Rounding::exponential, 8}, 16};
    case Op::erfcx:      return {op, "erfcx",      function, 1, "where(a > 50, -y/a*(1 - 1/a^2 + 2.5/a^4 - 9.25/a^6), 2*a*y - 1.1283791670955126)", all, falling, true, nowhere, 0, {Rounding::exponential, 12}, 30};
    case Op::floor:      return {op, "floor",      function, 1, "0", all, rising, false, nowhere, 1, exact, 1};
    case Op::gamma:      return {op, "gamma",      function, 1, "y*digamma(a)", all, unknown, false, nowhere, 1, {Rounding::exponential, 400}, 60};
    case Op::lgamma:     return {op, "lgamma",     function, 1, "digamma(a)", all, unknown, false, nowhere, 1, {Rounding::absolute, 64}, 50};
    case Op::sinc:       return {op, "sinc",       function, 1, "where(abs(a) < 0.03, a*(a^2*(3.246969701133414 - a^2*(1.144510944732505 - a^2*0.2091827825412383)) - 3.289868133696453), (cos(3.141592653589793*a) - y)/a)", all, unknown, false, one_at_zero, 0, {Rounding::absolute, 4}, 20};
    case Op::j0:         return {op, "j0",         function, 1, "-j1(a)", all, unknown, false, one_at_zero, 0, {Rounding::absolute, 16}, 120};
    case Op::j1:         return {op, "j1",         function, 1, "where(a == 0, 0.5, j0(a) - y/a)", all, unknown, false, nowhere, 0, {Rounding::absolute, 16}, 120};
    case Op::i0:         return {op, "i0",         function, 1, "i1(a)", all, valley, true, one_at_zero, 0, {Rounding::exponential, 16}, 80};
    case Op::i1:         return {op, "i1",         function, 1, "where(a == 0, 0.5, i0(a) - y/a)", all, rising, false, nowhere, 0, {Rounding::exponential, 16}, 80};
    case Op::lambertw:   return {op, "lambertw",   function, 1, "exp(-y)/(1 + y)", {-0.36787944117144233, unbounded}, rising, false, nowhere, 1, {Rounding::library, 200}, 90};
    case Op::digamma:    return {op, "digamma",    slope,    1, "0/0", all, unknown, false, nowhere, 1, {Rounding::absolute, 64}, 70};
    case Op::add:        return {op, "add",        other,    2, "1; 1", all, own_rule, false, nowhere, 0, rounded, 1};
    case Op::subtract:   return {op, "subtract",   other,    2, "1; -1", all, own_rule, false, nowhere, 0, rounded, 1};
    case Op::multiply:   return {op, "multiply",   other,    2, "b; a", all, own_rule, false, nowhere, 0, rounded, 1};
    case Op::divide:     return {op, "divide",     other,    2, "1/b; -(y*(1/b))", all, own_rule, false, nowhere, 2, {Rounding::ieee, 2}, 4};
    case Op::power:      return {op, "power",      other,    2, "b*a^(b - 1); y*log(a)", all, own_rule, false, nowhere, 3, {Rounding::exponential, 4}, 30};
    case Op::min:        return {op, "min",        function, 2, "a < b; 1 - (a < b)", all, own_rule, false, nowhere, 0, exact, 1};
    case Op::max:        return {op, "max",        function, 2, "b < a; 1 - (b < a)", all, own_rule, false, nowhere, 0, exact, 1};
    case Op::atan2:      return {op, "atan2",      function, 2, "b*(1/(a*a + b*b)); -(a*(1/(a*a + b*b)))", all, own_rule, false, nowhere, 3, library, 30};
    case Op::hypot:      return {op, "hypot",      function, 2, "a*(1/y); b*(1/y)", all, own_rule, true, nowhere, 0, library, 8};
    case Op::less:       return {op, "less",       other,    2, "0; 0", all, own_rule, true, nowhere, 3, exact, 1};
    case Op::less_equal: return {op, "less_equal", other,    2, "0; 0", all, own_rule, true, nowhere, 3, exact, 1};
    case Op::equal:      return {op, "equal",      other,    2, "0; 0", all, own_rule, true, nowhere, 3, exact, 1};
    case Op::not_equal:  return {op, "not_equal",  other,    2, "0; 0", all, own_rule, true, nowhere, 3, exact, 1};
    case Op::chain:      return {op, "chain",      other,    2, "b; a", all, own_rule, false, nowhere, 0, rounded, 1};
    case Op::where:      return {op, "where",      function, 3, "0; a != 0; a == 0", all, own_rule, false, nowhere, 1, exact, 1};
    case Op::fma:        return {op, "fma",        other,    3, "b; a; 1", all, own_rule, false, nowhere, 0, {Rounding::ieee, 1}, 1};
    case Op::voigt:      return {op, "voigt",      function, 3, "voigt_by_x(a, b, c); voigt_by_sigma(a, b, c); voigt_by_gamma(a, b, c)", all, unknown, true, nowhere, 0, {Rounding::exponential, 64}, 160};
    case Op::voigt_by_x:     return {op, "voigt_by_x",     slope, 3, "0/0; 0/0; 0/0", all, unknown, false, nowhere, 0, {Rounding::exponential, 64}, 200};
    case Op::voigt_by_sigma: return {op, "voigt_by_sigma", slope, 3, "0/0; 0/0; 0/0", all, unknown, false, nowhere, 0, {Rounding::exponential, 64}, 240};
    case Op::voigt_by_gamma: return {op, "voigt_by_gamma", slope, 3, "0/0; 0/0; 0/0", all, unknown, false, nowhere, 0, {Rounding::exponential, 64}, 200};
  }
  // clang-format on
  __builtin_unreachable();
}

template <Op Operation>
constexpr OpRow row = row_of(Operation);

}  // namespace kernfit::formula
