// The sampler on the CPU: threads take a few vectors of starts or chains as they come free.
#pragma once

#include "core/aligned_array.hpp"
#include "fit/infer/posterior/backend.hpp"
#include "fit/infer/posterior/cpu/kernels.hpp"
#include "fit/solve/cpu/host_task.hpp"

namespace kernfit::fitting::sampling::cpu {

template <class Real>
class CpuBackend : public Backend<Real> {
 public:
  CpuBackend(const Target& target, u64 seed, int threads);

  void hold(const batch::Curves& curves, IndexRange range) override;
  void set_active(std::span<const u32> curves) override;
  void find_modes(ModeCall call) override;
  void advance(const Steps& steps, std::span<const Real> shared, std::span<Real> changes) override;
  void adapt(AdaptCall call) override;
  void summarise(bool is_thorough, std::span<Statistics<Real>> statistics) override;
  const Workspace<Real>& workspace() const override { return work_; }
  void copy(Real* to, const Real* from, std::size_t count) override { std::copy_n(from, count, to); }

 protected:
  const Target& target_;
  int threads_;
  Workspace<Real> work_;

 private:
  // Calls `kernel(arguments, first, end, scratch)` for all the items, each of which takes that effort.
  template <class Kernel>
  void launch(std::size_t items, double effort, int grain, const Kernel& kernel);

  batch::cpu::HostTask<Real> task_;
  Kernels<Real> kernels_;
  std::vector<Limits<Real>> limits_;
  std::vector<Real> pool_;
  std::vector<Real> scores_;
  std::vector<AlignedArray<Real>> scratch_;

  typename batch::cpu::HostTask<Real>::Samples samples_;
  batch::Chunk<Real> chunk_{};
  std::vector<Real> heads_;
  std::vector<Real> records_;
  std::vector<u32> active_;
};

}  // namespace kernfit::fitting::sampling::cpu
