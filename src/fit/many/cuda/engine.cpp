// Many curves on the GPU. Chunks take a few channels in turn, so that while one is fitted, the next is on its way there
// and the last on its way back.
#include "fit/many/engine.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/dtype.hpp"
#include "fit/many/cuda/arguments.hpp"
#include "fit/many/cuda/program.hpp"
#include "runtime/cuda/gpu.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {
namespace gpu {
namespace {

// Room on the GPU, and its twin in pinned memory.
class Mirror {
 public:
  void reserve(const cuda::Stream& stream, std::size_t bytes) {
    if (bytes <= capacity_) return;
    device_ = stream.allocate(bytes);
    host_ = cuda::Stream::allocate_mapped(bytes);
    capacity_ = bytes;
  }
  template <class T>
  T* device() const {
    return cuda::as<T>(device_);
  }
  template <class T>
  T* host() const {
    return cuda::as<T>(host_);
  }

 private:
  std::size_t capacity_ = 0;
  cuda::Memory device_;
  cuda::Memory host_;
};

struct Channel {
  cuda::Stream stream;
  Mirror responses;
  Mirror sigmas;
  Mirror mask;
  Mirror results;
  // The curves that it is working on.
  IndexRange curves;
};

template <class Real>
class CudaEngine final : public Engine<Real> {
 public:
  CudaEngine(const Plan& plan, Sigmas sigmas, const GpuInfo& gpu, int threads)
      : gpu_(gpu.index),
        threads_(threads),
        effort_(plan.effort()),
        samples_(plan.starts().empty() ? plan.problem().rows() : 0),
        columns_(result_columns(plan.form().parameters)),
        lanes_(lanes_per_curve(plan, sigmas, sizeof(Real))),
        module_(cuda::compile_for(gpu, fit_program(plan, sigmas, sizeof(Real)))),
        gather_(module_.kernel("gather", {.threads = gather_threads})) {
    const std::size_t tiles = lanes_ > 1 || samples_ == 0 ? 0 : sigmas == Sigmas::stack ? 2 : 1;
    fit_ = module_.kernel(
        "fit", {1, block_threads, static_cast<int>(tiles * block_threads * shared_pitch(samples_) * sizeof(Real))});
    const Plan::Tables<Real> tables = plan.tables<Real>(threads);
    task_ = tables.task;
    task_.columns = keep(tables.columns);
    task_.points = keep(tables.points);
    task_.shapes = keep(tables.shapes);
    task_.starts = keep(plan.starts());
    channels_[0].stream.wait();
  }

  std::size_t run(const Curves& curves, const Results<Real>& results,
                  const std::function<bool(std::size_t)>& may_go_on) override {
    const cuda::DeviceScope scope(gpu_);
    const bool is_resident = curves.responses != nullptr && curves.responses->view().gpu != on_host;
    if (is_resident && kept_ == nullptr) {
      kept_ = keep(std::vector<u64>(curves.responses->kept().begin(), curves.responses->kept().end()));
      channels_[0].stream.wait();
    }
    task_.knows_scale = curves.knows_scale;
    task_.may_defer = curves.may_defer;
    for (Channel& channel : channels_) channel.curves = {};
    const std::size_t chunk = chunk_for(curves, is_resident);
    std::size_t sent = 0;
    for (std::size_t turn = 0; sent < curves.count; ++turn) {
      Channel& channel = channels_.at(turn % channels_.size());
      const std::size_t done = channel.curves.end;
      collect(channel, is_resident ? nullptr : &results);
      if (!may_go_on(done)) break;
      channel.curves = {sent, std::min(curves.count, sent + chunk)};
      launch(channel, curves, is_resident ? &results : nullptr);
      sent = channel.curves.end;
    }
    for (Channel& channel : channels_) collect(channel, is_resident ? nullptr : &results);
    return sent;
  }

 private:
  static constexpr int gather_threads = 256;

  template <class T>
  const T* keep(const std::vector<T>& items) {
    return items.empty() ? nullptr : cuda::as<T>(owned_.emplace_back(channels_[0].stream.upload<T>(items)));
  }

