#include "fit/search/grid/screen/probes.hpp"

#include <algorithm>
#include <numeric>

#include "core/random.hpp"

namespace kernfit::fitting {
namespace {

constexpr u64 probe_count = 96;

// Trouble gathers at the ends of an axis, so they get more than their share.
u64 draw_index(const Grid& grid, u64 probe) {
  u64 index = 0;
  for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
    const u64 size = grid.axes()[axis].size();
    const u64 kind = random_bits(probe, 2 * axis) % 16;
    index = index * size + (kind == 0 ? 0 : kind == 1 ? size - 1 : random_bits(probe, 2 * axis + 1) % size);
  }
  return index;
}

}  // namespace

Probes::Probes(const Problem& problem, const Grid& grid)
    : sample(problem.sample(formula::Evaluator::chunk_rows)), row_order(problem.rows()) {
  formula::Evaluator terms(sample.graph, sample.term, sample.parameters);
  std::vector<double> shares(sample.rows());
  for (u64 probe = 0; probe < std::min<u64>(probe_count, grid.size()); ++probe) {
    GridPoint point{grid.size() <= probe_count ? probe : draw_index(grid, probe)};
    point.values = grid.point(point.index);
    terms.set_parameters(point.values);
    terms.run(sample.columns, 0, sample.rows());
    point.cost = std::accumulate(terms.result(), terms.result() + sample.rows(), 0.0);
    if (!std::isfinite(point.cost)) continue;
    for (std::size_t row = 0; row < sample.rows() && point.cost > 0; ++row)
      shares[row] += terms.result()[row] / point.cost;
    points.push_back(std::move(point));
  }
  std::ranges::stable_sort(points, {}, &GridPoint::cost);

  // Neighbouring rows say much the same, so they are shuffled. The few that bear most of the cost go first.
  constexpr std::ptrdiff_t leading_rows = 2;
  const Shuffle shuffle(static_cast<u32>(problem.rows()), 0);
  for (u32 turn = 0; turn < problem.rows(); ++turn) row_order[turn] = shuffle(turn);
  if (sample.rows() < problem.rows()) return;
  for (auto next = row_order.begin(); next != row_order.end() && next - row_order.begin() < leading_rows; ++next) {
    std::iter_swap(next,
                   std::ranges::max_element(next, row_order.end(), {}, [&](std::size_t row) { return shares[row]; }));
  }
}

}  // namespace kernfit::fitting
