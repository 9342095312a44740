#include "fit/infer/posterior/mode_sampler.hpp"

#include "fit/infer/posterior/combined_modes.hpp"
#include "fit/infer/posterior/effort.hpp"
#include "fit/infer/posterior/origins.hpp"
#include "fit/infer/posterior/shared_chains.hpp"
#include "fit/infer/posterior/stored_draws.hpp"

namespace kernfit::fitting::sampling {

template <class Real>
ModeSampler<Real>::ModeSampler(const Target& target, const Effort& effort, u64 seed, batch::Sigmas sigmas,
                               const Device& device)
    : target_(target),
      effort_(effort),
      seed_(seed),
      rate_(device.gpu ? 5e12 : 8e9 * device.threads),
      threads_(device.threads),
      ranking_(target.setting(), target.setting().own_parameters(), target.setting().shared),
      backend_(make_backend<Real>(target, seed, sigmas, device)) {}

template <class Real>
ModeSampler<Real>::~ModeSampler() = default;

template <class Real>
bool ModeSampler<Real>::run(const batch::Curves& curves, IndexRange range, const FitOf& fit_of,
                            const OnProgress& on_progress, const SharedRules& shared) {
  constexpr int warm_rounds = 3;
  // With fewer, the chains are not yet far enough along a heavy tail, however many they are.
  constexpr int most_warm_draws = 256;
  start(curves, range, fit_of, shared);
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
std::vector<Values> ModeSampler<Real>::combined_modes(const FitOf& fit_of)
  requires std::is_same_v<Real, double>
{
  start({.count = 1}, {0, 1}, fit_of, {target_.setting()});
  if (active_.empty()) return {};
  for (int turn = 0; turn < std::ssize(target_.setting().spread) && is_first_mode_light(*backend_, target_); ++turn)
    move_to_heaviest_modes();
  return combine_modes(*backend_, target_);
}

template <class Real>
void ModeSampler<Real>::start(const batch::Curves& curves, IndexRange range, const FitOf& fit_of,
                              const SharedRules& shared) {
  const Sizes& sizes = target_.sizes();
  const std::size_t count = range.end - range.begin;
  constexpr Real unknown = NAN;
  own_.verdicts.assign(count, {});
  own_.statistics.assign(count * sizes.reported(), {.ess = unknown, .rhat = unknown});
  has_draws_ = false;
  set_heads(range, fit_of);
  if (active_.empty()) return;
  backend_->hold(curves, range);
  backend_->set_active(active_);
  find_modes();
  if (!shared.taken.empty()) move_to_heaviest_modes();
  for (const u32 curve : active_) own_.verdicts[curve] = first_verdict(sizes, head_of(curve));
  if (sizes.shared > 0) {
    CurveFit fit(target_.setting().axes.size());
    fit_of(range.begin + active_[0], fit);
    start_shared(fit.values, shared);
  }
  std::erase_if(active_, [&](u32 curve) { return own_.verdicts[curve].is_final(); });
  if (!of_shared_.verdicts.empty() && of_shared_.verdicts[0].is_final()) active_.clear();
  if (!active_.empty()) backend_->set_active(active_);
}

template <class Real>
void ModeSampler<Real>::set_heads(IndexRange range, const FitOf& fit_of) {
  constexpr std::size_t batch_size = 64;
  const std::size_t count = range.end - range.begin;
  const std::size_t pitch = Head{target_.sizes()}.pitch();
  heads_.assign(count * pitch, 0);
  far_copies_.assign(count, NAN);
  parallel_for(ranking_.may_be_missed() ? threads_ : 1, divide_up(count, batch_size), [&](std::size_t part, int) {
    CurveFit fit(target_.setting().axes.size());
    Values slots(target_.sizes().parameters);
    for (std::size_t curve = part * batch_size; curve < std::min(count, (part + 1) * batch_size); ++curve) {
      if (!fit_of(range.begin + curve, fit)) continue;
      far_copies_[curve] = 0;
      if (ranking_.may_be_missed() && effort_.has_own_copies) {
        far_copies_[curve] = ranking_.share_past(ranking_.rank({&fit, 1}, CopyRanking::thorough), CopyRanking::many);
      } else if (ranking_.may_be_missed()) {
        const auto copies = ranking_.rank({&fit, 1}, CopyRanking::quick);
        far_copies_[curve] = ranking_.share_past(copies, 1);
        if (!copies[0].move.empty()) fit = ranking_.nearest_in_range(copies[0].move, fit);
      }
      ranking_.canonicalise(fit.values);
      target_.plan().to_slots(fit.values, slots.data());
      std::ranges::transform(slots, &heads_[curve * pitch], [](double value) { return static_cast<Real>(value); });
    }
  });
  active_.clear();
  for (u32 curve = 0; curve < count; ++curve) {
    if (!std::isnan(far_copies_[curve])) active_.push_back(curve);
  }
}

template <class Real>
void ModeSampler<Real>::find_first_modes(std::vector<Real>& heads) {
  backend_->copy(backend_->workspace().heads, heads.data(), heads.size());
  backend_->find_modes({true});
}

template <class Real>
void ModeSampler<Real>::find_modes() {
  const std::size_t pitch = Head{target_.sizes()}.pitch();
  Real* const held = backend_->workspace().heads;
  if (const Origins<Real> origins(target_); origins.need_second_mode()) {
    std::vector<Real> others = heads_;
    for (const u32 curve : active_) origins.start_at_priors(&others[curve * pitch]);
    for (std::vector<Real>* heads : {&others, &heads_}) {
      find_first_modes(*heads);
      backend_->copy(heads->data(), held, heads->size());
    }
    for (const u32 curve : active_) origins.widen_reach(&heads_[curve * pitch], &others[curve * pitch]);
    backend_->copy(held, heads_.data(), heads_.size());
  } else {
    find_first_modes(heads_);
  }
  backend_->find_modes({false});
  backend_->adapt({0});
  backend_->copy(heads_.data(), held, heads_.size());
}

// The curves were fitted beside other shared values, so their first modes may be poor ones.
template <class Real>
void ModeSampler<Real>::move_to_heaviest_modes() {
  const Sizes& sizes = target_.sizes();
  const Workspace<Real>& work = backend_->workspace();
  const Origins<Real> origins(target_);
  std::vector<Real> heaviest(sizes.component_pitch());
  for (const u32 curve : active_) {
    const Real* const components = work.records + curve * work.record.pitch + work.record.mixture + mixture_components;
    backend_->copy(heaviest.data(), components + heaviest.size(), heaviest.size());
    origins.move(&heads_[std::size_t{curve} * Head{sizes}.pitch()],
                 &Component<Real>{heaviest.data(), sizes.free}.centre(0));
  }
  find_modes();
}

template <class Real>
void ModeSampler<Real>::start_shared(const Values& values, const SharedRules& shared) {
  std::vector<double> information(triangular(target_.sizes().shared));
  for (const u32 curve : active_) {
    if (own_.verdicts[curve].is_final()) continue;
    for (int at = 0; at < std::ssize(information); ++at)
      information[at] += head_of(curve)[Head{target_.sizes()}.information(at)];
  }
  shared_ =
      std::make_unique<SharedChains>(shared.setting, effort_, seed_, values, std::move(information), shared.taken);
  const Sizes& sizes = shared_->target().sizes();
  of_shared_ = {{first_verdict(sizes, shared_->backend().workspace().heads)},
                std::vector(sizes.reported(), Statistics<double>{.ess = NAN, .rhat = NAN})};
}

template <class Real>
bool ModeSampler<Real>::allows(const Values& shared) const {
  return std::isfinite(shared_->prior_mass(shared, true).cost);
}

template <class Real>
RoughMass ModeSampler<Real>::rough_mass(const Values& shared, bool folds) {
  // A parameter that fills its range is far from normal in its coordinate, which raises Laplace's cost.
  constexpr double most_bias = 0.5;
  const Head layout{target_.sizes()};
  RoughMass rough = shared_->prior_mass(shared, folds);
  if (!std::isfinite(rough.cost)) return rough;
  rough.density_cost = rough.cost;
  std::vector<Real> heads = heads_;
  for (const u32 curve : active_) {
    std::ranges::transform(shared, &heads[std::size_t{curve} * layout.pitch() + layout.sizes.free],
                           [](double value) { return static_cast<Real>(value); });
  }
  find_first_modes(heads);
  backend_->copy(heads.data(), backend_->workspace().heads, heads.size());
  backend_->copy(backend_->workspace().heads, heads_.data(), heads_.size());
  const Origins<Real> origins(target_);
  std::vector<std::size_t> escapes(layout.sizes.free);
  for (const u32 curve : active_) {
    const Real* const head = &heads[std::size_t{curve} * layout.pitch()];
    rough.cost += head[layout.mass_cost()];
    rough.density_cost += head[layout.cost()];
    for (int at = 0; at < std::ssize(rough.slopes); ++at) rough.slopes[at] += head[layout.slope(at)];
    for (int at = 0; at < std::ssize(rough.information); ++at) rough.information[at] += head[layout.information(at)];
    for (int j = 0; j < layout.sizes.free; ++j) {
      if (layout.sizes.is_bounded(j))
        rough.doubt += most_bias * std::min<double>(2 * std::pow(head[layout.error(j)], 2), 1);
      // No mode is wider than the reach that it had at the fit.
      const double share = origins.share_of_reach(head_of(curve), head, j);
      if (share > 1 && layout.sizes.is_plain(j)) rough.cost += 2 * std::log(share);
      if (share > 0.1 && ++escapes[j] > active_.size() / 2) rough.escaped = j;
    }
  }
  if (!std::isfinite(rough.cost)) rough.cost = INFINITY;
  return rough;
}

template <class Real>
bool ModeSampler<Real>::advance(Steps steps, int draws, const OnProgress& on_progress) {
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
      shared_->advance(steps, [&](u32 step, const std::vector<double>& shared) {
        constexpr u32 own = SharedChains::own_steps;
        return sweep({steps.round, own * step, own, own * steps.burn_in, own * steps.thinning}, shared);
      });
    else
      backend_->advance(steps, {}, {});
  }
  return true;
}

template <class Real>
std::vector<double> ModeSampler<Real>::sweep(const Steps& steps, const std::vector<double>& shared) {
  std::vector<Real> changes(active_.size() * effort_.chains);
  backend_->advance(steps, std::vector<Real>(shared.begin(), shared.end()), changes);
  std::vector<double> sums(effort_.chains);
  for (std::size_t at = 0; at < changes.size(); ++at) sums[at & (sums.size() - 1)] += changes[at];
  return sums;
}

template <class Real>
void ModeSampler<Real>::summarise(bool is_thorough) {
  const std::size_t each = target_.sizes().reported();
  std::vector<Statistics<Real>> found(active_.size() * each);
  backend_->summarise(is_thorough, found);
  for (std::size_t at = 0; at < active_.size(); ++at)
    std::copy_n(&found[at * each], each, &own_.statistics[active_[at] * each]);
  if (shared_) shared_->backend().summarise(true, of_shared_.statistics);
}

template <class Real>
std::vector<double> ModeSampler<Real>::weigh(const OnProgress& on_progress) {
  // Past any round of sampling, so that its random numbers are new.
  constexpr u32 round = 1000;
  const Weighing weighing = weighing_effort(target_, effort_, active_.size());
  const Box box(shared_draws());
  std::vector<double> costs;
  for (u32 step = 0; has_draws_ && step < weighing.steps; ++step) {
    if (!on_progress(1.0 * step / weighing.steps)) return {};
    const auto marginals = [&](u32, const std::vector<double>& shared) {
      return sweep({.round = round + step, .count = weighing.own_draws, .weighs = true}, shared);
    };
    std::ranges::copy(shared_->weigh({.round = round + step, .count = 1}, box, marginals), std::back_inserter(costs));
  }
  return costs;
}

template <class Real>
void ModeSampler<Real>::mix_in(ModeSampler& other, double share) {
  std::vector<bool> is_taken(static_cast<std::size_t>(effort_.chains) * effort_.draws);
  for (std::size_t at = 0; at < is_taken.size(); ++at)
    is_taken[at] = random_fraction(random_bits(other.seed_, is_taken.size()), at) < share;
  for (const u32 curve : active_) take_draws(*backend_, *other.backend_, target_.sizes(), curve, is_taken);
  take_draws(shared_->backend(), other.shared_->backend(), shared_->target().sizes(), 0, is_taken);
}

// What such curves say of a shared parameter depends on how far they are let go.
template <class Real>
std::optional<Verdict> ModeSampler<Real>::blame_for_improper_curves() const {
  constexpr double most_information = 0.02;
  const Setting& setting = target_.setting();
  const auto is_improper = [&](u32 curve) { return own_.verdicts[curve].cause == Verdict::Cause::unbounded; };
  const auto first = std::ranges::find_if(active_, is_improper);
  for (int at = 0; first != active_.end() && at < std::ssize(setting.shared); ++at) {
    if (std::ranges::count(setting.sigmas, setting.shared[at]) > 0) continue;
    double theirs = 0;
    double all = 0;
    for (const u32 curve : active_) {
      // Where there is no slope, all count alike.
      const double own = std::max<double>(head_of(curve)[Head{target_.sizes()}.information(entry(at, at))], 1e-100);
      theirs += is_improper(curve) ? own : 0;
      all += own;
    }
    if (theirs > most_information * all)
      return Verdict{Verdict::Cause::unbounded_elsewhere, at, own_.verdicts[*first].culprit};
  }
  return std::nullopt;
}

// One of many curves may have found a few light copies from the others' answers. Laplace's mass of those is rough.
template <class Real>
bool ModeSampler<Real>::may_miss_copies(u32 curve) const {
  constexpr double most_found = 0.05;
  constexpr double roughness = 3;
  const double found = effort_.has_own_copies ? 0 : roughness * head_of(curve)[Head{target_.sizes()}.rivals()];
  return far_copies_[curve] > std::clamp(found, CopyRanking::most_missed, most_found);
}

template <class Real>
bool ModeSampler<Real>::assess(u32 thinning) {
  const Sizes& sizes = target_.sizes();
  const bool is_last = thinning >= effort_.most_thinning;
  const bool is_late = is_last || thinning >= 16;
  // Where many curves must go on together, a few stragglers do not hold up the rest.
  constexpr double most_stragglers = 0.01;
  const double most_fragments = is_last || thinning >= effort_.thinning_for_fragments ? INFINITY : 0.01;
  summarise(is_last || shared_ || own_.verdicts.size() == 1);
  for (const u32 curve : active_) {
    Verdict& verdict = own_.verdicts[curve];
    verdict =
        judge(sizes, head_of(curve), &own_.statistics[std::size_t{curve} * sizes.reported()], effort_.ess, is_late);
    if (head_of(curve)[Head{sizes}.rivals()] > effort_.most_rivals && verdict.cause != Verdict::Cause::unbounded)
      verdict.cause = Verdict::Cause::combined_modes;
    if (may_miss_copies(curve) && verdict.cause != Verdict::Cause::unbounded)
      verdict.cause = Verdict::Cause::many_copies;
    if (verdict.cause == Verdict::Cause::none && head_of(curve)[Head{sizes}.fragments()] > most_fragments)
      verdict.cause = Verdict::Cause::disagreement;
  }
  const auto is_settled = [&](u32 curve) { return own_.verdicts[curve].is_final(); };
  if (shared_) {
    Sizes parameters = shared_->target().sizes();
    parameters.derived = 0;
    Verdict& verdict = of_shared_.verdicts[0] =
        judge(parameters, shared_->backend().workspace().heads, of_shared_.statistics.data(), effort_.ess, is_late);
    if (verdict.cause != Verdict::Cause::unbounded) verdict = blame_for_improper_curves().value_or(verdict);
    const auto waiting = static_cast<double>(std::ssize(active_) - std::ranges::count_if(active_, is_settled));
    const double allowed = effort_.needs_all ? 0 : most_stragglers * static_cast<double>(active_.size());
    return !is_last && verdict.status() != PosteriorStatus::improper && (!verdict.is_final() || waiting > allowed);
  }
  std::erase_if(active_, is_settled);
  if (active_.empty() || is_last) return false;
  backend_->set_active(active_);
  return true;
}

template <class Real>
std::vector<std::vector<double>> ModeSampler<Real>::draws_of(u32 curve) {
  if (!has_draws_ || first_verdict(target_.sizes(), head_of(curve)).is_final()) return {};
  return read_draws(*backend_, target_.sizes(), curve);
}

template <class Real>
std::vector<std::vector<double>> ModeSampler<Real>::shared_draws() {
  if (!has_draws_ || !shared_) return {};
  return read_draws(shared_->backend(), shared_->target().sizes(), 0);
}

template class ModeSampler<float>;
template class ModeSampler<double>;

}  // namespace kernfit::fitting::sampling
