// Interval arithmetic that encloses what `apply` gives for any operands from the intervals, with its rounding, its
// infinities and its NaNs. Both the SIMD code and NVRTC read this.
//
// IEEE 754 rounding is monotone, so the ends of a sum, product, quotient or root are worked out just as `apply` works
// them out. The ends of every other function are moved outward by far more than any maths library's error.
#pragma once

#include "core/portable.hpp"
#include "formula/ops/table.hpp"

namespace kernfit::formula {

// The values of `Interval::nan`.
constexpr double never_nan = 0;
constexpr double maybe_nan = 1;
constexpr double always_nan = 2;

// The ends are never NaN, and may be infinite. -0 counts as less than +0, so that a range from 0 up has no pole inside.
template <class Value>
struct Interval {
  Value low;
  Value high;
  Value nan;
};

// `Lanes::Value` is a double or a vector of them. `Lanes` also gives `select`, `floor`, `has_sign_bit`, `infinity`,
// `least` and `most` (which put -0 below +0), `product` (never fused), and `call<Op>`.
template <class Lanes>
class Intervals {
 public:
  using Value = typename Lanes::Value;
  using Range = Interval<Value>;

  KERNFIT_INLINE static Range exactly(Value x) {
    const auto is_number = x == x;  // NOLINT(misc-redundant-expression)
    const Value end = select(is_number, x, of(0));
    return {end, end, select(is_number, of(never_nan), of(always_nan))};
  }

  // Tighter than a product, whose operands may differ.
  KERNFIT_INLINE static Range square(const Range& a) {
    const Range size = absolute(a);
    return {Lanes::product(size.low, size.low), Lanes::product(size.high, size.high), a.nan};
  }

  // The one value of `a` that lies nearest to `target`.
  KERNFIT_INLINE static Range nearest(const Range& a, const Range& target) {
    const Value x = least(most(target.low, a.low), a.high);
    return {x, x, a.nan};
  }

  // The least that a term of a cost can add. None is negative, and a NaN is as bad as infinity.
  KERNFIT_INLINE static Value least_cost(const Range& term) {
    return select(term.nan == of(always_nan), Lanes::infinity(), most(term.low, of(0)));
  }

  template <Op Operation>
  KERNFIT_INLINE static Range apply(const Range& a, const Range& b = {}, const Range& c = {}) {
    using enum Op;
    // clang-format off
    if constexpr (row<Operation>.trend == Trend::unknown) return {opposite(Lanes::infinity()), Lanes::infinity(), of(maybe_nan)};
    else if constexpr (row<Operation>.trend != Trend::own_rule) return by_trend<Operation>(a);
    else if constexpr (Operation == constant || Operation == input) return a;
    else if constexpr (Operation == negate) return negated(a);
    else if constexpr (Operation == abs) return absolute(a);
    else if constexpr (Operation == sqrt) return root(in_domain<sqrt>(a));
    else if constexpr (Operation == sin || Operation == cos) return wave<Operation>(a);
    else if constexpr (Operation == tan) return tangent(a);
    else if constexpr (Operation == add) return sum(a, b);
    else if constexpr (Operation == subtract) return sum(a, negated(b));
    else if constexpr (Operation == multiply) return product(a, b);
    else if constexpr (Operation == divide) return quotient(a, b);
    else if constexpr (Operation == power) return raised(a, b);
    else if constexpr (Operation == min) return minimum(a, b);
    else if constexpr (Operation == max) return negated(minimum(negated(a), negated(b)));
    else if constexpr (Operation == atan2) return angle(a, b);
    else if constexpr (Operation == hypot) return length(absolute(a), absolute(b));
    else if constexpr (Operation == less) return truth(a, b, a.low < b.high, a.high >= b.low);
    else if constexpr (Operation == less_equal) return truth(a, b, a.low <= b.high, a.high > b.low);
    else if constexpr (Operation == equal) return equality(a, b);
    else if constexpr (Operation == not_equal) return sum(exactly(of(1)), negated(equality(a, b)));
    else if constexpr (Operation == chain) return choice(a, choice(b, product(a, b), exactly(of(0))), exactly(of(0)));
    else if constexpr (Operation == where) return choice(a, b, c);
    else if constexpr (Operation == fma) return sum(product(a, b), c);
    else static_assert(Operation != Operation, "this operation needs an interval rule");  // NOLINT(misc-redundant-expression)
    // clang-format on
  }

