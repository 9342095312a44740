// The points that many curves draw their starts from.
#pragma once

#include "fit/search/prior.hpp"
#include "fit/solve/batch.hpp"
#include "fit/solve/plan.hpp"

namespace kernfit::fitting::many {

// Curves whose columns have like scales share a pool. In a stack they all do.
class PoolMaker {
 public:
  // The plan and the structure must outlive it. Throws OptionError for a grid of too many points. Small pools have
  // no grid.
  PoolMaker(const batch::Plan& plan, const Structure& structure, bool is_small);

  // The axes of the grid whose points are in the pools. There are none without finite ranges.
  const std::vector<Axis>& grid_axes() const { return grid_axes_; }
  // Where a curve's pool begins.
  u32 pool_of(std::size_t curve) const { return classes_.empty() ? 0 : classes_[curve] * size_; }

  // For a stack, `height` is the size of its numbers. Without the polish, the one pool is the whole grid.
  batch::Pools make(double height, int threads) const;
  // What fits some curves is a good start for others. This puts points near it in their pools.
  void add_answers(batch::Pools& pools, const batch::Findings& answers, std::span<const batch::Job> curves) const;

  // Whether the curves can have so many frequencies that each needs a pool of its own too, drawn from its spectrum.
  bool needs_spectra() const;
  // Those pools, for some curves of the batch, in rising order. Its curve 0 is `first_group` of the groups. Points the
  // jobs at them.
  batch::Pools make_from_spectra(batch::Batch& batch, std::size_t first_group, std::span<batch::Job> curves,
                                 double height, int threads) const;

 private:
  Prior prior_of(const Problem& sample, double height) const;
  void lay_grid();
  void classify_groups();
  void fill_with_grid(double* points, u32 count) const;

  const batch::Plan& plan_;
  const Structure& structure_;
  Scales scales_;
  std::vector<Axis> grid_axes_;
  std::vector<std::size_t> grid_slots_;
  // For groups: each one's class, and some rows of each class.
  std::vector<u32> classes_;
  std::vector<std::vector<std::size_t>> class_rows_;
  u32 size_;
};

}  // namespace kernfit::fitting::many
