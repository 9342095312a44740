#include "fit/infer/posterior/combined_modes.hpp"

#include <bit>

#include "fit/infer/posterior/canonicaliser.hpp"
#include "fit/infer/posterior/maths/mixture.hpp"
#include "fit/infer/posterior/origins.hpp"

namespace kernfit::fitting::sampling {
namespace {

// Its values are NaN for an axis that is not sampled.
struct Mode {
  Values values;
  double weight;
  // The free parameters in which it is far from the first mode.
  u64 moved = 0;
};

// The components of a curve's first mixture, the heaviest first.
class Modes {
 public:
  Modes(Backend<double>& backend, const Target& target)
      : target_(target), axes_(target.setting().own_parameters()), head_(Head{target.sizes()}.pitch()) {
    const Sizes& sizes = target.sizes();
    const Workspace<double>& work = backend.workspace();
    Values mixture(work.record.states - work.record.mixture);
    backend.copy(head_.data(), work.heads, head_.size());
    backend.copy(mixture.data(), work.records + work.record.mixture, mixture.size());
    origin_ = values_at(Values(sizes.free).data());
    errors_ = values_at(&head_[Head{sizes}.error(0)]);
    for (const int at : axes_) errors_[at] = std::abs(errors_[at] - origin_[at]);
    for (int k = 1; k < static_cast<int>(mixture[mixture_count]); ++k) {
      const Component<double> own{&mixture[mixture_components + k * sizes.component_pitch()], sizes.free};
      Values values = matched(values_at(&own.centre(0)));
      all.push_back({values, own.weight(), far_from_origin(values)});
    }
  }

  // The one from which the starts were made. It is null if it is too light to be among them.
  const Mode* first() const {
    const auto found = std::ranges::find(all, 0, &Mode::moved);
    return found == all.end() ? nullptr : &*found;
  }
  const Values& origin() const { return origin_; }

  std::vector<Mode> all;

 private:
  Values values_at(const double* coordinates) const {
    Values slots = head_;
    Origins<double>(target_).move(slots.data(), coordinates);
    Values values(target_.setting().axes.size(), NAN);
    for (std::size_t j = 0; j < axes_.size(); ++j) values[axes_[j]] = slots[j];
    return values;
  }

  u64 far_from_origin(const Values& values) const {
    constexpr double far_errors = 3;
    u64 far = 0;
    for (std::size_t j = 0; j < axes_.size(); ++j)
      far |= u64{std::abs(values[axes_[j]] - origin_[axes_[j]]) > far_errors * errors_[axes_[j]]} << j;
    return far;
  }

  // A term that passes others renames them all. This gives each that has stayed its name at the origin again.
  Values matched(Values values) const {
    const Setting& setting = target_.setting();
    const std::vector<const Mirror*> mirrors = setting.folding.mirrors_of(axes_, setting.shared);
    for (bool has_moved = true; std::exchange(has_moved, false);) {
      for (const Mirror* mirror : mirrors) {
        Values image = setting.folding.applied({mirror}, values);
        if (mirror->lesser < 0 || std::popcount(far_from_origin(image)) >= std::popcount(far_from_origin(values)))
          continue;
        values = std::move(image);
        has_moved = true;
      }
    }
    return values;
  }

  const Target& target_;
  std::vector<int> axes_;
  Values head_;
  Values origin_;
  Values errors_;
};

}  // namespace

bool is_first_mode_light(Backend<double>& backend, const Target& target) {
  constexpr double light = 0.2;
  const Modes modes(backend, target);
  return modes.first() == nullptr || modes.first()->weight < light * modes.all[0].weight;
}

std::vector<Values> combine_modes(Backend<double>& backend, const Target& target) {
  // Far more than a mixture holds, so that it knows when it has left some out.
  constexpr std::size_t most = 256;
  const Setting& setting = target.setting();
  const std::vector<int> axes = setting.own_parameters();
  const Modes modes(backend, target);
  const double first_weight = modes.first() != nullptr ? modes.first()->weight : modes.all.back().weight;

  std::vector<Mode> all{{modes.origin(), 1}};
  for (const Mode& mode : modes.all) {
    for (std::size_t at = all.size(); mode.moved != 0 && at-- > 0;) {
      if ((all[at].moved & mode.moved) != 0) continue;
      Mode more{all[at].values, all[at].weight * mode.weight / first_weight, all[at].moved | mode.moved};
      for (int j = 0; j < std::ssize(axes); ++j) {
        if (Sizes::has(mode.moved, j) || all[at].moved == 0) more.values[axes[j]] = mode.values[axes[j]];
      }
      all.push_back(std::move(more));
    }
    std::ranges::stable_sort(all, std::greater(), &Mode::weight);
    all.resize(std::min(all.size(), most));
  }

  const Canonicaliser canonicalise(setting.folding, axes, setting.shared);
  std::vector<Values> starts;
  for (const Mode& combination : all) canonicalise(starts.emplace_back(combination.values));
  return starts;
}

}  // namespace kernfit::fitting::sampling
