// Runs of rows that each have their own values of some parameters, as for a[run].
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/portable.hpp"

namespace kernfit::fitting {

// The graph has a slot for each parameter. A list of values has, for each slot in turn, its one value, or if it is
// local, a value for each block.
class Blocks {
 public:
  Blocks() = default;
  // `starts` has each block's first row, then the last one's end.
  Blocks(std::vector<u64> starts, std::vector<bool> is_local)
      : starts_(std::move(starts)), is_local_(std::move(is_local)) {
    for (const bool own : is_local_) firsts_.push_back(firsts_.back() + static_cast<int>(own ? size() : 1));
  }

  bool empty() const { return starts_.empty(); }
  std::size_t size() const { return empty() ? 0 : starts_.size() - 1; }
  const std::vector<u64>& starts() const { return starts_; }
  bool is_local(int slot) const { return !empty() && is_local_[slot]; }

  // Without blocks, a slot is its own place.
  int place(int slot, std::size_t block) const {
    return empty() ? slot : firsts_[slot] + (is_local_[slot] ? static_cast<int>(block) : 0);
  }
  int slot_at(int place) const {
    return empty() ? place : static_cast<int>(std::ranges::upper_bound(firsts_, place) - firsts_.begin()) - 1;
  }

  // One for each slot.
  std::vector<double> values_in(std::size_t block, std::span<const double> values) const {
    if (empty()) return {values.begin(), values.end()};
    std::vector<double> own(is_local_.size());
    for (int slot = 0; slot < std::ssize(own); ++slot) own[slot] = values[place(slot, block)];
    return own;
  }

  // From an item for each slot to one for each place.
  template <class Item>
  std::vector<Item> spread(const std::vector<Item>& items) const {
    std::vector<Item> all;
    for (int slot = 0; slot < std::ssize(items); ++slot)
      all.insert(all.end(), is_local(slot) ? size() : 1, items[slot]);
    return all;
  }

  // The places of these slots.
  std::vector<int> places_of(const std::vector<int>& slots) const {
    std::vector<int> places;
    for (const int slot : slots) {
      for (std::size_t block = 0; block < (is_local(slot) ? size() : 1); ++block) places.push_back(place(slot, block));
    }
    return places;
  }

 private:
  std::vector<u64> starts_;
  std::vector<bool> is_local_;
  std::vector<int> firsts_{0};
};

}  // namespace kernfit::fitting
