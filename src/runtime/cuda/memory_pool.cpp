#include "runtime/cuda/memory_pool.hpp"

#include <cstdint>

#include "runtime/cuda/check.hpp"

namespace kernfit::cuda {

MemoryPool::MemoryPool(const GpuInfo& gpu, std::size_t kept_bytes) {
  if (!gpu.has_memory_pools) return;
  cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned};
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = gpu.index;
  check(cudaMemPoolCreate(&pool_, &properties), "create a memory pool");
  std::uint64_t kept = kept_bytes;
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept), "set up a memory pool");
}

PooledMemory MemoryPool::borrow(const Stream& stream, std::size_t bytes) const {
  void* address = nullptr;
  if (pool_ != nullptr) {
    check_allocation(cudaMallocFromPoolAsync(&address, bytes, pool_, stream.handle()), bytes);
    return {static_cast<char*>(address),
            [queue = stream.handle()](char* memory) { drop_error(cudaFreeAsync(memory, queue)); }};
  }
  check_allocation(cudaMalloc(&address, bytes), bytes);
  return {static_cast<char*>(address), [queue = stream.handle()](char* memory) {
            drop_error(cudaStreamSynchronize(queue));
            drop_error(cudaFree(memory));
          }};
}

}  // namespace kernfit::cuda
