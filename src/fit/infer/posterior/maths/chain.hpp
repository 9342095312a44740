// A Markov chain, whose moves would leave the mixture as it is, and so are refused only where the posterior differs.
//
// A move picks a component by its share at the chain's place, and whitens the place with it. There it takes a
// Crank-Nicolson step (Cotter and others, 2013), with a spread drawn as Student's t asks. It comes back through the
// same component, which is a local move, or through another, which is a jump between modes. With a step of 1 it is a
// fresh draw from the mixture.
#pragma once

#include "fit/infer/posterior/maths/density.hpp"
#include "fit/infer/posterior/maths/mixture.hpp"

namespace kernfit::fitting::sampling {

// Of weights that are given by their costs, and so may lie beyond a Real's range.
template <class Value>
struct MeanWeight {
  using L = Lanes<Value>;

  KERNFIT_INLINE void add(Value own) {
    const auto is_least = own < least;
    const Value ratio = L::select(batch::is_finite(own - least), L::exp(L::of(-0.5) * L::abs(own - least)), L::of(0));
    sum = L::select(is_least, sum * ratio + L::of(1), sum + ratio);
    least = L::select(is_least, own, least);
  }
  KERNFIT_INLINE Value cost(u32 count) const {
    return least - L::of(2) * L::log(batch::at_least(sum, L::of(1)) / L::of(count));
  }

  Value least = batch::infinity<Value>();
  // In units of the greatest.
  Value sum = L::of(0);
};

// A Source also has `most_components`, and `is_indexed`: whether the mixture lies in memory, and not in registers or
// in lanes that differ.
template <class Source>
class Chain {
  using Value = typename Source::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  static constexpr int capacity = Source::capacity;

  static constexpr double fresh_share = 0.4;
  static constexpr double jump_share = 0.1;

 public:
  KERNFIT_INLINE Chain(Source& source, const Workspace<Real>& work, const Jobs<Value>& jobs, const Steps& steps,
                       const Value* components, int count)
      : density(source, work, jobs),
        record_(work.record),
        jobs_(jobs),
        steps_(steps),
        uniforms_(work, jobs, steps.round, steps.first * uniforms_per_step()),
        components_(components),
        count_(count),
        step_(state(chain_step)),
        moves_(steps.first == 0 ? L::of(0) : state(chain_moves)),
        leaps_(steps.first == 0 ? L::of(0) : state(chain_leaps)) {
    KERNFIT_EACH(j, sizes().free) z[j] = state(chain_position + j);
    mixture_cost_ = mixture_cost<capacity>(components_, count_, sizes(), z, shares_);
  }

  // Sets the trial.
  KERNFIT_INLINE void propose(bool must_be_fresh = false) {
    const int size = sizes().free;
    const Value kind = must_be_fresh ? L::of(0) : uniforms_.next();
    const Mask is_fresh = kind < L::of(fresh_share);
    is_local_ = kind >= L::of(fresh_share + jump_share);
    const Value from = pick([&](int k) { return shares_[k]; });
    const Value to =
        L::select(is_local_, from, pick([&](int k) { return components_[k * sizes().component_pitch()]; }));
    is_leap_ = is_fresh && to == L::of(0);
    Value numbers[2 + capacity + triangular(capacity)];
    const Value square = component(from, numbers).whiten(z, trial);

    Value normals[capacity + 1];
    draw_normals(normals);
    const Value wanted = step_ * (L::of(0.3) + L::of(1.4) * uniforms_.next());
    const Value step = L::select(is_fresh || wanted > L::of(1), L::of(1), wanted);
    const Value kept = L::sqrt(L::of(1) - step * step);
    const Value spread = step * draw_spread(is_fresh, square, normals);
    KERNFIT_EACH(j, size) trial[j] = L::select(is_fresh, L::of(0), kept * trial[j]) + spread * normals[j];
    component(to, numbers).colour(trial);
  }