 private:
  // Thousands of units in the last place.
  static constexpr double library_error = 0x1p-40;
  // Libraries differ on where they underflow and overflow.
  static constexpr double tiny = 0x1p-1000;
  static constexpr double huge = 0x1p1000;
  // For each unit of a periodic function's operand, what reducing it may lose.
  static constexpr double reduction_error = 0x1p-46;
  static constexpr double pi = 3.141592653589793;

  KERNFIT_INLINE static Value of(double x) { return Value(x); }
  KERNFIT_INLINE static Value least(Value a, Value b) { return Lanes::least(a, b); }
  KERNFIT_INLINE static Value most(Value a, Value b) { return Lanes::most(a, b); }
  KERNFIT_INLINE static Value size_of(Value x) { return Lanes::template call<Op::abs>(x, x); }
  KERNFIT_INLINE static Value opposite(Value x) { return Lanes::template call<Op::negate>(x, x); }
  template <class Mask>
  KERNFIT_INLINE static Value select(Mask test, Value yes, Value no) {
    return Lanes::select(test, yes, no);
  }
  template <class Mask>
  KERNFIT_INLINE static Value maybe_if(Mask test, Value nan) {
    return select(test && nan == of(never_nan), of(maybe_nan), nan);
  }
  KERNFIT_INLINE static Value or_if_nan(Value x, Value instead) {
    return select(x == x, x, instead);  // NOLINT(misc-redundant-expression)
  }

  KERNFIT_INLINE static Value either_nan(const Range& a, const Range& b) { return select(a.nan < b.nan, b.nan, a.nan); }
  KERNFIT_INLINE static auto holds(const Range& a, double x) { return a.low <= of(x) && a.high >= of(x); }
  KERNFIT_INLINE static auto has_both_signs(const Range& a) {
    return Lanes::has_sign_bit(a.low) && !Lanes::has_sign_bit(a.high);
  }
  KERNFIT_INLINE static auto is_endless(const Range& a) {
    return a.low == opposite(Lanes::infinity()) || a.high == Lanes::infinity();
  }

  template <class Mask>
  KERNFIT_INLINE static Range opened_if(Mask test, const Range& a, Value reach) {
    return {select(test, opposite(reach), a.low), select(test, reach, a.high), a.nan};
  }
  KERNFIT_INLINE static Range hull(Value a, Value b, Value c, Value d, Value nan) {
    return {least(least(a, b), least(c, d)), most(most(a, b), most(c, d)), nan};
  }

  // What lies outside a function's domain gives NaN.
  KERNFIT_INLINE static Range within(const Range& a, Value low, Value high) {
    const Value nan =
        select(a.high < low || a.low > high, of(always_nan), maybe_if(a.low < low || a.high > high, a.nan));
    return {least(most(a.low, low), high), least(most(a.high, low), high), nan};
  }

  KERNFIT_INLINE static Range negated(const Range& a) { return {opposite(a.high), opposite(a.low), a.nan}; }
  KERNFIT_INLINE static Range unsigned_part(const Range& a) { return {most(a.low, of(0)), most(a.high, of(0)), a.nan}; }
  KERNFIT_INLINE static Range absolute(const Range& a) {
    return unsigned_part({most(a.low, opposite(a.high)), most(a.high, opposite(a.low)), a.nan});
  }
  KERNFIT_INLINE static Range root(const Range& a) {
    return {Lanes::template call<Op::sqrt>(a.low, a.low), Lanes::template call<Op::sqrt>(a.high, a.high), a.nan};
  }

  KERNFIT_INLINE static Range sum(const Range& a, const Range& b) {
    const Range ends{or_if_nan(a.low + b.low, opposite(Lanes::infinity())),
                     or_if_nan(a.high + b.high, Lanes::infinity()), either_nan(a, b)};
    return {ends.low, ends.high, maybe_if(is_endless(ends), ends.nan)};
  }

