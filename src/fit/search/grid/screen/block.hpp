// A box of the grid, with the tables that a screen reads while it sweeps it.
#pragma once

#include <vector>

#include "fit/search/grid/screen/layout.hpp"
#include "fit/search/grid/screen/plan.hpp"
#include "grid/box.hpp"

namespace kernfit::fitting {

class Block {
 public:
  // `columns` holds the problem's rows in the order in which the screens are to take them. The box is no larger
  // than the plan's `block_shape`.
  Block(const Plan& plan, const Grid& grid, const formula::Columns& columns, const grid::Box& box);

  u32 lines() const { return lines_; }
  u32 positions() const { return positions_; }
  u32 rows() const { return rows_; }
  // How many values of `Plan::outer[axis]` it has.
  u32 extent(int axis) const { return static_cast<u32>(counts_[plan_.outer[axis]]); }

  // A table by row is [place][padded rows] if the plan runs across rows, and else [row][padded places], where a place
  // is a position or a step along an outer axis. A table without an axis is one padded run of rows.
  const std::vector<double>& table(std::size_t number) const { return tables_[number]; }
  u32 places(const TableShape& shape) const;

  // Whether it is proved that in f32 nothing overflows, or meets a jump, a pole or the edge of its domain.
  bool is_tame() const;
  u64 index_of(const Hit& hit) const;
  std::vector<u64> indices_of(std::span<const Hit> hits) const;

 private:
  const Plan& plan_;
  const Grid& grid_;
  // For each parameter.
  std::vector<u64> firsts_;
  std::vector<u64> counts_;
  u32 lines_ = 1;
  u32 positions_ = 1;
  u32 rows_;
  std::vector<std::vector<double>> tables_;
};

}  // namespace kernfit::fitting
