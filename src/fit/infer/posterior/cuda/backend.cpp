// The sampler on the GPU. The draws stay there: only the curves' heads and statistics cross to the host.
#include "fit/infer/posterior/backend.hpp"

#include "fit/infer/posterior/cuda/arguments.hpp"
#include "fit/infer/posterior/cuda/program.hpp"
#include "fit/solve/cuda/device_task.hpp"

namespace kernfit::fitting::sampling {
namespace gpu {
namespace {

template <class Real>
class CudaBackend final : public Backend<Real> {
 public:
  CudaBackend(const Target& target, u64 seed, batch::Sigmas sigmas, const Device& device, const GpuInfo& gpu,
              bool only_advances)
      : target_(target),
        gpu_(gpu.index),
        task_(target.plan(), channel_.stream, device.threads),
        layouts_{layout_for(target, sigmas, sizeof(Real), Stage::chains),
                 layout_for(target, sigmas, sizeof(Real), Stage::modes)},
        work_{.record = target.record(),
              .limits = task_.keep(target.limits<Real>()),
              .pool = task_.keep(target.pool<Real>()),
              .delta = task_.task.delta,
              .seed = seed} {
    std::vector<std::string> cubins(only_advances ? 1 : 3);
    parallel_for(device.threads, cubins.size(), [&](std::size_t stage, int) {
      cubins[stage] = cuda::compile_for(gpu, sampler_program(target, sigmas, sizeof(Real), Stage(stage)));
    });
    for (const std::string& cubin : cubins) modules_.emplace_back(cubin);
    advance_ = modules_[0].kernel("run", {1, batch::gpu::block_threads, layouts_[0].shared_bytes});
    task_.gather = modules_[0].kernel("gather", {.threads = batch::gpu::gather_threads});
    if (only_advances) return;
    find_modes_ = modules_[1].kernel("run", {1, batch::gpu::block_threads, layouts_[1].shared_bytes});
    adapt_ = modules_[2].kernel("adapt", {.threads = warp_threads});
    summarise_ =
        modules_[2].kernel("summarise", {1, warp_threads, sorts_on_chip() ? static_cast<int>(sorting_bytes()) : 0});
    scores_ = task_.keep(target.normal_scores<Real>());
  }

  void hold(const batch::Curves& curves, IndexRange range) override {
    const cuda::DeviceScope scope(gpu_);
    chunk_ = task_.take(channel_, curves, range);
    heads_.reserve_on_gpu(channel_.stream, sizeof(Real) * chunk_.count * Head{target_.sizes()}.pitch());
    records_.reserve_on_gpu(channel_.stream, sizeof(Real) * chunk_.count * work_.record.pitch);
    work_.first_curve = range.begin;
    work_.heads = heads_.device<Real>();
    work_.records = records_.device<Real>();
  }

  void set_active(std::span<const u32> curves) override {
    const cuda::DeviceScope scope(gpu_);
    channel_.stream.wait();
    work_.active = active_.upload(channel_.stream, curves);
    work_.active_count = static_cast<u32>(curves.size());
  }

  void find_modes(ModeCall call) override {
    const cuda::DeviceScope scope(gpu_);
    task_.launch(channel_, find_modes_, layouts_[1].lanes, std::size_t{work_.active_count} * call.each(work_.record),
                 task_.task, chunk_, Work<Real, ModeCall>{work_, call});
  }

  void advance(const Steps& steps, std::span<const Real> shared, std::span<Real> changes) override {
    const cuda::DeviceScope scope(gpu_);
    const cuda::Stream& stream = channel_.stream;
    ChainCall<Real> call{steps};
    if (!shared.empty()) {
      results_.reserve(stream, changes.size_bytes());
      call = {steps, shared_.upload(stream, shared), results_.device<Real>()};
    }
    task_.launch(channel_, advance_, layouts_[0].lanes, std::size_t{work_.active_count} * work_.record.chains,
                 task_.task, chunk_, Work<Real, ChainCall<Real>>{work_, call});
    fetch(changes);
  }

