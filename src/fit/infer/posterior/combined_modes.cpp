#include "fit/infer/posterior/combined_modes.hpp"

#include "fit/infer/posterior/maths/mixture.hpp"
#include "fit/infer/posterior/origins.hpp"

namespace kernfit::fitting::sampling {
namespace {

struct Combination {
  Values coordinates;
  // Over the first mode's.
  double weight = 1;
  // The parameters in which it is far from that one.
  u64 moved = 0;
};

// The components of a curve's first mixture, from 1.
struct Modes {
  Modes(Backend<double>& backend, const Target& target) : sizes(target.sizes()), head(Head{sizes}.pitch()) {
    const Workspace<double>& work = backend.workspace();
    mixture.resize(work.record.states - work.record.mixture);
    backend.copy(head.data(), work.heads, head.size());
    backend.copy(mixture.data(), work.records + work.record.mixture, mixture.size());
  }

  int end() const { return static_cast<int>(mixture[mixture_count]); }
  Component<const double> operator[](int k) const {
    return {&mixture[mixture_components + k * sizes.component_pitch()], sizes.free};
  }
  // The parameters in which a mode is far from the place.
  u64 far_from(int k, const double* place) const {
    constexpr double far_errors = 3;
    u64 far = 0;
    for (int j = 0; j < sizes.free; ++j)
      far |= u64{std::abs((*this)[k].centre(j) - place[j]) > far_errors * head[Head{sizes}.error(j)]} << j;
    return far;
  }
  // The one from which the starts were made, or 0 if it is too light to be among them.
  int first() const {
    const Values origin(sizes.free);
    for (int k = 1; k < end(); ++k) {
      if (far_from(k, origin.data()) == 0) return k;
    }
    return 0;
  }

  Sizes sizes;
  Values head;
  Values mixture;
};

}  // namespace

bool is_first_mode_light(Backend<double>& backend, const Target& target) {
  constexpr double light = 0.2;
  const Modes modes(backend, target);
  return modes.first() == 0 || modes[modes.first()].weight() < light * modes[1].weight();
}

std::vector<Values> combine_modes(Backend<double>& backend, const Target& target) {
  // Far more than a mixture holds, so that it knows when it has left some out.
  constexpr std::size_t most = 256;
  const Sizes& sizes = target.sizes();
  const Modes modes(backend, target);
  const Component<const double> base = modes[std::max(modes.first(), 1)];

  std::vector<Combination> all{{Values(&base.centre(0), &base.centre(0) + sizes.free)}};
  for (int k = 1; k < modes.end(); ++k) {
    const u64 moved = modes.far_from(k, &base.centre(0));
    for (std::size_t at = all.size(); moved != 0 && at-- > 0;) {
      if ((all[at].moved & moved) != 0) continue;
      Combination more{all[at].coordinates, all[at].weight * modes[k].weight() / base.weight(), all[at].moved | moved};
      for (int j = 0; j < sizes.free; ++j) more.coordinates[j] += modes[k].centre(j) - base.centre(j);
      all.push_back(std::move(more));
    }
    std::ranges::stable_sort(all, std::greater(), &Combination::weight);
    all.resize(std::min(all.size(), most));
  }

  const Origins<double> origins(target);
  const std::vector<int> axes = target.setting().own_parameters();
  std::vector<Values> starts;
  for (const Combination& combination : all) {
    Values slots = modes.head;
    origins.move(slots.data(), combination.coordinates.data());
    Values& start = starts.emplace_back(target.setting().axes.size(), NAN);
    for (int j = 0; j < sizes.free; ++j) start[axes[j]] = slots[j];
  }
  return starts;
}

}  // namespace kernfit::fitting::sampling