  // Takes the trial or leaves it, in the step of that number. Returns where it was taken.
  KERNFIT_INLINE Mask decide(Value trial_cost, u32 number) {
    Value shares[Source::most_components];
    const Value own = mixture_cost<capacity>(components_, count_, sizes(), trial, shares);
    const Value rise = (trial_cost - cost) - (own - mixture_cost_);
    const Mask is_taken = rise < L::of(-2) * L::log(uniforms_.next());
    KERNFIT_EACH(j, sizes().free) z[j] = L::select(is_taken, trial[j], z[j]);
    KERNFIT_EACH(k, count_) shares_[k] = L::select(is_taken, shares[k], shares_[k]);
    cost = L::select(is_taken, trial_cost, cost);
    mixture_cost_ = L::select(is_taken, own, mixture_cost_);
    moves_ = moves_ + L::select(is_taken, L::of(1), L::of(0));
    leaps_ = leaps_ + L::select(is_taken && is_leap_, L::of(1), L::of(0));
    // About a third of the local moves are then taken.
    if (number < steps_.burn_in) {
      const Value tuned = step_ * L::select(is_taken, L::of(1.25), L::of(0.9));
      step_ = L::select(is_local_, batch::clamped(tuned, L::of(1e-5), L::of(1.5)), step_);
    }
    return is_taken;
  }

  // The cost of a fresh trial's importance weight, but for a constant that depends only on the number of parameters.
  KERNFIT_INLINE Value weight_cost(Value trial_cost) const {
    Value shares[Source::most_components];
    Value sum = trial_cost - mixture_cost<capacity>(components_, count_, sizes(), trial, shares);
    KERNFIT_EACH(j, sizes().free) sum = sum + density.coordinates[j].origin_cost(sizes(), j);
    return sum;
  }

  // If the step of that number gives a draw.
  KERNFIT_INLINE void keep(u32 number) {
    const u32 done = number + 1 - steps_.burn_in;
    if (number < steps_.burn_in || (done & (steps_.thinning - 1)) != 0) return;
    const int size = sizes().free;
    const int pitch = sizes().draw_pitch();
    const u64 first = record_.store + static_cast<u64>(done / steps_.thinning - 1) * record_.chains * pitch;
    density.place(z);
    Value derived[Source::most_derived];
    density.source.derived(density.values, derived);
    KERNFIT_EACH(j, size) jobs_.write(first + j, pitch, z[j]);
    jobs_.write(first + size, pitch, cost);
    KERNFIT_EACH(j, size) jobs_.write(first + size + 1 + j, pitch, density.values[j]);
    KERNFIT_EACH(at, sizes().derived) jobs_.write(first + 2 * size + 1 + at, pitch, derived[at]);
  }

  KERNFIT_INLINE void save() const {
    set_state(chain_step, step_);
    set_state(chain_moves, moves_);
    set_state(chain_leaps, leaps_);
    KERNFIT_EACH(j, sizes().free) set_state(chain_position + j, z[j]);
  }

  KERNFIT_INLINE void run(const ChainCall<Real>& call) {
    const bool weighs = sizes().shared > 0 && steps_.weighs;
    const auto change = [&](int lane) -> Real& { return call.changes[jobs_.item(lane)]; };
    MeanWeight<Value> weights;
    share(call, 0);
    cost = density.cost(z, batch::never<Value>());
    for (u32 number = steps_.first; number < steps_.first + steps_.count; ++number) {
      propose(weighs);
      const Value trial_cost = density.cost(trial, batch::never<Value>());
      if (weighs) {
        weights.add(weight_cost(trial_cost));
      } else {
        decide(trial_cost, number);
        keep(number);
      }
    }
    if (weighs) return jobs_.scatter(weights.cost(steps_.count), change);
    save();
    if (sizes().shared == 0) return;
    share(call, 1);
    jobs_.scatter(density.cost(z, batch::never<Value>()) - cost, change);
  }

  Density<Source> density;
  Value z[capacity];
  Value trial[capacity];
  Value cost;

