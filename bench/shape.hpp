#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace kernfit::bench {

// "8-100-1" gives {8, 100, 1}.
inline std::vector<int> parse_sizes(const std::string& text) {
  std::vector<int> sizes;
  for (const std::string& size : split(text, '-')) sizes.push_back(std::stoi(size));
  return sizes;
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace kernfit::bench
