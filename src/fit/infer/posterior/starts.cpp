#include "fit/infer/posterior/starts.hpp"

#include "fit/search/places.hpp"

namespace kernfit::fitting::sampling {

std::vector<Values> spread_starts(const Setting& setting, std::vector<int> spread, std::size_t all) {
  Problem curve = setting.one_curve().sample(1000);
  curve.beside_model.clear();
  const Space space(curve, setting.axes);
  std::erase_if(spread, [&](int at) { return places_across(curve, space, at, 1).empty(); });
  std::vector<Values> starts;
  for (const int at : spread) {
    for (const double place : places_across(curve, space, at, all / spread.size()))
      starts.emplace_back(setting.axes.size(), NAN)[at] = place;
  }
  return starts;
}

std::vector<Values> spread_starts(const Setting& setting) {
  return spread_starts(setting, setting.own_parameters(), setting.problem.is_integrated() ? 32 : 512);
}

}  // namespace kernfit::fitting::sampling
