#include "fit/infer/posterior/origins.hpp"

#include "fit/model/simulation/scalars.hpp"

namespace kernfit::fitting::sampling {

template <class Real>
Origins<Real>::Origins(const Target& target) : sizes_(target.sizes()), limits_(target.limits<double>()) {
  const Values typical = target.setting().at_priors(Values(target.setting().axes.size(), NAN));
  for (const int at : target.setting().own_parameters()) typical_.push_back(typical[at]);
}

template <class Real>
bool Origins<Real>::need_second_mode() const {
  return sizes_.open != 0 && std::ranges::any_of(typical_, [](double value) { return std::isfinite(value); });
}

template <class Real>
void Origins<Real>::start_at_priors(Real* head) const {
  for (int j = 0; j < sizes_.free; ++j) head[j] = std::isfinite(typical_[j]) ? static_cast<Real>(typical_[j]) : head[j];
}

template <class Real>
void Origins<Real>::widen_reach(Real* head, const Real* other) const {
  // What a mode a million times as wide in four parameters could make up for.
  constexpr Real hopeless = 130;
  const Head layout{sizes_};
  if (!(other[layout.cost()] < head[layout.cost()] + hopeless) || other[layout.flat()] >= 0 ||
      other[layout.runaway()] >= 0)
    return;
  for (int j = 0; j < sizes_.free; ++j) {
    if (!Sizes::has(sizes_.open, j)) continue;
    const auto distance = static_cast<Real>(std::abs(coordinate_of(head, j).of(sizes_, j, limits_[j], other[j])));
    head[layout.reach(j)] = std::max(head[layout.reach(j)], distance + other[layout.reach(j)]);
  }
}

template <class Real>
double Origins<Real>::share_of_reach(const Real* head, const Real* other, int j) const {
  if (!Sizes::has(sizes_.open, j)) return 0;
  const Head layout{sizes_};
  const double place = coordinate_of(head, j).of(sizes_, j, limits_[j], other[j]);
  if (sizes_.is_plain(j)) return (std::abs(place) + other[layout.error(j)]) / head[layout.reach(j)];
  return Sizes::has(place < 0 ? sizes_.has_low : sizes_.has_high, j)
             ? 0
             : std::exp(std::abs(place) - head[layout.reach(j)]);
}

template <class Real>
void Origins<Real>::move(Real* head, const Real* coordinates) const {
  for (int j = 0; j < sizes_.free; ++j)
    head[j] = static_cast<Real>(coordinate_of(head, j).at(sizes_, j, limits_[j], coordinates[j]).value);
}

template <class Real>
Coordinate<double> Origins<Real>::coordinate_of(const Real* head, int j) const {
  Coordinate<double> coordinate{};
  coordinate.set_bend(head[Head{sizes_}.bend(j)]);
  coordinate.centre(sizes_, j, limits_[j], head[j]);
  return coordinate;
}

template class Origins<float>;
template class Origins<double>;

}  // namespace kernfit::fitting::sampling
