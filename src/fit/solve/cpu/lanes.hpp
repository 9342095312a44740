// SIMD vectors as the batch's maths and the interpreter need them.
#pragma once

#include "fit/solve/cpu/kernels.hpp"
#include "fit/solve/maths/lanes.hpp"
#include "formula/ops/simd.hpp"
#include "formula/run/interpreter.hpp"

namespace kernfit::fitting::batch {

template <class T, class Arch>
struct Lanes<xsimd::batch<T, Arch>> {
  using Real = T;
  using Value = xsimd::batch<T, Arch>;
  using Mask = xsimd::batch_bool<T, Arch>;

  KERNFIT_INLINE static Value of(double constant) { return Value(static_cast<T>(constant)); }
  KERNFIT_INLINE static Value select(Mask test, Value yes, Value no) { return xsimd::select(test, yes, no); }
  KERNFIT_INLINE static bool any(Mask test) { return xsimd::any(test); }
  KERNFIT_INLINE static Value abs(Value x) { return xsimd::abs(x); }
  KERNFIT_INLINE static Value sqrt(Value x) { return xsimd::sqrt(x); }
  KERNFIT_INLINE static Value reciprocal(Value x) { return of(1) / x; }
  // Only ever of a positive number, or of one that is not finite.
  KERNFIT_INLINE static Value log(Value x) { return xsimd::log(x); }
  KERNFIT_INLINE static Value exp(Value x) { return formula::KERNFIT_ISA::exponential<T>(x); }
  // Only of small angles.
  KERNFIT_INLINE static Value sin(Value x) {
    return formula::KERNFIT_ISA::apply_to_plain<formula::Op::sin, T>(x, x, x);
  }
  KERNFIT_INLINE static Value cos(Value x) {
    return formula::KERNFIT_ISA::apply_to_plain<formula::Op::cos, T>(x, x, x);
  }
  template <class Function, class... Values>
  KERNFIT_INLINE static Value each(const Function& function, Values... values) {
    Value results(T{0});
    KERNFIT_UNROLL
    for (std::size_t lane = 0; lane < Value::size; ++lane) results.data[lane] = function(values.data[lane]...);
    return results;
  }

  struct Rows {
    const T* starts[Value::size];

    KERNFIT_INLINE Value operator[](int column) const {
      Value numbers(T{0});
      KERNFIT_UNROLL
      for (std::size_t lane = 0; lane < Value::size; ++lane) numbers.data[lane] = starts[lane][column];
      return numbers;
    }
  };
  KERNFIT_INLINE static Rows rows(const T* table, Value numbers, int pitch) {
    Rows found{};
    KERNFIT_UNROLL
    for (std::size_t lane = 0; lane < Value::size; ++lane)
      found.starts[lane] = table + static_cast<long long>(numbers.data[lane]) * pitch;
    return found;
  }
};

namespace cpu::KERNFIT_ISA {

template <class Real>
struct Vectors {
  using Value = simd::Vector<Real>;
  using Tile = formula::Tile<Value>;
  static constexpr std::size_t tile_rows = tile_samples;

  KERNFIT_INLINE static Value of(double number) { return Value(static_cast<Real>(number)); }

  // Random starts often have a base below or at zero, so those must be as quick as any. A descent does not need a
  // whole power to be exact, as the scorer does.
  KERNFIT_INLINE static Value power(Value base, Value exponent) {
    const Value size = formula::KERNFIT_ISA::exponential<Real>(exponent * xsimd::log(xsimd::abs(base)));
    const auto is_whole = [](Value value) { return xsimd::floor(value) == value; };
    const Value of_negative =
        xsimd::select(is_whole(exponent), xsimd::select(is_whole(exponent * of(0.5)), size, -size), of(NAN));
    const Value result = xsimd::select(base < of(0), of_negative, xsimd::select(xsimd::isnan(base), base, size));
    return xsimd::select(exponent == of(0), of(1), result);
  }

  template <formula::Op Operation>
  [[gnu::flatten]] static void apply(Tile a, Tile b, Tile c, Value* results, std::size_t count) {
    namespace ops = formula::KERNFIT_ISA;
    for (std::size_t at = 0; at < count; ++at) {
      if constexpr (Operation == formula::Op::power) {
        results[at] = power(a[at], b[at]);
      } else if constexpr (Operation == formula::Op::log) {
        // With subnormal numbers flushed, it is right for every operand.
        results[at] = xsimd::log(a[at]);
      } else {
        results[at] = ops::apply<Operation, Real>(a[at], b[at], c[at]);
      }
    }
  }
};

}  // namespace cpu::KERNFIT_ISA
}  // namespace kernfit::fitting::batch
