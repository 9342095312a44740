#include "fit/many/precision.hpp"

#include <algorithm>

#include "fit/solve/linearizer.hpp"

namespace kernfit::fitting::many {
namespace {

// Its square must stay far from both ends of f32.
bool is_moderate(double size) { return size > 1e-12 && size < 1e12; }

bool f32_resolves(const std::vector<double>& column) {
  const auto [least, most] = std::ranges::minmax(column);
  const double size = std::max(-least, most);
  return size == 0 || (is_moderate(size) && (least == most || most - least > size / 100));
}

}  // namespace

bool f32_holds_columns(const Problem& problem) {
  return std::all_of(problem.columns.begin() + 1, problem.columns.end(), f32_resolves);
}

bool f32_suits_points(const Problem& problem, const Space& space, const std::vector<Values>& points,
                      double most_inflation) {
  const std::size_t probes = std::min<std::size_t>(points.size(), 24);
  const Problem sample = problem.sample(Model::most_block_rows);
  Linearizer linearizer(sample, space.free);
  std::size_t suited = 0;
  for (std::size_t probe = 0; probe < probes; ++probe) {
    const System* system = linearizer.at(points[probe * points.size() / probes], FitLoss::squares);
    if (system == nullptr || !is_moderate(system->column_norm(space.free.size()))) continue;
    const Covariance covariance = system->covariance();
    bool suits = covariance.rank == space.free.size();
    for (std::size_t at = 0; suits && at < space.free.size(); ++at) {
      double inflation = 0;
      for (const double entry : covariance.factor[at]) inflation += std::pow(entry * system->column_norm(at), 2);
      suits = inflation < most_inflation && is_moderate(system->column_norm(at));
    }
    suited += suits ? 1 : 0;
  }
  return probes > 0 && 3 * suited >= 2 * probes;
}

}  // namespace kernfit::fitting::many
