// Samples, row lists and rules on a GPU. Each goes there once, however many nets read it.
#pragma once

#include <map>

#include "mlp/cuda/arguments.hpp"
#include "mlp/feed.hpp"
#include "runtime/cuda/gpu.hpp"

namespace kernfit::mlp::gpu {

// With the rules of the padding, which give zeros.
template <class Real>
cuda::Memory upload_inputs(const cuda::Stream& stream, Rules<Real> inputs) {
  inputs.resize(padded(static_cast<int>(inputs.size())));
  return stream.upload<ColumnRule<Real>>(inputs);
}

template <class Real>
class ResidentFeeds {
 public:
  // Any stream may read them after `wait`.
  ByPart<RowSource<Real>> add(const Feed<Real>& feed) {
    cuda::Memory& inputs = copies_[&feed.inputs];
    if (!inputs) inputs = upload_inputs(stream_, feed.inputs);
    ByPart<RowSource<Real>> sources;
    std::ranges::transform(feed.parts.items, sources.items.begin(), [&](const SampleRows<Real>& part) {
      if (part.size() == 0) return RowSource<Real>{};
      const Samples<Real>& samples = *part.samples;
      return RowSource<Real>{.samples = features_of(samples),
                             .width = samples.feature_width(),
                             .count = static_cast<u32>(part.size()),
                             .answer_samples = copy_of(samples.values),
                             .answer_width = samples.width,
                             .rows = part.has_every_row() ? nullptr : copy_of(*part.rows),
                             .inputs = cuda::as<ColumnRule<Real>>(inputs),
                             .answers = copy_of(feed.answers),
                             .class_weights = feed.class_weights.empty() ? nullptr : copy_of(feed.class_weights)};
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
    if (samples.lent.start == nullptr) return copy_of(samples.values);
    return samples.lent.is_on_gpu ? samples.lent.start : copy_of(&samples.lent, samples.features());
  }

  cuda::Stream stream_;
  // By the address of the host's vector.
  std::map<const void*, cuda::Memory> copies_;
};

}  // namespace kernfit::mlp::gpu
