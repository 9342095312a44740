// One job of a search: rounds that each draw some parameters afresh and descend, and keep what is better.
#pragma once

#include "core/random.hpp"
#include "fit/solve/maths/descent.hpp"

namespace kernfit::fitting::batch {

// Where a job's draw begins in the pools.
template <class Real>
KERNFIT_INLINE const Real* draw_of(const SearchCall<Real>& call, const Job& job, u32 turn, int parameters) {
  const u32 number = job.first_draw + turn;
  const u64 place = call.is_in_order ? number : static_cast<u64>(scramble(number + 1)) * call.pool_size >> 32;
  return call.pools + (job.pool + place) * parameters;
}

// `Jobs` has `draw(turn, values)`, and `resume(values)` for the values of the findings.
template <class Curve, class Jobs>
class Search {
  using Value = typename Curve::Value;
  using L = Lanes<Value>;
  using Real = typename L::Real;
  using Mask = typename L::Mask;
  using Drawers = typename Curve::Drawers;

 public:
  KERNFIT_INLINE Search(Curve& curve, const Task<Real>& task, const SearchCall<Real>& call, const Jobs& jobs)
      : curve_(curve),
        task_(task),
        jobs_(jobs),
        census_(curve.census()),
        projection_(curve, task),
        descent_(curve, task, census_) {
    curve.corner = census_.corner(form().loss, Value(task.delta));
    is_fittable_ = census_.bad_samples == L::of(0) && census_.samples >= L::of(greater(form().free, 1));
    per_freedom_ = L::reciprocal(at_least(census_.samples - L::of(form().free), L::of(1)));
    best_cost_ = best_floor_ = rival_cost_ = own_cost_ = own_floor_ = infinity<Value>();
    hits_ = curve.steps = L::of(0);
    KERNFIT_EACH(j, form().parameters) own_[j] = L::of(1);
    if (call.resumes) jobs.resume(own_);
    KERNFIT_EACH(j, form().parameters) best_[j] = own_[j];
    if (!L::any(is_fittable_) || call.round_count == 0) return;
    projection_.centre();
    for (int at = 0; at < call.round_count; ++at) {
      const Round round = call.rounds[at];
      if (form().is_integrated) curve.thrift = round.thrift;
      screen(round);
      descend(round);
      if (round.ends_start) end_start();
    }
  }

  // `lane_of(value)` picks one job's number.
  template <class Pick>
  KERNFIT_INLINE void store(Finding& to, const Pick& lane_of) const {
    to = {lane_of(best_cost_),
          lane_of(rival_cost_),
          lane_of(tolerance_at(best_cost_)),
          lane_of(hits_),
          static_cast<float>(lane_of(L::select(is_fittable_, census_.samples, L::of(0)))),
          static_cast<float>(lane_of(curve_.steps)),
          lane_of(census_.magnitudes / census_.samples)};
    KERNFIT_EACH(j, form().parameters) to.values()[j] = lane_of(best_[j]);
  }

 private:
  KERNFIT_INLINE Form form() const { return curve_.form(); }
  KERNFIT_INLINE Value low(int j) const { return Value(task_.bounds[j].low); }
  KERNFIT_INLINE Value high(int j) const { return Value(task_.bounds[j].high); }

  // A tenth of the rise at one standard error, or what rounding does to the cost.
  KERNFIT_INLINE Value tolerance_at(Value cost) const {
    const Value blur =
        L::sqrt(census_.squares) * L::of(task_.noise(form()) * (sizeof(Real) == 4 || form().is_integrated ? 4 : 1e4));
    const Value own = L::of(0.1) * cost * per_freedom_ + blur * (blur + L::sqrt(cost * per_freedom_));
    return L::select(is_finite(own), own, L::of(0));
  }

