#include "fit/infer/posterior/sampler.hpp"

#include "fit/infer/posterior/shared_chains.hpp"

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

template <class Real>
std::vector<std::vector<double>> read_draws(Backend<Real>& backend, const Sizes& sizes, u32 curve) {
  const Record& record = backend.workspace().record;
  const std::size_t count = static_cast<std::size_t>(record.chains) * record.draws;
  std::vector<Real> store(count * sizes.draw_pitch());
  backend.copy(store.data(), backend.workspace().records + curve * record.pitch + record.store, store.size());
  std::vector draws(sizes.reported(), std::vector<double>(count));
  for (std::size_t at = 0; at < count; ++at) {
    for (int value = 0; value < sizes.reported(); ++value)
      draws[value][at % record.chains * record.draws + at / record.chains] =
          store[at * sizes.draw_pitch() + sizes.free + 1 + value];
  }
  return draws;
}

}  // namespace

template <class Real>
Sampler<Real>::Sampler(const Target& target, const Effort& effort, u64 seed, batch::Sigmas sigmas, const Device& device)
    : target_(target),
      effort_(effort),
      seed_(seed),
      rate_(device.gpu ? 5e12 : 8e9 * device.threads),
      backend_(make_backend<Real>(target, seed, sigmas, device)) {}

template <class Real>
Sampler<Real>::~Sampler() = default;

template <class Real>
bool Sampler<Real>::run(const batch::Curves& curves, IndexRange range, const FitOf& fit_of,
                        const OnProgress& on_progress) {
  constexpr int warm_rounds = 3;
  constexpr int most_warm_draws = 256;
  start(curves, range, fit_of);
  Steps steps{.thinning = 2};
  for (bool goes_on = !active_.empty(); goes_on; ++steps.round) {
    const int short_of = warm_rounds - static_cast<int>(steps.round);
    const int draws = short_of > 0 ? std::min(effort_.draws, most_warm_draws) >> short_of : effort_.draws;
    steps.burn_in = std::max(32U, std::min(draws, most_warm_draws) * steps.thinning / 8);
    has_draws_ = advance(steps, draws, on_progress);
    if (!has_draws_) {
      for (const u32 curve : active_) own_.verdicts[curve] = {};
      for (Verdict& verdict : of_shared_.verdicts) verdict = {};
      return false;
    }
    goes_on = short_of > 0 || assess(steps.thinning);
    if (goes_on) backend_->adapt({draws});
    if (goes_on && shared_) shared_->backend().adapt({draws});
    if (short_of <= 0) steps.thinning *= 2;
  }
  return true;
}

template <class Real>
void Sampler<Real>::start(const batch::Curves& curves, IndexRange range, const FitOf& fit_of) {
  const Sizes& sizes = target_.sizes();
  const std::size_t count = range.end - range.begin;
  const std::size_t pitch = Head{sizes}.pitch();
  constexpr Real unknown = NAN;
  own_.verdicts.assign(count, {});
  own_.statistics.assign(count * sizes.reported(), {.ess = unknown, .rhat = unknown});
  heads_.assign(count * pitch, 0);
  active_.clear();
  has_draws_ = false;
  Values values(target_.setting().axes.size());
  Values slots(sizes.parameters);
  for (u32 curve = 0; curve < count; ++curve) {
    if (!fit_of(range.begin + curve, values)) continue;
    target_.plan().to_slots(values, slots.data());
    std::ranges::transform(slots, &heads_[curve * pitch], [](double value) { return static_cast<Real>(value); });
    active_.push_back(curve);
  }
  if (active_.empty()) return;
  backend_->hold(curves, range);
  backend_->copy(backend_->workspace().heads, heads_.data(), heads_.size());
  backend_->set_active(active_);
  backend_->find_modes({true});
  backend_->find_modes({false});
  backend_->adapt({0});
  backend_->copy(heads_.data(), backend_->workspace().heads, heads_.size());
  for (const u32 curve : active_) own_.verdicts[curve] = first_verdict(sizes, head_of(curve));
  if (sizes.shared > 0) {
    fit_of(range.begin + active_[0], values);
    start_shared(values);
  }
  std::erase_if(active_, [&](u32 curve) { return own_.verdicts[curve].is_final(); });
  if (!of_shared_.verdicts.empty() && of_shared_.verdicts[0].is_final()) active_.clear();
  if (!active_.empty()) backend_->set_active(active_);
}

