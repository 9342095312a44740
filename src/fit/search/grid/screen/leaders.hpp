// The best points so far, by the scorer's cost.
#pragma once

#include <span>
#include <vector>

#include "core/portable.hpp"
#include "fit/problem/problem.hpp"

namespace kernfit::fitting {

class Leaders {
 public:
  Leaders(const Problem& problem, const Grid& grid, std::size_t top, int threads);

  // Scores the points, keeps those that rank, and returns each one's cost. A point may be offered again.
  std::vector<double> offer(std::span<const u64> indices);
  // Offers those of another sweep's points that, by its costs, would join.
  void adopt(std::span<const GridPoint> points);

  u32 top() const { return static_cast<u32>(top_); }
  // By cost, then by index.
  const std::vector<GridPoint>& best() const { return best_; }
  // No point that costs more can join.
  double threshold() const { return best_.size() < top_ ? INFINITY : best_.back().cost; }

 private:
  const Grid& grid_;
  std::size_t top_;
  double effort_;
  std::vector<Scorer> scorers_;
  std::vector<GridPoint> best_;
};

}  // namespace kernfit::fitting
