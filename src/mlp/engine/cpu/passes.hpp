// The forward and backward passes over one thread's slice of rows.
#pragma once

#include "mlp/engine/cpu/product.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

// Rows of the net's buffers. `first` is a whole number of vectors.
struct Slice {
  std::size_t first = 0;
  std::size_t rows = 0;

  std::size_t end() const { return first + rows; }
};

// How the hidden layers behave in one pass.
template <class T>
struct PassMode {
  bool training = false;
  // Null without dropout.
  const Dropout<T>* dropout = nullptr;
  // The place in the batch of the slice's first row.
  std::size_t batch_row = 0;
  // The team has already run `sum_hidden_inputs` for the first layer.
  bool has_first_sums = false;
};

// ReLU's slope can be read off its output, so it runs inside the product and stores nothing more.
template <class T>
bool is_plain_relu(const NetView<T>& net, const PassMode<T>& mode) {
  return net.activation == Activation::relu && mode.dropout == nullptr;
}

template <Finish finish, class T>
void sum_inputs(const NetView<T>& net, const Layer<T>& layer, Slice slice, const TeamMember& member = {}) {
  const IndexRange mine = member.share(layer.panels.columns, panel_columns<T>);
  for (auto column = static_cast<int>(mine.begin); column < static_cast<int>(mine.end); column += panel_columns<T>) {
    const RowBuffer<const T> weights{net.weights + layer.offset + layer.panels.at(0, column),
                                     layer.panels.stride(column)};
    multiply<finish, T>({.a = layer.in.row(slice.first),
                         .a_row_step = layer.in.stride,
                         .a_term_step = 1,
                         .b = weights,
                         .terms = static_cast<std::size_t>(layer.inputs),
                         .start = {weights.row(layer.inputs), 0},
                         .out = {layer.out.row(slice.first) + column, layer.out.stride}},
                        slice.rows, lesser(panel_columns<T>, layer.panels.columns - column));
  }
}

// For this member's share of the layer's columns.
template <class T>
void sum_hidden_inputs(const NetView<T>& net, const Layer<T>& layer, Slice slice, const PassMode<T>& mode,
                       const TeamMember& member = {}) {
  (is_plain_relu(net, mode) ? sum_inputs<Finish::relu, T> : sum_inputs<Finish::store, T>)(net, layer, slice, member);
}

// Dot products for a vector's worth of rows at a time. Rows past the slice's end give logits that nothing uses.
template <class T>
void sum_inputs_narrow(const NetView<T>& net, const Layer<T>& layer, Slice slice) {
  const int columns = round_up(layer.inputs, lanes<T>);
  const T* biases = net.weights + layer.offset + layer.outputs * columns;
  for (std::size_t first = slice.first; first < slice.end(); first += lanes<T>) {
    for (int output = 0; output < layer.outputs; ++output) {
      const T* weights = net.weights + layer.offset + output * columns;
      Vector<T> sums[lanes<T>];
      for (Vector<T>& sum : sums) sum = T{0};
      for (int column = 0; column < columns; column += lanes<T>) {
#pragma GCC unroll 16
        for (int row = 0; row < lanes<T>; ++row) {
          sums[row] = xsimd::fma(load(layer.in.row(first + row) + column), load(weights + column), sums[row]);
        }
      }
      // Not xsimd::haddp, which mixes up its lanes on AVX-512 in xsimd 8.
      T* const logits = net.logits.row(output) + first;
#pragma GCC unroll 16
      for (int row = 0; row < lanes<T>; ++row) logits[row] = sum_of_lanes(sums[row]) + biases[output];
    }
  }
}

template <class T>
[[gnu::flatten]] void activate_rows(Activation activation, const Layer<T>& layer, Slice slice, bool keep_slopes) {
  const int outputs = layer.outputs;
  with_constant<activation_count>(static_cast<int>(activation) + 1, [&](auto number) {
    for (std::size_t row = slice.first; row < slice.end(); ++row) {
      T* const values = layer.out.row(row);
      T* const slopes = keep_slopes ? layer.deltas.row(row) : nullptr;
      for (int column = 0; column < outputs; column += lanes<T>) {
        const Sloped<Vector<T>> unit = activate(static_cast<Activation>(number.value - 1), load(values + column));
        unit.value.store_aligned(values + column);
        if (keep_slopes) unit.slope.store_aligned(slopes + column);
      }
    }
  });
}

template <class T>
void drop_units(const Layer<T>& layer, int index, Slice slice, const PassMode<T>& mode) {
  const Dropout<T> dropout = *mode.dropout;
  const int columns = layer.panels.columns;
  for (std::size_t row = slice.first; row < slice.end(); ++row) {
    const u32 key = dropout.row_key(index, mode.batch_row + row - slice.first);
    T* __restrict const values = layer.out.row(row);
    T* __restrict const slopes = layer.deltas.row(row);
    for (int unit = 0; unit < columns; ++unit) {
      const T factor = dropout.factor(key, unit);
      values[unit] *= factor;
      slopes[unit] *= factor;
    }
  }
}

