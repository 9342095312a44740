// The Voigt profile and its slopes, for a number or a SIMD vector. `Maths` is as in special.hpp. NVRTC reads this too.
//
// The profile is the real part of an analytic function F of x + i gamma. The trapezoidal rule makes F a sum of
// Lorentzians, one at each node of the Gaussian, and a pole's residue mends the rule's error (Matta and Reichel, 1971).
// Both parts keep their relative precision, so the tails are right too, even where a width is 0.
#pragma once

#include "core/portable.hpp"
#include "formula/ops/table.hpp"

namespace kernfit::formula {

template <class Maths>
class Voigt {
  using Real = typename Maths::Real;
  using Value = typename Maths::Value;
  static constexpr bool is_single = sizeof(Real) == 4;
  static constexpr double pi = 3.141592653589793;
  static constexpr double root_pi = 1.772453850905516;

  // Between nodes. The rule's error is about exp(-pi²/step²).
  static constexpr double step = is_single ? 0.75 : 0.5;
  // exp(-step²/4), of which every node's weight is a power.
  static constexpr double decay = is_single ? 0.8688150562628432 : 0.9394130628134758;
  // On each side.
  static constexpr int nodes = is_single ? 6 : 13;

 public:
  struct Complex {
    Value re;
    Value im;

    KERNFIT_INLINE Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
    KERNFIT_INLINE Complex operator*(Value factor) const { return {re * factor, im * factor}; }
    KERNFIT_INLINE Complex operator*(Complex other) const {
      return {re * other.re - im * other.im, re * other.im + im * other.re};
    }
    KERNFIT_INLINE Complex inverse() const { return Complex{re, -im} * (of(1) / (re * re + im * im)); }
    KERNFIT_INLINE Complex times_i() const { return {-im, re}; }
  };

  // F, or its first or second derivative. The widths are not negative.
  template <int Order>
  KERNFIT_OUTLINE static Complex derivative(Value x, Value sigma, Value gamma) {
    const Value size = call<Op::abs>(x) + sigma + gamma;
    const Value per_size = of(1) / size;
    const Complex place = Complex{x, gamma} * per_size;
    const Value width = sigma * per_size * of(1.4142135623730951);
    const Value per_width = of(1) / width;
    const Complex z = place * per_width;
    // The nodes are at whole steps or halfway between, whichever is further from x.
    const Value steps = z.re * of(1 / step);
    const Value fraction = steps - call<Op::floor>(steps);
    const auto is_whole = fraction > of(0.25) && fraction < of(0.75);
    Complex sum = lorentzians<Order>(place, width, is_whole);

    const Value square = z.re * z.re;
    const auto has_residue = z.im < of(pi / step) && (square < of(85) || (z.im < of(1e-15) && square < of(750)));
    if (Maths::any(has_residue)) {
      const auto wanted = [&](Value value) { return Maths::select(has_residue, value, of(0)); };
      Complex own = residue<Order>({wanted(z.re), wanted(z.im)}, wanted(fraction), is_whole);
      for (int power = 0; power <= Order; ++power) own = own * per_width;
      sum = sum + Complex{wanted(own.re), wanted(own.im)};
    }
    for (int power = 0; power <= Order; ++power) sum = sum * per_size;
    const auto is_extreme = size == of(0) || per_size == of(0);
    return {Maths::select(is_extreme, per_size, sum.re), Maths::select(is_extreme, per_size, sum.im)};
  }

 private:
  KERNFIT_INLINE static Value of(double x) { return Value(static_cast<Real>(x)); }
  template <Op Function>
  KERNFIT_INLINE static Value call(Value x) {
    return Maths::template call<Function>(x);
  }
  KERNFIT_INLINE static Complex polar(Value size, Value angle) {
    return Complex{call<Op::cos>(angle), call<Op::sin>(angle)} * size;
  }

  // The nodes are taken in pairs, at either side of the centre.
  template <int Order, class Mask>
  KERNFIT_INLINE static Complex lorentzians(Complex place, Value width, Mask is_whole) {
    constexpr double fourth = decay * decay * decay * decay;
    const Complex square = place * place;
    const Value first = Maths::select(is_whole, of(0), of(step / 2));
    // Sum n is of the weights over (place² - node²)^(n + 1).
    Complex sums[]{{of(0), of(0)}, {of(0), of(0)}, {of(0), of(0)}};
    double whole_weight = 1;
    double half_weight = decay;
    double ratio = fourth;
    KERNFIT_UNROLL
    for (int k = 0; k < nodes; ++k) {
      const Value node = (first + of(k * step)) * width;
      const Complex inverse = Complex{square.re - node * node, square.im}.inverse();
      Complex term = inverse * Maths::select(is_whole, of(k == 0 ? 0.5 : whole_weight), of(half_weight));
      for (int power = 0; power <= Order; ++power, term = term * inverse) sums[power] = sums[power] + term;
      whole_weight *= ratio;
      half_weight *= ratio * fourth;
      ratio *= fourth * fourth;
    }
    const Complex total = Order == 0   ? place * sums[0]
                          : Order == 1 ? sums[0] + square * sums[1] * of(-2)
                                       : place * (sums[1] * of(-6) + square * sums[2] * of(8));
    return total.times_i() * of(2 * step / pi / root_pi);
  }

  // Of 2 exp(-z²) q/(1 + q)/√pi, where q is ±exp(2 pi i z/step).
  template <int Order, class Mask>
  KERNFIT_INLINE static Complex residue(Complex z, Value fraction, Mask is_whole) {
    constexpr double rate = 2 * pi / step;
    const Value fade = call<Op::exp>(of(-rate) * z.im);
    const Complex q = polar(Maths::select(is_whole, -fade, fade), of(2 * pi) * fraction);
    const Complex share = Complex{of(1) + q.re, q.im}.inverse();
    const Value height = of(2 / root_pi) * call<Op::exp>((z.im - z.re) * (z.im + z.re));
    const Complex value = polar(height, of(-2) * z.re * z.im) * q * share;
    const Complex growth = z * of(-2) + share.times_i() * of(rate);
    const Complex bend = growth * growth + Complex{of(-2), of(0)} + share * share * q * of(rate * rate);
    return Order == 0 ? value : value * (Order == 1 ? growth : bend);
  }
};

}  // namespace kernfit::formula
