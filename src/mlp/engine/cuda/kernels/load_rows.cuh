// From the shared samples to a net's own inputs and labels.
#pragma once

#include "mlp/engine/cuda/kernels/maths.cuh"

namespace kernfit::mlp::gpu {

// A block's work of filling some slots, at most one for each thread.
template <class Config>
class RowLoader {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;
  // Shuffled rows come from all over memory, so each thread waits for several at once.
  static constexpr int rows_in_flight = 8;

 public:
  __device__ RowLoader(const RowSource<Real>& source, int inputs)
      : source_(source),
        columns_(padded(inputs)),
        across_(lesser<u32>(columns_ / 2, product_threads)),
        down_(product_threads / across_),
        first_row_(threadIdx.x / across_) {}

  // `place` is this thread's slot's place among the source's rows, or `no_sample`. Ends with a barrier.
  __device__ void load(u32 place, u32 count, const LoadedRows<Real>& to, u64 first_slot) const {
    const u32 sample = place == no_sample || source_.rows == nullptr ? place : in_global_memory(source_.rows)[place];
    samples()[threadIdx.x] = sample;
    __syncthreads();
    if (first_row_ < down_)
      load_inputs(count, in_global_memory(static_cast<Operand*>(to.inputs)) + first_slot * columns_);
    if (threadIdx.x < count) {
      load_labels(sample, in_global_memory(to.labels) + (first_slot + threadIdx.x) * labels_per_row<Config>);
    }
    __syncthreads();
  }

 private:
  __device__ static u32* samples() { return shared_memory<u32>(); }
  __device__ const Real* row_of(u32 sample) const {
    return source_.samples + static_cast<u64>(sample == no_sample ? 0 : sample) * static_cast<u32>(source_.width);
  }

  // A thread keeps the rules of two neighbouring inputs, and goes down the rows.
  __device__ void load_inputs(u32 count, Operand* to) const {
    for (u32 column = (threadIdx.x - first_row_ * across_) * 2; column < columns_; column += 2 * across_) {
      const ColumnRule<Real> left = in_global_memory(source_.inputs)[column];
      const ColumnRule<Real> right = in_global_memory(source_.inputs)[column + 1];
      const bool has_categories = __any_sync(__activemask(), left.rule.limit < 0 || right.rule.limit < 0);
      has_categories ? load_pair<true>(left, right, count, to + column)
                     : load_pair<false>(left, right, count, to + column);
    }
  }

  template <bool MayBeCategory>
  __device__ void load_pair(const ColumnRule<Real>& left, const ColumnRule<Real>& right, u32 count,
                            Operand* __restrict__ to) const {
#pragma unroll 1
    for (u32 first = first_row_; first < count; first += rows_in_flight * down_) {
      // Past the end they repeat the last row. With a branch instead, the compiler would make each load wait for the
      // last.
      Pair<Real> values[rows_in_flight];
#pragma unroll
      for (int turn = 0; turn < rows_in_flight; ++turn) {
        const Real* const row = row_of(samples()[lesser(first + turn * down_, count - 1)]);
        values[turn] = {__ldg(row + left.column), __ldg(row + right.column)};
      }
#pragma unroll
      for (int turn = 0; turn < rows_in_flight; ++turn) {
        const u32 row = lesser(first + turn * down_, count - 1);
        const Pair<Real> inputs{make_input<MayBeCategory>(left.rule, values[turn][0]),
                                make_input<MayBeCategory>(right.rule, values[turn][1])};
        store_as(to + static_cast<u64>(row) * columns_, samples()[row] == no_sample ? Pair<Real>{} : inputs);
      }
    }
  }

  __device__ void load_labels(u32 sample, Real* __restrict__ to) const {
    constexpr int labels = labels_per_row<Config>;
    const ColumnRule<Real>* const rules = in_global_memory(source_.labels);
    const Real* const row = in_global_memory(source_.label_samples) +
                            static_cast<u64>(sample == no_sample ? 0 : sample) * source_.label_width;
#pragma unroll 4
    for (int index = 0; index < labels; ++index) {
      Real label = (__ldg(row + rules[index].column) - rules[index].rule.offset) * rules[index].rule.gain;
      if (index == labels - 1 && source_.class_weights != nullptr) {
        label *= source_.class_weights[static_cast<int>(row[rules[0].column])];
      }
      to[index] = sample == no_sample ? 0 : label;
    }
  }

  const RowSource<Real> source_;
  u32 columns_;
  u32 across_;
  u32 down_;
  u32 first_row_;
};

}  // namespace kernfit::mlp::gpu
