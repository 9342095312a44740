// The posteriors of many curves, as maps.
#pragma once

#include "fit/many/maps.hpp"
#include "fit/problem/assembly.hpp"
#include "fit/search/shared_rival.hpp"
#include "fit/solve/engine.hpp"

namespace kernfit::fitting::sampling {

constexpr int usual_ess_of_many = 200;

struct ManyFits {
  // In it the shared parameters are free.
  const Assembly& assembly;
  // As `Plan` has them.
  const std::vector<u64>& groups;
  const batch::Curves& curves;
  const many::MapsPlace& place;
  const FitOptions& options;
  const std::vector<SharedRival>& shared_rivals;
};

// Adds their maps to those of the fits, and changes the status of a curve whose chains cannot be believed.
void add_posterior_maps(const ManyFits& fits, FitMaps& maps, std::vector<std::string>& notes);

// Gives `maps` the arrays for these names, yet to be filled. Returns the first: those of each name follow in the order
// of `FitMaps::PosteriorMaps`.
template <class Real>
Real* allocate_posterior_maps(FitMaps& maps, const std::vector<std::string>& names, const many::MapsPlace& place);

constexpr std::size_t maps_per_value = 7;
inline std::array<double, maps_per_value> numbers_of(const PosteriorValue& value) {
  return {value.mean, value.sd, value.q05, value.q50, value.q95, value.ess, value.rhat};
}

// A curve's status, once it has that of its posterior.
CurveStatus status_after(CurveStatus fitted, PosteriorStatus status);

}  // namespace kernfit::fitting::sampling
