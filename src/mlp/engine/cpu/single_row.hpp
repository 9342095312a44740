// A training step on one row. There is no gradient to sum, so each weight is updated as the backward pass goes by.
#pragma once

#include "mlp/engine/cpu/gather.hpp"
#include "mlp/engine/cpu/loss.hpp"
#include "mlp/engine/cpu/update.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

template <class T>
class SingleRow {
  using V = Vector<T>;
  static constexpr Slice slice{0, 1};

 public:
  explicit SingleRow(const NetView<T>& net) : net_(net), last_(net.layers[net.layer_count - 1]) {}

  // Returns the row's loss. `dropout` may be null.
  KERNFIT_INLINE T forward(const DataPointers<T>& data, u32 sample, const Dropout<T>* dropout) const {
    gather_inputs(net_, data, slice, &sample);
    // The loss is written for a vector of rows. Whole vectors are stored, as a load cannot follow a narrower store at
    // full speed, and only the first lane has weight.
    const int targets = net_.label_count - 1;
    for (int j = 0; j < targets; ++j) V(label_of(data, sample, j, false)).store_aligned(net_.labels.row(j));
    first_lanes<T>(1, V(label_of(data, sample, targets, true))).store_aligned(net_.labels.row(targets));

    for (int index = 0; index + 1 < net_.layer_count; ++index) {
      sum_inputs(net_.layers[index]);
      activate_rows(net_.activation, net_.layers[index], slice, true);
      if (dropout != nullptr) drop_units<T>(net_.layers[index], index, slice, {.dropout = dropout});
    }
    if (!last_.narrow) sum_inputs(last_);
    for (int j = 0; j < last_.outputs; ++j)
      V(last_.narrow ? narrow_logit(j) : last_.out.data[j]).store_aligned(net_.logits.row(j));
    return score(net_, slice);
  }

  template <class Update>
  KERNFIT_INLINE void backward(const Update& updater) const {
    if (last_.narrow) {
      update_narrow(updater);
    } else {
      for (int j = 0; j < last_.outputs; ++j) last_.deltas.data[j] = *net_.logit_deltas.row(j);
    }
    for (int index = net_.layer_count - (last_.narrow ? 2 : 1); index > 0; --index) update_wide<true>(updater, index);
    if (!net_.layers[0].narrow) update_wide<false>(updater, 0);
  }

 private:
  KERNFIT_INLINE void sum_inputs(const Layer<T>& layer) const {
    const int columns = layer.panels.columns;
    for (int column = 0; column < columns; column += row_columns<T>) {
      const RowBuffer<const T> weights{net_.weights + layer.offset + column, static_cast<std::size_t>(columns)};
      multiply_row<T>({.a = layer.in.data,
                       .a_term_step = 1,
                       .b = weights,
                       .terms = static_cast<std::size_t>(layer.inputs),
                       .start = {weights.row(layer.inputs)},
                       .out = {layer.out.data + column}},
                      lesser(row_columns<T>, columns - column));
    }
  }

  KERNFIT_INLINE T narrow_logit(int output) const {
    const int columns = round_up(last_.inputs, lanes<T>);
    const T* const weights = net_.weights + last_.offset;
    V sums(T{0});
    for (int k = 0; k < columns; k += lanes<T>)
      sums = xsimd::fma(load(last_.in.data + k), load(weights + output * columns + k), sums);
    return sum_of_lanes(sums) + weights[last_.outputs * columns + output];
  }

  template <class Update>
  KERNFIT_INLINE void update_narrow(const Update& updater) const {
    const int inputs = last_.inputs;
    const int outputs = last_.outputs;
    const int columns = round_up(inputs, lanes<T>);
    const std::size_t offset = last_.offset;
    const T* const values = last_.in.data;
    const RowBuffer<T> deltas = net_.logit_deltas;
    T* const below = net_.layer_count > 1 ? net_.layers[net_.layer_count - 2].deltas.data : nullptr;
    for (int k = 0; k < columns; k += lanes<T>) {
      const V value = k + lanes<T> <= inputs ? load(values + k) : first_lanes<T>(inputs - k, load(values + k));
      V sums(T{0});
      for (int j = 0; j < outputs; ++j) {
        const V delta(*deltas.row(j));
        sums = xsimd::fma(updater.update(offset + j * columns + k, delta * value, true).before, delta, sums);
      }
      if (below != nullptr) (sums * load(below + k)).store_aligned(below + k);
    }
    alignas(V) T bias_sums[lanes<T>] = {};
    for (int j = 0; j < outputs; ++j) bias_sums[j] = *deltas.row(j);
    updater.update(offset + outputs * columns, load(bias_sums), false);
  }

  template <bool PassesBack, class Update>
  KERNFIT_INLINE void update_wide(const Update& updater, int index) const {
    const Layer<T>& layer = net_.layers[index];
    const int inputs = layer.inputs;
    const int columns = layer.panels.columns;
    const T* const values = layer.in.data;
    const T* const deltas = layer.deltas.data;
    std::size_t at = layer.offset;
    for (int k = 0; k < inputs; ++k, at += columns) {
      const V value(values[k]);
      V sums(T{0});
      for (int j = 0; j < columns; j += lanes<T>) {
        const V delta = load(deltas + j);
        sums = xsimd::fma(updater.update(at + j, value * delta, true).before, delta, sums);
      }
      if constexpr (PassesBack) net_.layers[index - 1].deltas.data[k] *= sum_of_lanes(sums);
    }
    for (int j = 0; j < columns; j += lanes<T>) updater.update(at + j, load(deltas + j), false);
    // The padding still holds slopes.
    for (int k = inputs; PassesBack && k % lanes<T> != 0; ++k) net_.layers[index - 1].deltas.data[k] = 0;
  }

  const NetView<T>& net_;
  const Layer<T>& last_;
};

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
