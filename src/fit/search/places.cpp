#include "fit/search/places.hpp"

#include <algorithm>

#include "fit/search/prior.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting {

Values places_across(const Problem& curve, const Space& space, int parameter, std::size_t of_frequency,
                     std::size_t of_place) {
  const Problem sample = curve.sample(1000);
  const Structure structure(sample, space);
  const Role role = structure.roles[parameter];
  if (std::ranges::count(structure.drawn, parameter) == 0 || role > Role::location ||
      grid::is_discrete(space.axes[parameter]))
    return {};
  const Scales scales(sample, space, structure);
  Prior prior(sample, space, structure, scales, {.rows = sample.rows()});
  Values places(role == Role::location ? of_place : of_frequency);
  for (std::size_t at = 0; at < places.size(); ++at) {
    const double part = (static_cast<double>(at) + 0.5) / static_cast<double>(places.size());
    places[at] =
        space.is_bounded(parameter) ? grid::value_along(space.axes[parameter], part) : prior.draw(at)[parameter];
  }
  return places;
}

std::size_t places_to_resolve(const Problem& curve, const Space& space, int parameter) {
  // From one place to the next, no row's angle should gain more than so many radians on another's.
  constexpr double most_gain = 1.5;
  constexpr double step = 1e-4;
  const Problem sample = curve.sample(1000);
  const Structure structure(sample, space);
  // Without a range for a frequency, only the number of rows says how fine the minima may be.
  const bool has_range = structure.roles[parameter] == Role::frequency && space.is_bounded(parameter);
  double count = std::min(8 * static_cast<double>(curve.rows()), has_range ? 256.0 : INFINITY);
  for (const NodeId angle : has_range ? structure.angles : std::vector<NodeId>()) {
    formula::Evaluator evaluator(sample.graph, angle, sample.parameters);
    const auto angles_at = [&](double part) {
      Values values(sample.parameters, 1);
      values[parameter] = grid::value_along(space.axes[parameter], part);
      evaluator.set_parameters(values);
      return evaluator.on_all_rows(sample.columns, sample.rows());
    };
    for (const double part : {0.0, 1 - step}) {
      std::vector<double> gains = angles_at(part + step);
      std::ranges::transform(gains, angles_at(part), gains.begin(), std::minus());
      count = std::fmax(count, (std::ranges::max(gains) - std::ranges::min(gains)) / step / most_gain);
    }
  }
  return static_cast<std::size_t>(std::clamp(count, 128.0, 4096.0));
}

}  // namespace kernfit::fitting