  // At a corner such as 0 × inf, zero stands for the values beside it. The other corners give the rest.
  template <bool Divides>
  KERNFIT_INLINE static Value corner(Value a, Value b) {
    const Value zero = select(Lanes::has_sign_bit(a) != Lanes::has_sign_bit(b), of(-0.0), of(0));
    return or_if_nan(Divides ? a / b : Lanes::product(a, b), zero);
  }
  template <bool Divides>
  KERNFIT_INLINE static Range corners(const Range& a, const Range& b) {
    return hull(corner<Divides>(a.low, b.low), corner<Divides>(a.low, b.high), corner<Divides>(a.high, b.low),
                corner<Divides>(a.high, b.high), maybe_if(is_endless(a) || is_endless(b), either_nan(a, b)));
  }
  KERNFIT_INLINE static Range product(const Range& a, const Range& b) { return corners<false>(a, b); }
  KERNFIT_INLINE static Range quotient(const Range& a, const Range& b) {
    const Range ends = opened_if(has_both_signs(b), corners<true>(a, b), Lanes::infinity());
    return {ends.low, ends.high, maybe_if(holds(a, 0) && holds(b, 0), ends.nan)};
  }

  // Of two zeros, `apply` returns the second, whatever its sign.
  KERNFIT_INLINE static Range minimum(const Range& a, const Range& b) {
    const Value high = least(a.high, b.high);
    return {least(a.low, b.low), select(high == of(0), of(0), high), either_nan(a, b)};
  }

  KERNFIT_INLINE static Value below(Value y) {
    const Value finite = least(y, of(huge));
    return finite - (size_of(finite) * of(library_error) + of(tiny));
  }
  KERNFIT_INLINE static Value above(Value y) { return opposite(below(opposite(y))); }

  // A value at least, or at most, any library's. At zero the C standard fixes some results, which keeps their signs.
  template <Op Function, bool IsUpper>
  KERNFIT_INLINE static Value end_at(Value x) {
    const Value y = Lanes::template call<Function>(x, x);
    Value end = IsUpper ? above(y) : below(y);
    if constexpr (row<Function>.error.kind == Rounding::angular) {
      end = end + (size_of(x) + of(1)) * of(IsUpper ? reduction_error : -reduction_error);
    }
    constexpr Exactly fixed = row<Function>.exactly;
    if constexpr (fixed == Exactly::keeps_zero) return select(x == of(0), x, end);
    if constexpr (fixed == Exactly::one_at_zero) return select(x == of(0), of(1), end);
    if constexpr (fixed == Exactly::zero_at_one) return select(x == of(1), of(0), end);
    return end;
  }
  template <Op Function>
  KERNFIT_INLINE static Range rising(const Range& a) {
    return {end_at<Function, false>(a.low), end_at<Function, true>(a.high), a.nan};
  }
  template <Op Function>
  KERNFIT_INLINE static Range falling(const Range& a) {
    return {end_at<Function, false>(a.high), end_at<Function, true>(a.low), a.nan};
  }
  template <Op Function>
  KERNFIT_INLINE static Range in_domain(const Range& a) {
    constexpr OpRow::Span domain = row<Function>.domain;
    if constexpr (domain.low == -unbounded && domain.high == unbounded) return a;
    return within(a, domain.low == -unbounded ? opposite(Lanes::infinity()) : of(domain.low),
                  domain.high == unbounded ? Lanes::infinity() : of(domain.high));
  }
  template <Op Function>
  KERNFIT_INLINE static Range by_trend(const Range& a) {
    constexpr Trend trend = row<Function>.trend;
    const Range operand = trend == Trend::valley ? absolute(in_domain<Function>(a)) : in_domain<Function>(a);
    const Range result = trend == Trend::falling ? falling<Function>(operand) : rising<Function>(operand);
    if constexpr (row<Function>.is_unsigned) return unsigned_part(result);
    return result;
  }

  // Whether `a` may hold `first` plus a whole number of periods.
  KERNFIT_INLINE static auto meets(const Range& a, double first, double period) {
    const Value slack = (most(size_of(a.low), size_of(a.high)) + of(1)) * of(reduction_error);
    const Value scale = of(1 / period);
    return !(Lanes::floor((a.high - of(first)) * scale + slack) < (a.low - of(first)) * scale - slack);
  }

