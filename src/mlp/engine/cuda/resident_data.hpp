// Samples, row lists and rules on a GPU. Each goes there once, however many nets read it.
#pragma once

#include <map>

#include "mlp/engine/cuda/arguments.hpp"
#include "mlp/engine/data_view.hpp"
#include "runtime/cuda/gpu.hpp"

namespace kernfit::mlp::gpu {

// With the rules of the padding, which give zeros.
template <class Real>
cuda::Memory upload_inputs(const cuda::Stream& stream, Rules<Real> inputs) {
  inputs.resize(padded(static_cast<int>(inputs.size())));
  return stream.upload<ColumnRule<Real>>(inputs);
}

template <class Real>
class ResidentData {
 public:
  // Any stream may read them after `wait`.
  ByPart<RowSource<Real>> add(const DataView<Real>& data) {
    cuda::Memory& inputs = copies_[&data.inputs];
    if (!inputs) inputs = upload_inputs(stream_, data.inputs);
    ByPart<RowSource<Real>> sources;
    std::ranges::transform(data.parts.items, sources.items.begin(), [&](const SampleRows<Real>& part) {
      if (part.size() == 0) return RowSource<Real>{};
      const Samples<Real>& samples = *part.samples;
      return RowSource<Real>{.samples = features_of(samples),
                             .width = samples.feature_width(),
                             .count = static_cast<u32>(part.size()),
                             .label_samples = copy_of(samples.values),
                             .label_width = samples.width,
                             .rows = part.has_every_row() ? nullptr : copy_of(*part.rows),
                             .inputs = cuda::as<ColumnRule<Real>>(inputs),
                             .labels = copy_of(data.labels),
                             .class_weights = data.class_weights.empty() ? nullptr : copy_of(data.class_weights)};
    });
    return sources;
  }

  void wait() const { stream_.wait(); }

 private:
  template <class T>
  const T* copy_of(const std::vector<T>& items) {
    return copy_of<T>(&items, items);
  }
  template <class T>
  const T* copy_of(const void* key, std::span<const T> items) {
    cuda::Memory& copy = copies_[key];
    if (!copy) copy = stream_.upload<T>(items);
    return cuda::as<T>(copy);
  }
  const Real* features_of(const Samples<Real>& samples) {
    if (samples.borrowed.start == nullptr) return copy_of(samples.values);
    return samples.borrowed.is_on_gpu ? samples.borrowed.start : copy_of(&samples.borrowed, samples.features());
  }

  cuda::Stream stream_;
  // By the address of the host's vector.
  std::map<const void*, cuda::Memory> copies_;
};

}  // namespace kernfit::mlp::gpu
