// The sums over a curve's samples on the GPU, with the normal equations in registers.
//
// The host generates a Model, with the type Real and:
//   form                        a Form
//   lanes                       1 for a thread a curve, or 32 for a warp
//   is_grouped, has_sigma, has_own_sigmas
//   shapes(values, row, out)    the model and its slopes in the linear parameters; `row(n)` reads column n
//   slopes(values, row, out)    the same for all the free parameters
#pragma once

#include "fit/many/cuda/arguments.hpp"
#include "fit/many/maths/curve_fit.hpp"
#include "fit/sweep/cuda/functions.cuh"
#include "runtime/cuda/device/threads.cuh"

namespace kernfit::fitting::many {

template <class T>
struct Lanes {
  using Real = T;
  using Mask = bool;

  __device__ static T of(double constant) { return static_cast<T>(constant); }
  __device__ static T select(bool test, T yes, T no) { return test ? yes : no; }
  __device__ static bool any(bool test) { return test; }
  __device__ static T abs(T x) { return fitting::gpu::op::abs(x); }
  __device__ static T sqrt(T x) { return fitting::gpu::op::sqrt(x); }
  __device__ static T log(T x) { return fitting::gpu::op::log(x); }
};

namespace gpu {

namespace op = fitting::gpu::op;

// The lanes that share a curve get the same sums, and so take the same path.
template <class Model>
class Curve {
 public:
  using Value = typename Model::Real;
  static constexpr int linear = Model::form.linear;
  static constexpr int free = Model::form.free;
  static constexpr int parameters = Model::form.parameters;
  static constexpr int capacity = greater(free, 1);
  using Equations = Normal<Value, capacity>;

  // `columns` is at the curve's first row.
  __device__ Curve(const Task<Value>& task, const Value* columns, const Value* responses, const Value* sigmas,
                   u64 samples)
      : task_(task), columns_(columns), responses_(responses), sigmas_(sigmas), samples_(samples) {}

  __device__ static constexpr Form form() {
    return {linear, free, parameters, Constant<Model::form.is_poisson>::value != 0};
  }

  __device__ __forceinline__ Census<Value> census() const {
    Census<Value> census{};
    for_each_sample([&](u32, Value response, Value weight) { census.add(form(), response, weight); });
    return {total(census.samples), total(census.bad_samples), total(census.squares), total(census.magnitudes)};
  }

  __device__ __forceinline__ void match(u32 point, Equations& normal) const {
    sum<linear>(linear > 0, normal, shapes_of(point));
  }

  __device__ __forceinline__ Value cost_at(u32 point, const Value* factors) const {
    const auto shapes = shapes_of(point);
    Equations normal;
    sum<0>(false, normal, [&](u32 sample, Value* model) {
      Value parts[linear + 1];
      shapes(sample, parts);
      model[0] = parts[0];
      KERNFIT_EACH(j, linear) model[0] += factors[j] * parts[j + 1];
    });
    return normal.cost;
  }

  __device__ __forceinline__ void linearize(const Value* values, Equations& normal) const {
    sum<free>(false, normal, [&](u32 sample, Value* out) { Model::slopes(values, row(sample), out); });
  }

 private:
  template <int Number>
  using Constant = cuda::Constant<Number>;

  __device__ static Value total(Value part) { return cuda::sum_lanes<Model::lanes>(part); }
  __device__ auto row(u32 sample) const {
    return [this, sample](int column) { return __ldg(columns_ + column * task_.rows + sample); };
  }

  // Gives for a sample what `Task::shapes` holds.
  __device__ __forceinline__ auto shapes_of(u32 point) const {
    if constexpr (Model::is_grouped) {
      Value values[parameters];
      KERNFIT_EACH(j, parameters) values[j] = task_.points[point * parameters + j];
      return [this, values](u32 sample, Value* out) { Model::shapes(values, row(sample), out); };
    } else {
      constexpr int width = shape_width(linear);
      return [shapes = task_.shapes + static_cast<u64>(point) * samples_ * width](u32 sample, Value* out) {
        if constexpr (width == 2 || width == 4) {
          const auto entry = cuda::load_as<Value, width>(shapes + sample * width);
          KERNFIT_EACH(j, linear + 1) out[j] = entry[j];
        } else {
          KERNFIT_EACH(j, linear + 1) out[j] = shapes[sample * width + j];
        }
      };
    }
  }

