// GPU memory that is borrowed and given back in the order of a stream.
#pragma once

#include <functional>

#include "kernfit/device.hpp"
#include "runtime/cuda/gpu.hpp"

struct CUmemPoolHandle_st;

namespace kernfit::cuda {

// The work queued before its end may still use it. It must end while its GPU is current.
using PooledMemory = std::unique_ptr<char, std::function<void(char*)>>;

// It lasts until the process ends. On a GPU without pools, such as many virtual ones, each block is allocated afresh,
// and giving it back waits for the stream.
class MemoryPool {
 public:
  // Up to `kept_bytes` stay with the pool when nothing is borrowed.
  MemoryPool(const GpuInfo& gpu, std::size_t kept_bytes);

  PooledMemory borrow(const Stream& stream, std::size_t bytes) const;

 private:
  CUmemPoolHandle_st* pool_ = nullptr;
};

}  // namespace kernfit::cuda
