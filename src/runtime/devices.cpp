#include "runtime/devices.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>

#include "core/format.hpp"
#include "core/text.hpp"
#include "runtime/isa.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace {

// Creating a context and loading kernels from the cache. Compiling them is paid only once, so it does not count.
constexpr double cuda_start_seconds = 0.45;
// The first cards with the tensor-core instructions that the kernels use.
constexpr int oldest_capability = 75;

std::string cpu_name() {
  std::ifstream description("/proc/cpuinfo");
  for (std::string line; std::getline(description, line);) {
    if (line.starts_with("model name")) return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
  }
  return "unnamed processor";
}

std::size_t gpu_index(std::string_view device) {
  if (device == "cuda") return 0;
  constexpr std::string_view prefix = "cuda:";
  if (device.starts_with(prefix)) {
    std::size_t index = 0;
    const char* last = device.data() + device.size();
    const auto [end, error] = std::from_chars(device.data() + prefix.size(), last, index);
    if (error == std::errc() && end == last) return index;
  }
  throw OptionError("--device must be auto, cpu, cuda or cuda:N, not " + in_quotes(device) + ".");
}

GpuInfo usable_gpu(std::size_t index) {
  std::vector<GpuInfo> gpus;
  try {
    gpus = find_gpus();
  } catch (const DeviceError& error) {
    throw DeviceError(formatted("no GPU can be used: {} Use --device cpu.", error.what()));
  }
  if (index >= gpus.size()) {
    throw DeviceError(formatted("there is no cuda:{}: this machine has {}.", index, count_of(gpus.size(), "GPU")));
  }
  if (gpus[index].compute_capability < oldest_capability) {
    throw DeviceError(gpus[index].name + " is too old: kernfit needs compute capability 7.5. Use --device cpu.");
  }
  return gpus[index];
}

}  // namespace

Devices list_devices() {
  Devices devices{.cpu = {cpu_name(), available_cores(), std::string(isa_name(chosen_isa()))}};
  try {
    devices.gpus = find_gpus();
  } catch (const DeviceError& error) {
    devices.no_gpu_reason = error.what();
  }
  return devices;
}

void check_compute(const Compute& compute) { choose_device(compute, {}); }

bool favours_gpu(const TimeEstimate& estimate) { return estimate.gpu + cuda_start_seconds < estimate.cpu; }

double f64_per_cycle(const GpuInfo& gpu) {
  const double f32_per_cycle = gpu.compute_capability <= 80 ? 64 : 128;
  return f32_per_cycle / gpu.f32_to_f64_ratio;
}

bool favours_gpu(const TimeEstimate& estimate, const GpuInfo& gpu) {
  // Kernels reach about half of the peak.
  const double f64_rate = 0.5 * f64_per_cycle(gpu) * gpu.multiprocessors * std::max(gpu.clock_mhz, 1000) * 1e6;
  return favours_gpu({estimate.cpu, std::max(estimate.gpu, estimate.f64_operations / f64_rate)});
}

Device choose_device(const Compute& compute, const TimeEstimate& estimate, int turn) {
  Device device{.threads = thread_count(compute.threads)};
  if (compute.device == "cpu") return device;
  if (compute.device != "auto") device.gpu = usable_gpu(gpu_index(compute.device));
  if (compute.device == "auto" ? favours_gpu(estimate) : compute.device == "cuda" && turn > 0) {
    std::vector<GpuInfo> gpus = list_devices().gpus;
    std::erase_if(gpus, [&](const GpuInfo& gpu) {
      return gpu.compute_capability < oldest_capability || (compute.device == "auto" && !favours_gpu(estimate, gpu));
    });
    if (!gpus.empty()) device.gpu = gpus[turn % gpus.size()];
  }
  return device;
}

}  // namespace kernfit
