// Gradients and the optimiser. Threads share out the weights here, not the rows, so no gradients need merging and the
// bits do not depend on the thread count. Each tile of the gradient is applied while it is still in the first cache.
#pragma once

#include "mlp/cpu/product.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

// One pass of a batch. The first starts the gradient from zero, and the last applies it.
template <class T>
struct GradientPass {
  Rule rule;
  const Updater<Vector<T>>& optimizer;
  std::size_t rows;
  bool is_first;
  bool is_last;
};

// Updates the vector of weights at `at`.
template <Rule rule, class T>
KERNFIT_INLINE void update_vector(const Updater<Vector<T>>& optimizer, T* weights, T* firsts, T* seconds,
                                  std::size_t at, Vector<T> gradient, bool penalised) {
  Vector<T> weight = load(weights + at);
  Vector<T> first = moment_count(rule) > 0 ? load(firsts + at) : weight;
  Vector<T> second = moment_count(rule) > 1 ? load(seconds + at) : weight;
  optimizer.update(rule, penalised, gradient, weight, first, second);
  weight.store_aligned(weights + at);
  if constexpr (moment_count(rule) > 0) first.store_aligned(firsts + at);
  if constexpr (moment_count(rule) > 1) second.store_aligned(seconds + at);
}

// Calls `action.template operator()<rule>()`.
template <class Action>
KERNFIT_INLINE auto with_rule(Rule rule, const Action& action) {
  if (rule == Rule::adam) return action.template operator()<Rule::adam>();
  if (rule == Rule::sgd) return action.template operator()<Rule::sgd>();
  if (rule == Rule::momentum) return action.template operator()<Rule::momentum>();
  return action.template operator()<Rule::nesterov>();
}

// Applies `count` sums to the weights from `offset` on, of which the first `penalised` are not biases.
template <class T>
[[gnu::flatten]] void apply(const NetView<T>& net, const GradientPass<T>& pass, std::size_t offset, const T* sums,
                            int count, int penalised) {
  with_rule(pass.rule, [&]<Rule rule>() {
    const Updater<Vector<T>> optimizer = pass.optimizer;
    T* const weights = net.weights + offset;
    T* const firsts = net.first_moments + offset;
    T* const seconds = net.second_moments + offset;
    for (int at = 0; at < count; at += lanes<T>) {
      update_vector<rule>(optimizer, weights, firsts, seconds, at, load(sums + at), at < penalised);
    }
  });
}

template <class T>
void prefetch_state(const NetView<T>& net, std::size_t offset, int count) {
  for (int at = 0; at < count; at += 64 / sizeof(T)) {
    __builtin_prefetch(net.weights + offset + at, 1);
    __builtin_prefetch(net.first_moments + offset + at, 1);
    __builtin_prefetch(net.second_moments + offset + at, 1);
  }
}

// A thread's unit of work is this many rows of one panel: whole tiles, and whole cache lines once transposed.
constexpr int block_rows = 48;

template <class T>
void transpose_block(const Layer<T>& layer, const T* panel, int column, int first_input) {
  const int width = layer.panels.width(column);
  const int outputs = lesser(width, layer.outputs - column);
  const int end = lesser(first_input + block_rows, layer.inputs);
  for (int input = first_input; input < end; input += lanes<T>) {
    const int count = lesser(lanes<T>, end - input);
    const int stride = layer.transposed_panels.width(input / panel_columns<T> * panel_columns<T>);
    T* const to = layer.transposed + layer.transposed_panels.at(column, input);
    for (int output = 0; output < outputs; ++output) {
      for (int lane = 0; lane < count; ++lane) to[output * stride + lane] = panel[(input + lane) * width + output];
    }
  }
}

