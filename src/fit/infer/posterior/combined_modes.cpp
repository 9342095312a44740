#include "fit/infer/posterior/combined_modes.hpp"

#include "fit/infer/posterior/maths/mixture.hpp"
#include "fit/infer/posterior/origins.hpp"

namespace kernfit::fitting::sampling {
namespace {

struct Combination {
  Values coordinates;
  // Over the heaviest mode's.
  double weight = 1;
  // The parameters in which it is far from that one.
  u64 moved = 0;
  int parts = 0;
};

}  // namespace

std::vector<Values> combine_modes(Backend<double>& backend, const Target& target) {
  // Far more than a mixture holds, so that it knows when it has left some out.
  constexpr std::size_t most = 256;
  constexpr double far_errors = 3;
  const Sizes& sizes = target.sizes();
  const Workspace<double>& work = backend.workspace();
  Values head(Head{sizes}.pitch());
  Values mixture(work.record.states - work.record.mixture);
  backend.copy(head.data(), work.heads, head.size());
  backend.copy(mixture.data(), work.records + work.record.mixture, mixture.size());
  const auto mode = [&](int k) {
    return Component<double>{&mixture[mixture_components + k * sizes.component_pitch()], sizes.free};
  };

  std::vector<Combination> all{{Values(&mode(1).centre(0), &mode(1).centre(0) + sizes.free)}};
  for (int k = 2; k < static_cast<int>(mixture[mixture_count]); ++k) {
    const auto shift = [&](int j) { return mode(k).centre(j) - mode(1).centre(j); };
    u64 moved = 0;
    for (int j = 0; j < sizes.free; ++j)
      moved |= u64{std::abs(shift(j)) > far_errors * head[Head{sizes}.error(j)]} << j;
    for (std::size_t at = all.size(); moved != 0 && at-- > 0;) {
      if ((all[at].moved & moved) != 0) continue;
      Combination more{all[at].coordinates, all[at].weight * mode(k).weight() / mode(1).weight(), all[at].moved | moved,
                       all[at].parts + 1};
      for (int j = 0; j < sizes.free; ++j) more.coordinates[j] += shift(j);
      all.push_back(std::move(more));
    }
    std::ranges::stable_sort(all, std::greater(), &Combination::weight);
    all.resize(std::min(all.size(), most));
  }

  const Origins<double> origins(target);
  const std::vector<int> axes = target.setting().own_parameters();
  std::vector<Values> starts;
  for (const Combination& combination : all) {
    if (combination.parts < 2) continue;
    Values slots = head;
    origins.move(slots.data(), combination.coordinates.data());
    Values& start = starts.emplace_back(target.setting().axes.size(), NAN);
    for (int j = 0; j < sizes.free; ++j) start[axes[j]] = slots[j];
  }
  return starts;
}

}  // namespace kernfit::fitting::sampling
