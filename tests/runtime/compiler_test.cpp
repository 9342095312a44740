#include "runtime/cuda/compiler.hpp"

#include <array>

#include "runtime/cuda/gpu.hpp"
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

TEST(GpuMemory, RunningOutGivesTheSizeAndLeavesTheGpuUsable) {
  KERNFIT_NEEDS_GPU();
  const cuda::Stream stream;
  EXPECT_TRUE(fails_with<DeviceError>("another 4194304.0 MiB", [&] { stream.allocate(std::size_t{1} << 42); }));
  EXPECT_TRUE(stream.allocate(16));
}

}  // namespace
}  // namespace kernfit::testing
