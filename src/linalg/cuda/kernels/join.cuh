// Putting partial products together. A thread takes four neighbouring values of each part.
#pragma once

#include "linalg/cuda/kernels/digits.cuh"
#include "linalg/cuda/kernels/elements.cuh"

namespace kernfit::linalg::gpu {

template <class Shape, class Part>
class Joiner {
 public:
  __device__ explicit Joiner(const JoinArguments& arguments)
      : arguments_(arguments),
        ring_(arguments.modulus),
        row_(own_quad() / static_cast<u32>(arguments.pitch / 4)),
        first_(static_cast<int>(own_quad() % static_cast<u32>(arguments.pitch / 4) * 4)) {}

  // Of the levels of a product of digits, or of the slices of a product's depth.
  __device__ void add_up() const {
    if (row_ >= arguments_.rows) return;
    Total totals[4] = {};
    Total weight = 1;
#pragma unroll 4
    for (int part = 0; part < arguments_.count; ++part) {
      if (part > 0) weight *= static_cast<Total>(arguments_.base);
      const auto four = load<cuda::Quad<Part>>(part);
      for (int at = 0; at < 4; ++at) totals[at] += static_cast<Total>(four[at]) * weight;
    }
    store<4>(totals, first_);
  }

  // The parts are the fused kernel's remainders, or cuBLAS's int32 sums.
  __device__ void reconstruct() const {
    if (row_ >= arguments_.rows) return;
    // All the loads are in flight at once.
    u32 remainders[residues::groups][4] = {};
#pragma unroll
    for (int part = 0; part < residues::most_moduli; ++part) {
      if (part < arguments_.count) remainders[part / 4][part % 4] = load_remainders(part);
    }
    residues::Reconstruction numbers[4];
#pragma unroll
    for (int group = 0; group < residues::groups; ++group) {
      if (4 * group >= arguments_.count) break;
      u32 by_number[4];
      transpose_bytes(remainders[group], by_number);
#pragma unroll
      for (int at = 0; at < 4; ++at) numbers[at].add(arguments_.weights, group, by_number[at]);
    }
    Total totals[4];
#pragma unroll
    for (int at = 0; at < 4; ++at) totals[at] = static_cast<Total>(numbers[at].value(arguments_.weights));
    if constexpr (sizeof(Part) == 1) {
      const int place = first_ % remainder_run;
      const int column = first_ - place + place % 16 * 4 + place / 16 * 2;
      store<2>(totals, column);
      store<2>(totals + 2, column + 8);
    } else {
      store<4>(totals, first_);
    }
  }

 private:
  using Ring = typename Shape::Ring;
  using Total = typename Ring::Total;

  __device__ static u32 own_quad() { return blockIdx.x * block_threads + threadIdx.x; }

  template <class Four>
  __device__ Four load(int part) const {
    const Part* const values = static_cast<const Part*>(arguments_.parts) + part * arguments_.part_size;
    return reinterpret_cast<const Four*>(values)[own_quad()];
  }

  __device__ u32 load_remainders(int part) const {
    if constexpr (sizeof(Part) == 1) {
      return load<u32>(part);
    } else {
      const auto four = load<cuda::Quad<Part>>(part);
      const residues::ByteModulus& modulus = arguments_.basis.moduli[part];
      const auto rest = [&](int at) { return modulus.remainder(four[at] + modulus.sum_offset); };
      return pack_bytes(rest(0), rest(1), rest(2), rest(3));
    }
  }

  template <int Count>
  __device__ void store(const Total* totals, int column) const {
    typename Ring::Result results[Count];
#pragma unroll
    for (int at = 0; at < Count; ++at) results[at] = ring_.result(totals[at]);
    auto* const target = element<typename Shape::C>(arguments_.c, row_, column);
    const int present = remaining(arguments_.columns, column, Count);
    if (present == Count && !arguments_.adds && lies_together<Count>(target, arguments_.c.step))
      return put_together<Count>(results, target);
    put_apart<Count>(ring_, results, target, arguments_.c.step, present, arguments_.adds);
  }

  const JoinArguments& arguments_;
  Ring ring_;
  Index row_;
  int first_;
};

}  // namespace kernfit::linalg::gpu
