// kernfit devices

#include <memory>

#include "commands.hpp"
#include "common.hpp"
#include "core/format.hpp"
#include "runtime/devices.hpp"

namespace kernfit::cli {
namespace {

std::string capability_text(const GpuInfo& gpu) {
  return formatted("{}.{}", gpu.compute_capability / 10, gpu.compute_capability % 10);
}

Json to_json(const GpuInfo& gpu) {
  return {{"device", formatted("cuda:{}", gpu.index)},
          {"name", gpu.name},
          {"compute_capability", capability_text(gpu)},
          {"memory", gpu.memory},
          {"multiprocessors", gpu.multiprocessors},
          {"shared_memory_per_block", gpu.shared_memory_per_block},
          {"shared_memory_per_multiprocessor", gpu.shared_memory_per_multiprocessor},
          {"constant_memory", gpu.constant_memory},
          {"registers_per_block", gpu.registers_per_block},
          {"warp_size", gpu.warp_size},
          {"max_threads_per_block", gpu.max_threads_per_block},
          {"max_threads_per_multiprocessor", gpu.max_threads_per_multiprocessor},
          {"max_block_size", gpu.max_block_size},
          {"max_grid_size", gpu.max_grid_size},
          {"clock_mhz", gpu.clock_mhz},
          {"has_clusters", gpu.has_clusters},
          {"f32_to_f64_ratio", gpu.f32_to_f64_ratio},
          {"has_memory_pools", gpu.has_memory_pools}};
}

Json to_json(const Devices& devices) {
  Json gpus = Json::array();
  for (const GpuInfo& gpu : devices.gpus) gpus.push_back(to_json(gpu));
  const CpuInfo& cpu = devices.cpu;
  return {{"cpu", {{"name", cpu.name}, {"cores", cpu.cores}, {"instruction_set", cpu.instruction_set}}},
          {"gpus", gpus},
          {"no_gpu_reason", devices.gpus.empty() ? Json(devices.no_gpu_reason) : Json()}};
}

template <class Value>
std::string row(std::string_view name, const Value& value) {
  return formatted("  {:<22}{}\n", name, value);
}

std::string to_text(const GpuInfo& gpu) {
  return formatted("cuda:{}: {}\n", gpu.index, gpu.name) + row("compute capability", capability_text(gpu)) +
         row("memory", formatted("{} MiB", gpu.memory >> 20)) + row("multiprocessors", gpu.multiprocessors) +
         row("clock", formatted("{} MHz", gpu.clock_mhz)) +
         row("shared memory", formatted("{} KiB a block, {} KiB a multiprocessor", gpu.shared_memory_per_block >> 10,
                                        gpu.shared_memory_per_multiprocessor >> 10)) +
         row("constant memory", formatted("{} KiB", gpu.constant_memory >> 10)) +
         row("registers", formatted("{} a block", gpu.registers_per_block)) + row("warp size", gpu.warp_size) +
         row("threads", formatted("{} a block, {} a multiprocessor", gpu.max_threads_per_block,
                                  gpu.max_threads_per_multiprocessor)) +
         row("largest block", joined(gpu.max_block_size, " x ")) +
         row("largest grid", joined(gpu.max_grid_size, " x ")) +
         row("block clusters", gpu.has_clusters ? "yes" : "no") +
         row("f64 speed", formatted("1/{} of f32's", gpu.f32_to_f64_ratio)) +
         row("memory pools", gpu.has_memory_pools ? "yes" : "no");
}

std::string to_text(const Devices& devices) {
  std::string text = "cpu: " + devices.cpu.name + "\n" + row("cores", devices.cpu.cores) +
                     row("instruction set", devices.cpu.instruction_set);
  for (const GpuInfo& gpu : devices.gpus) text += to_text(gpu);
  return devices.gpus.empty() ? text + "no GPU: " + devices.no_gpu_reason + "\n" : text;
}

struct DevicesJob {
  Compute compute;
  Console console;

  int run() const {
    check_compute(compute);
    const Devices devices = list_devices();
    console.json ? print_json(to_json(devices)) : print(to_text(devices));
    return 0;
  }
};

}  // namespace

Command devices_command() {
  return {"devices", "List the CPU and each GPU, or say why there is none", [](Arguments& arguments) {
            const auto job = std::make_shared<DevicesJob>();
            add_common_flags(arguments, job->compute, job->console);
            arguments.example("kernfit devices --json");
            return [job] { return job->run(); };
          }};
}

}  // namespace kernfit::cli
