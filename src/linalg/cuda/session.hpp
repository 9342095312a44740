// One call's hold on a GPU and a stream. Kernels, the workspace and cuBLAS are kept from call to call.
#pragma once

#include "linalg/blas_call.hpp"
#include "linalg/cuda/programs.hpp"
#include "runtime/cuda/memory_pool.hpp"

namespace kernfit::linalg::gpu {

// No call takes more workspace than this, and no more is kept between calls.
constexpr std::size_t most_workspace_bytes = std::size_t{1} << 30;

struct Resources;

using Workspace = cuda::PooledMemory;

// c = aᵀ b in int8 with int32 sums, stored by columns as cuBLAS has it.
struct ByteProduct {
  const signed char* a;
  const signed char* b;
  int* c;
  int rows;
  int columns;
  int depth;
  int a_pitch;
  int b_pitch;
  // The inputs of each batch lie `depth` further along the same lines, and the results one after another.
  int batches;
};

class Session {
 public:
  explicit Session(GpuQueue queue);

  const GpuInfo& gpu() const;
  const cuda::Stream& stream() const { return stream_; }

  template <class Arguments>
  void run(const KernelKey& key, i64 blocks, const Arguments& arguments) const {
    stream_.run(kernel(key, blocks), arguments);
  }

  // How many blocks the whole GPU runs at once.
  i64 blocks_in_a_wave(const KernelKey& key) const { return gpu().multiprocessors * kernel(key, 1).resident_blocks(); }

  // Throws DeviceError, with the size, if the GPU has no room.
  Workspace borrow(std::size_t bytes) const;

  void multiply(const BlasCall& call) const;
  void multiply(const ByteProduct& product) const;

 private:
  cuda::Kernel kernel(const KernelKey& key, i64 blocks) const;

  Resources& resources_;
  cuda::DeviceScope scope_;
  cuda::Stream stream_;
};

}  // namespace kernfit::linalg::gpu
