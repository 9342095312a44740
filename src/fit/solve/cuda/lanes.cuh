// Plain numbers as the batch's values, and the threads that share a curve.
#pragma once

#include "fit/solve/maths/lanes.hpp"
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
  __device__ static T exp(T x) { return formula::gpu::apply<formula::Op::exp>(x); }
  __device__ static T sin(T x) { return formula::gpu::apply<formula::Op::sin>(x); }
  __device__ static T cos(T x) { return formula::gpu::apply<formula::Op::cos>(x); }
  __device__ static T reciprocal(T x) { return formula::gpu::apply<formula::Op::divide>(T(1), x); }
  __device__ static const T* rows(const T* table, T number, int pitch) {
    return table + static_cast<long long>(number) * pitch;
  }
  template <class Function, class... Values>
  __device__ static T each(const Function& function, Values... values) {
    return function(values...);
  }
};

namespace gpu {

// An aligned group of a warp's threads, as OneThread.
template <int Size>
struct LaneGroup {
  static constexpr int size = Size;

  __device__ static int rank() { return cuda::thread_index() % Size; }
  __device__ static void sync() { __syncwarp(cuda::own_lanes<Size>()); }
  template <class Value>
  __device__ static Value sum(Value part) {
    return cuda::sum_lanes<Size>(part);
  }
  template <class Value>
  __device__ static Value from(int rank, Value own) {
    return Size == 1 ? own : __shfl_sync(cuda::own_lanes<Size>(), own, rank, Size);
  }
  template <class Value>
  __device__ static Value least(Value own) {
    return cuda::combine_lanes<Size>(own, [](Value a, Value b) { return lesser(a, b); });
  }
};

}  // namespace gpu
}  // namespace kernfit::fitting::batch