  // Calls `visit(sample, response, weight)` for this lane's share of those that are not missing.
  template <class Visit>
  __device__ __forceinline__ void for_each_sample(const Visit& visit) const {
#pragma unroll 2
    for (u32 sample = threadIdx.x % Model::lanes; sample < samples_; sample += Model::lanes) {
      const Value response = responses_[sample];
      const Value weight = Model::has_sigma ? op::divide(Value(1), sigmas_[sample]) : 1;
      if (!isnan(response) && !isnan(weight) && weight != 0) visit(sample, response, weight);
    }
  }

  template <int Unknowns, class Evaluate>
  __device__ __forceinline__ void sum(bool is_solved, Equations& normal, const Evaluate& evaluate) const {
    normal = {};
    for_each_sample([&](u32 sample, Value response, Value weight) {
      Value out[Unknowns + 1];
      evaluate(sample, out);
      const Term<Value> term = term_of(form(), is_solved, out[0], response, weight);
      normal.cost += term.cost;
      KERNFIT_EACH(j, Unknowns) {
        normal.slope[j] += out[j + 1] * term.pull;
        KERNFIT_EACH(k, j + 1) normal.matrix[j][k] += out[j + 1] * term.curvature * out[k + 1];
      }
    });
    normal.with_each(normal, Unknowns, [](Value& own, Value) { own = total(own); });
  }

  const Task<Value>& task_;
  const Value* columns_;
  const Value* responses_;
  const Value* sigmas_;
  u32 samples_;
};

// The block copies its curves in whole cache lines. Returns this thread's.
template <class Real>
__device__ const Real* bring_on_chip(const Real* all, u32 samples, u32 batch_curves, int buffer) {
  const u32 pitch = shared_pitch(samples);
  Real* const tile = cuda::shared_memory<Real>() + buffer * block_threads * pitch;
  const u32 first = blockIdx.x * block_threads;
  const u32 count = lesser<u32>(block_threads, batch_curves - first) * samples;
#pragma unroll 4
  for (u32 at = threadIdx.x; at < count; at += block_threads) {
    tile[at + (pitch == samples ? 0 : at / samples)] = all[static_cast<u64>(first) * samples + at];
  }
  __syncthreads();
  return tile + threadIdx.x * pitch;
}

template <class Model, class Real>
__device__ __forceinline__ void fit_curves(const FitArguments<Real>& arguments) {
  const Task<Real>& task = arguments.task;
  const Batch<Real>& batch = arguments.batch;
  const u32 number = blockIdx.x * (block_threads / Model::lanes) + threadIdx.x / Model::lanes;
  const auto own = [&](const Real* all, int buffer) {
    return Model::lanes == 1 ? bring_on_chip(all, task.rows, batch.count, buffer) : all + number * task.rows;
  };
  const Real* const responses = Model::is_grouped ? nullptr : own(batch.responses, 0);
  const Real* const sigmas = Model::has_own_sigmas ? own(batch.sigmas, 1) : nullptr;
  if (number >= batch.count) return;

  const u64 start = Model::is_grouped ? task.starts[batch.first + number] : 0;
  const u64 end = Model::is_grouped ? task.starts[batch.first + number + 1] : task.rows;
  const Real* const columns = task.columns + start;
  Curve<Model> curve(task, columns, Model::is_grouped ? columns + response_column * task.rows : responses,
                     Model::has_own_sigmas ? sigmas : columns + sigma_column * task.rows, end - start);
  const CurveFit fit(curve, task, batch.mask == nullptr || batch.mask[number] != 0);
  if (threadIdx.x % Model::lanes == 0) fit.store(batch.results.from(number), [](Real value) { return value; });
}

}  // namespace gpu
}  // namespace kernfit::fitting::many
