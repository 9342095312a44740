// From a start to a mode of the posterior, with its curvature.
#pragma once

#include "fit/infer/posterior/maths/unbarred_part.hpp"

namespace kernfit::fitting::sampling {

// The first start is the fit's answer. Then each free parameter is sent toward either end of its range, which finds
// the plateaus where the model loses sight of it. One that slopes gently has no mode, so other starts pin the parameter
// there, or on the way, while the rest descend. The last starts are the pool's.
//
// Where a rate lets many amplitudes be huge, their volume can make a peak of mass that is no mode of the density. So
// some starts climb: they move the pinned parameter to where the others have the most mass.
template <class Source>
class ModeFinder {
  using Value = typename Source::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  static constexpr int capacity = Source::capacity;

  // An open parameter may go so many times its own size, or if the mode is flat in it, the second.
  static constexpr double open_reach = 1e4;
  static constexpr double flat_reach = 300;
  // A mode that costs so much more than the first has no mass, however wide it is.
  static constexpr double hopeless = 150;
  // A normal density has no mass to speak of there.
  static constexpr double pinned_errors = 4;

 public:
  KERNFIT_INLINE ModeFinder(Source& source, const Workspace<Real>& work, const Jobs<Value>& jobs)
      : density_(source, work, jobs), work_(work), jobs_(jobs) {}

  KERNFIT_INLINE void run(bool is_first) {
    const Head head{sizes()};
    const Value first_cost = is_first ? batch::infinity<Value>() : jobs_.head(head.cost());
    is_first ? start_at_fit() : start_elsewhere();
    const Value underflows_at_fit = is_first && sizes().may_underflow ? normal_.underflows : L::of(0);
    // A start would stop at the edge of a barred copy, far from the best of what is left. So it goes through.
    const Mask is_folded = density_.is_folded;
    if (sizes().is_partly_folded && !is_first) density_.is_folded = is_folded && pinned_ >= L::of(0);
    Climb climb;
    do descend(first_cost, is_first ? 60 : 30);
    while (sizes().has_climbs && L::any(climbs_) && go_on(climb));
    if (is_first && sizes().may_underflow)
      jobs_.set_head(head.underflows(), L::select(batch::is_finite(cost_), normal_.underflows, underflows_at_fit));
    Mask is_wanted = batch::is_finite(cost_) && (climbs_ || !(cost_ > first_cost + L::of(hopeless)));
    const Value flat = probe(is_wanted);
    if (is_first) make_origin(flat);
    const Value volume = factorise();
    if (!is_first) is_wanted = is_wanted && !(cost_ > first_cost + L::of(excluding_cost) && is_far_out());
    if (sizes().is_partly_folded) {
      const Mask was_unfolded = is_wanted && !density_.is_folded && (is_first ? is_wanted : is_folded);
      const Value part = keep_unbarred_part(density_, normal_.matrix, was_unfolded, z_, cost_);
      if (is_first) density_.is_folded = part > L::of(0);
      if (!is_first) is_wanted = is_wanted && part > L::of(0);
      jobs_.write(work_.record.unbarred + (is_first ? 0 : 1), 1, L::select(part > L::of(0), part, L::of(1)));
    }
    store(is_wanted, volume, is_first ? 0 : sizes().component_pitch());
    if (!is_first) return;
    jobs_.set_head(head.is_folded(), L::select(density_.is_folded, L::of(1), L::of(0)));
    jobs_.set_head(head.mass_cost(), cost_ + volume + density_.origin_cost());
  }

 private:
  struct Climb {
    int turn = 0;
    Value step = L::of(1);
    Value least_cost = batch::infinity<Value>();
    Value best[capacity] = {};
  };

  KERNFIT_INLINE Sizes sizes() const { return density_.sizes(); }
  KERNFIT_INLINE Value& diagonal(int j) { return normal_.matrix[entry(j, j)]; }
  KERNFIT_INLINE Value half_turn(int j) const {
    return work_.limits[j].period > 0 ? Value(work_.limits[j].period / 2) : batch::infinity<Value>();
  }

