// Owning wrappers for the CUDA runtime. Every failed call becomes a DeviceError.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "runtime/cuda/device_scope.hpp"

struct CUstream_st;
struct CUlib_st;

namespace kernfit::cuda {

// Destroys an object with its own GPU current. Otherwise the runtime would open a context on GPU 0 to do it.
struct Release {
  // Null for an object that is only borrowed.
  void (*destroy)(void*) = nullptr;
  int gpu = 0;

  void operator()(void* object) const noexcept;
};
using Memory = std::unique_ptr<void, Release>;

template <class T>
T* as(const Memory& memory) {
  return static_cast<T*>(memory.get());
}

struct Launch {
  int blocks = 1;
  int threads = 1;
  int shared_bytes = 0;
  int cluster_blocks = 1;
  // All blocks run at once, so they may wait for each other.
  bool cooperative = false;
  // It may start before the kernel ahead of it ends, and must call `await_earlier_kernels`. From compute
  // capability 9.0.
  bool starts_early = false;
  // The grid has this many rows of `blocks`.
  int rows = 1;
};

// A kernel that takes one struct by value. It is valid while its Module lives.
struct Kernel {
  const void* function = nullptr;
  Launch launch;

  // How many of its blocks one multiprocessor of the current GPU runs at once.
  int resident_blocks() const;
};

class Module {
 public:
  explicit Module(const std::string& cubin);
  Kernel kernel(const char* name, const Launch& launch) const;

 private:
  std::unique_ptr<CUlib_st, Release> library_;
};

// Work runs in the order it is queued.
class Stream {
 public:
  Stream();
  // A cudaStream_t that stays the caller's. Null is the default stream.
  explicit Stream(void* borrowed);

  CUstream_st* handle() const { return stream_.get(); }

  // Filled with zeros.
  Memory allocate(std::size_t bytes) const;
  template <class T>
  Memory upload(std::span<const T> items) const {
    Memory memory = allocate(items.size_bytes());
    copy(memory.get(), items.data(), items.size_bytes());
    return memory;
  }
  // Host memory that kernels can write, which spares a copy for a few results.
  static Memory allocate_mapped(std::size_t bytes);

  void clear(void* address, std::size_t bytes) const;
  // Between any two kinds of memory. Ordinary host memory may be reused as a source as soon as this returns.
  void copy(void* to, const void* from, std::size_t bytes) const;
  template <class Arguments>
  void run(const Kernel& kernel, const Arguments& arguments) const {
    launch(kernel, &arguments);
  }
  void wait() const;

 private:
  void launch(const Kernel& kernel, const void* arguments) const;

  std::unique_ptr<CUstream_st, Release> stream_;
};

}  // namespace kernfit::cuda
