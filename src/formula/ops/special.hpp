// Special functions, written once for a number or a SIMD vector. NVRTC reads this too.
//
// `Maths` has the types Real and Value, and: select, any, and call<Op> for the elementary functions. No lane's result
// depends on another's.
#pragma once

#include "core/portable.hpp"
#include "formula/ops/table.hpp"

namespace kernfit::formula {

template <class Maths>
class Special {
  using Real = typename Maths::Real;
  using Value = typename Maths::Value;
  static constexpr bool is_single = sizeof(Real) == 4;
  static constexpr double pi = 3.141592653589793;

 public:
  // sin(pi x)/(pi x).
  KERNFIT_OUTLINE static Value sinc(Value x) {
    return Maths::select(size_of(x) < of(1e-9), of(1), call<Op::sin>(of(pi) * less_periods(x)) / (of(pi) * x));
  }

  // J or I, of order 0 or 1.
  template <int Order, bool IsModified>
  KERNFIT_OUTLINE static Value bessel(Value x) {
    constexpr double far = is_single ? 10 : 25;
    const Value size = size_of(x);
    const auto is_near = size < of(far);
    Value result = size;
    if (Maths::any(is_near)) {
      const Value half = of(0.5) * Maths::select(is_near, size, of(0));
      result = IsModified ? bessel_series<Order>(half) : bessel_recurrence<Order>(half);
    }
    if (Maths::any(!is_near))
      result = Maths::select(is_near, result, hankel<Order, IsModified>(Maths::select(is_near, of(far), size)));
    return Order == 0 ? result : Maths::select(x < of(0), -result, result);
  }

  // The principal branch.
  KERNFIT_OUTLINE static Value lambert(Value x) {
    // 1/e in two parts, so that the distance from the branch point keeps its digits.
    constexpr double high = static_cast<Real>(0.36787944117144233);
    constexpr double low = 0.36787944117144233 - high - 1.2428753672788363e-17;
    const Value gap = x + of(high);
    const Value p = call<Op::sqrt>(of(5.43656365691809) * Maths::select(gap == of(0), gap, gap + of(low)));
    Value series = of(680863.0 / 43545600) * p - of(221.0 / 8505);
    series = ((series * p + of(769.0 / 17280)) * p - of(43.0 / 540)) * p + of(11.0 / 72);
    series = ((series * p - of(1.0 / 3)) * p + of(1)) * p - of(1);
    const auto is_low = x < of(-0.25);
    const Value rough = call<Op::log>(of(1) + Maths::select(is_low, of(0), x));
    Value w = Maths::select(is_low, series, rough - rough * call<Op::log>(of(1) + rough) / (of(2) + rough));
    // Halley's method.
    for (int step = 0; step < (is_single ? 2 : 3); ++step) {
      const Value miss = w - x * call<Op::exp>(-w);
      w = w - miss / (w + of(1) - (w + of(2)) * miss / (w + w + of(2)));
    }
    return Maths::select(p < of(is_single ? 0.2 : 0.01), series, Maths::select(is_infinite(x), p, w));
  }

  // For x from 1e-10 to 1e15, by Stirling's series.
  KERNFIT_OUTLINE static Value log_gamma(Value x) {
    const auto is_small = x < of(shift);
    Value product = of(1);
    KERNFIT_UNROLL
    for (int step = 0; step < shift; ++step) product = product * Maths::select(is_small, x + of(step), of(1));
    const Value z = Maths::select(is_small, x + of(shift), x);
    const Value tail = bernoulli_sum(z, [](int order) { return order * (order - 1); }) * z;
    return (z - of(0.5)) * call<Op::log>(z) - z + of(0.9189385332046728) + tail - call<Op::log>(product);
  }

  KERNFIT_OUTLINE static Value digamma(Value x) {
    const auto is_reflected = x <= of(0);
    const Value z = Maths::select(is_reflected, of(1) - x, x);
    const Value far = z + of(shift);
    Value sum = call<Op::log>(far) - of(0.5) / far - bernoulli_sum(far, [](int order) { return order; });
    KERNFIT_UNROLL
    for (int step = shift - 1; step >= 0; --step) sum = sum - of(1) / (z + of(step));
    if (!Maths::any(is_reflected)) return sum;
    const Value angle = of(pi / 2) * less_periods(x + x);
    return Maths::select(is_reflected, sum - of(pi) * call<Op::cos>(angle) / call<Op::sin>(angle), sum);
  }

