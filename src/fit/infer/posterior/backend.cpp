#include "fit/infer/posterior/backend.hpp"

#include "fit/infer/posterior/cpu/scalar.hpp"

namespace kernfit::fitting::sampling {
namespace {

// One curve's chains fill a GPU, but its other stages would have a warp or a few, and are quicker on the host.
template <class Real>
class SplitBackend final : public Backend<Real> {
 public:
  SplitBackend(const Target& target, u64 seed, batch::Sigmas sigmas, const Device& device)
      : head_size_(Head{target.sizes()}.pitch()),
        host_(make_cpu_backend<Real>(target, seed, device.threads)),
        gpu_(make_gpu_backend<Real>(target, seed, sigmas, device, true)) {}

  void hold(const batch::Curves& curves, IndexRange range) override {
    host_->hold(curves, range);
    gpu_->hold(curves, range);
  }
  void set_active(std::span<const u32> curves) override {
    host_->set_active(curves);
    gpu_->set_active(curves);
  }
  void find_modes(ModeCall call) override { host_->find_modes(call); }
  void advance(const Steps& steps, std::span<const Real> shared, std::span<Real> changes) override {
    if (!std::exchange(is_on_gpu_, true)) {
      gpu_->copy(gpu_->workspace().heads, workspace().heads, head_size_);
      gpu_->copy(gpu_->workspace().records, workspace().records, workspace().record.store);
    }
    gpu_->advance(steps, shared, changes);
  }
  void adapt(AdaptCall call) override { host().adapt(call); }
  void summarise(bool is_thorough, std::span<Statistics<Real>> statistics) override {
    host().summarise(is_thorough, statistics);
  }
  const Workspace<Real>& workspace() const override { return host_->workspace(); }
  void copy(Real* to, const Real* from, std::size_t count) override { host().copy(to, from, count); }

 private:
  Backend<Real>& host() {
    if (std::exchange(is_on_gpu_, false))
      gpu_->copy(workspace().records, gpu_->workspace().records, workspace().record.scratch);
    return *host_;
  }

  std::size_t head_size_;
  std::unique_ptr<Backend<Real>> host_;
  std::unique_ptr<Backend<Real>> gpu_;
  bool is_on_gpu_ = false;
};

}  // namespace

template <class Real>
std::unique_ptr<Backend<Real>> make_backend(const Target& target, u64 seed, batch::Sigmas sigmas,
                                            const Device& device) {
  if constexpr (std::is_same_v<Real, double>) {
    if (target.setting().correlated)
      return std::make_unique<cpu::ScalarBackend>(target, seed, device.threads, cpu::correlated_likelihood(target));
  }
  if (!device.gpu) return make_cpu_backend<Real>(target, seed, device.threads);
  if (target.setting().groups.size() != 2 || target.sizes().shared > 0)
    return make_gpu_backend<Real>(target, seed, sigmas, device, false);
  return std::make_unique<SplitBackend<Real>>(target, seed, sigmas, device);
}

template std::unique_ptr<Backend<float>> make_backend(const Target&, u64, batch::Sigmas, const Device&);
template std::unique_ptr<Backend<double>> make_backend(const Target&, u64, batch::Sigmas, const Device&);

}  // namespace kernfit::fitting::sampling
