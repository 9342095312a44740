// From the shared samples to a net's own inputs and answers.
#pragma once

#include "mlp/cuda/kernels/maths.cuh"

namespace kernfit::mlp::gpu {

constexpr u32 no_sample = ~0U;

// A block's work of filling some slots, at most one for each thread.
template <class Config>
class RowLoader {
  using Real = typename Config::Real;
  using Operand = typename Config::Operand;

 public:
  __device__ RowLoader(const RowSource<Real>& source, int inputs) : source_(source), columns_(padded(inputs)) {}

  // `place` is this thread's slot's place among the source's rows, or `no_sample`. Ends with a barrier.
  __device__ void load(u32 place, int count, const LoadedRows<Real>& to, u64 first_slot) const {
    samples()[thread_index()] = place == no_sample || source_.rows == nullptr ? place : source_.rows[place];
    __syncthreads();
    load_inputs(count, static_cast<Operand*>(to.inputs) + first_slot * columns_);
    if (source_.answers != nullptr) load_answers(count, to.answers + first_slot * answers_per_row<Config>);
    __syncthreads();
  }

 private:
  __device__ static u32* samples() { return shared_memory<u32>(); }
  __device__ const Real* row_of(u32 sample) const { return source_.samples + static_cast<u64>(sample) * source_.width; }

  // A thread keeps the rules of two neighbouring inputs, and goes down the rows.
  __device__ void load_inputs(int count, Operand* __restrict__ to) const {
    const int across = lesser(columns_ / 2, product_threads);
    const int down = product_threads / across;
    if (thread_index() >= across * down) return;
    for (int column = thread_index() % across * 2; column < columns_; column += 2 * across) {
      const ColumnRule<Real> left = source_.inputs[column];
      const ColumnRule<Real> right = source_.inputs[column + 1];
#pragma unroll 4
      for (int row = thread_index() / across; row < count; row += down) {
        const u32 sample = samples()[row];
        const Real* const from = row_of(sample == no_sample ? 0 : sample);
        const Pair<Real> inputs{make_input(left.rule, __ldg(from + left.column)),
                                make_input(right.rule, __ldg(from + right.column))};
        store_as(to + static_cast<u64>(row) * columns_ + column, sample == no_sample ? Pair<Real>{} : inputs);
      }
    }
  }

  __device__ void load_answers(int count, Real* __restrict__ to) const {
    constexpr int answers = answers_per_row<Config>;
    for (int at = thread_index(); at < count * answers; at += product_threads) {
      const u32 sample = samples()[at / answers];
      Real answer = 0;
      if (sample != no_sample) {
        const ColumnRule<Real>& from = source_.answers[at % answers];
        answer = (__ldg(row_of(sample) + from.column) - from.rule.offset) * from.rule.gain;
        if (at % answers == answers - 1 && source_.class_weights != nullptr) {
          answer *= source_.class_weights[static_cast<int>(row_of(sample)[source_.answers[0].column])];
        }
      }
      to[at] = answer;
    }
  }

  const RowSource<Real> source_;
  int columns_;
};

}  // namespace kernfit::mlp::gpu
