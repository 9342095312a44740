// The machine's devices, and how a call picks one.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace kernfit {

/// Where a call runs.
struct Compute {
  /// "auto", "cpu", "cuda" or "cuda:N". "auto" picks what should finish first, counting CUDA's start-up.
  std::string device = "auto";
  /// The most CPU threads to use; 0 allows one for each core.
  int threads = 0;
};

/// `mixed` uses narrower numbers only where they do no harm.
enum class Precision { mixed, f32, f64 };

struct CpuInfo {
  std::string name;
  /// The cores this process may use.
  int cores = 0;
  /// "sse2", "avx2", "avx512" or "neon".
  std::string instruction_set;
};

/// Sizes are in bytes.
struct GpuInfo {
  /// The N of "cuda:N".
  int index = 0;
  std::string name;
  /// Ten times the major number plus the minor: 90 for 9.0.
  int compute_capability = 0;
  std::size_t memory = 0;
  int multiprocessors = 0;
  std::size_t shared_memory_per_block = 0;
  std::size_t shared_memory_per_multiprocessor = 0;
  std::size_t constant_memory = 0;
  int registers_per_block = 0;
  int warp_size = 0;
  int max_threads_per_block = 0;
  int max_threads_per_multiprocessor = 0;
  std::array<int, 3> max_block_size{};
  std::array<int, 3> max_grid_size{};
  int clock_mhz = 0;
  bool has_clusters = false;
  /// How many times as fast f32 is as f64: 2 on most data-centre cards, and 32 or 64 on others.
  int f32_to_f64_ratio = 2;
  bool has_memory_pools = true;
};

struct Devices {
  CpuInfo cpu;
  std::vector<GpuInfo> gpus;
  /// Why `gpus` is empty, if it is.
  std::string no_gpu_reason;
};

Devices list_devices();

}  // namespace kernfit
