// A curve's posterior density in its coordinates.
//
// A back end supplies a Source, with the type Value, the constants `capacity` and `most_derived`, and:
//   sizes()
//   likelihood(values, is_skipped)              the cost of the samples
//   linearize(values, is_skipped, normal)       as `sum_normal`
//   prior, prior_slopes, sorted (values, out)   as `Target` has them
//   derived(values, out)
#pragma once

#include "fit/infer/posterior/maths/coordinate.hpp"
#include "fit/infer/posterior/maths/jobs.hpp"

namespace kernfit::fitting::sampling {

template <class Source>
class Density {
 public:
  using Value = typename Source::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  static constexpr int capacity = Source::capacity;
  using Equations = Linearization<Value, capacity>;

  KERNFIT_INLINE Density(Source& own_source, const Workspace<Real>& work, const Jobs<Value>& jobs)
      : source(own_source), is_folded(jobs.head(Head{sizes()}.is_folded()) > L::of(0)), limits_(work.limits) {
    KERNFIT_EACH(j, sizes().parameters) values[j] = jobs.head(j);
    KERNFIT_EACH(j, sizes().free) {
      reach[j] = jobs.head(Head{sizes()}.reach(j));
      offsets_[j] = L::of(0);
      if (sizes().is_soft(j)) coordinates[j].set_bend(jobs.head(Head{sizes()}.bend(j)));
    }
    centre();
  }

  KERNFIT_INLINE Sizes sizes() const { return source.sizes(); }

  // Makes the present values the origin.
  KERNFIT_INLINE void centre() {
    KERNFIT_EACH(j, sizes().free) coordinates[j].centre(sizes(), j, limits_[j], values[j]);
  }

  // Sets the values, and returns all of the cost but the samples'.
  KERNFIT_INLINE Value place(const Value* z) {
    Value cost = L::of(0);
    Mask is_outside = batch::never<Value>();
    KERNFIT_EACH(j, sizes().free) {
      const Value own = shifted(z, j);
      const auto point = coordinates[j].at(sizes(), j, limits_[j], own);
      values[j] = point.value;
      if (sizes().is_bounded(j) || sizes().is_soft(j)) cost = cost + point.cost;
      const Value furthest = L::of(Coordinate<Value>::furthest);
      is_outside = is_outside || own < -(Sizes::has(sizes().has_low, j) ? furthest : reach[j]) ||
                   own > (Sizes::has(sizes().has_high, j) ? furthest : reach[j]);
    }
    KERNFIT_EACH(j, sizes().free) {
      if (Sizes::has(sizes().epochs, j)) values[j] = values[j] + (stretch(j) - L::of(1)) * shifted(z, j);
    }
    Value prior[2];
    source.prior(values, prior);
    folding_cost = prior[1];
    return L::select(is_outside, batch::infinity<Value>(), cost + prior[0] + L::select(is_folded, prior[1], L::of(0)));
  }

  // What every cost lacks. Only costs about different origins need it.
  KERNFIT_INLINE Value origin_cost() const {
    Value sum = L::of(0);
    KERNFIT_EACH(j, sizes().free) sum = sizes().is_bounded(j) ? sum - L::of(2) * L::log(coordinates[j].width()) : sum;
    return sum;
  }

  // Infinite where it is not a number, or is skipped.
  KERNFIT_INLINE Value cost(const Value* z, Mask is_skipped) {
    Value sum = place(z);
    is_skipped = is_skipped || !batch::is_finite(sum);
    if (L::any(!is_skipped)) sum = sum + source.likelihood(values, is_skipped);
    return L::select(batch::is_finite(sum) && !is_skipped, sum, batch::infinity<Value>());
  }