  // A value at a bound has no coordinate, so it moves in by a part of its standard error.
  KERNFIT_INLINE void start_at_fit() {
    Value* const values = density_.values;
    density_.source.linearize(values, batch::never<Value>(), normal_);
    KERNFIT_EACH(j, sizes().free) {
      z_[j] = L::of(0);
      density_.reach[j] = batch::infinity<Value>();
      if (sizes().is_soft(j)) set_bend(j);
      if (!sizes().is_bounded(j)) continue;
      const bool is_logarithmic = Sizes::has(sizes().logarithmic, j);
      const Value low(work_.limits[j].low);
      const Value high(work_.limits[j].high);
      const Value place = is_logarithmic ? L::log(L::abs(values[j])) : values[j];
      const Value error = L::of(0.1) / L::sqrt(diagonal(j)) / (is_logarithmic ? L::abs(values[j]) : L::of(1));
      const Value most = L::of(1e-2) * (high - low);
      Value margin =
          L::select(error > L::of(0) && error < most, error, L::select(batch::is_finite(most), most, L::of(1e-3)));
      const Value blur = L::of(8 * batch::rounding<Real>) * (L::abs(place) + L::of(is_logarithmic ? 1 : 0));
      margin = batch::at_least(margin, blur + blur);
      const Value inside =
          L::select(place <= low + blur, low + margin, L::select(place >= high - blur, high - margin, place));
      values[j] = is_logarithmic ? values[j] * L::exp(inside - place) : inside;
    }
    density_.centre();
    // Where the ranges kept the fit from its canonical form, no other is a copy of it.
    Value prior[2];
    density_.source.prior(values, prior);
    density_.is_folded = batch::is_finite(prior[1]);
  }

  // A normal density that a bound cuts is then closest to a normal one again.
  KERNFIT_INLINE void set_bend(int j) {
    const Value low(work_.limits[j].low);
    const Value high(work_.limits[j].high);
    const Value wanted = L::of(0.6) / L::sqrt(diagonal(j));
    const Value most = L::of(0.1) * (high - low);
    const Value bend =
        L::select(wanted > L::of(0) && wanted < most, wanted, L::select(batch::is_finite(most), most, L::of(1)));
    density_.coordinates[j].set_bend(bend);
    jobs_.set_head(Head{sizes()}.bend(j), bend);
    density_.values[j] = batch::clamped(density_.values[j], low + L::of(0.2) * bend, high - L::of(0.2) * bend);
  }

  KERNFIT_INLINE Value edge_of(int j, bool is_high) const {
    const Value sign = L::of(is_high ? 1 : -1);
    if (Sizes::has(sizes().has_low & sizes().has_high, j)) return density_.coordinates[j].middle() + L::of(3) * sign;
    if (Sizes::has(sizes().soft_low & sizes().soft_high, j)) {
      const Limits<Real>& limits = work_.limits[j];
      const Real margin = (limits.high - limits.low) / 20;
      return density_.coordinates[j].of(sizes(), j, limits,
                                        Value(is_high ? limits.high - margin : limits.low + margin));
    }
    const Value reach = density_.reach[j];
    if (sizes().is_plain(j)) {
      const u64 at = 2 + sizes().free + entry(j, j);
      return sign * L::select(batch::is_finite(reach), L::of(0.5) * reach, L::of(30) / jobs_.read(at, 0));
    }
    const bool is_open = Sizes::has(sizes().open & ~(is_high ? sizes().has_high : sizes().has_low), j);
    return sign * (is_open ? reach - L::of(1) : L::of(5));
  }

  KERNFIT_INLINE void start_elsewhere() {
    const int edges = sizes().edge_starts();
    const int own_starts = edges + sizes().pinned_starts();
    const Value number = jobs_.gather([&](int lane) { return jobs_.numbers[lane]; });
    Value starts[capacity];
    KERNFIT_EACH(j, sizes().free) {
      starts[j] = jobs_.gather([&](int lane) {
        const int point = static_cast<int>(jobs_.numbers[lane]) - own_starts;
        return point < 0 ? jobs_.heads[lane][j] : work_.pool[point * sizes().parameters + j];
      });
    }
    if (sizes().spread != 0) sort_terms(starts);
    Value sent = L::of(-1);
    KERNFIT_EACH(j, sizes().free) {
      const Value given = starts[j];
      Value own =
          L::select(batch::is_finite(given), density_.coordinates[j].of(sizes(), j, work_.limits[j], given), L::of(0));
      const Value half = half_turn(j);
      own = L::select(own > half, own - half - half, L::select(own < -half, own + half + half, own));
      const Value shoulder = L::of(pinned_errors) * jobs_.head(Head{sizes()}.error(j));
      KERNFIT_EACH(side, 2) {
        const auto is_turn = [&](int turn) { return number == L::of(turn * edges + 2 * j + side); };
        const Value edge = edge_of(j, side == 1);
        own = L::select(is_turn(0) || is_turn(1), edge, L::select(is_turn(2), L::of(0.5) * edge, own));
        own = L::select(is_turn(3), side == 1 ? shoulder : -shoulder, own);
        pinned_ = L::select(is_turn(1) || is_turn(2) || is_turn(3), L::of(j), pinned_);
        sent = L::select(is_turn(0), L::of(j), sent);
      }
      if (sizes().has_climbs) {
        climbs_ = number >= L::of(work_.record.starts - 1 - work_.record.climbs);
        pinned_ = L::select(climbs_ && batch::is_finite(given), L::of(j), pinned_);
      }
      z_[j] = own;
    }
    sent = batch::at_least(sent, pinned_);
    if (L::any(sent >= L::of(0))) follow_ridge(sent);
  }

