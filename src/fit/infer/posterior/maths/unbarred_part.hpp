// What the folding leaves of a mode, by trying points from its normal density.
#pragma once

#include "fit/infer/posterior/maths/density.hpp"

namespace kernfit::fitting::sampling {

// Returns the part that the folding leaves of a mode that was found without it. The mode gets that part's cost and
// mean, but keeps its width, as there may be several pieces. All starts try the same points, so that they agree.
// The curvature is RᵀR, for the lower triangle R in `factor`.
template <class Source, class Value = typename Source::Value>
KERNFIT_INLINE Value keep_unbarred_part(Density<Source>& density, const Value* factor,
                                        typename Lanes<Value>::Mask is_wanted, Value* z, Value& cost) {
  using L = Lanes<Value>;
  using Real = typename L::Real;
  constexpr int capacity = Source::capacity;
  constexpr u32 points = 512;
  const int free = density.sizes().free;
  if (!L::any(is_wanted)) return L::of(1);
  Value weights = L::of(0);
  Value count = L::of(0);
  Value sum[capacity];
  KERNFIT_EACH(j, free) sum[j] = L::of(0);
  for (u32 point = 0; point < points; ++point) {
    Value step[capacity];
    Value trial[capacity];
    KERNFIT_EACH(j, free) {
      // The logistic distribution is near enough to the normal one.
      const auto bits = static_cast<int>(scramble((point * free + j + 1) * 0x9e3779b9U) >> 12);
      const Value part = (Value(static_cast<Real>(bits)) + L::of(0.5)) * L::of(0x1p-20);
      step[j] = L::of(0.6) * L::log(part / (L::of(1) - part));
      KERNFIT_EACH(k, j) step[j] = step[j] - factor[entry(j, k)] * step[k];
      step[j] = step[j] / factor[entry(j, j)];
      trial[j] = z[j] + step[j];
    }
    const auto is_left = batch::is_finite(density.place(trial) + density.folding_cost);
    weights = weights + L::select(is_left, L::exp(L::of(-0.5) * density.folding_cost), L::of(0));
    count = count + L::select(is_left, L::of(1), L::of(0));
    KERNFIT_EACH(j, free) sum[j] = sum[j] + L::select(is_left, step[j], L::of(0));
  }
  KERNFIT_EACH(j, free) z[j] = L::select(is_wanted, z[j] + sum[j] / (count + L::of(1)), z[j]);
  cost = L::select(is_wanted && count > L::of(0), cost - L::of(2) * L::log(weights / L::of(points)), cost);
  return L::select(is_wanted, count / L::of(points), L::of(1));
}

}  // namespace kernfit::fitting::sampling