 private:
  // From here up, the asymptotic series of the gamma function are exact.
  static constexpr int shift = is_single ? 4 : 10;

  KERNFIT_INLINE static Value of(double x) { return Value(static_cast<Real>(x)); }
  template <Op Function>
  KERNFIT_INLINE static Value call(Value x) {
    return Maths::template call<Function>(x);
  }
  KERNFIT_INLINE static Value size_of(Value x) { return call<Op::abs>(x); }
  KERNFIT_INLINE static auto is_infinite(Value x) { return size_of(x) > of(is_single ? 3.4028234e38 : unbounded); }
  // Less the nearest even number, exactly.
  KERNFIT_INLINE static Value less_periods(Value x) {
    const Value rest = x - of(2) * call<Op::floor>(of(0.5) * x);
    return Maths::select(size_of(x) <= of(1), x, Maths::select(rest > of(1), rest - of(2), rest));
  }

  // The sum over even n of Bernoulli's number n, over `divisor(n)` z^n.
  template <class Divisor>
  KERNFIT_INLINE static Value bernoulli_sum(Value z, const Divisor& divisor) {
    constexpr double numbers[]{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
    const Value per_square = of(1) / (z * z);
    Value sum = of(0);
    KERNFIT_UNROLL
    for (int at = 6; at >= 0; --at) sum = (sum + of(numbers[at] / divisor(2 * at + 2))) * per_square;
    return sum;
  }

  template <int Order>
  KERNFIT_INLINE static Value bessel_series(Value half) {
    constexpr int terms = is_single ? 20 : 44;
    Value sum = of(1);
    KERNFIT_UNROLL
    for (int k = terms; k > 0; --k) sum = of(1) + sum * (half * half * of(1.0 / (k * (k + Order))));
    return Order == 0 ? sum : sum * half;
  }

  // Miller's downward recurrence, on J(n) n!/half^n, which cannot overflow. J(0) + 2 J(2) + 2 J(4) ... = 1 sets the
  // scale.
  template <int Order>
  KERNFIT_INLINE static Value bessel_recurrence(Value half) {
    constexpr int top = is_single ? 28 : 64;
    const Value square = half * half;
    Value even = of(1);
    Value odd = of(0);
    Value sum = even;
    KERNFIT_UNROLL
    for (int n = top; n > 0; n -= 2) {
      const Value step = square * of(1.0 / (n * (n - 1)));
      odd = even - odd * (square * of(1.0 / (n * (n + 1))));
      even = odd - even * step;
      sum = even + sum * step;
    }
    return (Order == 0 ? even : odd * half) / (sum + sum - even);
  }

  // Hankel's asymptotic series.
  template <int Order, bool IsModified>
  KERNFIT_INLINE static Value hankel(Value given) {
    constexpr int terms = is_single ? 8 : 20;
    // I has long overflowed there, and infinity would make it NaN.
    const Value x = IsModified ? Maths::select(given > of(1e4), of(1e4), given) : given;
    const Value per_x = of(1) / x;
    Value term = of(1);
    Value sums[]{of(1), of(0)};
    KERNFIT_UNROLL
    for (int k = 1; k <= terms; ++k) {
      const double sign = IsModified || k % 2 == 0 ? -1 : 1;
      term = term * per_x * of(sign * (4 * Order - (2 * k - 1) * (2 * k - 1)) / (8 * k));
      sums[k % 2] = sums[k % 2] + term;
    }
    const Value envelope = of(0.5641895835477563) / call<Op::sqrt>(x);
    if constexpr (IsModified) {
      const Value root = call<Op::exp>(of(0.5) * x);
      return root * (of(0.7071067811865476) * envelope * (sums[0] + sums[1])) * root;
    } else {
      const Value plus = call<Op::sin>(x) + call<Op::cos>(x);
      const Value minus = call<Op::sin>(x) - call<Op::cos>(x);
      return envelope * (Order == 0 ? sums[0] * plus - sums[1] * minus : sums[0] * minus + sums[1] * plus);
    }
  }
};

}  // namespace kernfit::formula