  // Large enough to repay waking the host's threads, and small enough for a launch to take tens of milliseconds at
  // most.
  std::size_t chunk_for(const Curves& curves, bool is_resident) const {
    constexpr double launch_effort = 1e11;
    constexpr std::size_t most_curves = 1 << 24;
    const std::size_t bytes = is_resident && curves.responses->in_place<Real>(0) != nullptr ? 64 << 20 : 16 << 20;
    const std::size_t usual =
        std::min(bytes / ((samples_ + columns_) * sizeof(Real)), static_cast<std::size_t>(launch_effort / effort_));
    return std::min(curves.chunk > 0 ? curves.chunk : std::max<std::size_t>(usual, 256), most_curves);
  }

  // Shares `count` items of `bytes` each among as many threads as pay.
  template <class Work>
  void in_parallel(std::size_t count, std::size_t bytes, const Work& work) const {
    constexpr std::size_t bytes_per_thread = 256 << 10;
    run_team(static_cast<int>(std::min<std::size_t>(threads_, 1 + count * bytes / bytes_per_thread)),
             [&](const TeamMember& member) { work(member.share(count, 64)); });
  }

  const Real* bring(Channel& channel, const StackReader* stack, Mirror& room) const {
    if (stack == nullptr) return nullptr;
    const auto [first, end] = channel.curves;
    const ConstView& view = stack->view();
    if (const Real* in_place = stack->in_place<Real>(first); in_place != nullptr && view.gpu != on_host)
      return in_place;
    const std::size_t numbers = (end - first) * samples_;
    room.reserve(channel.stream, numbers * sizeof(Real));
    if (view.gpu == on_host) {
      in_parallel(end - first, samples_ * sizeof(Real), [&](IndexRange own) {
        stack->read(channel.curves.begin + own.begin, own.end - own.begin, room.host<Real>() + own.begin * samples_);
      });
      channel.stream.copy(room.device<Real>(), room.host<Real>(), numbers * sizeof(Real));
    } else {
      const auto length = static_cast<u64>(view.shape.back());
      cuda::Kernel gather = gather_;
      gather.launch.blocks = static_cast<int>(divide_up<std::size_t>(numbers, gather_threads));
      channel.stream.run(
          gather, GatherArguments<Real>{static_cast<const char*>(view.data) + first * length * size_of(view.type),
                                        static_cast<int>(view.type), length, kept_, samples_, end - first,
                                        room.device<Real>()});
    }
    return room.device<Real>();
  }

  // The results go straight to `resident`, unless that is null.
  void launch(Channel& channel, const Curves& curves, const Results<Real>* resident) {
    const std::size_t first = channel.curves.begin;
    const std::size_t count = channel.curves.end - first;
    Batch<Real> batch{first, static_cast<u32>(count), bring(channel, curves.responses, channel.responses),
                      bring(channel, curves.sigmas, channel.sigmas)};
    if (curves.mask != nullptr) {
      channel.mask.reserve(channel.stream, count);
      std::copy_n(curves.mask + first, count, channel.mask.host<unsigned char>());
      channel.stream.copy(channel.mask.device<void>(), channel.mask.host<void>(), count);
      batch.mask = channel.mask.device<unsigned char>();
    }
    const std::size_t bytes = Results<Real>::bytes(columns_, count);
    if (resident == nullptr) channel.results.reserve(channel.stream, bytes);
    batch.results = resident != nullptr ? resident->from(first)
                                        : Results<Real>::in(channel.results.device<void>(), columns_, count);
    fit_.launch.blocks = static_cast<int>(divide_up<std::size_t>(count * lanes_, block_threads));
    channel.stream.run(fit_, FitArguments<Real>{task_, batch});
    if (resident == nullptr) channel.stream.copy(channel.results.host<void>(), channel.results.device<void>(), bytes);
  }

  // Waits for the channel's chunk, and copies its results to `on_host` unless that is null.
  void collect(Channel& channel, const Results<Real>* on_host) const {
    channel.stream.wait();
    const IndexRange curves = std::exchange(channel.curves, {});
    const std::size_t count = curves.end - curves.begin;
    if (on_host == nullptr || count == 0) return;
    in_parallel(count, columns_ * sizeof(Real), [&](IndexRange own) {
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

  int gpu_;
  int threads_;
  double effort_;
  // 0 for groups.
  std::size_t samples_;
  // Of numbers in the results.
  std::size_t columns_;
  int lanes_;
  cuda::Module module_;
  cuda::Kernel gather_;
  cuda::Kernel fit_;
  std::array<Channel, 3> channels_;
  std::vector<cuda::Memory> owned_;
  Task<Real> task_;
  const u64* kept_ = nullptr;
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

}  // namespace kernfit::fitting::many
