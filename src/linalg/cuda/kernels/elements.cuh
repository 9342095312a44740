// Reading and writing the elements of a user's array.
#pragma once

#include "linalg/cuda/arguments.hpp"
#include "runtime/cuda/device/threads.cuh"

namespace kernfit::linalg::gpu {

// An element at an address that is no multiple of its size. It moves a byte at a time.
template <class T>
struct Unaligned {
  unsigned char bytes[sizeof(T)];

  template <class Other>
  __device__ explicit Unaligned(Other value) {
    const auto converted = static_cast<T>(value);
    memcpy(bytes, &converted, sizeof(T));
  }

  template <class Other>
  __device__ explicit operator Other() const {
    T value;
    memcpy(&value, bytes, sizeof(T));
    return static_cast<Other>(value);
  }
};

template <class Element>
__device__ __forceinline__ Element* element(const Strided& array, Index line, Index step, Index batch = 0) {
  return static_cast<Element*>(array.data) + (line * array.line + step * array.step + batch * array.batch);
}

// Whether `put_together` can write there.
template <int Count, class Element>
__device__ __forceinline__ bool lies_together(const Element* target, Index step) {
  return alignof(Element) == sizeof(Element) && step == 1 &&
         reinterpret_cast<u64>(target) % lesser<int>(Count * sizeof(Element), 16) == 0;
}

// Writes `Count` neighbouring results in as few stores as can be.
template <int Count, class Result, class Element>
__device__ __forceinline__ void put_together(const Result* results, Element* target) {
  if constexpr (alignof(Element) == sizeof(Element)) {
    cuda::Pack<Element, Count> all;
#pragma unroll
    for (int at = 0; at < Count; ++at) all[at] = static_cast<Element>(results[at]);
    // The compiler would merge a plain store of a pair with those of `put_apart`, and so split it.
    if constexpr (sizeof(all) == 8) {
      u64 bits = 0;
      memcpy(&bits, &all, sizeof(bits));
      asm volatile("st.global.b64 [%0], %1;" : : "l"(__cvta_generic_to_global(target)), "l"(bits) : "memory");
    } else {
      *reinterpret_cast<cuda::Pack<Element, Count>*>(target) = all;
    }
  }
}

// Only the first `present` of them. With `adds`, they are added to what is there.
template <int Count, class Ring, class Element>
__device__ __forceinline__ void put_apart(const Ring& ring, const typename Ring::Result* results, Element* target,
                                          Index step, int present, bool adds) {
#pragma unroll
  for (int at = 0; at < Count; ++at) {
    if (at >= present) return;
    Element& own = target[at * step];
    own = static_cast<Element>(adds ? ring.add(results[at], static_cast<typename Ring::Result>(own)) : results[at]);
  }
}

// How a block's threads share the loading of Lines × Steps elements, so that neighbouring threads read neighbouring
// memory.
template <int Lines, int Steps, bool StepsAreNearer>
struct Share {
  static constexpr int per_thread = Lines * Steps / block_threads;
  static constexpr int near_size = StepsAreNearer ? Steps : Lines;
  static constexpr int near_threads = lesser(near_size, StepsAreNearer ? block_threads : near_size % 32 == 0 ? 32 : 16);
  static constexpr int near_turns = near_size / near_threads;

  // A thread's first element, and how far from it the element of a later turn lies.
  __device__ static int first_line() { return StepsAreNearer ? first_far() : first_near(); }
  __device__ static int first_step() { return StepsAreNearer ? first_near() : first_far(); }
  __device__ static constexpr int line_shift(int turn) { return StepsAreNearer ? far_shift(turn) : near_shift(turn); }
  __device__ static constexpr int step_shift(int turn) { return StepsAreNearer ? near_shift(turn) : far_shift(turn); }

  // Zero beyond `lines` and `steps`, which count from `corner`.
  template <class Value, class Element>
  __device__ static void load(const Element* corner, const Strided& array, int lines, int steps,
                              Value (&values)[per_thread]) {
    const Element* first = corner + (first_line() * array.line + first_step() * array.step);
#pragma unroll
    for (int turn = 0; turn < per_thread; ++turn) {
      const bool is_inside = line_shift(turn) < lines - first_line() && step_shift(turn) < steps - first_step();
      values[turn] =
          is_inside ? static_cast<Value>(first[line_shift(turn) * array.line + step_shift(turn) * array.step]) : 0;
    }
  }

 private:
  __device__ static int first_near() { return cuda::thread_index() % near_threads; }
  __device__ static int first_far() { return cuda::thread_index() / near_threads; }
  __device__ static constexpr int near_shift(int turn) { return turn % near_turns * near_threads; }
  __device__ static constexpr int far_shift(int turn) { return turn / near_turns * (block_threads / near_threads); }
};

// Zero must leave a value as it is. A barrier must come between two calls.
template <class T, class Combine>
__device__ T combine_over_block(T own, const Combine& combine) {
  __shared__ T by_warp[block_threads / cuda::warp_size];
  own = cuda::combine_lanes<cuda::warp_size>(own, combine);
  if (cuda::lane_index() == 0) by_warp[cuda::warp_index()] = own;
  __syncthreads();
  T all = 0;
  for (const T part : by_warp) all = combine(all, part);
  return all;
}

// What is left of `size` from `first` on, but no more than `most`.
__device__ __forceinline__ int remaining(Index size, Index first, int most) {
  return static_cast<int>(lesser<Index>(size - first, most));
}

}  // namespace kernfit::linalg::gpu
