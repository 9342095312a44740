// The order in which a grid is halved. All cells at one depth have one shape.
#pragma once

#include <vector>

#include "fit/search/grid/bounds/cells.hpp"
#include "grid/box.hpp"

namespace kernfit::fitting {

class Route {
 public:
  explicit Route(const Grid& grid);

  // Adds a level. The deepest cells must be longer than one position along `axis`.
  void halve(int axis);
  // Of the deepest cells.
  int depth() const { return static_cast<int>(axes_.size()); }
  // For each axis, the logarithm of a cell's length.
  std::span<const int> shifts(int depth) const { return {&shifts_[depth * sizes_.size()], sizes_.size()}; }
  // For each depth in turn.
  std::span<const int> all_shifts() const { return shifts_; }

  // From `depth` to the next, within `box`.
  Halving halving(int depth, const grid::Box& box) const;
  grid::Box box_of(u64 cell, int depth) const;
  // The cell, and all that a depth-first search meets after it, as few boxes. The last is the cell.
  std::vector<grid::Box> boxes_from(u64 cell, int depth) const;

 private:
  std::vector<u64> sizes_;
  std::vector<u64> strides_;
  std::vector<int> axes_;
  std::vector<int> shifts_;
};

}  // namespace kernfit::fitting