  // The shared parameters stay in their own units. A slope that is not finite counts as none.
  KERNFIT_INLINE void linearize(const Value* z, Mask is_skipped, Equations& normal) {
    const int free = sizes().free;
    const int count = free + sizes().shared;
    typename Coordinate<Value>::Point points[capacity];
    KERNFIT_EACH(j, free) {
      points[j] = coordinates[j].at(sizes(), j, limits_[j], z[j]);
      values[j] = points[j].value;
    }
    KERNFIT_EACH(j, free) {
      if (!Sizes::has(sizes().epochs, j)) continue;
      points[j].slope = stretch(j);
      values[j] = values[j] + (points[j].slope - L::of(1)) * z[j];
    }
    source.linearize(values, is_skipped, normal);
    KERNFIT_EACH(j, free) {
      if (Sizes::has(sizes().epochs, j)) follow_frequency(j, z[j] * points[j].slope, normal);
    }
    Value prior[2 * capacity];
    source.prior_slopes(values, prior);
    KERNFIT_EACH(j, free) {
      normal.slope[j] = (normal.slope[j] + prior[j]) * points[j].slope;
      normal.matrix[entry(j, j)] = normal.matrix[entry(j, j)] + prior[free + j];
      KERNFIT_EACH(k, count) {
        if (k <= j) normal.matrix[entry(j, k)] = normal.matrix[entry(j, k)] * points[j].slope;
        if (k >= j) normal.matrix[entry(k, j)] = normal.matrix[entry(k, j)] * points[j].slope;
      }
    }
    normal.with_each(normal, count,
                     [](Value& own, const Value&) { own = L::select(batch::is_finite(own), own, L::of(0)); });
    KERNFIT_EACH(j, free) {
      normal.slope[j] = normal.slope[j] + points[j].pull;
      normal.matrix[entry(j, j)] = normal.matrix[entry(j, j)] + points[j].curvature;
    }
  }

  // Takes other values of the shared parameters, and moves the origin with them as far as the mode would go.
  KERNFIT_INLINE void share(const Jobs<Value>& jobs, const Value* shared) {
    const int free = sizes().free;
    KERNFIT_EACH(j, free) offsets_[j] = L::of(0);
    KERNFIT_EACH(s, sizes().shared) {
      values[free + s] = shared[s];
      const Value change = shared[s] - jobs.head(free + s);
      KERNFIT_EACH(j, free) offsets_[j] = offsets_[j] + jobs.head(Head{sizes()}.shear(j, s)) * change;
    }
  }

  Source& source;
  Value values[capacity];
  Value reach[capacity];
  Mask is_folded;
  // At the last place, whether it counted or not.
  Value folding_cost;
  Coordinate<Value> coordinates[capacity];

 private:
  KERNFIT_INLINE Value frequency_of(int epoch) const {
    Value found = L::of(1);
    KERNFIT_EACH(k, sizes().parameters) found = k == limits_[epoch].frequency ? values[k] : found;
    return found;
  }

  // An epoch's coordinate is a phase, so that every frequency has one whole cycle. That adds no cost: a longer cycle
  // stands for fewer of those in the range.
  KERNFIT_INLINE Value stretch(int epoch) const {
    const Value ratio = L::abs(frequency_of(epoch)) / Value(limits_[epoch].pace);
    return limits_[epoch].is_inverse ? ratio : L::of(1) / ratio;
  }

  // At a fixed phase, an epoch that lies `offset` from its origin moves with its frequency.
  KERNFIT_INLINE void follow_frequency(int epoch, Value offset, Equations& normal) const {
    const int count = sizes().free + sizes().shared;
    const Value rate = (limits_[epoch].is_inverse ? offset : -offset) / frequency_of(epoch);
    const auto at = [&](int j, int k) -> Value& { return normal.matrix[entry(greater(j, k), lesser(j, k))]; };
    KERNFIT_EACH(k, count) {
      if (k != limits_[epoch].frequency) continue;
      normal.slope[k] = normal.slope[k] + rate * normal.slope[epoch];
      at(k, k) = at(k, k) + rate * at(k, epoch);
      KERNFIT_EACH(i, count) at(k, i) = i == k ? at(k, i) : at(k, i) + rate * at(epoch, i);
      at(k, k) = at(k, k) + rate * at(k, epoch);
    }
  }

  KERNFIT_INLINE Value shifted(const Value* z, int j) const { return sizes().shared > 0 ? z[j] + offsets_[j] : z[j]; }

  const Limits<Real>* limits_;
  Value offsets_[capacity];
};

}  // namespace kernfit::fitting::sampling
