// The map from a coordinate without bounds to a parameter within its range.
#pragma once

#include "fit/infer/posterior/maths/task.hpp"

namespace kernfit::fitting::sampling {

// Between two bounds it is the log-odds, and beside one the logarithm of the distance, of the value or for a
// logarithmic parameter of its logarithm. All is worked out from the origin, so a wide range costs no digits.
template <class Value>
class Coordinate {
  using L = Lanes<Value>;
  using Real = typename L::Real;

 public:
  struct Point {
    Value value;
    Value slope;
    // What the change of variable adds to the cost, with half its slope, and a safe curvature.
    Value cost;
    Value pull;
    Value curvature;
  };

  // Beyond this, a value would be its bound or overflow.
  static constexpr double furthest = sizeof(Real) == 4 ? 60 : 600;

  // The origin must lie inside the range.
  KERNFIT_INLINE void centre(Sizes sizes, int j, const Limits<Real>& limits, Value origin) {
    origin_ = origin;
    if (!sizes.is_bounded(j)) return;
    const Value place = Sizes::has(sizes.logarithmic, j) ? L::log(L::abs(origin)) : origin;
    const Value per_below = Sizes::has(sizes.has_low, j) ? L::of(1) / (place - Value(limits.low)) : L::of(0);
    const Value per_above = Sizes::has(sizes.has_high, j) ? L::of(1) / (Value(limits.high) - place) : L::of(0);
    width_ = L::of(1) / (per_below + per_above);
    above_ = per_below * width_;
    below_ = per_above * width_;
  }

  KERNFIT_INLINE Point at(Sizes sizes, int j, const Limits<Real>& limits, Value z) const {
    const Value zero = L::of(0);
    const Value one = L::of(1);
    const bool is_logarithmic = Sizes::has(sizes.logarithmic, j);
    Point point{origin_ + z, one, zero, zero, zero};
    Value shift = z;
    if (sizes.is_bounded(j)) {
      const Value odds = L::exp(z);
      const Value series = z * (one + z * (L::of(1.0 / 2) + z * (L::of(1.0 / 6) + z * L::of(1.0 / 24))));
      const Value sum = above_ + below_ * odds;
      const Value per_sum = L::reciprocal(sum);
      const Value part = below_ * odds * per_sum;
      shift = width_ * per_sum * L::select(L::abs(z) < L::of(0.02), series, odds - one);
      const Value log_sum = !Sizes::has(sizes.has_high, j) ? zero : !Sizes::has(sizes.has_low, j) ? z : L::log(sum);
      point = {origin_ + shift, width_ * odds * per_sum * per_sum, L::of(4) * log_sum - z - z, part + part - one,
               one - (part + part) * (one - part)};
      // Near a bound, the distance from it keeps more digits.
      const Value low(limits.low);
      const Value high(limits.high);
      if (Sizes::has(sizes.has_low & ~sizes.logarithmic, j))
        point.value = L::select(z < -one, low + (origin_ - low) * odds * per_sum, point.value);
      if (Sizes::has(sizes.has_high & ~sizes.logarithmic, j))
        point.value = L::select(z > one, high - (high - origin_) * per_sum, point.value);
    }
    if (is_logarithmic) {
      point.value = origin_ * L::exp(shift);
      point.slope = point.slope * point.value;
    }
    return point;
  }

  // A value at a bound, or past it, gives a point a little inside.
  KERNFIT_INLINE Value of(Sizes sizes, int j, Value value) const {
    const Value shift = Sizes::has(sizes.logarithmic, j) ? L::log(value / origin_) : value - origin_;
    if (!sizes.is_bounded(j)) return shift;
    const Value steps = shift / width_;
    const Value one = L::of(1);
    const auto inside = [&](Value part) { return L::select(part > L::of(0), part, L::of(1e-3)); };
    return L::select(L::abs(steps) < L::of(1e-3), steps,
                     L::log(inside(one + steps * above_) / inside(one - steps * below_)));
  }

  // What a point's cost lacks. Only costs about different origins need it.
  KERNFIT_INLINE Value origin_cost(Sizes sizes, int j) const {
    return sizes.is_bounded(j) ? L::of(-2) * L::log(width_) : L::of(0);
  }

  // Between two bounds.
  KERNFIT_INLINE Value middle() const { return L::log(above_ / below_); }

 private:
  Value origin_;
  // The slope at the origin, and the parts of the range that lie on either side of it.
  Value width_;
  Value above_;
  Value below_;
};

}  // namespace kernfit::fitting::sampling
