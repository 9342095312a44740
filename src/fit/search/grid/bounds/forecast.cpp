#include "fit/search/grid/bounds/forecast.hpp"

#include <algorithm>
#include <numeric>

#include "core/random.hpp"
#include "core/stopwatch.hpp"
#include "fit/search/grid/bounds/cpu/bounder.hpp"

namespace kernfit::fitting {
namespace {

// Enough to tell which axes matter.
constexpr std::size_t gauged_cells = 16;
constexpr std::size_t gauged_rows = 16;

// One at random from each of `count` equal runs.
std::vector<u64> thinned(std::vector<u64> cells, std::size_t count, u64 key) {
  if (cells.size() <= count) return cells;
  std::vector<u64> kept(count);
  const double run = static_cast<double>(cells.size()) / static_cast<double>(count);
  for (std::size_t at = 0; at < count; ++at) {
    const auto place = static_cast<std::size_t>((static_cast<double>(at) + random_fraction(key, at)) * run);
    kept[at] = cells[std::min(place, cells.size() - 1)];
  }
  kept.erase(std::ranges::unique(kept).begin(), kept.end());
  return kept;
}

// For each axis, by what part halving it would narrow the model's interval in these cells.
std::vector<double> gains_of(cpu::Bounder& bounder, const Route& route, const std::vector<u64>& cells,
                             std::size_t rows) {
  const std::span<const int> shifts = route.shifts(route.depth());
  const std::vector<double> before = bounder.widths(cells, shifts, rows);
  std::vector<double> gains(shifts.size());
  for (int axis = 0; axis < std::ssize(shifts); ++axis) {
    if (shifts[axis] == 0) continue;
    Route trial = route;
    trial.halve(axis);
    const Halving halving = trial.halving(route.depth(), route.box_of(0, 0));
    std::vector<u64> halves;
    for (const u64 cell : cells)
      halves.insert(halves.end(), {cell, cell + (halving.keeps(cell, 1) ? halving.jump : 0)});
    const std::vector<double> after = bounder.widths(halves, trial.shifts(trial.depth()), rows);
    for (std::size_t half = 0; half < halves.size(); ++half) {
      if (after[half] < before[half / 2]) gains[axis] += 1 - after[half] / before[half / 2];
    }
    gains[axis] /= static_cast<double>(halves.size());
  }
  return gains;
}

int best_axis(std::span<const int> shifts, const std::vector<double>& gains) {
  // Where nothing narrows yet, as with a sine over many periods, the longest axis goes first.
  const auto merit = [&](int axis) { return shifts[axis] == 0 ? -1 : gains[axis] + 1e-6 * shifts[axis]; };
  int best = 0;
  for (int axis = 1; axis < std::ssize(shifts); ++axis) best = merit(axis) > merit(best) ? axis : best;
  return best;
}

int levels_of(const Route& route) { return std::reduce(route.shifts(0).begin(), route.shifts(0).end()); }

}  // namespace

double forecast_seconds_per_cell(const BoundProgram& program, const Grid& grid) {
  constexpr double seconds_per_effort = 4e-10;
  return 2 * levels_of(Route(grid)) * program.problem.effort() * seconds_per_effort;
}

Forecast forecast(const BoundProgram& program, const Grid& grid, double limit, std::size_t width,
                  const std::function<void()>& on_progress) {
  cpu::Bounder bounder(program);
  Forecast result{Route(grid), {1}};
  Route& route = result.route;
  const int levels = levels_of(route);
  const auto axes = static_cast<int>(std::ranges::count_if(route.shifts(0), [](int shift) { return shift > 0; }));
  std::vector<u64> cells{0};
  // The last cells to survive stand in for them if they die out.
  std::vector<u64> gauged;
  std::vector<double> gains;
  double seconds = 0;
  double bounds = 1;
  for (int depth = 0; depth < levels; ++depth) {
    if (!cells.empty()) gauged = thinned(cells, gauged_cells, depth);
    if (depth % divide_up(axes, 2) == 0) {
      gains = gains_of(bounder, route, gauged, std::min(gauged_rows, program.problem.rows()));
    }
    const int axis = best_axis(route.shifts(depth), gains);
    gains[axis] /= 2;
    route.halve(axis);

    const Stopwatch clock;
    std::vector<u64> kept;
    bounder.halve(cells, route.halving(depth, grid::whole(grid)), route.shifts(depth + 1), limit, kept);
    // A batch that is not full takes about as long as one that is.
    bounds += static_cast<double>(round_up<std::size_t>(2 * cells.size(), cpu::batch_cells / 4));
    seconds += clock.seconds();
    const double growth = cells.empty() ? 0 : static_cast<double>(kept.size()) / static_cast<double>(cells.size());
    result.survivors.push_back(result.survivors.back() * growth);
    cells = thinned(std::move(kept), width, random_bits(width, depth));
    on_progress();
  }
  result.seconds_per_bound = seconds / bounds;
  result.points = std::move(cells);
  return result;
}

}  // namespace kernfit::fitting
