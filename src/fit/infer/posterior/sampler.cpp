#include "fit/infer/posterior/sampler.hpp"

#include <algorithm>

#include "fit/infer/posterior/effort.hpp"

namespace kernfit::fitting::sampling {
namespace {

using Cause = Verdict::Cause;

// A mode of the shared parameters.
struct WeighedMode {
  double log_mass = -std::numeric_limits<double>::infinity();
  // The standard error of that.
  double error = 0;
  std::vector<Verdict> own;
  Verdict shared;
};

// `costs` are those of the importance weights.
template <class Real>
WeighedMode weighed(const ModeSampler<Real>& sampler, std::vector<double> costs) {
  // With fewer weights that count, their mean says little of those that were not drawn.
  constexpr double least_effective = 10;
  // The mass of a curve that runs off depends on how far it is let go.
  constexpr double variance_of_unbounded = 25;
  WeighedMode mode{.own = sampler.own().verdicts};
  if (!sampler.shared().verdicts.empty()) mode.shared = sampler.shared().verdicts[0];
  const auto count = static_cast<double>(costs.size());
  std::erase_if(costs, [](double cost) { return !std::isfinite(cost); });
  if (costs.empty()) return mode;
  std::ranges::sort(costs);
  double sum = 0;
  double squares = 0;
  for (const double cost : costs) {
    sum += std::exp((costs[0] - cost) / 2);
    squares += std::exp(costs[0] - cost);
  }
  const double effective = sum * sum / squares;
  const double spread = effective < least_effective ? (costs[costs.size() / 2] - costs[0]) / 2 : 0;
  const auto unbounded = static_cast<double>(std::ranges::count(mode.own, Cause::unbounded, &Verdict::cause));
  mode.log_mass = std::log(sum / count) - costs[0] / 2;
  mode.error =
      std::sqrt(std::max(1 / effective - 1 / count, 0.0) + spread * spread + unbounded * variance_of_unbounded);
  return mode;
}

// Of one mode, if its mass is so many errors above its estimate, and those of the others as far below theirs.
double weight_of(const std::vector<WeighedMode>& modes, const WeighedMode& own, double errors) {
  double others = 0;
  for (const WeighedMode& other : modes) {
    if (&other != &own && std::isfinite(other.log_mass))
      others += std::exp(other.log_mass - own.log_mass - errors * std::hypot(own.error, other.error));
  }
  return std::isfinite(own.log_mass) ? 1 / (1 + others) : 0;
}

// The worst verdicts among the modes that count, unless their weights are less sure than so many draws would make them.
WeighedMode judge_together(const std::vector<WeighedMode>& modes, double ess, int parting, bool may_have_more) {
  constexpr double least_weight = 1e-3;
  constexpr double errors = 2;
  // Chains that disagree within modes of so little weight in all hardly change the whole.
  constexpr double most_unsettled = 0.05;
  const auto take_worse = [](Verdict& kept, Verdict other) { kept = other.cause > kept.cause ? other : kept; };
  const auto take = [&](Verdict& kept, double& unsettled, Verdict other, double weight) {
    if (other.cause == Cause::disagreement) unsettled += weight;
    if (other.cause != Cause::disagreement || unsettled > most_unsettled) take_worse(kept, other);
  };
  std::vector<double> unsettled(1 + modes[0].own.size());
  WeighedMode all{.own = std::vector(modes[0].own.size(), Verdict{Cause::none}), .shared = {Cause::none}};
  std::size_t heavy = 0;
  for (const WeighedMode& mode : modes) {
    const double most = weight_of(modes, mode, errors);
    if (most < least_weight) continue;
    ++heavy;
    take(all.shared, unsettled.back(), mode.shared, most);
    for (std::size_t curve = 0; curve < all.own.size(); ++curve)
      take(all.own[curve], unsettled[curve], mode.own[curve], most);
    if (most - weight_of(modes, mode, -errors) > errors / std::sqrt(ess))
      take_worse(all.shared, {Cause::shared_modes, parting});
  }
  // The statistics are of the mixed draws, and would not show it.
  if (all.shared.cause == Cause::disagreement) all.shared = {Cause::shared_modes, parting};
  if (heavy == 0) take_worse(all.shared, {Cause::no_start});
  // If even the last rival that the search could give counts, there may be more than a scan can see.
  if (may_have_more && heavy > most_shared_rivals) take_worse(all.shared, {Cause::many_modes});
  return all;
}

}  // namespace

template <class Real>
void Sampler<Real>::unfold_where_cut() {
  constexpr double errors = 4;
  const Setting& setting = target_.setting();
  if (setting.shared.empty() || !first_.has_draws()) return;
  std::map<int, std::pair<double, double>> spans;
  for (std::size_t slot = 0; const int axis : setting.own_parameters()) {
    auto& [least, most] = spans[axis] = {INFINITY, -INFINITY};
    for (const std::size_t curve : first_.sampled_curves()) {
      const Statistics<Real>& own = first_.own().statistics[curve * target_.sizes().reported() + slot];
      least = std::min(least, own.mean - errors * own.sd);
      most = std::max(most, own.mean + errors * own.sd);
    }
    ++slot;
  }
  Folding folding = setting.folding;
  if (folding.unfold_where_cut(setting.shared, spans)) unfolded_.emplace(setting).folding = std::move(folding);
}

template <class Real>
std::vector<CopyRanking::Copy> Sampler<Real>::rank_copies(const CopyRanking& ranking, IndexRange range,
                                                          const FitOf& fit_of) const {
  constexpr std::size_t most_curves = 2048;
  const std::span<const u32> all = first_.sampled_curves();
  std::vector fits(std::min(all.size(), most_curves), CurveFit(target_.setting().axes.size()));
  for (std::size_t at = 0; at < fits.size(); ++at) fit_of(range.begin + all[Shuffle(all.size(), 0)(at)], fits[at]);
  return ranking.rank(fits, CopyRanking::thorough, static_cast<double>(all.size()) / static_cast<double>(fits.size()));
}

template <class Real>
bool Sampler<Real>::run(const batch::Curves& curves, IndexRange range, const FitOf& fit_of,
                        const OnProgress& on_progress) {
  bool goes_on = first_.run(curves, range, fit_of, on_progress, {target_.setting()});
  unfold_where_cut();
  if (unfolded_) goes_on = first_.run(curves, range, fit_of, on_progress, {*unfolded_});
  const Setting& setting = unfolded_ ? *unfolded_ : target_.setting();
  if (setting.shared.empty() || !first_.has_draws()) return goes_on;
  if (first_.shared().verdicts[0].status() == PosteriorStatus::improper) return goes_on;

  const OnProgress watched = [&](double part) { return goes_on = goes_on && on_progress(part); };
  CurveFit fitted(setting.axes.size());
  fit_of(range.begin + first_.sampled_curves()[0], fitted);
  const ModeSearch effort = mode_search_effort(target_, effort_, first_.sampled_curves().size());
  double done = 0;
  const auto rough_mass = [&](const Values& point, bool folds) {
    ++done;
    const double part = done / (done + static_cast<double>(effort.scan_points));
    return watched(part) ? first_.rough_mass(point, folds) : RoughMass{point};
  };
  const RoughMassAt mass_at = [&](const Values& point) { return rough_mass(point, true); };
  SharedModes places(setting, fitted.values, effort.scan_points, mass_at);
  const SharedDraws first_draws = first_.shared_draws();
  std::vector taken{Box(first_draws)};
  const CopyRanking ranking(setting, setting.shared, {});
  const std::vector<CopyRanking::Copy> copies = rank_copies(ranking, range, fit_of);
  if (ranking.share_past(copies, CopyRanking::many) > CopyRanking::most_missed) {
    first_.set_verdicts(first_.own().verdicts, {Cause::many_copies});
    return goes_on;
  }
  const SharedModes::Allows allows = [&](const Values& shared) { return first_.allows(shared); };
  places.add_images(copies, first_draws, allows, mass_at);
  places.add_combinations(ranking.canonicalise, allows, [&](const Values& point) { return rough_mass(point, false); });
  places.add_run(first_draws);
  std::optional<SharedModes::Start> start = places.next_start();
  if (!start && goes_on) return true;

  const int parting = start ? start->parting : 0;
  std::vector modes{weighed(first_, first_.weigh(watched))};
  Cause trouble = Cause::none;
  for (; start && goes_on && trouble == Cause::none; start = places.next_start()) {
    const auto fit_there = [&](std::size_t curve, CurveFit& fit) {
      const bool has_fit = fit_of(curve, fit);
      if (has_fit && !start->move.empty()) fit = ranking.nearest_in_range(start->move, fit);
      for (std::size_t at = 0; at < setting.shared.size(); ++at) fit.values[setting.shared[at]] = start->values[at];
      return has_fit;
    };
    if (modes.size() == effort.most_modes) {
      trouble = Cause::many_modes;
      break;
    }
    if (start->escaped >= 0) {
      first_.set_verdicts(first_.own().verdicts, {Cause::unbounded_elsewhere, start->parting, start->escaped});
      return goes_on;
    }
    ModeSampler<Real> other(target_, effort_, random_bits(seed_, modes.size()), sigmas_, device_);
    other.run(curves, range, fit_there, watched, {setting, taken});
    modes.push_back(weighed(other, other.weigh(watched)));
    const SharedDraws draws = other.shared_draws();
    places.add_run(draws);
    if (other.has_draws() && std::ranges::equal(other.sampled_curves(), first_.sampled_curves())) {
      taken.emplace_back(draws);
      first_.mix_in(other, weight_of(modes, modes.back(), 0));
    } else if (other.has_draws() || modes.back().shared.cause != Cause::no_start) {
      // Only a prior that is 0 there shows that a mode without draws has no mass.
      trouble = Cause::shared_modes;
    }
  }
  WeighedMode all = judge_together(modes, effort_.ess, parting, setting.shared_rivals.size() == most_shared_rivals);
  if (trouble > all.shared.cause) all.shared = {trouble, parting};
  if (!goes_on) all = {.own = std::vector<Verdict>(all.own.size())};
  first_.summarise();
  first_.set_verdicts(std::move(all.own), all.shared);
  return goes_on;
}

template class Sampler<float>;
template class Sampler<double>;

}  // namespace kernfit::fitting::sampling
