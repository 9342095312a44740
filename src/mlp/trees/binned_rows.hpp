// Rows whose cells are cut down to a byte each, so that a tree can find its splits from histograms.
#pragma once

#include <cstdint>
#include <vector>

#include "mlp/trees/forest.hpp"

namespace kernfit::mlp {

// Numbers or category numbers, with NaN for a gap.
struct TreeColumn {
  std::vector<double> values;
  bool is_categorical = false;
};

class BinnedColumn {
 public:
  // Bin 0 holds the gaps, and the categories that are too rare for a bin of their own.
  explicit BinnedColumn(const TreeColumn& column);

  std::size_t bins() const { return least_.size(); }
  bool is_categorical() const { return is_categorical_; }
  // Of the values in a bin. They are -infinity for bin 0.
  double least(std::size_t bin) const { return least_[bin]; }
  double most(std::size_t bin) const { return most_[bin]; }
  std::uint8_t bin_of(std::size_t row) const { return codes_[row]; }
  const std::vector<std::uint8_t>& codes() const { return codes_; }

  // Cut `bin` sends that category right, or that bin of numbers and all above it.
  bool goes_right(std::size_t row, std::size_t cut) const {
    return is_categorical_ ? codes_[row] == cut : codes_[row] >= cut;
  }
  Split split(int column, std::size_t cut) const;

 private:
  void bin_numbers(const std::vector<double>& sorted);
  void bin_categories(const std::vector<double>& sorted);

  bool is_categorical_;
  std::vector<double> least_;
  std::vector<double> most_;
  std::vector<std::uint8_t> codes_;
};

using BinnedRows = std::vector<BinnedColumn>;

}  // namespace kernfit::mlp