// From the first layer's `in` to `net.logits`.
template <class T>
void forward(const NetView<T>& net, Slice slice, const PassMode<T>& mode) {
  const bool plain_relu = is_plain_relu(net, mode);
  for (int index = 0; index + 1 < net.layer_count; ++index) {
    const Layer<T>& layer = net.layers[index];
    if (index > 0 || !mode.has_first_sums) sum_hidden_inputs(net, layer, slice, mode);
    if (!plain_relu) activate_rows(net.activation, layer, slice, mode.training);
    if (mode.dropout != nullptr) drop_units(layer, index, slice, mode);
    if (net.layers[index + 1].narrow || layer.outputs == layer.panels.columns) continue;
    // The last vector's padding has overwritten the column of ones.
    for (std::size_t row = slice.first; row < slice.end(); ++row) layer.out.row(row)[layer.outputs] = 1;
  }
  const Layer<T>& last = net.layers[net.layer_count - 1];
  if (last.narrow) return sum_inputs_narrow(net, last, slice);
  sum_inputs<Finish::store>(net, last, slice);
  for (std::size_t row = slice.first; row < slice.end(); ++row) {
    for (int output = 0; output < last.outputs; ++output) net.logits.row(output)[row] = last.out.row(row)[output];
  }
}

// Back from a single output to ReLU units. As a product it would have one term, and be all overhead.
template <int Vectors, class T>
KERNFIT_INLINE void spread_deltas(const T* logit_deltas, const T* weights, const Layer<T>& below, Slice slice,
                                  int column) {
  Tile<T, 1, Vectors> tile;
  tile.for_each([&](Vector<T>& weight, int, int at) { weight = load(weights + column + at); });
  const std::size_t stride = below.out.stride;
  const T* values = below.out.row(slice.first) + column;
  T* deltas = below.deltas.row(slice.first) + column;
  for (std::size_t row = slice.first; row < slice.end(); ++row, values += stride, deltas += stride) {
    const Vector<T> delta(logit_deltas[row]);
    tile.for_each([&](Vector<T>& weight, int, int at) {
      where_positive<T>(load(values + at), weight * delta).store_aligned(deltas + at);
    });
  }
}

template <class T>
[[gnu::flatten]] void backward_from_one_output(const NetView<T>& net, const Layer<T>& last, const Layer<T>& below,
                                               Slice slice) {
  for (int column = 0; column < below.panels.columns; column += row_columns<T>) {
    with_constant<row_columns<T> / lanes<T>>(
        lesser(row_columns<T>, below.panels.columns - column) / lanes<T>, [&](auto vectors) {
          spread_deltas<vectors.value>(net.logit_deltas.data, net.weights + last.offset, below, slice, column);
        });
  }
}

// From `net.logit_deltas` to every layer's `deltas`.
template <class T>
void backward(const NetView<T>& net, Slice slice, const PassMode<T>& mode) {
  if (const Layer<T>& last = net.layers[net.layer_count - 1]; !last.narrow) {
    for (std::size_t row = slice.first; row < slice.end(); ++row) {
      T* const deltas = last.deltas.row(row);
      for (int output = 0; output < last.outputs; ++output) deltas[output] = net.logit_deltas.row(output)[row];
    }
  }
  const bool plain_relu = is_plain_relu(net, mode);
  for (int index = net.layer_count - 1; index > 0; --index) {
    const Layer<T>& layer = net.layers[index];
    const Layer<T>& below = net.layers[index - 1];
    if (layer.narrow && layer.outputs == 1 && plain_relu) {
      backward_from_one_output(net, layer, below, slice);
      continue;
    }
    Product<T> product{.a = layer.narrow ? net.logit_deltas.data + slice.first : layer.deltas.row(slice.first),
                       .a_row_step = layer.narrow ? 1 : layer.deltas.stride,
                       .a_term_step = layer.narrow ? net.logit_deltas.stride : 1,
                       .terms = static_cast<std::size_t>(layer.outputs)};
    const std::size_t columns = below.panels.columns;
    for (int column = 0; column < below.panels.columns; column += panel_columns<T>) {
      const std::size_t width = below.panels.width(column);
      product.b = layer.narrow ? RowBuffer<const T>{net.weights + layer.offset + column, columns}
                               : RowBuffer<const T>{layer.transposed + layer.transposed_panels.panel(column), width};
      product.out = {below.deltas.row(slice.first) + column, below.deltas.stride};
      product.gate = below.out.row(slice.first) + column;
      plain_relu ? multiply<Finish::gate_by_sign>(product, slice.rows, width)
                 : multiply<Finish::multiply>(product, slice.rows, width);
    }
  }
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
