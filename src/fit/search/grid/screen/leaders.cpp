#include "fit/search/grid/screen/leaders.hpp"

#include <algorithm>
#include <set>

#include "runtime/threads.hpp"

namespace kernfit::fitting {

Leaders::Leaders(const Problem& problem, const Grid& grid, std::size_t top, int threads)
    : grid_(grid),
      top_(std::min<u64>(top, grid.size())),
      effort_(problem.effort()),
      scorers_(threads, Scorer(problem)) {}

std::vector<double> Leaders::offer(std::span<const u64> indices) {
  // Waking the other threads takes about as long as this many additions.
  constexpr double worth_sharing = 3e5;
  const bool shares = effort_ * static_cast<double>(indices.size()) > worth_sharing;
  std::vector<double> costs(indices.size());
  parallel_for(shares ? static_cast<int>(scorers_.size()) : 1, indices.size(),
               [&](std::size_t at, int rank) { costs[at] = scorers_[rank].cost(grid_.point(indices[at])); });

  const auto rank_of = [](const GridPoint& point) { return std::pair(point.cost, point.index); };
  const auto last = best_.size() < top_ ? std::pair(double{INFINITY}, std::uint64_t{0}) : rank_of(best_.back());
  for (std::size_t at = 0; at < indices.size(); ++at) {
    GridPoint point{indices[at], costs[at]};
    if (rank_of(point) < last) best_.push_back(std::move(point));
  }
  std::ranges::sort(best_, {}, rank_of);
  best_.erase(std::ranges::unique(best_, {}, &GridPoint::index).begin(), best_.end());
  best_.resize(std::min(best_.size(), top_));
  for (GridPoint& point : best_) {
    if (point.values.empty()) point.values = grid_.point(point.index);
  }
  return costs;
}

void Leaders::adopt(std::span<const GridPoint> points) {
  std::set<u64> known;
  for (const GridPoint& point : best_) known.insert(point.index);
  std::vector<u64> indices;
  for (const GridPoint& point : points) {
    // Another machine's maths library may give other last digits.
    if (point.cost <= threshold() * (1 + 1e-6) && known.insert(point.index).second) indices.push_back(point.index);
  }
  if (!indices.empty()) offer(indices);
}

}  // namespace kernfit::fitting
