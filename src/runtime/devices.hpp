// Turning a `Compute` setting into a device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernfit/device.hpp"
#include "kernfit/error.hpp"

namespace kernfit {

struct Device {
  // Empty for the CPU.
  std::optional<GpuInfo> gpu;
  int threads = 1;

  std::string name() const { return gpu ? "cuda:" + std::to_string(gpu->index) : "cpu"; }
};

// Rough seconds for a job on each kind of device, without CUDA's start-up.
struct TimeEstimate {
  double cpu = 0;
  // On a data-centre card.
  double gpu = 0;
  // The multiply-adds that must be in f64, at which other cards are far slower.
  double f64_operations = 0;

  TimeEstimate times(double factor) const { return {cpu * factor, gpu * factor, f64_operations * factor}; }
};

// The f64 multiply-adds that one multiprocessor can do in a cycle.
double f64_per_cycle(const GpuInfo& gpu);

// Whether a GPU would finish first, start-up and all.
bool favours_gpu(const TimeEstimate& estimate);
// The same for one card.
bool favours_gpu(const TimeEstimate& estimate, const GpuInfo& gpu);

// Throws DeviceError, with the cause, if there is no GPU. A build without CUDA swaps in one that always does.
std::vector<GpuInfo> find_gpus();

// Throws if `compute` is malformed or names a GPU that is not there.
void check_compute(const Compute& compute);

// "auto" does not start CUDA unless the GPU is expected to win. The choice depends on nothing but the job and the
// machine (not on the kernel cache), so that a repeated command gives the same bits.
// Processes that share a machine give different turns, and so take different GPUs unless `compute` names one.
Device choose_device(const Compute& compute, const TimeEstimate& estimate, int turn = 0);

// Runs `job` on the chosen device. If "auto" picked a GPU and it fails, adds a note and runs the job on the CPU.
template <class Job>
auto run_on_device(const Compute& compute, const TimeEstimate& estimate, std::vector<std::string>& notes,
                   const Job& job, int turn = 0) {
  const Device device = choose_device(compute, estimate, turn);
  try {
    return job(device);
  } catch (const DeviceError& error) {
    if (compute.device != "auto" || !device.gpu) throw;
    notes.push_back(std::string("ran on the CPU because ") + error.what());
  }
  return job(Device{.threads = device.threads});
}

}  // namespace kernfit
