#include "runtime/cuda/compiler.hpp"

#include <array>

#include "runtime/cuda/memory_pool.hpp"
#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

constexpr const char* source = "#include \"value.cuh\"\nextern \"C\" __global__ void set(int* out) { *out = value; }";

TEST(Compiler, CachesByEverythingThatShapesTheCubin) {
  const Scratch scratch;
  const auto compile = [&](const char* header, int capability) {
    const std::array<cuda::SourceFile, 1> headers{{{"value.cuh", header}}};
    return cuda::compile({source, headers}, capability, DiskCache(scratch.folder()));
  };
  const std::string first = compile("constexpr int value = 1;", 80);
  EXPECT_EQ(compile("constexpr int value = 1;", 80), first);
  EXPECT_NE(compile("constexpr int value = 2;", 80), first);
  EXPECT_NE(compile("constexpr int value = 1;", 90), first);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.folder()), {}), 3);

  for (const auto& entry : std::filesystem::directory_iterator(scratch.folder()))
    resize_file(entry, entry.file_size() - 9);
  EXPECT_EQ(compile("constexpr int value = 1;", 80), first);
  EXPECT_TRUE(fails_with<DeviceError>("\"value\" is undefined", [&] { compile("", 80); }));
}

constexpr std::array<cuda::SourceFile, 1> value_header{{{"value.cuh", "constexpr int value = 7;"}}};

TEST(Compiler, GivesPtxForACardNewerThanItself) {
  const Scratch scratch;
  const DiskCache cache(scratch.folder());
  EXPECT_NE(cuda::compile({source, value_header}, 990, cache).find(".target sm_1"), std::string::npos);
  EXPECT_TRUE(fails_with<DeviceError>("Install a newer CUDA toolkit",
                                      [&] { cuda::compile({source, value_header, true}, 990, cache); }));
}

TEST(GpuCompiler, PtxRuns) {
  KERNFIT_NEEDS_GPU();
  const Scratch scratch;
  const cuda::DeviceScope scope(0);
  // No card has capability 7.6, so this is PTX for 7.5.
  const cuda::Module module(cuda::compile({source, value_header}, 76, DiskCache(scratch.folder())));
  const cuda::Stream stream;
  const cuda::Memory result = cuda::Stream::allocate_mapped(sizeof(int));
  stream.run(module.kernel("set", {}), std::array{cuda::as<int>(result)});
  stream.wait();
  EXPECT_EQ(*cuda::as<int>(result), 7);
}

TEST(GpuMemory, IsLentWithOrWithoutPools) {
  KERNFIT_NEEDS_GPU();
  const cuda::DeviceScope scope(0);
  const cuda::Stream stream;
  GpuInfo gpu = list_devices().gpus[0];
  for (const bool has_pools : {gpu.has_memory_pools, false}) {
    gpu.has_memory_pools = has_pools;
    const cuda::MemoryPool pool(gpu, 0);
    const int sent = 7;
    int received = 0;
    {
      const cuda::PooledMemory memory = pool.borrow(stream, sizeof(int));
      stream.copy(memory.get(), &sent, sizeof(int));
      stream.copy(&received, memory.get(), sizeof(int));
    }
    stream.wait();
    EXPECT_EQ(received, sent);
    EXPECT_TRUE(fails_with<DeviceError>("out of memory", [&] { pool.borrow(stream, std::size_t{1} << 42); }));
  }
}

TEST(GpuMemory, RunningOutGivesTheSizeAndLeavesTheGpuUsable) {
  KERNFIT_NEEDS_GPU();
  const cuda::Stream stream;
  EXPECT_TRUE(fails_with<DeviceError>("another 4194304.0 MiB", [&] { stream.allocate(std::size_t{1} << 42); }));
  EXPECT_TRUE(stream.allocate(16));
}

}  // namespace
}  // namespace kernfit::testing
