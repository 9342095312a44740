#include "fit/search/grid/bounds/pruning.hpp"

#include <algorithm>

namespace kernfit::fitting {

Pruning::Pruning(Frontier& frontier, const Route& route, grid::Box box, int leaf_depth, u32 cells_per_step)
    : frontier_(frontier),
      route_(route),
      box_(std::move(box)),
      leaf_depth_(leaf_depth),
      cells_per_step_(cells_per_step) {}

void Pruning::step(double limit) {
  const int depth = static_cast<int>(lists_.size()) - 1;
  const auto [first, count] = take(cells_per_step_);
  lists_.push_back({0, frontier_.halve(depth, first, count, route_.halving(depth, box_), limit)});
  drop_empty_lists();
}

std::vector<u64> Pruning::take_leaves(u32 most) {
  const auto [first, count] = take(most);
  drop_empty_lists();
  return frontier_.read(leaf_depth_, first, count);
}

std::vector<grid::Box> Pruning::remaining() const {
  if (is_done()) return {};
  const int depth = static_cast<int>(lists_.size()) - 1;
  std::vector<grid::Box> boxes = route_.boxes_from(frontier_.read(depth, lists_.back().first, 1)[0], depth);
  for (grid::Box& box : boxes) box = overlap(box, box_);
  std::erase_if(boxes, [](const grid::Box& box) { return box.points() == 0; });
  return boxes;
}

Pruning::Unread Pruning::take(u32 most) {
  Unread& list = lists_.back();
  // In equal parts, so that the last is no sliver.
  const Unread taken{list.first, divide_up(list.count, divide_up(list.count, most))};
  list = {list.first + taken.count, list.count - taken.count};
  return taken;
}

void Pruning::drop_empty_lists() {
  while (!lists_.empty() && lists_.back().count == 0) lists_.pop_back();
}

}  // namespace kernfit::fitting
