#include "linalg/cuda/session.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/format.hpp"
#include "linalg/cuda/cublas.hpp"
#include "runtime/cuda/check.hpp"
#include "runtime/devices.hpp"

namespace kernfit::linalg {
namespace gpu {

struct Resources {
  GpuInfo gpu;
  std::mutex turn;
  std::map<KernelKey, std::pair<cuda::Module, cuda::Kernel>> kernels;
  std::optional<cuda::MemoryPool> pool;
  std::optional<Cublas> blas;
};

namespace {

// What cuBLAS asks for on Hopper.
constexpr std::size_t blas_workspace_bytes = 32 << 20;

Resources& resources_of(int gpu) {
  // Never freed: by the time statics are destroyed, CUDA may be gone.
  static auto& all = *new std::map<int, Resources>;
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  if (const auto known = all.find(gpu); known != all.end()) return known->second;
  const Device device = choose_device({"cuda:" + std::to_string(gpu)}, {});
  all[gpu].gpu = device.gpu.value_or(GpuInfo());
  return all[gpu];
}

template <class Call>
void with_cublas(const Session& session, Resources& resources, const Call& call) {
  // A workspace of its own keeps calls on different streams apart.
  const Workspace workspace = session.borrow(blas_workspace_bytes);
  const std::scoped_lock lock(resources.turn);
  if (!resources.blas) resources.blas.emplace();
  resources.blas->use(session.stream().handle(), workspace.get(), blas_workspace_bytes);
  resources.blas->multiply(call);
}

}  // namespace

Session::Session(GpuQueue queue) : resources_(resources_of(queue.gpu)), scope_(queue.gpu), stream_(queue.stream) {}

const GpuInfo& Session::gpu() const { return resources_.gpu; }

cuda::Kernel Session::kernel(const KernelKey& key, i64 blocks) const {
  const std::scoped_lock lock(resources_.turn);
  auto entry = resources_.kernels.find(key);
  if (entry == resources_.kernels.end()) {
    cuda::Module module(compile_for(gpu(), program_for(key)));
    const cuda::Kernel loaded = module.kernel("run", launch_for(key, gpu().compute_capability));
    entry = resources_.kernels.try_emplace(key, std::move(module), loaded).first;
  }
  cuda::Kernel kernel = entry->second.second;
  kernel.launch.blocks = static_cast<int>(blocks);
  return kernel;
}

Workspace Session::borrow(std::size_t bytes) const {
  std::unique_lock lock(resources_.turn);
  const cuda::MemoryPool& pool =
      resources_.pool ? *resources_.pool : resources_.pool.emplace(gpu(), most_workspace_bytes);
  lock.unlock();
  return pool.borrow(stream_, bytes);
}

void Session::multiply(const BlasCall& call) const { with_cublas(*this, resources_, call); }
void Session::multiply(const ByteProduct& product) const { with_cublas(*this, resources_, product); }

}  // namespace gpu

GpuMemory allocate_on_gpu(int gpu, std::size_t bytes) {
  const gpu::Session session({gpu});
  cuda::Memory memory = session.stream().allocate(bytes);
  session.stream().wait();
  return memory;
}

void copy_with_gpu(int gpu, void* to, const void* from, std::size_t bytes) {
  const gpu::Session session({gpu});
  cuda::check(cudaDeviceSynchronize(), "run a kernel");
  if (bytes > 0) session.stream().copy(to, from, bytes);
  session.stream().wait();
}

void check_on_gpu(int gpu, const void* address, const char* name) {
  // Asking the driver is a tenth of a small product's time, and loops pass the same arrays again and again.
  thread_local std::array<std::pair<int, const void*>, 8> passed{};
  thread_local std::size_t checks = 0;
  if (std::ranges::count(passed, std::pair(gpu, address)) > 0) return;
  const gpu::Session session({gpu});
  cudaPointerAttributes memory{};
  cuda::check(cudaPointerGetAttributes(&memory, address), "look up an address");
  const bool is_there =
      memory.type != cudaMemoryTypeUnregistered && (memory.type != cudaMemoryTypeDevice || memory.device == gpu);
  if (!is_there) {
    throw OptionError(formatted("the view of {} says that it is on cuda:{}, but its memory is not.", name, gpu));
  }
  passed[checks++ % passed.size()] = {gpu, address};
}

}  // namespace kernfit::linalg
