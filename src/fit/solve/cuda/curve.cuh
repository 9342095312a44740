// The sums over a curve's samples on the GPU, with the normal equations in registers.
//
// The host generates a Model, with the type Real and:
//   form()                      a Form
//   lanes                       how many threads share a curve: a power of two, up to a warp
//   is_grouped, is_on_chip, has_sigma, has_own_sigmas
//   shapes(values, row, out)    as `Plan::shapes`; `row(n)` reads column n
//   slopes, all_slopes, derived   the same
#pragma once

#include "fit/solve/cuda/arguments.hpp"
#include "fit/solve/maths/normal.hpp"
#include "fit/solve/maths/scatter.hpp"
#include "formula/ops/device.cuh"
#include "runtime/cuda/device/threads.cuh"

namespace kernfit::fitting::batch {

template <class T>
struct Lanes {
  using Real = T;
  using Mask = bool;

  __device__ static T of(double constant) { return static_cast<T>(constant); }
  __device__ static T select(bool test, T yes, T no) { return test ? yes : no; }
  __device__ static bool any(bool test) { return test; }
  __device__ static T abs(T x) { return formula::gpu::apply<formula::Op::abs>(x); }
  __device__ static T sqrt(T x) { return formula::gpu::apply<formula::Op::sqrt>(x); }
  __device__ static T log(T x) { return formula::gpu::apply<formula::Op::log>(x); }
  __device__ static T reciprocal(T x) { return formula::gpu::apply<formula::Op::divide>(T(1), x); }
};

namespace gpu {

// The lanes that share a curve get the same sums, and so take the same path.
template <class Model>
class Curve {
 public:
  using Value = typename Model::Real;
  static constexpr int capacity = Model::form().parameters;
  static constexpr int derived_capacity = Model::form().derived + 1;
  using Equations = Normal<Value, capacity>;

  // `columns` is at the curve's first row.
  __device__ Curve(const Task<Value>& task, const Value* columns, const Value* responses, const Value* sigmas,
                   u64 samples)
      : task_(task), columns_(columns), responses_(responses), sigmas_(sigmas), samples_(samples) {}

  __device__ static constexpr Form form() { return Model::form(); }

  __device__ __forceinline__ Census<Value> census() {
    Census<Value> census{};
    for_each_present([&](u32, Value response, Value weight) { census.add(form().loss, response, weight); });
    census = {total(census.samples), total(census.bad_samples), total(census.squares), total(census.magnitudes),
              is_for_counts(form().loss) ? total(census.extremes) : 0};
    is_whole_ = census.samples == static_cast<Value>(samples_) && samples_ < 1 << 23;
    return census;
  }

  __device__ __forceinline__ void sum_shapes(const Value* values, Equations& normal) const {
    sum<form().solved()>(form().solved() > 0, normal,
                         [&](u32 sample, Value* out) { Model::shapes(values, row(sample), out); });
  }

  __device__ __forceinline__ void sum_slopes(const Value* values, Equations& normal) const {
    sum<form().free>(false, normal, [&](u32 sample, Value* out) { Model::slopes(values, row(sample), out); });
  }

  __device__ __forceinline__ void sum_all_slopes(const Value* values, bool as_squares, Equations& normal) const {
    sum<form().free + form().shared>(as_squares, normal,
                                     [&](u32 sample, Value* out) { Model::all_slopes(values, row(sample), out); });
  }

  __device__ __forceinline__ Value sum_of(Statistic which, const Value* values, Value level) const {
    Value sum = 0;
    for_each_present([&](u32 sample, Value response, Value weight) {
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

  Corner<Value> corner{};

 private:
  __device__ static Value total(Value part) { return cuda::sum_lanes<Model::lanes>(part); }
  __device__ auto row(u32 sample) const {
    return [this, sample](int column) { return __ldg(columns_ + column * task_.rows + sample); };
  }

  __device__ Value weight_of(u32 sample) const {
    return Model::has_sigma ? Lanes<Value>::reciprocal(sigmas_[sample]) : 1;
  }

  // Calls `visit(sample, response, weight)` for this lane's share of those that are not missing.
  template <class Visit>
  __device__ __forceinline__ void for_each_present(const Visit& visit) const {
#pragma unroll 1
    for (u32 sample = threadIdx.x % Model::lanes; sample < samples_; sample += Model::lanes) {
      const Value response = responses_[sample];
      const Value weight = weight_of(sample);
      if (!isnan(response) && !isnan(weight) && weight != 0) visit(sample, response, weight);
    }
  }

  // The same. With no test between them, the samples of a whole curve hide one another's latency.
  template <class Visit>
  __device__ __forceinline__ void for_each_sample(const Visit& visit) const {
    if (!is_whole_) return for_each_present(visit);
#pragma unroll(capacity <= 10 ? 4 : 1)
    for (u32 sample = threadIdx.x % Model::lanes; sample < samples_; sample += Model::lanes)
      visit(sample, responses_[sample], weight_of(sample));
  }

  template <int Unknowns, class Evaluate>
  __device__ __forceinline__ void sum(bool is_solved, Equations& normal, const Evaluate& evaluate) const {
    normal.with_each(normal, Unknowns, [](Value& own, const Value&) { own = 0; });
    for_each_sample([&](u32 sample, Value response, Value weight) {
      Value out[Unknowns + 1];
      evaluate(sample, out);
      const Term<Value> term = term_of(form().loss, is_solved, corner, out[0], response, weight);
      normal.cost += term.cost;
      KERNFIT_EACH(j, Unknowns) {
        normal.slope[j] += out[j + 1] * term.pull;
        KERNFIT_EACH(k, j + 1) normal.matrix[entry(j, k)] += out[j + 1] * term.curvature * out[k + 1];
      }
    });
    normal.with_each(normal, Unknowns, [](Value& own, Value) { own = total(own); });
  }

  const Task<Value>& task_;
  const Value* columns_;
  const Value* responses_;
  const Value* sigmas_;
  u32 samples_;
  // Whether the census found no sample missing.
  bool is_whole_ = false;
};

}  // namespace gpu
}  // namespace kernfit::fitting::batch
