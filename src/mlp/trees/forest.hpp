// A sum of shallow regression trees.
#pragma once

#include <array>
#include <vector>

namespace kernfit::mlp {

// A row goes right if its number is above `threshold`, or if its category is `threshold`. A gap goes left.
struct Split {
  // With none, every row goes left.
  static constexpr int none = -1;

  int column = none;
  bool is_category = false;
  double threshold = 0;

  bool goes_right(double value) const { return is_category ? value == threshold : value > threshold; }
};

struct Tree {
  static constexpr int depth = 4;
  static constexpr std::size_t leaf_count = 1 << depth;

  // The children of node i are 2i + 1 and 2i + 2.
  std::array<Split, leaf_count - 1> splits;
  std::array<double, leaf_count> leaves{};

  // `value(column)` gives a row's cell.
  template <class Value>
  double predict(const Value& value) const {
    std::size_t node = 0;
    while (node < splits.size()) {
      const Split& split = splits[node];
      node = 2 * node + (split.column != Split::none && split.goes_right(value(split.column)) ? 2 : 1);
    }
    return leaves[node - splits.size()];
  }
};

using Forest = std::vector<Tree>;

template <class Value>
double predict(const Forest& forest, const Value& value) {
  double sum = 0;
  for (const Tree& tree : forest) sum += tree.predict(value);
  return sum;
}

}  // namespace kernfit::mlp