  // A start that sets one frequency or place may take its term past others, where the folding would bar it.
  KERNFIT_INLINE void sort_terms(Value* start) {
    Value values[capacity];
    Mask sets_one = batch::never<Value>();
    Mask leaves_one = batch::never<Value>();
    KERNFIT_EACH(j, sizes().parameters) values[j] = density_.values[j];
    KERNFIT_EACH(j, sizes().free) {
      const Mask is_given = batch::is_finite(start[j]);
      values[j] = L::select(is_given, start[j], values[j]);
      if (!Sizes::has(sizes().spread, j)) continue;
      sets_one = sets_one || is_given;
      leaves_one = leaves_one || !is_given;
    }
    Value sorted[capacity];
    density_.source.sorted(values, sorted);
    const Mask is_wanted = sets_one && leaves_one && density_.is_folded;
    KERNFIT_EACH(j, sizes().free) start[j] = L::select(is_wanted && !(sorted[j] == values[j]), sorted[j], start[j]);
  }

  // Where one parameter was sent far along a ridge, the others must come too, or they would never find it again.
  KERNFIT_INLINE void follow_ridge(Value sent) {
    constexpr int quarters = 4;
    const int free = sizes().free;
    const auto factor = [&](int j, int k) { return jobs_.read(2 + free + entry(j, k), 0); };
    // That parameter's covariances at the first mode.
    Value ridge[capacity];
    KERNFIT_EACH(from_end, free) {
      const int j = free - 1 - from_end;
      Value sum = L::select(sent == L::of(j), L::of(1), L::of(0));
      KERNFIT_EACH(i, free) sum = i > j ? sum - factor(i, j) * ridge[i] : sum;
      ridge[j] = sum / factor(j, j);
    }
    Value scale = L::of(0);
    KERNFIT_EACH(j, free) {
      KERNFIT_EACH(k, j) ridge[j] = ridge[j] - factor(j, k) * ridge[k];
      ridge[j] = ridge[j] / factor(j, j);
      scale = L::select(sent == L::of(j), z_[j] / ridge[j], scale);
    }
    Value least = batch::infinity<Value>();
    Value best = L::of(0);
    const auto along = [&](Value part, int j) { return L::select(sent == L::of(j), z_[j], part * scale * ridge[j]); };
    for (int quarter = 0; quarter <= quarters; ++quarter) {
      Value trial[capacity];
      KERNFIT_EACH(j, free) trial[j] = along(L::of(quarter) / L::of(quarters), j);
      const Value cost = density_.cost(trial, sent < L::of(0));
      best = L::select(cost < least, L::of(quarter) / L::of(quarters), best);
      least = L::select(cost < least, cost, least);
    }
    KERNFIT_EACH(j, free) z_[j] = L::select(best > L::of(0), along(best, j), z_[j]);
  }

  // Levenberg and Marquardt's method.
  KERNFIT_INLINE void descend(Value first_cost, int most_steps) {
    // Of a step in a coordinate that multiplies.
    constexpr double longest = 2;
    const int free = sizes().free;
    cost_ = density_.cost(z_, batch::never<Value>());
    Mask is_running = batch::is_finite(cost_);
    Mask has_moved = is_running;
    Value damping = L::of(1e-6);
    for (int turn = 0;; ++turn) {
      // A lane that has ended gets the same again.
      if (turn == 0 || L::any(has_moved)) density_.linearize(z_, !batch::is_finite(cost_), normal_);
      if (turn == most_steps || !L::any(is_running)) return;
      Value trial[capacity];
      const Value promise = factors(damping).solve(normal_.slope, trial, free);
      Value excess = L::of(1);
      KERNFIT_EACH(j, free) {
        if (!sizes().is_plain(j)) excess = batch::at_least(L::abs(trial[j]) * L::of(1 / longest), excess);
      }
      KERNFIT_EACH(j, free) trial[j] = z_[j] + trial[j] / excess;
      // A start that is far behind must gain quickly to be worth following.
      const Value enough = L::of(1e-2) * batch::at_least(cost_ - first_cost - L::of(hopeless), L::of(1));
      is_running = is_running && promise > enough;
      const Value cost = density_.cost(trial, !is_running);
      has_moved = cost < cost_;
      cost_ = L::select(has_moved, cost, cost_);
      KERNFIT_EACH(j, free) z_[j] = L::select(has_moved, trial[j], z_[j]);
      damping = L::select(has_moved, damping * L::of(0.1), batch::at_least(damping * L::of(10), L::of(1e-3)));
    }
  }

