// A plan's data on the GPU, with the way there for its curves, and the launch of a kernel over them.
#pragma once

#include "core/dtype.hpp"
#include "fit/solve/cuda/arguments.hpp"
#include "fit/solve/engine.hpp"
#include "runtime/cuda/mirror.hpp"

namespace kernfit::fitting::batch::gpu {

// A stream, and room for the curves that it works on.
struct CurveChannel {
  cuda::Stream stream;
  cuda::Mirror picks;
  cuda::Mirror responses;
  cuda::Mirror sigmas;
  cuda::Mirror history;
};

// Its GPU must be the current one during every call.
template <class Real>
class DeviceTask {
 public:
  // The stream must outlive it.
  DeviceTask(const Plan& plan, const cuda::Stream& stream, int threads)
      : task(plan.task<Real>()),
        samples(plan.groups().empty() ? plan.problem().rows() : 0),
        stream_(stream),
        threads_(threads) {
    task.columns = keep(plan.columns<Real>());
    task.starts = keep(plan.groups());
    if (const auto& dynamics = plan.problem().dynamics) {
      task.conditions.numbers = keep(dynamics->numbers);
      history_ = {nullptr, dynamics->longest_series, plan.programs().back()->code().history_size};
    }
  }

  // A copy on the GPU that lives as long as this.
  template <class T>
  const T* keep(const std::vector<T>& items) {
    if (items.empty()) return nullptr;
    const T* const kept = cuda::as<T>(owned_.emplace_back(stream_.upload<T>(items)));
    stream_.wait();
    return kept;
  }

  // It first waits for the channel's earlier work.
  Chunk<Real> take(CurveChannel& channel, const Curves& curves, IndexRange range) {
    channel.stream.wait();
    const bool gathers_picks = curves.picks != nullptr && curves.responses->view().gpu != on_host;
    if (gathers_picks)
      channel.picks.upload(channel.stream, std::span(curves.picks + range.begin, curves.picks + range.end));
    return {range.begin, static_cast<u32>(range.end - range.begin),
            bring(channel, curves, range, curves.responses, channel.responses),
            bring(channel, curves, range, curves.sigmas, channel.sigmas)};
  }

  // With `lanes` threads for each item.
  template <class Call>
  void launch(CurveChannel& channel, cuda::Kernel kernel, int lanes, std::size_t items, const Task<Real>& own_task,
              const Chunk<Real>& chunk, const Call& call) const {
    constexpr std::size_t most_history_bytes = 256 << 20;
    const std::size_t per_block = block_threads / lanes;
    const std::size_t block_bytes = per_block * history_.size * sizeof(double);
    const std::size_t blocks = divide_up(items, per_block);
    const std::size_t at_once =
        block_bytes == 0 ? blocks : std::min(blocks, divide_up(most_history_bytes, block_bytes));
    channel.history.reserve_on_gpu(channel.stream, at_once * block_bytes);
    KernelArguments<Real, Call> arguments{own_task, chunk, call, history_};
    arguments.history.numbers = channel.history.device<double>();
    for (std::size_t block = 0; block < blocks; block += at_once) {
      kernel.launch.blocks = static_cast<int>(std::min(at_once, blocks - block));
      arguments.first_item = static_cast<u32>(block * per_block);
      channel.stream.run(kernel, arguments);
    }
  }

  // Shares `count` items of `bytes` each among as many threads as pay.
  template <class Work>
  void in_parallel(std::size_t count, std::size_t bytes, const Work& work) const {
    constexpr std::size_t bytes_per_thread = 256 << 10;
    run_team(static_cast<int>(std::min<std::size_t>(threads_, 1 + count * bytes / bytes_per_thread)),
             [&](const TeamMember& member) { work(member.share(count, 64)); });
  }

  Task<Real> task;
  // Of a curve. 0 for groups.
  std::size_t samples;
  // It must be set before any curves are taken.
  cuda::Kernel gather;

 private:
  const Real* bring(CurveChannel& channel, const Curves& curves, IndexRange range, const StackReader* stack,
                    cuda::Mirror& room) {
    if (stack == nullptr) return nullptr;
    const ConstView& view = stack->view();
    const Real* const in_place = stack->in_place<Real>(range.begin);
    if (in_place != nullptr && curves.results_gpu() != on_host) return in_place;
    const std::size_t count = range.end - range.begin;
    if (view.gpu == on_host) {
      room.reserve(channel.stream, count * samples * sizeof(Real));
      in_parallel(count, samples * sizeof(Real), [&](IndexRange own) {
        read_curves(curves, *stack, {range.begin + own.begin, range.begin + own.end},
                    room.host<Real>() + own.begin * samples);
      });
      channel.stream.copy(room.device<Real>(), room.host<Real>(), count * samples * sizeof(Real));
      return room.device<Real>();
    }
    room.reserve_on_gpu(channel.stream, count * samples * sizeof(Real));
    if (kept_ == nullptr) kept_ = keep(std::vector<u64>(stack->kept().begin(), stack->kept().end()));
    const auto length = static_cast<u64>(view.shape.back());
    const bool has_picks = curves.picks != nullptr;
    gather.launch.blocks = static_cast<int>(divide_up<std::size_t>(count * samples, gather_threads));
    channel.stream.run(
        gather, GatherArguments<Real>{
                    static_cast<const char*>(view.data) + (has_picks ? 0 : range.begin) * length * size_of(view.type),
                    static_cast<int>(view.type), length, kept_, samples,
                    has_picks ? channel.picks.device<u64>() : nullptr, count, room.device<Real>()});
    return room.device<Real>();
  }

  const cuda::Stream& stream_;
  int threads_;
  // Without its memory, which is a channel's.
  History history_{};
  std::vector<cuda::Memory> owned_;
  const u64* kept_ = nullptr;
};

}  // namespace kernfit::fitting::batch::gpu
