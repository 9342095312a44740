// Boxes of grid positions: the unit in which a sweep is cut, shared out and saved.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/portable.hpp"
#include "kernfit/grid.hpp"

namespace kernfit::grid {

// A run of positions along each axis.
struct Box {
  std::vector<u64> firsts;
  std::vector<u64> counts;

  u64 points() const;
  // Keeps the first `count` positions along `axis`, and returns the rest.
  Box cut(std::size_t axis, u64 count);
  bool operator==(const Box&) const = default;
};

Box whole(const Grid& grid);
u64 points_in(std::span<const Box> boxes);
// Its count along some axis is 0 if the two do not meet.
Box overlap(const Box& first, const Box& second);

std::vector<u64> positions_of(const Grid& grid, u64 index);
u64 index_at(const Grid& grid, std::span<const u64> positions);
// Of the box's point with this number.
u64 index_within(const Grid& grid, const Box& box, u64 number);

// One of `hands` disjoint lists that together cover `boxes`. Each has about as many points, from all over.
std::vector<Box> deal(std::vector<Box> boxes, std::size_t hand, std::size_t hands);

}  // namespace kernfit::grid
