// The depth-first search of one box. It takes many cells at a step, and keeps them in order, so that what is left to do
// is always a few boxes.
#pragma once

#include "fit/search/grid/bounds/frontier.hpp"

namespace kernfit::fitting {

class Pruning {
 public:
  // The frontier has `route` loaded, and both outlive this. Cells at `leaf_depth` are not halved.
  Pruning(Frontier& frontier, const Route& route, grid::Box box, int leaf_depth, u32 cells_per_step);

  bool is_done() const { return lists_.empty(); }
  bool has_leaves() const { return std::ssize(lists_) == leaf_depth_ + 1; }
  bool leaves_are_points() const { return leaf_depth_ == route_.depth(); }
  // For when it has no leaves. It drops the cells whose bound is above `limit`.
  void step(double limit);
  std::vector<u64> take_leaves(u32 most);
  grid::Box box_of_leaf(u64 leaf) const { return overlap(route_.box_of(leaf, leaf_depth_), box_); }

  // They cover every point that is neither ruled out nor in a leaf that was taken. The last would come next.
  std::vector<grid::Box> remaining() const;

 private:
  struct Unread {
    u32 first;
    u32 count;
  };

  Unread take(u32 most);
  void drop_empty_lists();

  Frontier& frontier_;
  const Route& route_;
  grid::Box box_;
  int leaf_depth_;
  u32 cells_per_step_;
  // By depth. The last is never empty.
  std::vector<Unread> lists_{{0, 1}};
};

}  // namespace kernfit::fitting
