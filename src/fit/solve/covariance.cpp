#include "fit/solve/covariance.hpp"

#include <algorithm>
#include <cmath>

namespace kernfit::fitting {

void Covariance::scale_by(double scatter) {
  for (Rows* rows : {&factor, &block_factor}) {
    for (std::vector<double>& row : *rows) {
      for (double& entry : row) entry *= scatter;
    }
  }
}

void Covariance::spread_to(const std::vector<int>& places, std::size_t count) {
  const auto spread = [&]<class Item>(std::vector<Item>& items, const Item& filler) {
    std::vector<Item> all(count, filler);
    for (std::size_t at = 0; at < items.size(); ++at) all[places[at]] = std::move(items[at]);
    items = std::move(all);
  };
  for (Rows* rows : {&factor, &free_directions})
    spread(*rows, std::vector<double>(rows->empty() ? 0 : rows->front().size()));
  if (!blocks.empty()) {
    spread(blocks, -1);
    spread(block_factor, {});
  }
  for (std::vector<int>& group : null_space_groups) {
    for (int& member : group) member = places[member];
  }
}

double Covariance::error_of(std::span<const Slope> slopes) const {
  if (empty()) return NAN;
  const auto shift_along = [&](const Rows& rows, std::size_t direction) {
    std::pair<double, double> sum_and_size;
    for (const auto& [parameter, size] : slopes) {
      const std::vector<double>& row = rows[parameter];
      // A certain parameter may have an infinite slope.
      const double part = direction < row.size() && row[direction] != 0 ? size * row[direction] : 0;
      sum_and_size = {sum_and_size.first + part, sum_and_size.second + std::abs(part)};
    }
    return sum_and_size;
  };
  for (std::size_t direction = 0; direction < free_directions[0].size(); ++direction) {
    const auto [shift, size] = shift_along(free_directions, direction);
    if (std::abs(shift) > 1e-6 * size) return NAN;
  }
  std::size_t block_rank = 0;
  for (const auto& [parameter, size] : slopes) {
    if (blocks.empty() || blocks[parameter] < 0 || size == 0) continue;
    if (block_factor[parameter].empty()) return NAN;
    block_rank = block_factor[parameter].size();
  }
  // The square of an error of 1e-200 is 0.
  double error = 0;
  for (std::size_t at = 0; at < factor[0].size(); ++at) error = std::hypot(error, shift_along(factor, at).first);
  for (std::size_t at = 0; at < block_rank; ++at) error = std::hypot(error, shift_along(block_factor, at).first);
  return error;
}

double Covariance::correlation(int a, int b, double error_a, double error_b) const {
  double sum = 0;
  const auto add = [&](const Rows& rows) {
    for (std::size_t at = 0; at < rows[a].size(); ++at) sum += rows[a][at] / error_a * (rows[b][at] / error_b);
  };
  add(factor);
  if (!blocks.empty() && blocks[a] == blocks[b]) add(block_factor);
  return a == b ? 1 : std::clamp(sum, -1.0, 1.0);
}

}  // namespace kernfit::fitting