  // A pattern search. Returns false once it is back at the best place, and has descended there.
  KERNFIT_INLINE bool go_on(Climb& climb) {
    constexpr int most_turns = 12;
    const int free = sizes().free;
    if (climb.turn > most_turns) return false;
    const auto least = [&](int j) { return L::of(3) / (density_.reach[j] * density_.reach[j]); };
    const Value cost = cost_ + batch::Factors<Value, capacity>(normal_, free, least, [&](int j) {
                                 return pinned_ == L::of(j);
                               }).log_determinant(free);
    const Mask is_better = cost < climb.least_cost;
    climb.least_cost = L::select(is_better, cost, climb.least_cost);
    if (climb.turn > 0) climb.step = climb.step * L::select(is_better, L::of(1.25), L::of(-0.5));
    density_.place(z_);
    KERNFIT_EACH(j, free) {
      const Mask is_pinned = climbs_ && pinned_ == L::of(j);
      if (climb.turn == 0 && sizes().is_plain(j))
        climb.step = L::select(is_pinned, L::of(0.3) * density_.values[j], climb.step);
      climb.best[j] = climb.turn == 0 ? z_[j] : L::select(is_better && climbs_, z_[j], climb.best[j]);
      z_[j] = climb.best[j] + L::select(is_pinned, climb.turn < most_turns ? climb.step : L::of(0), L::of(0));
    }
    ++climb.turn;
    return true;
  }

  KERNFIT_INLINE batch::Factors<Value, capacity> factors(Value damping) {
    return {normal_, sizes().free, [&](int j) { return damping * diagonal(j); },
            [&](int j) { return pinned_ == L::of(j); }};
  }

  // Slopes do not show a jump, nor the width of a square at zero. So each curvature is raised until a step of one
  // standard error is cheap on some side. Returns the last open parameter for which it costs nothing, or -1.
  KERNFIT_INLINE Value probe(Mask is_wanted) {
    constexpr double least_curvature = sizeof(Real) == 4 ? 1e-30 : 1e-60;
    constexpr int most_turns = 60;
    Value flat = L::of(-1);
    for (int j = 0; j < sizes().free; ++j) {
      Value curvature = L::of(least_curvature);
      KERNFIT_EACH(k, sizes().free) curvature = k == j ? batch::at_least(diagonal(k), curvature) : curvature;
      Mask is_wide = is_wanted;
      for (int turn = 0; turn < most_turns && L::any(is_wide); ++turn) {
        Value least = batch::infinity<Value>();
        Value most = -least;
        for (int side = -1; side <= 1; side += 2) {
          Value trial[capacity];
          KERNFIT_EACH(k, sizes().free) trial[k] = k == j ? z_[k] + L::of(side) / L::sqrt(curvature) : z_[k];
          const Value rise = density_.cost(trial, !is_wide) - cost_;
          least = L::select(rise < least, rise, least);
          most = batch::at_least(rise, most);
        }
        if (Sizes::has(sizes().open, j)) flat = L::select(is_wide && most < L::of(0.05), L::of(j), flat);
        is_wide = is_wide && least > L::of(8);
        curvature = L::select(is_wide, L::of(16) * curvature, curvature);
      }
      KERNFIT_EACH(k, sizes().free) diagonal(k) = k == j ? curvature : diagonal(k);
    }
    return flat;
  }

  KERNFIT_INLINE void make_origin(Value flat) {
    constexpr double vast = sizeof(Real) == 4 ? 1e25 : 1e100;
    const Head head{sizes()};
    density_.place(z_);
    density_.centre();
    const auto inverse = factors(L::of(0));
    Value runaway = L::of(-1);
    KERNFIT_EACH(j, sizes().free) {
      const Value size = L::abs(density_.values[j]);
      z_[j] = L::of(0);
      jobs_.set_head(j, density_.values[j]);
      density_.reach[j] = half_turn(j);
      const Value variance = inverse.variance(j, sizes().free);
      jobs_.set_head(head.error(j), L::sqrt(variance));
      if (Sizes::has(sizes().open, j)) {
        const Mask is_flat = flat == L::of(j) || variance * diagonal(j) > L::of(batch::most_inflation<Real>);
        const Value error = L::sqrt(L::select(is_flat, L::of(1) / diagonal(j), variance));
        const Value times = L::select(is_flat, L::of(flat_reach), L::of(open_reach));
        density_.reach[j] = sizes().is_plain(j) ? times * batch::at_least(size, error) : L::log(times);
        flat = L::select(is_flat, L::of(j), flat);
        runaway = L::select(size > L::of(vast), L::of(j), runaway);
      }
      jobs_.set_head(head.reach(j), density_.reach[j]);
    }
    cost_ = density_.cost(z_, batch::never<Value>());
    jobs_.set_head(head.cost(), cost_);
    jobs_.set_head(head.flat(), flat);
    jobs_.set_head(head.runaway(), runaway);
    store_shear(inverse);
  }

