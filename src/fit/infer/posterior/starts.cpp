#include "fit/infer/posterior/starts.hpp"

#include "fit/search/prior.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::sampling {

std::vector<Values> spread_starts(const Setting& setting, std::vector<int> spread, std::size_t all) {
  Problem curve = setting.one_curve().sample(1000);
  curve.beside_model.clear();
  const Space space(curve, setting.axes);
  const Structure structure(curve, space);
  std::erase_if(spread, [&](int at) {
    return std::ranges::count(structure.drawn, at) == 0 || structure.roles[at] > Role::location;
  });
  if (spread.empty()) return {};

  const Scales scales(curve, space, structure);
  Prior prior(curve, space, structure, scales, {.rows = curve.rows()});
  const std::size_t most = all / spread.size();
  std::vector<Values> starts;
  for (const int at : spread) {
    // The samples can tell only so many places apart, but if they are uneven, far more frequencies.
    const std::size_t count = std::min(most, structure.roles[at] == Role::location ? 2 * curve.rows() : most);
    const Axis& axis = setting.axes[at];
    for (std::size_t number = 0; number < count; ++number) {
      const double part = (static_cast<double>(number) + 0.5) / static_cast<double>(count);
      starts.emplace_back(setting.axes.size(), NAN)[at] =
          !space.is_bounded(at) ? prior.draw(number)[at] : grid::value_along(axis, part);
    }
  }
  return starts;
}

std::vector<Values> spread_starts(const Setting& setting) {
  return spread_starts(setting, setting.own_parameters(), setting.problem.is_integrated() ? 32 : 512);
}

}  // namespace kernfit::fitting::sampling
