#include "fit/infer/accuracy.hpp"

#include "core/format.hpp"

namespace kernfit::fitting {

std::optional<std::string> tighten(Problem& problem, const Space& space, Team& team, std::vector<Solution>& minima) {
  constexpr int most_turns = 2;
  Solution& best = minima[0];
  const auto cost_at = [&](double tolerance, const Values& values) {
    const double kept = std::exchange(problem.tolerance, tolerance);
    const double cost = Descent(problem, space, team, team.threads).cost(values);
    problem.tolerance = kept;
    return cost;
  };
  const double data_norm = std::sqrt(problem.response_squares());
  double tighter = cost_at(simulation::final_tolerance, best.values);
  for (int turn = 0; turn < most_turns && std::isfinite(tighter) && !team.has_stopped(); ++turn) {
    problem.tolerance = turn == 0 ? simulation::final_tolerance : problem.tolerance / 100;
    best.cost = tighter;
    if (best.status == FitStatus::converged) best = Descent(problem, space, team, team.threads).run(best.values, 200);
    tighter = cost_at(problem.tolerance / 100, best.values);
    if (std::abs(tighter - best.cost) <= 2e-7 * best.cost) break;
  }
  for (Solution& other : std::span(minima).subspan(1)) other.cost = cost_at(problem.tolerance, other.values);
  // A fit that is exact, or nearly, has no digits of its cost to keep.
  const double blur = 1e-10 * data_norm;
  if (team.has_stopped() ||
      std::abs(tighter - best.cost) <= 1e-6 * best.cost + blur * (100 * blur + std::sqrt(best.cost)))
    return std::nullopt;
  if (std::abs(tighter - best.cost) < 1e-3 * best.cost)
    return formatted("the cost is not accurate to 6 digits: with a tighter integration it is {:.7g}.", tighter);
  return formatted(
      "the best fit cannot be integrated accurately: with a tighter tolerance, {}. The system may be chaotic, "
      "near a blow-up, or switching back and forth. The values and their errors are not reliable.",
      std::isfinite(tighter) ? formatted("its cost is {:.7g}", tighter) : "the steps run out");
}

}  // namespace kernfit::fitting