  // Leaves the best of the round's draws as the descent's start. Of equal costs the first wins, and NaN never does.
  KERNFIT_INLINE void screen(const Round& round) {
    Value least = infinity<Value>();
    const Value steps = curve_.steps;
    int winner = Drawers::rank();
    for (int draw = Drawers::rank(); draw < round.draws; draw += Drawers::size) {
      Value trial[Curve::capacity];
      jobs_.draw(turn_ + draw, trial);
      if (round.terms == 0) {
        KERNFIT_EACH(j, form().parameters) {
          const Value partway = own_[j] + (trial[j] - own_[j]) * L::of(round.reach);
          trial[j] = (round.drawn >> j & 1) == 0 ? own_[j] : round.reach < 1 ? partway : trial[j];
        }
      } else {
        split(round, draw, trial);
      }
      const Value cost = projection_.solve(trial);
      const Mask wins = cost < least;
      least = L::select(wins, cost, least);
      KERNFIT_EACH(j, form().parameters)
      descent_.values[j] = draw < Drawers::size ? trial[j] : L::select(wins, trial[j], descent_.values[j]);
      if constexpr (Drawers::size > 1) winner = wins ? draw : winner;
    }
    turn_ += round.draws;
    if constexpr (Drawers::size > 1) {
      winner = Drawers::least(least == Drawers::least(least) ? winner : round.draws);
      KERNFIT_EACH(j, form().parameters) descent_.values[j] = Drawers::from(winner % Drawers::size, descent_.values[j]);
      curve_.steps = steps + Drawers::sum(curve_.steps - steps);
    }
  }

  // The set bit of this rank, counting round and round.
  KERNFIT_INLINE static int nth_of(u64 mask, int rank) {
    for (int at = 0;; at = (at + 1) % most_parameters) {
      if ((mask >> at & 1) != 0 && rank-- == 0) return at;
    }
  }

  // Gives up one term and makes two halves of another, which lean toward the draw and away from it. Slots are compared,
  // not indexed, so that a GPU keeps the arrays in registers.
  KERNFIT_INLINE void split(const Round& round, int draw, Value* trial) const {
    const int place = nth_of(round.places, 0);
    const int first = nth_of(round.places, draw % round.terms) - place;
    const int second = nth_of(round.places, draw % round.terms + 1 + draw / round.terms % (round.terms - 1)) - place;
    const auto get = [&](const Value* values, int slot) {
      Value value = values[0];
      KERNFIT_EACH(k, form().free) value = k == slot ? values[k] : value;
      return value;
    };
    Value moved[Curve::capacity];
    KERNFIT_EACH(j, form().parameters) moved[j] = own_[j];
    for (int slot = 0; slot < form().free; ++slot) {
      if ((round.drawn >> slot & 1) == 0) continue;
      const Value whole = get(own_, slot + second);
      const Value toward = get(trial, slot + first) - whole;
      // A place moves by a small part of the data's span, and anything else by under half of itself.
      const Value lean =
          toward *
          (slot == place ? L::of(0.05) : L::abs(whole) * L::reciprocal(L::abs(whole) + L::abs(toward + toward)));
      KERNFIT_EACH(k, form().free)
      moved[k] = k == slot + first ? whole + lean : k == slot + second ? whole - lean : moved[k];
    }
    KERNFIT_EACH(j, form().parameters) trial[j] = j < form().free ? clamped(moved[j], low(j), high(j)) : moved[j];
  }

