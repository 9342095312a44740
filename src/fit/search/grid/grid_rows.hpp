// Making a grid's rows, a chunk at a time.
#pragma once

#include <optional>

#include "formula/run/evaluator.hpp"
#include "kernfit/grid.hpp"

namespace kernfit::fitting {

class RowMaker {
 public:
  // Throws if the request makes no sense. Both must outlive the maker.
  RowMaker(const Grid& grid, const GridRows& request);

  const GridExtent& extent() const { return extent_; }
  // Makes the next few rows and returns how many, or 0 at the end.
  std::size_t next();
  // For each of the extent's columns. They are valid until the next chunk.
  const formula::Columns& columns() const { return columns_; }

 private:
  void bind_model(const Formula& model);
  double axis_value(std::size_t axis);
  void step();

  const Grid& grid_;
  const Table* data_;
  GridExtent extent_;
  std::vector<const Column*> data_columns_;
  std::optional<formula::Evaluator> model_;
  std::size_t model_columns_ = 0;

  // The odometer: a digit for each axis, then the data's row.
  std::vector<std::uint64_t> sizes_;
  std::vector<std::uint64_t> digits_;
  // A run of each axis's values, and the digit at which it starts.
  std::vector<std::pair<std::uint64_t, std::vector<double>>> windows_;
  std::uint64_t left_ = 0;
  formula::Columns inputs_;
  formula::Columns columns_;
};

}  // namespace kernfit::fitting
