#include "runtime/cuda/gpu.hpp"

#include <algorithm>

#include "runtime/cuda/check.hpp"

namespace kernfit::cuda {
namespace {

// For an object made on the current GPU.
template <class Handle, cudaError_t (*Destroy)(Handle)>
Release released_by() {
  Release release{[](void* object) { drop_error(Destroy(static_cast<Handle>(object))); }};
  check(cudaGetDevice(&release.gpu), "start");
  return release;
}

}  // namespace

void Release::operator()(void* object) const noexcept {
  if (destroy == nullptr) return;
  try {
    const DeviceScope scope(gpu);
    destroy(object);
  } catch (const std::exception&) {
    return;  // The driver has shut down or failed, and the object has gone with it.
  }
}

Module::Module(const std::string& cubin) : library_(nullptr, released_by<cudaLibrary_t, cudaLibraryUnload>()) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0), "load its kernels");
  library_.reset(library);
}

Kernel Module::kernel(const char* name, const Launch& launch) const {
  cudaKernel_t function = nullptr;
  check(cudaLibraryGetKernel(&function, library_.get(), name), "find a kernel");
  check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, launch.shared_bytes),
        "reserve shared memory");
  return {function, launch};
}

int Kernel::resident_blocks() const {
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, launch.threads, launch.shared_bytes),
        "ask how many blocks fit");
  return blocks;
}

Stream::Stream() : stream_(nullptr, released_by<cudaStream_t, cudaStreamDestroy>()) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  stream_.reset(stream);
}

Stream::Stream(void* borrowed) : stream_(static_cast<CUstream_st*>(borrowed)) {}

Memory Stream::allocate(std::size_t bytes) const {
  bytes = std::max<std::size_t>(bytes, 1);  // So that even an empty array has an address.
  void* address = nullptr;
  const Release release = released_by<void*, cudaFree>();
  check_allocation(cudaMalloc(&address, bytes), bytes);
  Memory memory(address, release);
  clear(address, bytes);
  return memory;
}

void Stream::clear(void* address, std::size_t bytes) const {
  check(cudaMemsetAsync(address, 0, bytes, stream_.get()), "clear memory");
}

Memory Stream::allocate_mapped(std::size_t bytes) {
  void* address = nullptr;
  const Release release = released_by<void*, cudaFreeHost>();
  check(cudaHostAlloc(&address, bytes, cudaHostAllocMapped), "map host memory");
  return {address, release};
}

void Stream::copy(void* to, const void* from, std::size_t bytes) const {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copy data");
}

void Stream::wait() const { check(cudaStreamSynchronize(stream_.get()), "run a kernel"); }

void Stream::launch(const Kernel& kernel, const void* arguments) const {
  const Launch& shape = kernel.launch;
  cudaLaunchAttribute attribute{};
  if (shape.cooperative) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else if (shape.cluster_blocks > 1) {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
  } else if (shape.starts_early) {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t config{.gridDim = dim3(shape.blocks, shape.rows),
                                  .blockDim = dim3(shape.threads),
                                  .dynamicSmemBytes = static_cast<std::size_t>(shape.shared_bytes),
                                  .stream = stream_.get(),
                                  .attrs = &attribute,
                                  .numAttrs = attribute.id == cudaLaunchAttributeIgnore ? 0U : 1U};
  void* parameter = const_cast<void*>(arguments);
  check(cudaLaunchKernelExC(&config, kernel.function, &parameter), "launch a kernel");
}

}  // namespace kernfit::cuda