  KERNFIT_INLINE void descend(const Round& round) {
    const bool projects = form().linear > 0 && form().linear < form().free && form().loss == Loss::squares;
    const bool is_cut = form().is_integrated && round.thrift.points > 0;
    const Value to_beat = is_cut ? infinity<Value>() : L::select(own_cost_ < best_cost_, own_cost_, best_cost_);
    const Value tolerance = at_least(L::of(3e-3) * per_freedom_, L::of(rounding<Real>));
    descent_.run(is_fittable_, {round.steps, tolerance, to_beat, round.multiplies}, projects ? &projection_ : nullptr);
    if (is_cut) {
      KERNFIT_EACH(j, form().parameters) own_[j] = descent_.values[j];
      return;
    }
    const Mask is_sound = descent_.verdict < descent_.code(Verdict::too_few_samples);
    const Value cost = L::select(is_sound, descent_.now.cost, infinity<Value>());
    const Mask wins = cost < own_cost_;
    KERNFIT_EACH(j, form().parameters) own_[j] = L::select(wins || !is_finite(own_cost_), descent_.values[j], own_[j]);
    const Value floor = L::select(descent_.verdict == descent_.code(Verdict::iteration_limit), infinity<Value>(), cost);
    own_cost_ = L::select(wins, cost, own_cost_);
    note_rival(L::select(wins, own_floor_, floor), own_cost_);
    own_floor_ = L::select(wins, floor, own_floor_);
    if (round.weighs_terms) note_rival(cost + at_least(least_term_gain(), L::of(2) * tolerance_at(cost)), own_cost_);
    note_rival(L::select(has_run_away(cost), cost + L::of(2) * tolerance_at(cost), infinity<Value>()), own_cost_);
  }

  // A descent cannot pass through infinity, as from a negative lifetime to a positive one. Starts then agree on a
  // plateau, which must count as a rival to itself. So must the steps of a parameter that moves a jump.
  KERNFIT_INLINE Mask has_run_away(Value cost) const {
    Mask found = never<Value>();
    KERNFIT_EACH(j, form().free) {
      if (j < form().linear || task_.bounds[j].low >= 0 || task_.bounds[j].high <= 0) continue;
      const Value value = descent_.values[j];
      found = found || descent_.now.matrix[entry(j, j)] * value * value < tolerance_at(cost);
    }
    return found;
  }

  // About how far the cost would rise without the term that matters least, once the others had made up for it.
  KERNFIT_INLINE Value least_term_gain() const {
    const Factors<Value, Curve::capacity> solver(
        descent_.now, form().free, [](int) { return L::of(0); }, [](int) { return never<Value>(); });
    Value least = infinity<Value>();
    KERNFIT_EACH(j, form().linear) {
      if (j < form().baseline) continue;
      const Value gain = descent_.values[j] * descent_.values[j] * L::reciprocal(solver.variance(j, form().free));
      least = L::select(gain < least, gain, least);
    }
    return least;
  }

  KERNFIT_INLINE void note_rival(Value higher, Value lower) {
    rival_cost_ = L::select(higher > lower + tolerance_at(lower) && higher < rival_cost_, higher, rival_cost_);
  }

  KERNFIT_INLINE void end_start() {
    const Mask wins = own_cost_ < best_cost_;
    const Value lower = L::select(wins, own_cost_, best_cost_);
    const Value higher = L::select(wins, best_cost_, own_cost_);
    const Mask ties = higher <= lower + tolerance_at(lower) && is_finite(lower);
    hits_ = L::select(ties, hits_ + L::of(1), L::select(wins, L::of(1), hits_));
    note_rival(L::select(wins, best_floor_, own_floor_), lower);
    best_floor_ = L::select(wins, own_floor_, best_floor_);
    KERNFIT_EACH(j, form().parameters) best_[j] = L::select(wins, own_[j], best_[j]);
    best_cost_ = lower;
    own_cost_ = own_floor_ = infinity<Value>();
  }

  Curve& curve_;
  const Task<Real>& task_;
  const Jobs& jobs_;
  const Census<Value> census_;
  Projection<Curve> projection_;
  Descent<Curve> descent_;
  Mask is_fittable_;
  Value per_freedom_;
  u32 turn_ = 0;
  // Where the present start has got to.
  Value own_[Curve::capacity];
  Value own_cost_;
  // The same, or infinite if the descent ran out of steps. Such a point is no minimum, and so no rival.
  Value own_floor_;
  // Over all the job's starts.
  Value best_[Curve::capacity];
  Value best_cost_;
  Value best_floor_;
  Value rival_cost_;
  Value hits_;
};

}  // namespace kernfit::fitting::batch
