#include "grid/box.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/random.hpp"

namespace kernfit::grid {

u64 Box::points() const { return std::accumulate(counts.begin(), counts.end(), u64{1}, std::multiplies()); }

Box Box::cut(std::size_t axis, u64 count) {
  Box rest = *this;
  rest.firsts[axis] += count;
  rest.counts[axis] -= count;
  counts[axis] = count;
  return rest;
}

Box whole(const Grid& grid) {
  Box box{std::vector<u64>(grid.axes().size()), {}};
  for (const Axis& axis : grid.axes()) box.counts.push_back(axis.size());
  return box;
}

u64 points_in(std::span<const Box> boxes) {
  u64 sum = 0;
  for (const Box& box : boxes) sum += box.points();
  return sum;
}

Box overlap(const Box& first, const Box& second) {
  Box both = first;
  for (std::size_t axis = 0; axis < both.firsts.size(); ++axis) {
    const u64 end = std::min(first.firsts[axis] + first.counts[axis], second.firsts[axis] + second.counts[axis]);
    both.firsts[axis] = std::max(first.firsts[axis], second.firsts[axis]);
    both.counts[axis] = end - std::min(end, both.firsts[axis]);
  }
  return both;
}

std::vector<u64> positions_of(const Grid& grid, u64 index) {
  std::vector<u64> positions(grid.axes().size());
  for (std::size_t axis = positions.size(); axis-- > 0;) {
    positions[axis] = index % grid.axes()[axis].size();
    index /= grid.axes()[axis].size();
  }
  return positions;
}

u64 index_at(const Grid& grid, std::span<const u64> positions) {
  u64 index = 0;
  for (std::size_t axis = 0; axis < positions.size(); ++axis)
    index = index * grid.axes()[axis].size() + positions[axis];
  return index;
}

u64 index_within(const Grid& grid, const Box& box, u64 number) {
  std::vector<u64> positions = box.firsts;
  for (std::size_t axis = positions.size(); axis-- > 0;) {
    positions[axis] += number % box.counts[axis];
    number /= box.counts[axis];
  }
  return index_at(grid, positions);
}

// Shards that different releases wrote may be merged, so the way this deals is part of their format.
std::vector<Box> deal(std::vector<Box> boxes, std::size_t hand, std::size_t hands) {
  if (hands == 1) return boxes;
  // The work of a sweep with bounds gathers in a few places, and smaller parts spread it more evenly.
  constexpr std::size_t parts_per_hand = 16;
  const u64 largest = std::max<u64>(points_in(boxes) / (parts_per_hand * hands), 1);
  // The largest first, and equal ones shuffled.
  std::multimap<std::pair<u64, u64>, Box, std::greater<>> parts;
  while (!boxes.empty()) {
    Box box = std::move(boxes.back());
    boxes.pop_back();
    while (box.points() > largest) {
      const std::size_t axis = std::ranges::max_element(box.counts) - box.counts.begin();
      boxes.push_back(box.cut(axis, box.counts[axis] / 2));
    }
    parts.emplace(std::pair(box.points(), random_bits(0, parts.size())), box);
  }
  std::set<std::pair<u64, std::size_t>> loads;
  for (std::size_t other = 0; other < hands; ++other) loads.emplace(0, other);
  for (auto& [key, box] : parts) {
    const auto [load, lightest] = loads.extract(loads.begin()).value();
    loads.emplace(load + key.first, lightest);
    if (lightest == hand) boxes.push_back(std::move(box));
  }
  return boxes;
}

}  // namespace kernfit::grid
