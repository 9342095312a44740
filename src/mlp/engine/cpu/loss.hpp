// The loss and its derivative, for a vector of rows at a time.
#pragma once

#include "mlp/engine/cpu/passes.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

// A row without weight adds nothing, even if its numbers are not finite. Padding rows rely on that.
template <class T>
KERNFIT_INLINE Vector<T> weighted(Vector<T> value, Vector<T> weight) {
  return where_positive<T>(weight, value * weight);
}

template <class T>
Vector<T> score_softmax(const NetView<T>& net, int classes, std::size_t first, Vector<T> weight) {
  using V = Vector<T>;
  const V truth = load(net.labels.row(0) + first);
  V highest = load(net.logits.row(0) + first);
  for (int label = 1; label < classes; ++label) highest = xsimd::max(highest, load(net.logits.row(label) + first));

  V total(T{0});
  V true_logit(T{0});
  for (int label = 0; label < classes; ++label) {
    const V logit = load(net.logits.row(label) + first) - highest;
    const V share = Math<V>::exp(logit);
    share.store_aligned(net.logit_deltas.row(label) + first);
    total += share;
    true_logit = xsimd::select(truth == V(static_cast<T>(label)), logit, true_logit);
  }

  const V per_total = T{1} / total;
  for (int label = 0; label < classes; ++label) {
    T* const delta = net.logit_deltas.row(label) + first;
    const V expected = xsimd::select(truth == V(static_cast<T>(label)), V(T{1}), V(T{0}));
    weighted(load(delta) * per_total - expected, weight).store_aligned(delta);
  }
  return xsimd::log(total) - true_logit;
}

template <class T>
KERNFIT_INLINE Vector<T> score_outputs(const NetView<T>& net, int outputs, std::size_t first, Vector<T> weight) {
  Vector<T> total(T{0});
  for (int output = 0; output < outputs; ++output) {
    const Sloped<Vector<T>> loss =
        output_loss(net.objective, net.output_activation, load(net.logits.row(output) + first),
                    load(net.labels.row(output) + first));
    weighted(loss.slope, weight).store_aligned(net.logit_deltas.row(output) + first);
    total += loss.value;
  }
  return total;
}

// Fills `net.logit_deltas`, and returns the slice's weighted loss.
template <class T>
[[gnu::flatten]] T score(const NetView<T>& net, Slice slice) {
  const int outputs = net.layers[net.layer_count - 1].outputs;
  Vector<T> total(T{0});
  for (std::size_t first = slice.first; first < slice.end(); first += lanes<T>) {
    const Vector<T> weight = load(net.labels.row(net.label_count - 1) + first);
    total += weighted(net.objective == Objective::softmax ? score_softmax(net, outputs, first, weight)
                                                          : score_outputs(net, outputs, first, weight),
                      weight);
  }
  return sum_of_lanes(total);
}

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