  template <Op Function>
  KERNFIT_INLINE static Range wave(const Range& a) {
    constexpr double crest = Function == Op::sin ? pi / 2 : 0;
    const Range up = rising<Function>(a);
    const Range down = falling<Function>(a);
    return {select(meets(a, crest + pi, 2 * pi), of(-1), most(least(up.low, down.low), of(-1))),
            select(meets(a, crest, 2 * pi), of(1), least(most(up.high, down.high), of(1))),
            maybe_if(is_endless(a), a.nan)};
  }

  KERNFIT_INLINE static Range tangent(const Range& a) {
    const Range wider{below(a.low), above(a.high), maybe_if(is_endless(a), a.nan)};
    return opened_if(meets(wider, pi / 2, pi), rising<Op::tan>(wider), Lanes::infinity());
  }

  KERNFIT_INLINE static Range angle(const Range& y, const Range& x) {
    const auto at = [](Value rise, Value run) { return Lanes::template call<Op::atan2>(rise, run); };
    const Range ends =
        hull(at(y.low, x.low), at(y.low, x.high), at(y.high, x.low), at(y.high, x.high), either_nan(y, x));
    const Range whole = opened_if(has_both_signs(y) && Lanes::has_sign_bit(x.low), ends, of(pi));
    return {below(whole.low), above(whole.high), whole.nan};
  }

  // The length is infinite if one side is, even if the other is NaN.
  KERNFIT_INLINE static Range length(const Range& a, const Range& b) {
    const Value high = above(Lanes::template call<Op::hypot>(a.high, b.high));
    return {below(Lanes::template call<Op::hypot>(a.low, b.low)), high,
            select(either_nan(a, b) == of(never_nan), of(never_nan), of(maybe_nan))};
  }

  KERNFIT_INLINE static Range raised(const Range& a, const Range& b) {
    // A base below zero gives NaN unless the exponent is whole, and then a result of either sign.
    const auto may_be_whole = Lanes::floor(b.high) >= b.low;
    const Range base = within(a, select(may_be_whole || is_endless(a), a.low, of(0)), Lanes::infinity());
    const Range size = by_trend<Op::exp>(product(b, rising<Op::log>(absolute(base))));
    const Value half = b.low * of(0.5);
    const auto is_even = b.low == b.high && Lanes::floor(half) == half;
    Range ends = opened_if(Lanes::has_sign_bit(a.low) && may_be_whole && !is_even, size, size.high);
    ends.nan = maybe_if(a.low < of(0), either_nan(base, b));
    // NaN^0 and 1^NaN are 1.
    const auto may_be_one = (a.nan != of(never_nan) && holds(b, 0)) || (b.nan != of(never_nan) && holds(a, 1));
    return {select(may_be_one, least(ends.low, of(1)), ends.low), select(may_be_one, most(ends.high, of(1)), ends.high),
            select(may_be_one, of(maybe_nan), ends.nan)};
  }

  // A comparison with NaN is false.
  template <class Mask>
  KERNFIT_INLINE static Range truth(const Range& a, const Range& b, Mask may_hold, Mask may_fail) {
    const Value nan = either_nan(a, b);
    return {select(may_fail || nan != of(never_nan), of(0), of(1)),
            select(may_hold && nan != of(always_nan), of(1), of(0)), of(never_nan)};
  }
  KERNFIT_INLINE static Range equality(const Range& a, const Range& b) {
    return truth(a, b, a.low <= b.high && b.low <= a.high, a.low < b.high || b.low < a.high);
  }

  // NaN counts as true.
  KERNFIT_INLINE static Range choice(const Range& test, const Range& yes, const Range& no) {
    const auto may_hold = test.low < of(0) || test.high > of(0) || test.nan != of(never_nan);
    const auto may_fail = holds(test, 0) && test.nan != of(always_nan);
    const auto takes_yes = may_hold && (!may_fail || yes.nan != of(always_nan));
    const auto takes_no = !takes_yes || (may_fail && no.nan != of(always_nan));
    const Value nan =
        select(may_hold && may_fail && yes.nan != no.nan, of(maybe_nan), select(may_hold, yes.nan, no.nan));
    return hull(select(takes_yes, yes.low, no.low), select(takes_yes, yes.high, no.high),
                select(takes_no, no.low, yes.low), select(takes_no, no.high, yes.high), nan);
  }
};

}  // namespace kernfit::formula
