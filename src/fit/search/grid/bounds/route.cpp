#include "fit/search/grid/bounds/route.hpp"

#include <algorithm>
#include <bit>

namespace kernfit::fitting {

Route::Route(const Grid& grid) : sizes_(grid::whole(grid).counts) {
  u64 stride = grid.size();
  for (const u64 size : sizes_) {
    strides_.push_back(stride /= size);
    shifts_.push_back(static_cast<int>(std::bit_width(size - 1)));
  }
}

void Route::halve(int axis) {
  std::vector<int> next(shifts(depth()).begin(), shifts(depth()).end());
  --next[axis];
  shifts_.insert(shifts_.end(), next.begin(), next.end());
  axes_.push_back(axis);
}

Halving Route::halving(int depth, const grid::Box& box) const {
  const int axis = axes_[depth];
  const u64 length = u64{1} << shifts(depth + 1)[axis];
  return {length * strides_[axis],
          strides_[axis],
          sizes_[axis],
          length,
          box.firsts[axis],
          box.firsts[axis] + box.counts[axis]};
}

grid::Box Route::box_of(u64 cell, int depth) const {
  grid::Box box;
  for (std::size_t axis = 0; axis < sizes_.size(); ++axis) {
    box.firsts.push_back(cell / strides_[axis] % sizes_[axis]);
    box.counts.push_back(std::min(u64{1} << shifts(depth)[axis], sizes_[axis] - box.firsts.back()));
  }
  return box;
}

std::vector<grid::Box> Route::boxes_from(u64 cell, int depth) const {
  const std::vector<u64> positions = box_of(cell, depth).firsts;
  std::vector<grid::Box> boxes;
  grid::Box ancestor = box_of(0, 0);
  for (int level = 0; level < depth; ++level) {
    const int axis = axes_[level];
    const u64 length = u64{1} << shifts(level + 1)[axis];
    if (ancestor.counts[axis] <= length) continue;
    grid::Box upper = ancestor.cut(axis, length);
    if (positions[axis] < upper.firsts[axis]) {
      boxes.push_back(std::move(upper));
    } else {
      ancestor = std::move(upper);
    }
  }
  boxes.push_back(std::move(ancestor));
  return boxes;
}

}  // namespace kernfit::fitting