 private:
  KERNFIT_INLINE Sizes sizes() const { return density.sizes(); }
  KERNFIT_INLINE u32 uniforms_per_step() const { return round_up(sizes().free, 2) + sizes().free + 7; }
  KERNFIT_INLINE Value state(int at) const { return jobs_.read(record_.states + at, chain_position + sizes().free); }
  KERNFIT_INLINE void set_state(int at, Value value) const {
    jobs_.write(record_.states + at, chain_position + sizes().free, value);
  }

  KERNFIT_INLINE void share(const ChainCall<Real>& call, int which) {
    if (sizes().shared == 0) return;
    Value shared[capacity];
    KERNFIT_EACH(s, sizes().shared) {
      shared[s] =
          jobs_.gather([&](int lane) { return call.shared[(2 * jobs_.numbers[lane] + which) * sizes().shared + s]; });
    }
    density.share(jobs_, shared);
  }

  template <class Chance>
  KERNFIT_INLINE Value pick(const Chance& chance) {
    Value left = uniforms_.next();
    Value picked = L::of(0);
    KERNFIT_EACH(k, count_) {
      picked = L::select(left > L::of(0) && chance(k) > L::of(0), L::of(k), picked);
      left = left - chance(k);
    }
    return picked;
  }

  KERNFIT_INLINE Component<const Value> component(Value number, Value* room) const {
    const int pitch = sizes().component_pitch();
    if constexpr (Source::is_indexed) {
      return {components_ + static_cast<int>(number) * pitch, sizes().free};
    } else {
      KERNFIT_EACH(at, pitch) room[at] = components_[at];
      KERNFIT_EACH(k, count_ - 1) {
        const Mask is_it = number == L::of(k + 1);
        KERNFIT_EACH(at, pitch) room[at] = L::select(is_it, components_[(k + 1) * pitch + at], room[at]);
      }
      return {room, sizes().free};
    }
  }

  // Box and Muller's, in pairs.
  KERNFIT_INLINE void draw_normals(Value* normals) {
    constexpr double pi = 3.141592653589793;
    KERNFIT_EACH(pair, divide_up(sizes().free, 2)) {
      const Value radius = L::sqrt(L::abs(L::of(2) * L::log(uniforms_.next())));
      const Value angle = L::of(2 * pi) * uniforms_.next() - L::of(pi);
      normals[2 * pair] = radius * L::cos(angle);
      normals[2 * pair + 1] = radius * L::sin(angle);
    }
  }

  // Student's t is a normal density whose variance is 1 over a gamma number. That is a sum of exponential ones, and of
  // half a squared normal one if the size is odd. A fresh draw has fewer, as it owes nothing to the chain's place.
  KERNFIT_INLINE Value draw_spread(Mask is_fresh, Value square, const Value* normals) {
    constexpr double e = 2.718281828459045;
    const int size = sizes().free;
    const int fresh_terms = freedom_for(size) / 2;
    Value product = L::of(1);
    KERNFIT_EACH(term, size + 2) {
      // Times e, so that the product stays near 1.
      const Value own = L::of(e) * uniforms_.next();
      product = product * (term < fresh_terms ? own : L::select(is_fresh, L::of(1), own));
    }
    const Value spare = size % 2 == 1 ? L::of(0.5) * normals[size] * normals[size] : L::of(0);
    const Value gamma = L::select(is_fresh, L::of(fresh_terms) + spare, L::of(size + 2)) - L::log(product);
    return L::sqrt((L::of(freedom_for(size)) + L::select(is_fresh, L::of(0), square)) * L::reciprocal(gamma + gamma));
  }

  const Record& record_;
  const Jobs<Value>& jobs_;
  Steps steps_;
  Uniforms<Value> uniforms_;
  const Value* components_;
  int count_;
  Value step_;
  Value moves_;
  Value leaps_;
  Value shares_[Source::most_components];
  Value mixture_cost_;
  Mask is_local_;
  Mask is_leap_;
};

}  // namespace kernfit::fitting::sampling
