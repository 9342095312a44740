// The sums over a curve's samples on the GPU, with the normal equations in registers.
//
// The host generates a Model, with the type Real and:
//   form()                      a Form
//   lanes                       how many threads share a curve: a power of two, up to a warp
//   is_grouped, is_on_chip, has_sigma, has_own_sigmas
//   shapes(values, row, out)    as `Plan::shapes`; `row(n)` reads column n
//   slopes, all_slopes, derived   the same
//   drawing_lanes               how many of those try different draws at once
//   is_simulated, and if so:
//   columns, and follows_series (only without states) as the Plan has it
//   Machine<0>, Machine<1> and Machine<2>, for the first three functions
#pragma once

#include "fit/model/simulation/maths/simulator.hpp"
#include "fit/solve/cuda/arguments.hpp"
#include "fit/solve/cuda/convolution.cuh"
#include "fit/solve/maths/normal.hpp"
#include "fit/solve/maths/scatter.hpp"

namespace kernfit::fitting::batch::gpu {

// The lanes that share a curve get the same sums, and so take the same path. They share out its samples, or if it is
// simulated, and so must be gone through in order, its slopes and a search's draws.
template <class Model>
class Curve {
 public:
  using Value = typename Model::Real;
  static constexpr int capacity = Model::form().parameters;
  static constexpr int derived_capacity = Model::form().derived + 1;
  using Equations = Normal<Value, capacity>;
  using Drawers = LaneGroup<Model::drawing_lanes>;

  // `columns` is at the curve's first row.
  __device__ Curve(const Task<Value>& task, const Value* columns, const Value* responses, const Value* sigmas,
                   u64 samples, History history)
      : task_(task), columns_(columns), responses_(responses), sigmas_(sigmas), samples_(samples), history_(history) {}

  __device__ static constexpr Form form() { return Model::form(); }

  __device__ __forceinline__ Census<Value> census() {
    Census<Value> census{};
    for_each_present([&](u64, Value response, Value weight) { census.add(form().loss, response, weight); });
    census = {total(census.samples), total(census.bad_samples), total(census.squares), total(census.magnitudes),
              is_for_counts(form().loss) ? total(census.extremes) : 0};
    is_whole_ = census.samples == static_cast<Value>(samples_) && samples_ < 1 << 23;
    return census;
  }

  __device__ __forceinline__ void sum_shapes(const Value* values, Equations& normal) const {
    sum<0, form().solved()>(values, form().solved() > 0, normal);
  }

  __device__ __forceinline__ void sum_slopes(const Value* values, Equations& normal) const {
    sum<1, form().free>(values, false, normal);
  }

  __device__ __forceinline__ void sum_all_slopes(const Value* values, bool as_squares, Equations& normal) const {
    sum<2, form().free + form().shared>(values, as_squares, normal);
  }