  void adapt(AdaptCall call) override {
    const cuda::DeviceScope scope(gpu_);
    adapt_.launch.blocks = static_cast<int>(divide_up<u32>(work_.active_count, warps_per_block));
    channel_.stream.run(adapt_, Work<Real, AdaptCall>{work_, call});
  }

  void summarise(bool is_thorough, std::span<Statistics<Real>> statistics) override {
    constexpr std::size_t most_sorting_bytes = 256 << 20;
    const cuda::DeviceScope scope(gpu_);
    results_.reserve(channel_.stream, statistics.size_bytes());
    const std::size_t blocks = divide_up<std::size_t>(statistics.size(), warps_per_block);
    const std::size_t at_once =
        sorts_on_chip() ? blocks : std::min(blocks, divide_up(most_sorting_bytes, sorting_bytes()));
    if (!sorts_on_chip()) room_.reserve_on_gpu(channel_.stream, at_once * sorting_bytes());
    for (std::size_t block = 0; block < blocks; block += at_once) {
      summarise_.launch.blocks = static_cast<int>(std::min(at_once, blocks - block));
      channel_.stream.run(summarise_, Summaries<Real>{work_,
                                                      {is_thorough, scores_, results_.device<Statistics<Real>>()},
                                                      static_cast<u32>(block * warps_per_block),
                                                      room_.device<Real>()});
    }
    fetch(statistics);
  }

  const Workspace<Real>& workspace() const override { return work_; }

  void copy(Real* to, const Real* from, std::size_t count) override {
    const cuda::DeviceScope scope(gpu_);
    channel_.stream.copy(to, from, count * sizeof(Real));
    channel_.stream.wait();
  }

 private:
  static constexpr int warp_threads = 32 * warps_per_block;

  // For a block.
  std::size_t sorting_bytes() const {
    return sizeof(Real) * warps_per_block * 2 * work_.record.chains * work_.record.draws;
  }
  bool sorts_on_chip() const { return sorting_bytes() <= 32 << 10; }

  // Waits for the last launch, and takes its results.
  template <class Result>
  void fetch(std::span<Result> results) {
    if (!results.empty()) channel_.stream.copy(results_.host<void>(), results_.device<void>(), results.size_bytes());
    channel_.stream.wait();
    std::copy_n(results_.host<Result>(), results.size(), results.begin());
  }

  const Target& target_;
  int gpu_;
  batch::gpu::CurveChannel channel_;
  batch::gpu::DeviceTask<Real> task_;
  std::array<batch::gpu::Layout, 2> layouts_;
  Workspace<Real> work_;
  const Real* scores_ = nullptr;
  std::vector<cuda::Module> modules_;
  cuda::Kernel advance_;
  cuda::Kernel find_modes_;
  cuda::Kernel adapt_;
  cuda::Kernel summarise_;

  batch::Chunk<Real> chunk_{};
  cuda::Mirror heads_;
  cuda::Mirror records_;
  cuda::Mirror active_;
  cuda::Mirror shared_;
  cuda::Mirror results_;
  cuda::Mirror room_;
};

}  // namespace
}  // namespace gpu

template <class Real>
std::unique_ptr<Backend<Real>> make_gpu_backend(const Target& target, u64 seed, batch::Sigmas sigmas,
                                                const Device& device, bool only_advances) {
  const GpuInfo gpu = device.gpu.value_or(GpuInfo());
  const cuda::DeviceScope scope(gpu.index);
  return std::make_unique<gpu::CudaBackend<Real>>(target, seed, sigmas, device, gpu, only_advances);
}

template std::unique_ptr<Backend<float>> make_gpu_backend(const Target&, u64, batch::Sigmas, const Device&, bool);
template std::unique_ptr<Backend<double>> make_gpu_backend(const Target&, u64, batch::Sigmas, const Device&, bool);

}  // namespace kernfit::fitting::sampling