template <class T>
void update_block(const NetView<T>& net, const Layer<T>& layer, const GradientPass<T>& pass, int column,
                  int first_input) {
  const std::size_t width = layer.panels.width(column);
  const std::size_t panel = layer.offset + layer.panels.panel(column);
  const int end = lesser(first_input + block_rows, layer.inputs + 1);
  alignas(Vector<T>) T sums[tile_rows * panel_columns<T>];
  for (int input = first_input; input < end; input += tile_rows) {
    const int rows = lesser(tile_rows, end - input);
    const std::size_t offset = panel + input * width;
    if (pass.is_last) prefetch_state(net, offset, rows * width);
    multiply<T>({.a = layer.in.data + input,
                 .a_row_step = 1,
                 .a_term_step = layer.in.stride,
                 .b = {layer.deltas.data + column, layer.deltas.stride},
                 .terms = pass.rows,
                 .start = {pass.is_first ? nullptr : net.gradient + offset, width},
                 .out = {pass.is_last ? sums : net.gradient + offset, width}},
                rows, width);
    if (pass.is_last) apply(net, pass, offset, sums, rows * width, lesser(rows, layer.inputs - input) * width);
  }
  if (pass.is_last && layer.transposed != nullptr) transpose_block(layer, net.weights + panel, column, first_input);
}

template <class T>
void update_wide(const NetView<T>& net, const Layer<T>& layer, const GradientPass<T>& pass, const TeamMember& member) {
  const int blocks_per_panel = divide_up(layer.inputs + 1, block_rows);
  const IndexRange mine = member.share(divide_up(layer.panels.columns, panel_columns<T>) * blocks_per_panel);
  for (auto block = static_cast<int>(mine.begin); block < static_cast<int>(mine.end); ++block) {
    update_block(net, layer, pass, block / blocks_per_panel * panel_columns<T>, block % blocks_per_panel * block_rows);
  }
}

template <class T>
void update_narrow_biases(const NetView<T>& net, const Layer<T>& layer, const GradientPass<T>& pass,
                          std::size_t offset) {
  T* const sums = net.gradient + offset;
  for (int output = 0; output < layer.outputs; ++output) {
    T sum = pass.is_first ? 0 : sums[output];
    for (std::size_t row = 0; row < pass.rows; ++row) sum += net.logit_deltas.row(output)[row];
    sums[output] = sum;
  }
  if (pass.is_last) apply(net, pass, offset, sums, lanes<T>, 0);
}

template <class T>
void update_narrow(const NetView<T>& net, const Layer<T>& layer, const GradientPass<T>& pass,
                   const TeamMember& member) {
  constexpr int block_columns = row_vectors * lanes<T>;
  const int columns = round_up(layer.inputs, lanes<T>);
  const IndexRange mine = member.share(columns, block_columns);
  for (auto column = static_cast<int>(mine.begin); column < static_cast<int>(mine.end); column += block_columns) {
    const int width = lesser(block_columns, columns - column);
    for (int output = 0; output < layer.outputs; ++output) {
      const std::size_t offset = layer.offset + output * columns + column;
      T* const sums = net.gradient + offset;
      multiply_row<T>({.a = net.logit_deltas.row(output),
                       .a_term_step = 1,
                       .b = {layer.in.data + column, layer.in.stride},
                       .terms = pass.rows,
                       .start = {pass.is_first ? nullptr : sums},
                       .out = {sums}},
                      width);
      if (!pass.is_last) continue;
      // The inputs' padding is not zero, and the weights that meet it must stay so.
      for (int padding = layer.inputs - column; padding < width; ++padding) sums[padding] = 0;
      apply(net, pass, offset, sums, width, width);
    }
  }
  if (member.rank == 0) update_narrow_biases(net, layer, pass, layer.offset + layer.outputs * columns);
}

template <class T>
void update(const NetView<T>& net, const GradientPass<T>& pass, const TeamMember& member) {
  for (int index = net.layer_count - 1; index >= 0; --index) {
    const Layer<T>& layer = net.layers[index];
    layer.narrow ? update_narrow(net, layer, pass, member) : update_wide(net, layer, pass, member);
  }
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
