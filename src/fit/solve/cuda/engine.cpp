// The batch on the GPU. Chunks take a few channels in turn, so that while one is fitted, the next is on its way there
// and the last on its way back.
#include "fit/solve/engine.hpp"

#include <array>
#include <optional>

#include "fit/solve/cuda/device_task.hpp"
#include "fit/solve/cuda/program.hpp"

namespace kernfit::fitting::batch {
namespace gpu {
namespace {

using cuda::Mirror;

struct Channel : CurveChannel {
  Mirror starts;
  Mirror marks;
  Mirror results;
  // The curves that it is working on.
  IndexRange curves;
};

template <class Real>
class CudaEngine final : public Engine<Real>, Batch {
 public:
  CudaEngine(const Plan& plan, Sigmas sigmas, const GpuInfo& gpu, int threads)
      : plan_(plan),
        gpu_(gpu.index),
        threads_(threads),
        columns_(plan.form().columns()),
        layout_(plan, sigmas, sizeof(Real)),
        data_(plan, channels_[0].stream, threads) {
    // A single fit is finished on the host.
    const std::array is_needed{plan.start().empty(), plan.is_finished_by_batch()};
    std::array<std::string, 2> cubins;
    parallel_for(threads, 2, [&](std::size_t phase, int) {
      if (is_needed[phase])
        cubins[phase] = cuda::compile_for(gpu, batch_program(plan, sigmas, sizeof(Real), Phase(phase)));
    });
    const cuda::Launch launch{1, block_threads, layout_.shared_bytes};
    if (is_needed[0]) search_ = modules_.emplace_back(cubins[0]).kernel("search", launch);
    if (is_needed[1]) finish_ = modules_.emplace_back(cubins[1]).kernel("finish", launch);
    data_.gather = modules_[0].kernel("gather", {.threads = gather_threads});
    scatter_ = modules_[0].kernel("scatter", {.threads = gather_threads});
    start_ = data_.keep(std::vector<Real>(plan.start().begin(), plan.start().end()));
  }

  Batch& hold(const Curves& curves) override {
    const cuda::DeviceScope scope(gpu_);
    take(channels_[0], curves, {0, curves.count});
    return *this;
  }

  std::size_t run(const Curves& curves, const ChunkSearch<Real>& search, const Results<Real>& results,
                  const std::function<bool(std::size_t)>& may_go_on) override {
    const cuda::DeviceScope scope(gpu_);
    const bool is_resident = curves.results_gpu() != on_host;
    for (Channel& channel : channels_) channel.curves = {};
    if (!curves.pooled.empty()) {
      pooled_.upload<Real>(channels_[0].stream, std::vector<Real>(curves.pooled.begin(), curves.pooled.end()));
      channels_[0].stream.wait();
    }
    const std::size_t chunk = chunk_for(curves, static_cast<bool>(search));
    std::size_t sent = 0;
    for (std::size_t turn = 0; sent < curves.count; ++turn) {
      // A search of curves that are on the GPU has no copies to overlap, and needs its memory for larger chunks.
      Channel& channel = channels_.at(search && is_resident ? 0 : turn % channels_.size());
      const std::size_t done = search ? sent : channel.curves.end;
      collect(channel, is_resident ? nullptr : &results);
      if (!may_go_on(done)) break;
      const IndexRange range{sent, sent + std::min(curves.count - sent, chunk)};
      take(channel, curves, range);
      if (search && !search(*this, range, starts_)) break;
      channel.curves = range;
      finish(channel, curves, static_cast<bool>(search), is_resident ? &results : nullptr);
      sent = range.end;
    }
    for (Channel& channel : channels_) collect(channel, is_resident ? nullptr : &results);
    return sent;
  }

