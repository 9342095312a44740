#include "mlp/engine/cpu/workspace.hpp"

#include <algorithm>

namespace kernfit::mlp::cpu {

template <class T>
Workspace<T>::Workspace(const Architecture& net, const Weights& weights, const Kernels<T>& kernels,
                        const WorkShape& shape)
    : net_(net), lanes_(kernels.lanes) {
  const std::size_t rows = slice_rows * shape.slices;
  lay_out_layers(kernels.panel_columns, rows, shape);
  const std::size_t state_count = shape.for_training ? weight_count_ : 0;
  view_ = {.layers = layers_.data(),
           .layer_count = net.layers(),
           .activation = net.activation,
           .output_activation = net.output_activation,
           .objective = net.objective,
           .label_count = net.labels(),
           .weights = allocate(weight_count_),
           .first_moments = allocate(state_count),
           .second_moments = allocate(state_count),
           .gradients = allocate_rows(shape.sharing == Sharing::rows ? 3 : 1, state_count),
           .sharing = shape.sharing,
           .logits = allocate_rows(net.outputs(), rows),
           .logit_deltas = allocate_rows(net.outputs(), rows),
           .labels = allocate_rows(net.labels(), rows)};
  write(Field::weights, weights);
}

template <class T>
void Workspace<T>::copy_state(const Workspace& source) {
  std::copy_n(source.view_.weights, weight_count_, view_.weights);
  std::copy_n(source.view_.first_moments, weight_count_, view_.first_moments);
  std::copy_n(source.view_.second_moments, weight_count_, view_.second_moments);
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    std::copy_n(source.layers_[index].transposed, layers_[index].transposed_panels.size(), layers_[index].transposed);
  }
}

// Calls `visit(place, index, count)` for runs that are contiguous both here, from `place`, and in `Weights`.
template <class T>
template <class Visit>
void Workspace<T>::for_each_run(const Visit& visit) const {
  std::size_t index = 0;
  for (const Layer<T>& layer : layers_) {
    const std::size_t narrow_row = round_up(layer.inputs, lanes_);
    for (int input = 0; input <= layer.inputs; ++input, index += layer.outputs) {
      if (layer.narrow) {
        const bool is_bias = input == layer.inputs;
        for (int output = 0; output < layer.outputs; ++output) {
          visit(layer.offset + (is_bias ? layer.outputs * narrow_row + output : output * narrow_row + input),
                index + output, 1);
        }
        continue;
      }
      const PanelLayout& panels = layer.panels;
      for (int column = 0; column < layer.outputs; column += panels.panel_columns) {
        visit(layer.offset + panels.panel(column) + static_cast<std::size_t>(input) * panels.width(column),
              index + column, std::min(panels.panel_columns, layer.outputs - column));
      }
    }
  }
}

template <class T>
Weights Workspace<T>::read(Field field) const {
  const T* const start = start_of(field);
  Weights values(net_.parameters());
  for_each_run([&](std::size_t place, std::size_t index, int count) {
    for (int at = 0; at < count; ++at) values[index + at] = start[place + at];
  });
  return values;
}

template <class T>
void Workspace<T>::write(Field field, const Weights& values) {
  T* const start = start_of(field);
  // An overflow may have reached the padding.
  std::fill_n(start, weight_count_, 0);
  for_each_run([&](std::size_t place, std::size_t index, int count) {
    for (int at = 0; at < count; ++at) start[place + at] = static_cast<T>(values[index + at]);
  });
  for (int number = 0; field == Field::weights && number < net_.layers(); ++number) {
    const Layer<T>& layer = layers_[number];
    const PanelLayout& panels = layer.transposed_panels;
    for (int first = 0; layer.transposed != nullptr && first < layer.inputs; first += panels.panel_columns) {
      const double* const rows = &values[net_.offset(number) + static_cast<std::size_t>(first) * layer.outputs];
      const int count = std::min(panels.panel_columns, layer.inputs - first);
      T* to = layer.transposed + panels.panel(first);
      for (int output = 0; output < layer.outputs; ++output, to += panels.width(first)) {
        for (int at = 0; at < count; ++at) to[at] = static_cast<T>(rows[at * layer.outputs + output]);
      }
    }
  }
}

template <class T>
T* Workspace<T>::start_of(Field field) const {
  return field == Field::weights         ? view_.weights
         : field == Field::first_moments ? view_.first_moments
                                         : view_.second_moments;
}

template <class T>
T* Workspace<T>::allocate(std::size_t count) {
  return storage_.emplace_back(count).data();
}

// An odd number of cache lines a row spreads a column over all the cache's sets.
template <class T>
RowBuffer<T> Workspace<T>::allocate_rows(std::size_t rows, std::size_t columns) {
  constexpr std::size_t per_line = cache_line_bytes / sizeof(T);
  const std::size_t stride = (divide_up(columns, per_line) | 1U) * per_line;
  return {allocate(rows * stride), stride};
}

template <class T>
void Workspace<T>::lay_out_layers(int panel_columns, std::size_t rows, const WorkShape& shape) {
  const bool for_training = shape.for_training;
  const bool by_rows = shape.sharing == Sharing::single_row;
  RowBuffer<T> in = allocate_rows(rows, net_.inputs() + 1);
  for (int index = 0; index < net_.layers(); ++index) {
    Layer<T> layer{.inputs = net_.sizes[index], .outputs = net_.sizes[index + 1], .offset = weight_count_, .in = in};
    for (std::size_t row = 0; row < rows; ++row) in.row(row)[layer.inputs] = 1;
    layer.narrow = index + 1 == net_.layers() && 2 * layer.outputs <= lanes_;
    if (layer.narrow) {
      weight_count_ += static_cast<std::size_t>(layer.outputs) * round_up(layer.inputs, lanes_) + lanes_;
    } else {
      const int columns = round_up(layer.outputs, lanes_);
      layer.panels = {layer.inputs + 1, columns, by_rows ? columns : panel_columns};
      weight_count_ += round_up(layer.panels.size(), cache_line_bytes / sizeof(T));
      layer.out = in = allocate_rows(rows, layer.outputs + 1);
      if (for_training) layer.deltas = allocate_rows(rows, layer.outputs + 1);
      if (for_training && !by_rows && index > 0) {
        layer.transposed_panels = {layer.outputs, round_up(layer.inputs, lanes_), panel_columns};
        layer.transposed = allocate(layer.transposed_panels.size());
      }
    }
    layers_.push_back(layer);
  }
}

template class Workspace<float>;
template class Workspace<double>;

}  // namespace kernfit::mlp::cpu