  __device__ __forceinline__ Value sum_of(Statistic which, const Value* values, Value level) const {
    if constexpr (Model::is_simulated) return simulated_sum_of(which, values, level);
    Value sum = 0;
    for_each_present([&](u64 sample, Value response, Value weight) {
      Value out[form().free + 1];
      Model::slopes(values, row(sample), out);
      sum += statistic_term(which, form().loss, level, out[0], response, weight);
    });
    return total(sum);
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_derived(const Value* values, const Visit& visit) const {
    constexpr int width = 1 + form().free + form().shared;
    Value out[derived_capacity * width];
    Model::derived(values, row(0), out);
    KERNFIT_EACH(number, form().derived) visit(number, out[number * width], out + number * width + 1);
  }

  // Calls `visit(results, response, weight, true)` for this lane's share of the samples that are not missing.
  template <int Tape, class Visit>
  __device__ __forceinline__ void for_each_sample(const Value* values, const Visit& visit) const {
    constexpr int results = most_outputs * (Tape == 0 ? 1 : 1 + form().free + form().shared);
    const auto take = [&](const Value* out, Value response, Value weight) { visit(out, response, weight, true); };
    if constexpr (Model::is_simulated) {
      simulate<Tape, results - 1>(values, take);
    } else {
      const auto add = [&](u64 sample, Value response, Value weight) {
        Value out[results];
        evaluate<Tape>(values, row(sample), out);
        take(out, response, weight);
      };
      is_whole_&& Tape == 0 ? for_each_of_whole(add) : for_each_present(add);
    }
  }
  // Over the lanes that share out the samples.
  __device__ static Value total(Value part) { return Samplers::sum(part); }

  Corner<Value> corner{};
  bool is_skipped = false;
  simulation::Thrift thrift{};
  mutable Value steps = 0;

 private:
  using Samplers = LaneGroup<Model::is_simulated ? 1 : Model::lanes>;

  __device__ auto row(u64 sample) const {
    return [this, sample](int column) { return __ldg(columns_ + column * task_.rows + sample); };
  }

  __device__ Value weight_of(u64 sample) const {
    return Model::has_sigma ? Lanes<Value>::reciprocal(sigmas_[sample]) : 1;
  }

  // Calls `visit(sample, response, weight)` for this lane's share of those that are not missing.
  template <class Visit>
  __device__ __forceinline__ void for_each_present(const Visit& visit) const {
#pragma unroll 1
    for (u32 sample = Samplers::rank(); sample < samples_; sample += Samplers::size) {
      const Value response = responses_[sample];
      const Value weight = weight_of(sample);
      if (!isnan(response) && !isnan(weight) && weight != 0) visit(sample, response, weight);
    }
  }

  // The same. With no test between them, the samples of a whole curve hide one another's latency.
  template <class Visit>
  __device__ __forceinline__ void for_each_of_whole(const Visit& visit) const {
    constexpr int run = capacity <= 10 ? 4 : 1;
    u64 sample = Samplers::rank();
    // With a 64-bit index, a run's loads share their addresses.
#pragma unroll 1
    for (; run > 1 && sample + (run - 1) * Samplers::size < samples_; sample += run * Samplers::size) {
#pragma unroll
      for (u64 at = 0; at < run * Samplers::size; at += Samplers::size)
        visit(sample + at, responses_[sample + at], weight_of(sample + at));
    }
#pragma unroll 1
    for (; sample < samples_; sample += Samplers::size) visit(sample, responses_[sample], weight_of(sample));
  }

  // `Tape` is 0 for the shapes, 1 for the slopes and 2 for all the slopes.
  template <int Tape, class Row>
  __device__ __forceinline__ static void evaluate(const Value* values, const Row& row, Value* out) {
    if constexpr (Tape == 0) Model::shapes(values, row, out);
    if constexpr (Tape == 1) Model::slopes(values, row, out);
    if constexpr (Tape == 2) Model::all_slopes(values, row, out);
  }

  // Calls `visit(results, response, weight)` for each sample that is not missing.
  template <int Tape, int Unknowns, class Visit>
  __device__ __forceinline__ void simulate(const Value* values, const Visit& visit) const {
    typename Model::template Machine<Tape> machine;
    machine.history = history_;
    simulation::Simulator simulator(
        machine, task_.conditions, [&](int at) -> double { return values[machine.source(at)]; }, is_skipped, thrift);
    const auto point_of = [&](u64 sample) { return row(sample)(Model::columns - 1); };
    const auto take = [&](u64 sample, Value response, Value weight) {
      const auto column = [&](int number) -> Value {
        return number < Model::columns ? row(sample)(number) : simulator.exported(number - Model::columns);
      };
      Value out[Unknowns + 1];
      evaluate<Tape>(values, column, out);
      visit(out, response, weight);
    };
    if (Model::follows_series && is_whole_ && samples_ > 0) {
      simulator.begin(point_of(0));
      for_each_of_whole([&](u64 sample, Value response, Value weight) {
        simulator.step();
        take(sample, response, weight);
      });
    } else {
      for_each_present([&](u64 sample, Value response, Value weight) {
        if (simulator.seek(point_of(sample))) take(sample, response, weight);
      });
    }
    steps += simulator.steps();
  }

  // These two are out of line, so that a kernel has one copy of each integrator.
  __device__ __noinline__ Value simulated_sum_of(Statistic which, const Value* values, Value level) const {
    Value sum = 0;
    simulate<0, form().solved()>(values, [&](const Value* out, Value response, Value weight) {
      sum += statistic_term(which, form().loss, level, out[0], response, weight);
    });
    return sum;
  }

  template <int Tape, int Unknowns>
  __device__ __noinline__ void sum_simulated(const Value* values, bool is_solved, Equations& normal) const {
    // The caller's are in memory, and these can stay in registers.
    Equations own;
    own.with_each(own, Unknowns, [](Value& sum, const Value&) { sum = 0; });
    simulate<Tape, Unknowns>(values, [&](const Value* out, Value response, Value weight) {
      add_sample<Unknowns>(out, response, weight, is_solved, own);
    });
    normal.with_each(own, Unknowns, [](Value& sum, Value found) { sum = found; });
  }

  template <int Unknowns>
  __device__ __forceinline__ void add_sample(const Value* out, Value response, Value weight, bool is_solved,
                                             Equations& normal) const {
    const Term<Value> term = term_of(form().loss, is_solved, corner, out[0], response, weight);
    normal.cost += term.cost;
    KERNFIT_EACH(j, Unknowns) {
      normal.slope[j] += out[j + 1] * term.pull;
      KERNFIT_EACH(k, j + 1) normal.matrix[entry(j, k)] += out[j + 1] * term.curvature * out[k + 1];
    }
  }

  template <int Tape, int Unknowns>
  __device__ __forceinline__ void sum(const Value* values, bool is_solved, Equations& normal) const {
    if constexpr (Model::is_simulated) {
      sum_simulated<Tape == 2 && form().shared == 0 ? 1 : Tape, Unknowns>(values, is_solved, normal);
    } else {
      normal.with_each(normal, Unknowns, [](Value& own, const Value&) { own = 0; });
      const auto add = [&](u64 sample, Value response, Value weight) {
        Value out[Unknowns + 1];
        evaluate<Tape>(values, row(sample), out);
        add_sample<Unknowns>(out, response, weight, is_solved, normal);
      };
      is_whole_ ? for_each_of_whole(add) : for_each_present(add);
      normal.with_each(normal, Unknowns, [](Value& own, Value) { own = total(own); });
    }
  }

  const Task<Value>& task_;
  const Value* columns_;
  const Value* responses_;
  const Value* sigmas_;
  u32 samples_;
  History history_;
  // Whether the census found no sample missing.
  bool is_whole_ = false;
};

}  // namespace kernfit::fitting::batch::gpu