  void scatter(const Results<double>& from, std::span<const std::size_t> places, const Results<Real>& to,
               int gpu) override {
    if (gpu == on_host) return scatter_on_host(from, places, to, columns_);
    const cuda::DeviceScope scope(gpu_);
    Channel& channel = channels_[0];
    const std::span bytes(reinterpret_cast<const char*>(from.numbers), Results<double>::bytes(columns_, from.pitch));
    cuda::Kernel kernel = scatter_;
    kernel.launch.blocks = static_cast<int>(divide_up<std::size_t>(places.size(), gather_threads));
    channel.picks.upload(channel.stream, places);
    channel.stream.run(kernel, ScatterArguments<Real>{Results<double>::in(channel.results.upload(channel.stream, bytes),
                                                                          columns_, from.pitch),
                                                      channel.picks.device<u64>(), places.size(), columns_, to});
    channel.stream.wait();
  }

 private:
  std::vector<double> responses(u32 first, u32 count) override {
    const cuda::DeviceScope scope(gpu_);
    std::vector<Real> own(count * data_.samples);
    holder_->stream.copy(own.data(), chunk_.responses + first * data_.samples, own.size() * sizeof(Real));
    holder_->stream.wait();
    return {own.begin(), own.end()};
  }

  void set_pools(const Pools& pools) override {
    const cuda::DeviceScope scope(gpu_);
    const std::vector<Real> points(pools.points.begin(), pools.points.end());
    call_ = {.pools = points_.upload<Real>(holder_->stream, points),
             .pool_size = pools.size,
             .is_in_order = pools.is_in_order};
    search_task_ = with_pools(data_.task, plan_, pools);
    holder_->stream.wait();
  }

  void search(std::span<const Round> rounds, std::span<const Job> jobs, bool resumes, Findings& findings) override {
    findings.resize(jobs.size());
    if (jobs.empty()) return;
    const cuda::DeviceScope scope(gpu_);
    const cuda::Stream& stream = holder_->stream;
    const std::span<double> numbers = findings.numbers();
    const auto copy = [&](const double* from, double* to) {
      data_.in_parallel(numbers.size(), sizeof(double),
                        [&](IndexRange own) { std::copy(from + own.begin, from + own.end, to + own.begin); });
    };
    findings_.reserve(stream, numbers.size_bytes());
    if (resumes) {
      copy(numbers.data(), findings_.host<double>());
      stream.copy(findings_.device<void>(), findings_.host<void>(), numbers.size_bytes());
    }
    call_.rounds = rounds.empty() ? nullptr : rounds_.upload(stream, rounds);
    call_.round_count = static_cast<int>(rounds.size());
    call_.resumes = resumes;
    call_.jobs = jobs_.upload(stream, jobs, threads_);
    call_.job_count = static_cast<u32>(jobs.size());
    call_.findings = findings_.device<double>();
    launch(*holder_, search_, jobs.size(), search_task_, call_);
    stream.copy(findings_.host<void>(), findings_.device<void>(), numbers.size_bytes());
    stream.wait();
    copy(findings_.host<double>(), numbers.data());
  }

  template <class Call>
  void launch(Channel& channel, cuda::Kernel kernel, std::size_t items, const Task<Real>& task,
              const Call& call) const {
    data_.launch(channel, kernel, layout_.lanes, items, task, chunk_, call);
  }

  // Large enough to repay waking the host's threads, and small enough for a launch to take tens of milliseconds at
  // most. A search needs more curves, so that the few in doubt still fill the chip.
  std::size_t chunk_for(const Curves& curves, bool searches) const {
    constexpr double launch_effort = 2e11;
    constexpr std::size_t most_curves = 1 << 24;
    const bool is_resident = curves.results_gpu() != on_host;
    const bool is_in_place = is_resident && curves.responses->in_place<Real>(0) != nullptr;
    const std::size_t mebibytes = searches ? (is_resident ? 576 : 64) : (is_in_place ? 64 : 16);
    const std::size_t bytes = mebibytes << 20;
    const std::size_t usual =
        std::min({bytes / ((data_.samples + columns_) * sizeof(Real)), searches ? 1U << 20 : most_curves,
                  static_cast<std::size_t>(launch_effort / plan_.descent_effort())});
    return std::min(curves.chunk > 0 ? curves.chunk : std::max<std::size_t>(usual, 256), most_curves);
  }

