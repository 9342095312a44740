#pragma once

#include <algorithm>
#include <utility>

#include "runtime/cuda/gpu.hpp"
#include "runtime/threads.hpp"

namespace kernfit::cuda {

// Room on the GPU, and its twin in pinned memory if that is asked for.
class Mirror {
 public:
  void reserve_on_gpu(const Stream& stream, std::size_t bytes) {
    if (bytes <= device_bytes_) return;
    device_bytes_ = 0;
    device_ = stream.allocate(bytes);
    device_bytes_ = bytes;
  }
  void reserve(const Stream& stream, std::size_t bytes) {
    if (bytes <= host_bytes_) return;
    // Pinning memory is slow, so it is not done for each small rise.
    const std::size_t wanted = std::max(bytes, 2 * std::exchange(host_bytes_, 0));
    reserve_on_gpu(stream, wanted);
    host_ = Stream::allocate_mapped(wanted);
    host_bytes_ = wanted;
  }
  // The stream must be done with what was there.
  template <class T>
  T* upload(const Stream& stream, std::span<const T> items, int threads = 1) {
    reserve(stream, items.size_bytes());
    in_parts(threads, items.size(), (256 << 10) / sizeof(T), [&](IndexRange own) {
      std::copy(items.begin() + own.begin, items.begin() + own.end, host<T>() + own.begin);
    });
    stream.copy(device<T>(), host<T>(), items.size_bytes());
    return device<T>();
  }
  template <class T>
  T* device() const {
    return as<T>(device_);
  }
  template <class T>
  T* host() const {
    return as<T>(host_);
  }

 private:
  std::size_t device_bytes_ = 0;
  std::size_t host_bytes_ = 0;
  Memory device_;
  Memory host_;
};

}  // namespace kernfit::cuda
