#include "fit/polish/basins.hpp"

#include <algorithm>

#include "core/random.hpp"
#include "fit/polish/resolution.hpp"
#include "grid/axis.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace {

constexpr u64 tries_per_cell = 3;

// For each parameter, with 1 for those that are solved for.
std::vector<std::uint64_t> cut_into_cells(const Problem& sample, const Space& space,
                                          const std::vector<double>& variation, double budget_share) {
  // In additions. The larger is for a landscape so rugged that the smaller would step over its basins.
  constexpr double usual_budget = 2e8;
  constexpr double rugged_budget = 1e9;
  constexpr double rugged_variation = 100;
  constexpr double cells_per_change = 6;
  std::vector<double> wishes;
  for (int parameter = 0; parameter < std::ssize(space.axes); ++parameter) {
    const Axis& axis = space.axes[parameter];
    wishes.push_back(space.is_linear(parameter) ? 1
                     : grid::is_discrete(axis)  ? static_cast<double>(axis.values.size())
                                                : cells_per_change * variation[parameter]);
  }
  const double ruggedness = std::ranges::max(variation) / rugged_variation;
  const double budget = budget_share * std::clamp(usual_budget * ruggedness, usual_budget, rugged_budget);
  return share_out(wishes, budget / tries_per_cell / solving_effort(sample, space.linear.size()));
}

void mark_hollows(std::vector<Cell>& cells, const std::vector<std::uint64_t>& counts) {
  for (std::size_t number = 0; number < cells.size(); ++number) {
    const auto is_lower = [&](std::size_t other) {
      return std::pair(cells[other].best.cost, other) < std::pair(cells[number].best.cost, number);
    };
    bool has_lower = false;
    std::size_t stride = 1;
    for (const std::uint64_t count : counts) {
      const std::size_t place = number / stride % count;
      has_lower |= (place > 0 && is_lower(number - stride)) || (place + 1 < count && is_lower(number + stride));
      stride *= count;
    }
    cells[number].is_hollow = !has_lower;
  }
}

}  // namespace

double solving_effort(const Problem& problem, std::size_t unknowns) {
  const auto side = static_cast<double>(unknowns + 1);
  const double overhead = unknowns == 0 ? 500 : 2000 * side;
  return problem.effort() + static_cast<double>(problem.rows()) * side * (side + 2) + overhead;
}

std::vector<Cell> survey(const Problem& sample, const Space& space, const std::vector<double>& variation, Team& team,
                         double budget_share) {
  const std::vector<std::uint64_t> counts = cut_into_cells(sample, space, variation, budget_share);
  std::size_t total = 1;
  for (const std::uint64_t count : counts) total *= count;
  std::vector<Cell> cells(total, {{INFINITY}});
  std::vector<Descent> descents(team.threads, Descent(sample, space, team));
  parallel_for(team.threads, total, [&](std::size_t number, int rank) {
    for (u64 attempt = 0; attempt < tries_per_cell && !team.should_stop(); ++attempt) {
      Values values;
      std::size_t rest = number;
      for (int parameter = 0; parameter < std::ssize(counts); ++parameter) {
        const double place = static_cast<double>(rest % counts[parameter]) +
                             random_fraction(number * tries_per_cell + attempt, parameter);
        rest /= counts[parameter];
        // Solving from near zero loses no digits to a wide axis.
        values.push_back(
            space.is_linear(parameter)
                ? std::clamp(0.0, space.low[parameter], space.high[parameter])
                : grid::value_along(space.axes[parameter], place / static_cast<double>(counts[parameter])));
      }
      const double cost = descents[rank].solve_linear(values);
      if (cost < cells[number].best.cost) cells[number].best = {cost, std::move(values)};
    }
  });
  mark_hollows(cells, counts);
  std::erase_if(cells, [](const Cell& cell) { return std::isinf(cell.best.cost); });
  std::ranges::stable_sort(cells, {}, [](const Cell& cell) { return cell.best.cost; });
  return cells;
}

}  // namespace kernfit::fitting
