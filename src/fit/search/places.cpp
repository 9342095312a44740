#include "fit/search/places.hpp"

#include <algorithm>

#include "fit/search/prior.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting {

Values places_across(const Problem& curve, const Space& space, int parameter, std::size_t most) {
  const Problem sample = curve.sample(1000);
  const Structure structure(sample, space);
  const Role role = structure.roles[parameter];
  if (std::ranges::count(structure.drawn, parameter) == 0 || role > Role::location ||
      grid::is_discrete(space.axes[parameter]))
    return {};
  const Scales scales(sample, space, structure);
  Prior prior(sample, space, structure, scales, {.rows = sample.rows()});
  // The samples can tell only so many places apart, but if they are uneven, far more frequencies.
  Values places(role == Role::location ? std::min(most, 2 * sample.rows()) : most);
  for (std::size_t at = 0; at < places.size(); ++at) {
    const double part = (static_cast<double>(at) + 0.5) / static_cast<double>(places.size());
    places[at] =
        space.is_bounded(parameter) ? grid::value_along(space.axes[parameter], part) : prior.draw(at)[parameter];
  }
  return places;
}

std::size_t places_to_resolve(const Problem& curve) { return std::clamp<std::size_t>(8 * curve.rows(), 128, 4096); }

}  // namespace kernfit::fitting
