// A row at a time through one hidden layer to one output, without dropout: the textbook net. Its step is so short that
// loop overheads would be half of it, so one pass over the hidden units both applies a step and starts the next.
#pragma once

#include "mlp/engine/cpu/loss.hpp"
#include "mlp/engine/cpu/update.hpp"

namespace kernfit::mlp::cpu::KERNFIT_ISA {

template <class T>
bool is_tiny_net(const NetView<T>& net, const RunSettings& run) {
  // With more inputs a unit's sum is one long chain of additions, and the general path's tiles are faster.
  constexpr int most_inputs = 24;
  return net.layer_count == 2 && net.layers[0].inputs <= most_inputs && net.layers[1].outputs == 1 &&
         run.dropout == 0 && !run.reports_objective;
}

template <class T>
class TinyNet {
  using V = Vector<T>;

 public:
  explicit TinyNet(const NetView<T>& net) : net_(net), hidden_(net.layers[0]) {}

  // Applies the step of the row last scored, if `previous` is its inputs, and takes `inputs` forward.
  template <class Update>
  KERNFIT_INLINE void advance(const Update& updater, const T* previous, const T* inputs) {
    const std::size_t input_count = hidden_.inputs;
    const std::size_t columns = hidden_.panels.columns;
    const std::size_t output_weights = net_.layers[1].offset;
    const Activation activation = net_.activation;
    const T* const weights = net_.weights;
    T* const values = hidden_.out.data;
    T* const slopes = hidden_.deltas.data;
    const V delta = delta_;

    V logit(T{0});
    for (std::size_t unit = 0; unit < columns; unit += lanes<T>) {
      V sum(T{0});
      if (previous != nullptr) {
        const V unit_delta = delta * (updater.update(output_weights + unit, delta * load(values + unit), true).before *
                                      load(slopes + unit));
        sum = updater.update(input_count * columns + unit, unit_delta, false).after;
        for (std::size_t k = 0; k < input_count; ++k) {
          sum = xsimd::fma(V(inputs[k]), updater.update(k * columns + unit, unit_delta * previous[k], true).after, sum);
        }
      } else {
        sum = load(weights + input_count * columns + unit);
        for (std::size_t k = 0; k < input_count; ++k)
          sum = xsimd::fma(V(inputs[k]), load(weights + k * columns + unit), sum);
      }
      const Sloped<V> activated = activate(activation, sum);
      activated.value.store_aligned(values + unit);
      activated.slope.store_aligned(slopes + unit);
      logit = xsimd::fma(activated.value, load(weights + output_weights + unit), logit);
    }
    // Padding must not train the weights that it meets.
    T* const last = values + columns - lanes<T>;
    first_lanes<T>(hidden_.outputs + lanes<T> - columns, load(last)).store_aligned(last);
    if (previous != nullptr) updater.update(output_weights + columns, first_lanes<T>(1, delta), false);
    logit_ = sum_of_lanes(logit + load(weights + output_weights + columns));
  }

  // The weighted loss of the row last taken forward.
  KERNFIT_INLINE T score(T target, T weight) {
    const Sloped<V> loss = output_loss(net_.objective, net_.output_activation, V(logit_), V(target));
    delta_ = weighted<T>(loss.slope, weight);
    return weighted<T>(loss.value, weight).data[0];
  }

 private:
  const NetView<T>& net_;
  const Layer<T>& hidden_;
  T logit_ = 0;
  V delta_ = V(T{0});
};

}  // namespace kernfit::mlp::cpu::KERNFIT_ISA
