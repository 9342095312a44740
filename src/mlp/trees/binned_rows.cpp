#include "mlp/trees/binned_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kernfit::mlp {
namespace {

constexpr std::size_t most_value_bins = 255;

struct ValueCount {
  double value;
  std::size_t rows;
};

std::vector<ValueCount> count_values(const std::vector<double>& sorted) {
  std::vector<ValueCount> counts;
  for (const double value : sorted) {
    if (counts.empty() || counts.back().value != value) counts.push_back({value, 0});
    ++counts.back().rows;
  }
  return counts;
}

}  // namespace

BinnedColumn::BinnedColumn(const TreeColumn& column)
    : is_categorical_(column.is_categorical), least_{-INFINITY}, most_{-INFINITY}, codes_(column.values.size()) {
  std::vector<double> sorted = column.values;
  std::erase_if(sorted, [&](double value) { return std::isnan(value) || (is_categorical_ && value < 0); });
  std::ranges::sort(sorted);
  is_categorical_ ? bin_categories(sorted) : bin_numbers(sorted);
  std::ranges::transform(column.values, codes_.begin(), [&](double value) {
    const std::size_t bin = std::ranges::lower_bound(most_, value) - most_.begin();
    return static_cast<std::uint8_t>(bin < bins() && value >= least_[bin] ? bin : 0);
  });
}

// The bins hold about equal numbers of rows. A common value gets a bin to itself, and leaves the others to the rest.
void BinnedColumn::bin_numbers(const std::vector<double>& sorted) {
  const std::vector<ValueCount> counts = count_values(sorted);
  std::size_t capacity = counts.size() <= most_value_bins ? 1 : 2;
  while (true) {
    least_.resize(1);
    most_.resize(1);
    std::size_t filled = capacity;
    for (const auto& [value, rows] : counts) {
      if (filled + rows > capacity) {
        least_.push_back(value);
        most_.push_back(value);
        filled = 0;
      }
      most_.back() = value;
      filled += rows;
    }
    if (bins() <= 1 + most_value_bins) return;
    capacity += 1 + capacity / 4;
  }
}

void BinnedColumn::bin_categories(const std::vector<double>& sorted) {
  std::vector<ValueCount> counts = count_values(sorted);
  std::ranges::stable_sort(counts, std::greater(), &ValueCount::rows);
  counts.resize(std::min(counts.size(), most_value_bins));
  std::ranges::sort(counts, {}, &ValueCount::value);
  for (const ValueCount& count : counts) least_.push_back(count.value);
  most_ = least_;
}

Split BinnedColumn::split(int column, std::size_t cut) const {
  if (is_categorical_) return {column, true, least_[cut]};
  return {column, false, cut == 1 ? most_[0] : std::midpoint(most_[cut - 1], least_[cut])};
}

}  // namespace kernfit::mlp
