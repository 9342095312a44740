#include "fit/infer/posterior/cpu/backend.hpp"

#include "fit/infer/posterior/maths/diagnostics.hpp"

namespace kernfit::fitting::sampling {
namespace cpu {
namespace {

struct SortingThread : batch::OneThread {
  template <class Real>
  static void sort(Real* numbers, int count) {
    std::sort(numbers, numbers + count);
  }
};

}  // namespace

template <class Real>
CpuBackend<Real>::CpuBackend(const Target& target, u64 seed, int threads)
    : target_(target),
      threads_(threads),
      work_{.record = target.record(), .delta = static_cast<Real>(target.plan().problem().huber_delta), .seed = seed},
      task_(target.plan()),
      kernels_(dispatch_isa(chosen_isa(), []<Isa chosen>() { return kernels_for<Real, chosen>(); })),
      limits_(target.limits<Real>()),
      pool_(target.pool<Real>()),
      scores_(target.normal_scores<Real>()),
      scratch_(threads) {
  work_.limits = limits_.data();
  work_.pool = pool_.data();
}

template <class Real>
void CpuBackend<Real>::hold(const batch::Curves& curves, IndexRange range) {
  chunk_ = task_.fetch(curves, range, samples_);
  heads_.resize(std::size_t{chunk_.count} * Head{target_.sizes()}.pitch());
  records_.resize(chunk_.count * work_.record.pitch);
  work_.first_curve = range.begin;
  work_.heads = heads_.data();
  work_.records = records_.data();
}

template <class Real>
void CpuBackend<Real>::set_active(std::span<const u32> curves) {
  active_.assign(curves.begin(), curves.end());
  work_.active = active_.data();
  work_.active_count = static_cast<u32>(active_.size());
}

template <class Real>
template <class Kernel>
void CpuBackend<Real>::launch(std::size_t items, double effort, int grain, const Kernel& kernel) {
  const Arguments<Real> arguments{task_.program,
                                  task_.task,
                                  chunk_,
                                  target_.sizes(),
                                  target_.prior().view(),
                                  target_.prior_slopes().view(),
                                  target_.sorted().view(),
                                  work_};
  // Under a millisecond.
  const auto piece = round_up<std::size_t>(1 + static_cast<std::size_t>(1e6 / effort), grain);
  parallel_for(threads_, divide_up(items, piece), [&](std::size_t index, int rank) {
    scratch_[rank].resize(kernels_.scratch_size(arguments));
    const FlushSubnormals flush;
    kernel(arguments, static_cast<u32>(index * piece), static_cast<u32>(std::min(items, (index + 1) * piece)),
           scratch_[rank].data());
  });
}

template <class Real>
void CpuBackend<Real>::find_modes(ModeCall call) {
  launch(active_.size() * call.each(work_.record), target_.plan().descent_effort(), kernels_.lanes,
         [&](const Arguments<Real>& arguments, auto... rest) { kernels_.find_modes(arguments, call, rest...); });
}

template <class Real>
void CpuBackend<Real>::advance(const Steps& steps, std::span<const Real> shared, std::span<Real> changes) {
  const ChainCall<Real> call{steps, shared.data(), changes.data()};
  launch(active_.size() * work_.record.chains, (steps.count + 2) * target_.step_effort(), kernels_.lanes,
         [&](const Arguments<Real>& arguments, auto... rest) { kernels_.advance(arguments, call, rest...); });
}

template <class Real>
void CpuBackend<Real>::adapt(AdaptCall call) {
  launch(active_.size(), 1e6, 1,
         [&](const Arguments<Real>& arguments, auto... rest) { kernels_.adapt(arguments, call, rest...); });
}

template <class Real>
void CpuBackend<Real>::summarise(bool is_thorough, std::span<Statistics<Real>> statistics) {
  const std::size_t reported = target_.sizes().reported();
  const SummaryCall<Real> call{is_thorough, scores_.data(), statistics.data()};
  std::vector<std::vector<Real>> rooms(threads_);
  parallel_for(threads_, statistics.size(), [&](std::size_t item, int rank) {
    rooms[rank].resize(scores_.size() + 1);
    Summariser<Real, SortingThread> summariser(target_.sizes(), work_, active_[item / reported], rooms[rank].data());
    statistics[item] = summariser.run(static_cast<int>(item % reported), call);
  });
}

template class CpuBackend<float>;
template class CpuBackend<double>;

}  // namespace cpu

template <class Real>
std::unique_ptr<Backend<Real>> make_cpu_backend(const Target& target, u64 seed, int threads) {
  return std::make_unique<cpu::CpuBackend<Real>>(target, seed, threads);
}

template std::unique_ptr<Backend<float>> make_cpu_backend(const Target&, u64, int);
template std::unique_ptr<Backend<double>> make_cpu_backend(const Target&, u64, int);

}  // namespace kernfit::fitting::sampling
