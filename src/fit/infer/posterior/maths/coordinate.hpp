// The map from a coordinate without bounds to a parameter within its range.
#pragma once

#include "fit/infer/posterior/maths/task.hpp"

namespace kernfit::fitting::sampling {

// Between two bounds it is the log-odds, and beside one the logarithm of the distance, of the value or for a
// logarithmic parameter of its logarithm. All is worked out from the origin, so a wide range costs no digits.
//
// That would curve the straight ridges between linear parameters. So they may have soft bounds: the value is then the
// coordinate until it comes near one, as in the function softplus.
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

  // Of one with soft bounds, before `centre`. It must be a tenth of the range or less.
  KERNFIT_INLINE void set_bend(Value distance) { width_ = distance; }

  // The origin must lie inside the range.
  KERNFIT_INLINE void centre(Sizes sizes, int j, const Limits<Real>& limits, Value origin) {
    origin_ = sizes.is_soft(j) ? unbent(sizes, j, limits, origin) : origin;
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
    if (Sizes::has(sizes.soft_low, j)) bend(point, origin_ + z - Value(limits.low), one);
    if (Sizes::has(sizes.soft_high, j)) bend(point, Value(limits.high) - (origin_ + z), -one);
    if (sizes.is_soft(j)) point.value = batch::clamped(point.value, Value(limits.low), Value(limits.high));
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
  KERNFIT_INLINE Value of(Sizes sizes, int j, const Limits<Real>& limits, Value value) const {
    if (sizes.is_soft(j)) return unbent(sizes, j, limits, value) - origin_;
    const Value shift = Sizes::has(sizes.logarithmic, j) ? L::log(value / origin_) : value - origin_;
    if (!sizes.is_bounded(j)) return shift;
    const Value steps = shift / width_;
    const Value one = L::of(1);
    const auto inside = [&](Value part) { return L::select(part > L::of(0), part, L::of(1e-3)); };
    return L::select(L::abs(steps) < L::of(1e-3), steps,
                     L::log(inside(one + steps * above_) / inside(one - steps * below_)));
  }

  // Of a bounded one.
  KERNFIT_INLINE Value width() const { return width_; }

  // Between two bounds.
  KERNFIT_INLINE Value middle() const { return L::log(above_ / below_); }

 private:
  // `gap` is from the bound to where the coordinate alone would be, and is positive inside the range.
  KERNFIT_INLINE void bend(Point& point, Value gap, Value inward) const {
    const Value one = L::of(1);
    const Value per_width = L::reciprocal(width_);
    const Value tail = L::exp(-L::abs(gap) * per_width);
    const Value lift = L::log(one + tail);
    const Value past = batch::at_least(-gap, L::of(0));
    const Value slope = L::select(gap < L::of(0), tail, one) * L::reciprocal(one + tail);
    point.value = point.value + inward * (past + width_ * lift);
    point.slope = point.slope * slope;
    point.cost = point.cost + L::of(2) * (past * per_width + lift);
    point.pull = point.pull + inward * (slope - one) * per_width;
    point.curvature = point.curvature + (one - slope) * per_width * per_width;
  }

  KERNFIT_INLINE Value unbent(Sizes sizes, int j, const Limits<Real>& limits, Value value) const {
    const auto shortfall = [&](Value gap) {
      const Value inside = batch::at_least(gap, L::of(1e-3) * width_);
      return gap - inside - width_ * L::log(L::of(1) - L::exp(-inside / width_));
    };
    return value - (Sizes::has(sizes.soft_low, j) ? shortfall(value - Value(limits.low)) : L::of(0)) +
           (Sizes::has(sizes.soft_high, j) ? shortfall(Value(limits.high) - value) : L::of(0));
  }

  Value origin_;
  // The slope at the origin, and the parts of the range that lie on either side of it.
  Value width_;
  Value above_;
  Value below_;
};

}  // namespace kernfit::fitting::sampling