  KERNFIT_INLINE void store_shear(const batch::Factors<Value, capacity>& inverse) {
    const Head head{sizes()};
    const int free = sizes().free;
    KERNFIT_EACH(s, sizes().shared) {
      Value shear[capacity];
      inverse.solve(&normal_.matrix[entry(free + s, 0)], shear, free);
      Value slope = normal_.slope[free + s];
      KERNFIT_EACH(j, free) {
        jobs_.set_head(head.shear(j, s), shear[j]);
        slope = slope + normal_.slope[j] * shear[j];
      }
      jobs_.set_head(head.slope(s), slope);
      KERNFIT_EACH(t, s + 1) {
        Value left = normal_.matrix[entry(free + s, free + t)];
        KERNFIT_EACH(j, free) left = left + normal_.matrix[entry(free + t, j)] * shear[j];
        jobs_.set_head(head.information(entry(s, t)), left);
      }
    }
  }

  // The curvature is RᵀR, for a lower triangle R that takes its place. Returns the cost of the mode's volume.
  KERNFIT_INLINE Value factorise() {
    const int free = sizes().free;
    Value* const matrix = normal_.matrix;
    Value volume = L::of(0);
    KERNFIT_EACH(from_end, free) {
      const int j = free - 1 - from_end;
      // No mode is wider than its reach.
      const Value least = L::of(batch::ridge<Real>) * diagonal(j) + L::of(3) / (density_.reach[j] * density_.reach[j]);
      Value pivot = diagonal(j) + least;
      KERNFIT_EACH(i, free) pivot = i > j ? pivot - matrix[entry(i, j)] * matrix[entry(i, j)] : pivot;
      diagonal(j) = L::sqrt(batch::at_least(pivot, least));
      volume = volume + L::of(2) * L::log(diagonal(j));
      KERNFIT_EACH(k, j) {
        Value sum = matrix[entry(j, k)];
        KERNFIT_EACH(i, free) sum = i > j ? sum - matrix[entry(i, j)] * matrix[entry(i, k)] : sum;
        matrix[entry(j, k)] = sum / diagonal(j);
      }
    }
    return volume;
  }

  // Whether an open parameter, with its width, passes a tenth of its reach. The curvature must be factorised.
  KERNFIT_INLINE Mask is_far_out() {
    Mask is_far = batch::never<Value>();
    KERNFIT_EACH(j, sizes().free) {
      if (!Sizes::has(sizes().open, j)) continue;
      const Value reach = density_.reach[j];
      const Value place = Sizes::has(sizes().has_low, j)    ? z_[j]
                          : Sizes::has(sizes().has_high, j) ? -z_[j]
                                                            : L::abs(z_[j]);
      is_far = is_far || (sizes().is_plain(j) ? L::abs(z_[j]) + L::of(1) / diagonal(j) > L::of(0.1) * reach
                                              : place > reach - L::log(L::of(10)));
    }
    return is_far;
  }

  KERNFIT_INLINE void store(Mask is_wanted, Value volume, u64 first) {
    const int free = sizes().free;
    const int pitch = sizes().component_pitch();
    jobs_.write(first, pitch, L::select(is_wanted && batch::is_finite(volume), cost_, batch::infinity<Value>()));
    jobs_.write(first + 1, pitch, volume);
    KERNFIT_EACH(j, free) jobs_.write(first + 2 + j, pitch, z_[j]);
    KERNFIT_EACH(at, triangular(free)) jobs_.write(first + 2 + free + at, pitch, normal_.matrix[at]);
  }

  Density<Source> density_;
  const Workspace<Real>& work_;
  const Jobs<Value>& jobs_;
  Value z_[capacity];
  Value cost_;
  // The parameter that stays where it starts, or -1.
  Value pinned_ = L::of(-1);
  Mask climbs_ = batch::never<Value>();
  Linearization<Value, capacity> normal_;
};

}  // namespace kernfit::fitting::sampling
