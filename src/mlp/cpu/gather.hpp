// Bringing samples into the net's buffers.
#pragma once

#include <cstring>

#include "mlp/cpu/passes.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

using RowNumbers = u32[slice_rows];

// Most rows are so short that a call to memcpy would cost more than the copy.
template <class T>
KERNFIT_INLINE void copy_row(T* to, const T* from, int count) {
  constexpr int piece = 16 / sizeof(T);
  if (count < piece) {
    to[0] = from[0];
    to[count / 2] = from[count / 2];
    to[count - 1] = from[count - 1];
  } else if (count <= 4 * piece) {
    for (int part = 0; part < 4; ++part) {
      const int at = lesser(part * piece, count - piece);
      std::memcpy(to + at, from + at, 16);
    }
  } else {
    std::memcpy(to, from, count * sizeof(T));
  }
}

// Shuffled rows miss the cache, so all are asked for before any is needed.
template <class T>
void draw_rows(const NetView<T>& net, SamplesView<T> samples, const Shuffle& order, std::size_t position,
               std::size_t count, RowNumbers& sources) {
  const std::size_t inputs = net.layers[0].inputs;
  order.fill(position, count, sources);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t source = sources[i];
    __builtin_prefetch(samples.inputs + source * inputs);
    __builtin_prefetch(samples.inputs + source * inputs + inputs - 1);
    __builtin_prefetch(samples.answers + source * net.answer_count);
  }
}

// Copies sample `sources[i]` into row i of the slice.
template <class T>
void gather(const NetView<T>& net, SamplesView<T> samples, Slice slice, const RowNumbers& sources) {
  const RowBuffer<T> rows = net.layers[0].in;
  const int inputs = net.layers[0].inputs;
  for (std::size_t i = 0; i < slice.rows; ++i) {
    copy_row(rows.row(slice.first + i), samples.inputs + std::size_t{sources[i]} * inputs, inputs);
  }
  if (samples.answers == nullptr) return;
  const std::size_t answers = net.answer_count;
  for (std::size_t j = 0; j < answers; ++j) {
    T* const to = net.answers.row(j) + slice.first;
    for (std::size_t i = 0; i < slice.rows; ++i) to[i] = samples.answers[sources[i] * answers + j];
  }
  // The rest of the last vector has no weight.
  for (std::size_t row = slice.end(); row % lanes<T> != 0; ++row) net.answers.row(answers - 1)[row] = 0;
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
