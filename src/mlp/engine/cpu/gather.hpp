// Bringing samples into the net's buffers.
#pragma once

#include <cstring>

#include "mlp/engine/cpu/passes.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

using RowNumbers = u32[slice_rows];

// For less than a vector, where a call to memcpy would cost more than the copy.
template <class T>
KERNFIT_INLINE void copy_short_row(T* to, const T* from, int count) {
  constexpr int piece = 16 / sizeof(T);
  if (count < piece) {
    to[0] = from[0];
    to[count / 2] = from[count / 2];
    to[count - 1] = from[count - 1];
    return;
  }
  for (int next = 0; next < lanes<T>; next += piece) {
    const int at = lesser(next, count - piece);
    std::memcpy(to + at, from + at, 16);
  }
}

// Turns places in the data into rows of the samples. Shuffled rows miss the cache, so all are asked for before any is
// needed.
template <class T>
void find_rows(const DataPointers<T>& data, std::size_t count, RowNumbers& sources) {
  for (std::size_t i = 0; data.rows != nullptr && i < count; ++i) sources[i] = data.rows[sources[i]];
  for (std::size_t i = 0; i < count; ++i) {
    __builtin_prefetch(data.samples + sources[i] * data.width);
    __builtin_prefetch(data.samples + (sources[i] + std::size_t{1}) * data.width - 1);
  }
  if (data.label_samples == data.samples) return;
  for (std::size_t i = 0; i < count; ++i) __builtin_prefetch(data.label_samples + sources[i] * data.label_width);
}

template <class T>
void draw_rows(const DataPointers<T>& data, const RowOrder& order, std::size_t position, std::size_t count,
               RowNumbers& sources) {
  order.fill(position, count, sources);
  find_rows(data, count, sources);
}

// Makes the inputs of the slice's row i from sample `sources[i]`.
template <class T>
KERNFIT_INLINE void gather_inputs(const NetView<T>& net, const DataPointers<T>& data, Slice slice, const u32* sources) {
  const RowBuffer<T> rows = net.layers[0].in;
  const int inputs = net.layers[0].inputs;
  // Inputs in their own order go through their rules straight from the samples, if they fill a vector. The last vector
  // then overlaps the one before it.
  const bool is_direct = data.columns == nullptr && inputs >= lanes<T>;
  for (std::size_t i = 0; !is_direct && i < slice.rows; ++i) {
    T* const to = rows.row(slice.first + i);
    const T* const from = data.samples + sources[i] * data.width;
    if (data.columns == nullptr) {
      copy_short_row(to, from, inputs);
    } else {
      for (int input = 0; input < inputs; ++input) to[input] = from[data.columns[input]];
    }
  }
  const InputRule<const T*>& rules = data.rules;
  for (int next = 0; next < inputs; next += lanes<T>) {
    const int at = is_direct ? lesser(next, inputs - lanes<T>) : next;
    const auto field = [&](const T* values) { return Vector<T>::load_unaligned(values + at); };
    const InputRule<Vector<T>> rule{field(rules.offset), field(rules.gain), field(rules.limit),
                                    field(rules.if_missing)};
    const bool has_categories = xsimd::any(rule.limit < Vector<T>(T{0}));
    T* place = rows.row(slice.first) + at;
    const T* const column = data.samples + at;
    const std::size_t width = data.width;
    for (std::size_t i = 0; i < slice.rows; ++i, place += rows.stride) {
      const Vector<T> value = Vector<T>::load_unaligned(is_direct ? column + sources[i] * width : place);
      (has_categories ? make_input(rule, value) : make_input<false>(rule, value)).store_unaligned(place);
    }
  }
}

template <class T>
KERNFIT_INLINE T label_of(const DataPointers<T>& data, std::size_t sample, int index, bool is_weight) {
  const T* const row = data.label_samples + sample * data.label_width;
  const ColumnRule<T>& from = data.labels[index];
  const T label = (row[from.column] - from.rule.offset) * from.rule.gain;
  if (!is_weight || data.class_weights == nullptr) return label;
  return label * data.class_weights[static_cast<int>(row[data.labels[0].column])];
}

template <class T>
void gather(const NetView<T>& net, const DataPointers<T>& data, Slice slice, const RowNumbers& sources) {
  gather_inputs(net, data, slice, sources);
  if (data.labels == nullptr) return;
  for (int j = 0; j < net.label_count; ++j) {
    T* __restrict const to = net.labels.row(j) + slice.first;
    for (std::size_t i = 0; i < slice.rows; ++i) to[i] = label_of(data, sources[i], j, j + 1 == net.label_count);
  }
  // The rest of the last vector has no weight.
  for (std::size_t row = slice.end(); row % lanes<T> != 0; ++row) net.labels.row(net.label_count - 1)[row] = 0;
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
