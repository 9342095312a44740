#include "fit/polish/minima.hpp"

#include <algorithm>

#include "runtime/threads.hpp"

namespace kernfit::fitting {
namespace {

using Solutions = std::vector<Solution>;

// The grid's best, then the hollows, which stand for different basins, then the lowest of the other cells.
Solutions choose_starts(const std::vector<Cell>& cells, const std::vector<GridPoint>& grid_best, std::size_t count) {
  constexpr std::size_t most_from_grid = 3;
  Solutions starts;
  for (const GridPoint& point : grid_best) {
    if (starts.size() < most_from_grid) starts.push_back({point.values});
  }
  for (const bool hollows : {true, false}) {
    const std::size_t end = starts.size() + (hollows ? count * 3 / 4 : count / 4);
    for (const Cell& cell : cells) {
      if (cell.is_hollow == hollows && starts.size() < std::max(end, hollows ? 0 : count))
        starts.push_back({cell.best.values});
    }
  }
  return starts;
}

bool are_alike(const Space& space, const Solution& first, const Solution& second) {
  constexpr double near = 1e-4;
  for (int parameter = 0; parameter < std::ssize(space.axes); ++parameter) {
    const double value = first.values[parameter];
    const double scale =
        std::min(space.span_at(parameter, value), 10 * std::abs(value) + near * space.span_at(parameter, value));
    if (std::abs(value - second.values[parameter]) > near * scale) return false;
  }
  return second.cost <= first.cost * (1 + 100 * near);
}

// The lowest so many, each once.
Solutions distinct(Solutions all, const Space& space, std::size_t count) {
  std::ranges::stable_sort(all, {}, &Solution::cost);
  Solutions kept;
  for (Solution& solution : all) {
    const auto is_twin = [&](const Solution& other) { return are_alike(space, other, solution); };
    if (kept.size() < count && std::isfinite(solution.cost) && std::ranges::none_of(kept, is_twin)) {
      kept.push_back(std::move(solution));
    }
  }
  return kept;
}

}  // namespace

void advance(Solutions& solutions, const Problem& problem, const Space& space, Team& team, int iterations) {
  std::vector<Descent> descents(team.threads, Descent(problem, space, team));
  parallel_for(team.threads, solutions.size(), [&](std::size_t at, int rank) {
    Values& start = solutions[at].values;
    solutions[at] =
        iterations == 0 ? descents[rank].finish(std::move(start)) : descents[rank].run(std::move(start), iterations);
  });
}

std::vector<Solution> find_minima(const Problem& problem, const Problem& sample, const Space& space,
                                  const std::vector<Cell>& cells, const std::vector<GridPoint>& grid_best, Team& team) {
  constexpr int first_iterations = 12;
  constexpr int later_iterations = 150;
  constexpr double budget = 3e8;
  const double affordable = budget / first_iterations / (2 * solving_effort(sample, space.free.size()));
  const auto starts = static_cast<std::size_t>(std::clamp(affordable, 32.0, 256.0));

  Solutions solutions = choose_starts(cells, grid_best, starts);
  advance(solutions, sample, space, team, first_iterations);
  solutions = distinct(std::move(solutions), space, starts / 8 + 8);
  advance(solutions, sample, space, team, later_iterations);
  solutions = distinct(std::move(solutions), space, problem.rows() > 100 * sample.rows() ? 3 : 8);
  // A minimum this much worse on the sample will not be the best on all rows, nor a rival to it.
  const double hopeless = solutions.empty() || sample.rows() < 100 ? INFINITY : 1.5 * solutions[0].cost;
  if (sample.rows() < problem.rows())
    std::erase_if(solutions, [&](const Solution& other) { return other.cost > hopeless; });
  advance(solutions, problem, space, team, 0);

  // The sample may have missed what the grid saw.
  const auto beats_grid = [&](const Solution& solution) { return solution.cost <= grid_best[0].cost; };
  if (!grid_best.empty() && std::ranges::none_of(solutions, beats_grid)) {
    solutions.push_back(Descent(problem, space, team).finish(grid_best[0].values));
  }
  solutions = distinct(std::move(solutions), space, SIZE_MAX);

  // Of costs that differ by rounding, one that is known to be a minimum goes first.
  const auto is_preferred = [&](const Solution& solution) {
    return solution.status == FitStatus::converged && solution.cost <= solutions[0].cost * (1 + 1e-10) &&
           (grid_best.empty() || beats_grid(solution));
  };
  const auto preferred = std::ranges::find_if(solutions, is_preferred);
  if (preferred != solutions.end()) std::rotate(solutions.begin(), preferred, preferred + 1);
  return solutions;
}

}  // namespace kernfit::fitting