template <class Real>
void Sampler<Real>::start_shared(const Values& values) {
  std::vector<double> information(triangular(target_.sizes().shared));
  for (const u32 curve : active_) {
    if (own_.verdicts[curve].is_final()) continue;
    for (int at = 0; at < std::ssize(information); ++at)
      information[at] += head_of(curve)[Head{target_.sizes()}.information(at)];
  }
  shared_ = std::make_unique<SharedChains>(target_.setting(), effort_, seed_, values, std::move(information));
  const Sizes& sizes = shared_->target().sizes();
  of_shared_ = {{first_verdict(sizes, shared_->backend().workspace().heads)},
                std::vector(sizes.reported(), Statistics<double>{.ess = NAN, .rhat = NAN})};
  // The curves' own parameters could not follow a jump between the modes.
  if (const int rival = target_.setting().shared_with_rival(); rival >= 0)
    of_shared_.verdicts[0] = {Verdict::Cause::shared_modes, rival};
}

template <class Real>
bool Sampler<Real>::advance(Steps steps, int draws, const OnProgress& on_progress) {
  // Each launch takes about so long, even if its chains are too few to fill the device.
  constexpr double seconds = 0.05;
  constexpr double lane_rate = 5e8;
  const double each =
      target_.step_effort() * std::max(static_cast<double>(active_.size()) * effort_.chains / rate_, 1 / lane_rate);
  const u32 all = steps.burn_in + draws * steps.thinning;
  for (steps.first = 0; steps.first < all; steps.first += steps.count) {
    if (!on_progress(1.0 * steps.first / all)) return false;
    steps.count = static_cast<u32>(std::min<double>(std::max(seconds / each, 4.0), all - steps.first));
    if (shared_)
      shared_->advance(steps, [&](u32 step, const std::vector<double>& shared) { return sweep(steps, step, shared); });
    else
      backend_->advance(steps, {}, {});
  }
  return true;
}

template <class Real>
std::vector<double> Sampler<Real>::sweep(const Steps& steps, u32 step, const std::vector<double>& shared) {
  constexpr u32 each = SharedChains::own_steps;
  std::vector<Real> changes(active_.size() * effort_.chains);
  backend_->advance({steps.round, each * step, each, each * steps.burn_in, each * steps.thinning},
                    std::vector<Real>(shared.begin(), shared.end()), changes);
  std::vector<double> sums(effort_.chains);
  for (std::size_t at = 0; at < changes.size(); ++at) sums[at & (sums.size() - 1)] += changes[at];
  return sums;
}

template <class Real>
bool Sampler<Real>::assess(u32 thinning) {
  const Sizes& sizes = target_.sizes();
  const bool is_last = thinning >= effort_.most_thinning;
  const bool is_late = is_last || thinning >= 16;
  // Where many curves must go on together, a few stragglers do not hold up the rest.
  constexpr double most_stragglers = 0.01;
  const bool is_thorough = is_last || shared_ || own_.verdicts.size() == 1;
  std::vector<Statistics<Real>> found(active_.size() * sizes.reported());
  backend_->summarise(is_thorough, found);
  for (std::size_t at = 0; at < active_.size(); ++at) {
    const u32 curve = active_[at];
    std::copy_n(&found[at * sizes.reported()], sizes.reported(),
                &own_.statistics[std::size_t{curve} * sizes.reported()]);
    own_.verdicts[curve] = judge(sizes, head_of(curve), &found[at * sizes.reported()], effort_.ess, is_late);
  }
  const auto is_settled = [&](u32 curve) { return own_.verdicts[curve].is_final(); };
  if (shared_) {
    Backend<double>& backend = shared_->backend();
    backend.summarise(true, of_shared_.statistics);
    Sizes parameters = shared_->target().sizes();
    parameters.derived = 0;
    const Verdict verdict = of_shared_.verdicts[0] =
        judge(parameters, backend.workspace().heads, of_shared_.statistics.data(), effort_.ess, is_late);
    const auto waiting = static_cast<double>(std::ssize(active_) - std::ranges::count_if(active_, is_settled));
    const double allowed = effort_.needs_all ? 0 : most_stragglers * static_cast<double>(active_.size());
    return !is_last && verdict.cause != Verdict::Cause::unbounded && (!verdict.is_final() || waiting > allowed);
  }
  std::erase_if(active_, is_settled);
  if (active_.empty() || is_last) return false;
  backend_->set_active(active_);
  return true;
}

template <class Real>
std::vector<std::vector<double>> Sampler<Real>::draws_of(u32 curve) {
  if (!has_draws_ || first_verdict(target_.sizes(), head_of(curve)).is_final()) return {};
  return read_draws(*backend_, target_.sizes(), curve);
}

template <class Real>
std::vector<std::vector<double>> Sampler<Real>::shared_draws() {
  if (!has_draws_ || !shared_) return {};
  return read_draws(shared_->backend(), shared_->target().sizes(), 0);
}

template class Sampler<float>;
template class Sampler<double>;

}  // namespace kernfit::fitting::sampling
