// A layer whose weights are read where the caller keeps them, row-major and unpadded.
#pragma once

#include "mlp/engine/cpu/passes.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

// Over whole vectors of columns, whatever their number.
template <class T>
void multiply_wide(Product<T> product, std::size_t rows, int columns) {
  const int width = rows == 1 ? row_columns<T> : panel_columns<T>;
  for (int column = 0; column < columns; column += width) {
    const int taken = lesser(width, columns - column);
    rows == 1 ? multiply_row(product, taken) : multiply(product, rows, taken);
    if (taken < width) break;
    product.b.data += width;
    product.start.data += width;
    product.out.data += width;
  }
}

// The last vector of a row of weights runs on into the next row, which only spoils the padding of `out`. The rows whose
// vector would run past the array are read from a copy.
template <class T>
void sum_dense_rows(const BorrowedLayer<T>& layer, const InPlacePass<T>& pass) {
  const std::size_t outputs = layer.outputs;
  const int columns = round_up(layer.outputs, lanes<T>);
  const std::size_t copied = lesser<std::size_t>(layer.inputs, divide_up(columns - outputs, outputs));
  const std::size_t direct = layer.inputs - copied;
  T* const biases = pass.scratch;
  T* const last_rows = pass.scratch + columns;
  for (std::size_t at = 0; at < outputs; ++at) biases[at] = layer.biases[at];
  for (std::size_t at = 0; at < copied * outputs; ++at) last_rows[at] = layer.weights[direct * outputs + at];

  Product<T> product{.a = pass.in.data,
                     .a_row_step = pass.in.stride,
                     .a_term_step = 1,
                     .b = {layer.weights, outputs},
                     .start = {biases, 0},
                     .out = pass.out};
  // Rows a power of two apart fall into few of the cache's sets, which hold about this many.
  constexpr std::size_t terms_at_once = 64;
  for (std::size_t done = 0; done < direct; done += terms_at_once) {
    product.terms = lesser(terms_at_once, direct - done);
    multiply_wide(product, pass.rows, columns);
    product.a += product.terms;
    product.b.data += product.terms * outputs;
    product.start = {pass.out.data, pass.out.stride};
  }
  product.b.data = last_rows;
  product.terms = copied;
  if (copied > 0) multiply_wide(product, pass.rows, columns);
}

template <class T>
void sum_sparse_rows(const BorrowedLayer<T>& layer, const InPlacePass<T>& pass) {
  const std::size_t outputs = layer.outputs;
  for (std::size_t row = 0; row < pass.rows; ++row) {
    const SparseRow<T>& entries = pass.sparse_in[row];
    T* __restrict const sums = pass.out.row(row);
    for (std::size_t output = 0; output < outputs; ++output) sums[output] = layer.biases[output];
    for (std::size_t at = 0; at < entries.count; ++at) {
      const T* const weights = layer.weights + entries.columns[at] * outputs;
      const T value = entries.values[at];
      for (std::size_t output = 0; output < outputs; ++output) sums[output] += value * weights[output];
    }
  }
}

template <class T>
void apply_in_place(const BorrowedLayer<T>& layer, const InPlacePass<T>& pass) {
  pass.sparse_in != nullptr ? sum_sparse_rows(layer, pass) : sum_dense_rows(layer, pass);
  if (pass.activation == Activation::identity) return;
  activate_rows<T>(pass.activation, {.outputs = layer.outputs, .out = pass.out}, {0, pass.rows}, false);
}

// Half of the inputs are often 0. The others go four at a time, which spares most of the stores.
template <class T>
void sum_in_f64(const BorrowedLayer<T>& layer, const double* inputs, double* __restrict sums) {
  constexpr int at_once = 4;
  constexpr int listed = 64;
  const std::size_t outputs = layer.outputs;
  for (int first = 0; first < layer.inputs; first += listed) {
    double values[listed + at_once];
    const T* rows[listed + at_once];
    int count = 0;
    for (int input = first; input < lesser(layer.inputs, first + listed); ++input) {
      values[count] = inputs[input];
      rows[count] = layer.weights + input * outputs;
      count += inputs[input] != 0 ? 1 : 0;
    }
    for (; count % at_once != 0; ++count) {
      values[count] = 0;
      rows[count] = layer.weights;
    }
    for (int at = 0; at < count; at += at_once) {
      for (std::size_t output = 0; output < outputs; ++output) {
        double sum = sums[output];
        for (int term = at; term < at + at_once; ++term) sum += values[term] * rows[term][output];
        sums[output] = sum;
      }
    }
  }
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
