// The gradient of a net with one hidden layer of ReLUs and one output, whose passes would be mostly loads and stores.
//
// Row i has inputs x (with a 1 for the bias), the loss's slope d, and a mask m of the units that are on. With first
// weights W and output weights w, and S[k][j] the sum over rows of d x[k] m[j]:
//
//   the gradient of W[k][j] is w[j] S[k][j], and that of w[j] is the sum over k of W[k][j] S[k][j].
//
// So the units' values and deltas need never leave the registers. The masks alone are stored.
#pragma once

#include "mlp/engine/cpu/loss.hpp"
#include "mlp/engine/cpu/update.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

template <class T>
class ShallowNet {
  using V = Vector<T>;

 public:
  explicit ShallowNet(const NetView<T>& net)
      : net_(net),
        hidden_(net.layers[0]),
        output_(net.layers[1]),
        output_weights_(net.weights + output_.offset),
        masks_(hidden_.deltas),
        scaled_inputs_(hidden_.out) {}

  // sums = start + the slice's S and its gradient of the output's bias. A null `start` is zero. Returns the loss.
  T add_slice(Slice slice, const T* start, T* sums) const {
    T loss = 0;
    for (std::size_t first = slice.first; first < slice.end(); first += block_rows, start = sums) {
      const Slice block{first, lesser(block_rows, slice.end() - first)};
      forward(block);
      loss += score(net_, block);
      scale_inputs(block);
      add_sums(block, start, sums);
    }
    return loss;
  }

  // From a batch's sums to its gradient, which may take their place.
  void finish(const T* sums, T* gradient) const {
    const PanelLayout& panels = hidden_.panels;
    for (int column = 0; column < panels.columns; column += lanes<T>) {
      const V weight = load(output_weights_ + column);
      V total(T{0});
      const std::size_t stride = panels.stride(column);
      for (std::size_t row = 0, at = panels.at(0, column); row < std::size_t(panels.rows); ++row, at += stride) {
        const V sum = load(sums + at);
        total = xsimd::fma(load(net_.weights + at), sum, total);
        (sum * weight).store_aligned(gradient + at);
      }
      total.store_aligned(gradient + output_.offset + column);
    }
    load(sums + bias_offset()).store_aligned(gradient + bias_offset());
  }

 private:
  // Whole tiles and whole vectors, whose masks stay in the first cache.
  static constexpr std::size_t block_rows = 48;

  std::size_t bias_offset() const { return output_.offset + hidden_.panels.columns; }

  void forward(Slice block) const {
    V dots[block_rows];
    for (std::size_t row = 0; row < block.rows; ++row) dots[row] = T{0};
    for (int column = 0; column < hidden_.panels.columns; column += panel_columns<T>) {
      const int width = hidden_.panels.width(column);
      const RowBuffer<const T> weights{net_.weights + hidden_.panels.panel(column), static_cast<std::size_t>(width)};
      multiply<Finish::relu_dot, T>({.a = hidden_.in.row(block.first),
                                     .a_row_step = hidden_.in.stride,
                                     .a_term_step = 1,
                                     .b = weights,
                                     .terms = static_cast<std::size_t>(hidden_.inputs),
                                     .start = {weights.row(hidden_.inputs), 0},
                                     .out = {masks_.data + column, masks_.stride},
                                     .dot_weights = output_weights_ + column,
                                     .dots = dots},
                                    block.rows, width);
    }
    T* const logits = net_.logits.data + block.first;
    const T bias = net_.weights[bias_offset()];
    for (std::size_t row = 0; row < block.rows; ++row) logits[row] = sum_of_lanes(dots[row]) + bias;
  }

  void scale_inputs(Slice block) const {
    const T* const slopes = net_.logit_deltas.data + block.first;
    const RowBuffer<T> from{hidden_.in.row(block.first), hidden_.in.stride};
    const RowBuffer<T> to = scaled_inputs_;
    for (int at = 0; at <= hidden_.inputs; at += lanes<T>) {
      for (std::size_t row = 0; row < block.rows; ++row)
        (load(from.row(row) + at) * slopes[row]).store_aligned(to.row(row) + at);
    }
  }

  void add_sums(Slice block, const T* start, T* sums) const {
    const PanelLayout& panels = hidden_.panels;
    for (int column = 0; column < panels.columns; column += panel_columns<T>) {
      const std::size_t at = panels.panel(column);
      const std::size_t width = panels.width(column);
      multiply<Finish::store, T>({.a = scaled_inputs_.data,
                                  .a_row_step = 1,
                                  .a_term_step = scaled_inputs_.stride,
                                  .b = {masks_.data + column, masks_.stride},
                                  .terms = block.rows,
                                  .start = {start != nullptr ? start + at : nullptr, width},
                                  .out = {sums + at, width}},
                                 panels.rows, width);
    }
    V slopes(T{0});
    for (std::size_t row = block.first; row < block.end(); row += lanes<T>)
      slopes += load(net_.logit_deltas.data + row);
    const T before = start != nullptr ? start[bias_offset()] : 0;
    first_lanes<T>(1, V(before + sum_of_lanes(slopes))).store_aligned(sums + bias_offset());
  }

  const NetView<T>& net_;
  const Layer<T>& hidden_;
  const Layer<T>& output_;
  const T* output_weights_;
  // These two borrow the hidden layer's buffers, so there must be no more inputs than units.
  RowBuffer<T> masks_;
  RowBuffer<T> scaled_inputs_;
};

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
