#include "fit/infer/posterior/starts.hpp"

#include "fit/search/places.hpp"

namespace kernfit::fitting::sampling {

std::vector<Values> spread_starts(const Setting& setting, std::vector<int> spread, std::size_t all) {
  Problem curve = setting.one_curve().sample(1000);
  curve.beside_model.clear();
  const Space space(curve, setting.axes);
  std::erase_if(spread, [&](int at) { return places_across(curve, space, at, 1, 1).empty(); });
  std::vector<Values> starts;
  for (const int at : spread) {
    // The samples can tell only so many places apart, but if they are uneven, far more frequencies.
    const std::size_t most = all / spread.size();
    for (const double place : places_across(curve, space, at, most, std::min(most, 2 * curve.rows())))
      starts.emplace_back(setting.axes.size(), NAN)[at] = place;
  }
  return starts;
}

std::vector<Values> spread_starts(const Setting& setting) {
  return spread_starts(setting, setting.own_parameters(), setting.problem.is_integrated() ? 32 : 512);
}

}  // namespace kernfit::fitting::sampling
