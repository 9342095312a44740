// Putting partial products together. A thread takes four neighbouring values of each part.
#pragma once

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
      const cuda::Quad<Part> four = load(part);
      for (int at = 0; at < 4; ++at) totals[at] += static_cast<Total>(four[at]) * weight;
    }
    store<4>(totals, first_);
  }

  // The parts are the fused kernel's remainders, or cuBLAS's int32 sums.
  __device__ void reconstruct() const {
    constexpr bool are_remainders = sizeof(Part) == 1;
    if (row_ >= arguments_.rows) return;
    // All the loads are in flight at once. A part past the last has no weight.
    cuda::Quad<Part> parts[residues::most_moduli];
#pragma unroll
    for (int part = 0; part < residues::most_moduli; ++part) parts[part] = load(lesser(part, arguments_.count - 1));
    Total totals[4];
#pragma unroll
    for (int at = 0; at < 4; ++at) {
      residues::Reconstruction number;
#pragma unroll
      for (int part = 0; part < residues::most_moduli; ++part) {
        const residues::ByteModulus& modulus = arguments_.basis.moduli[part];
        const u32 value = parts[part][at];
        number.add(arguments_.weights, part, are_remainders ? value : modulus.remainder(value + modulus.sum_offset));
      }
      totals[at] = static_cast<Total>(number.finish(arguments_.weights));
    }
    if constexpr (are_remainders) {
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

  __device__ cuda::Quad<Part> load(int part) const {
    const Part* const values = static_cast<const Part*>(arguments_.parts) + part * arguments_.part_size;
    return reinterpret_cast<const cuda::Quad<Part>*>(values)[own_quad()];
  }

  template <int Count>
  __device__ void store(const Total* totals, int column) const {
    typename Ring::Result results[Count];
#pragma unroll
    for (int at = 0; at < Count; ++at) results[at] = ring_.result(totals[at]);
    put<Count>(ring_, results, element<typename Shape::C>(arguments_.c, row_, column), arguments_.c.step,
               remaining(arguments_.columns, column, Count), arguments_.adds);
  }

  const JoinArguments& arguments_;
  Ring ring_;
  Index row_;
  int first_;
};

}  // namespace kernfit::linalg::gpu