  // Makes these curves the chunk that the batch holds.
  void take(Channel& channel, const Curves& curves, IndexRange range) {
    holder_ = &channel;
    chunk_ = data_.take(channel, curves, range);
  }

  // The results go straight to `resident`, unless that is null.
  void finish(Channel& channel, const Curves& curves, bool was_searched, const Results<Real>* resident) {
    const std::size_t first = channel.curves.begin;
    const std::size_t count = channel.curves.end - first;
    FinishCall<Real> call{start_,
                          0,
                          nullptr,
                          plan_.polishes(),
                          curves.knows_scale,
                          curves.may_defer,
                          curves.pass,
                          {pooled_.device<Real>()}};
    if (was_searched) {
      call.starts = channel.starts.upload<Real>(channel.stream, starts_.values, threads_);
      call.start_pitch = plan_.form().parameters;
      call.marks = channel.marks.upload<Mark>(channel.stream, starts_.marks);
    } else if (curves.marks != nullptr) {
      call.marks = channel.marks.upload(channel.stream, std::span(curves.marks + first, count));
    }
    const std::size_t bytes = Results<Real>::bytes(columns_, count);
    if (resident == nullptr) channel.results.reserve(channel.stream, bytes);
    call.results = resident != nullptr ? resident->from(first)
                                       : Results<Real>::in(channel.results.device<void>(), columns_, count);
    launch(channel, finish_, count, data_.task, call);
    if (resident == nullptr) channel.stream.copy(channel.results.host<void>(), channel.results.device<void>(), bytes);
  }

  // Waits for the channel's chunk, and copies its results to `on_host` unless that is null.
  void collect(Channel& channel, const Results<Real>* on_host) const {
    channel.stream.wait();
    const IndexRange curves = std::exchange(channel.curves, {});
    const std::size_t count = curves.end - curves.begin;
    if (on_host == nullptr || count == 0) return;
    data_.in_parallel(count, columns_ * sizeof(Real), [&](IndexRange own) {
      const Results<Real> from = Results<Real>::in(channel.results.host<void>(), columns_, count).from(own.begin);
      const Results<Real> to = on_host->from(curves.begin + own.begin);
      const std::size_t length = own.end - own.begin;
      for (std::size_t column = 0; column < columns_; ++column) {
        std::copy_n(from.numbers + column * from.pitch, length, to.numbers + column * to.pitch);
      }
      std::copy_n(from.iterations, length, to.iterations);
      std::copy_n(from.verdicts, length, to.verdicts);
    });
  }

  const Plan& plan_;
  int gpu_;
  int threads_;
  // Of numbers in the results.
  std::size_t columns_;
  Layout layout_;
  std::vector<cuda::Module> modules_;
  cuda::Kernel scatter_;
  cuda::Kernel search_;
  cuda::Kernel finish_;
  std::array<Channel, 3> channels_;
  DeviceTask<Real> data_;
  const Real* start_ = nullptr;
  Mirror pooled_;

  // Of a search.
  Channel* holder_ = nullptr;
  Chunk<Real> chunk_{};
  Task<Real> search_task_{};
  SearchCall<Real> call_{};
  Mirror points_;
  Mirror rounds_;
  Mirror jobs_;
  Mirror findings_;
  Starts<Real> starts_;
};

}  // namespace
}  // namespace gpu

template <class Real>
std::unique_ptr<Engine<Real>> make_gpu_engine(const Plan& plan, Sigmas sigmas, const GpuInfo& gpu, int threads) {
  const cuda::DeviceScope scope(gpu.index);
  return std::make_unique<gpu::CudaEngine<Real>>(plan, sigmas, gpu, threads);
}

template std::unique_ptr<Engine<float>> make_gpu_engine(const Plan&, Sigmas, const GpuInfo&, int);
template std::unique_ptr<Engine<double>> make_gpu_engine(const Plan&, Sigmas, const GpuInfo&, int);

}  // namespace kernfit::fitting::batch
