// Regular rows, split but not yet read, so that each column's cells can be parsed together.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "io/cursor.hpp"
#include "io/simd/parse_column.hpp"
#include "io/simd/split_row.hpp"

namespace kernfit::io {

class RowBatch {
 public:
  RowBatch(std::size_t text_bytes, char delimiter, std::size_t width)
      : text_bytes_(text_bytes),
        delimiter_(delimiter),
        stride_(width + 1),
        capacity_(std::clamp(usual_fences / stride_ / least_rows * least_rows, least_rows, ColumnCells::most_rows)),
        fences_(capacity_ * stride_ + spare_fences),
        cell_({}, 0, delimiter) {
    dispatch_isa(chosen_isa(), [&]<Isa Set> {
      split_ = split_row<Set>;
      parse_ = parse_column<Set>;
    });
  }

  std::size_t rows() const { return rows_; }
  bool is_full() const { return rows_ == capacity_; }
  void clear() { rows_ = 0; }

  // Adds the first row in the `rest` of the text, and returns the start of the next. Null if it is not regular.
  const char* add(std::string_view rest) {
    if (text_bytes_ - rest.size() < ColumnCells::reach) return nullptr;
    const char* const row = rest.data();
    const char** fences = &fences_[rows_ * stride_];
    fences[0] = row - 1;
    const char* next = split_(row, row + rest.size(), delimiter_, stride_ - 1, fences + 1);
    rows_ += next != nullptr ? 1 : 0;
    return next;
  }

  // As `parse_column`.
  std::uint64_t parse(std::size_t column, char decimal, double* values) const {
    return parse_({&fences_[column], stride_, rows_}, decimal, values);
  }

  // Trimmed and unquoted. The view lasts until the next call.
  std::string_view cell(std::size_t row, std::size_t column) {
    const char* const* fences = &fences_[row * stride_ + column];
    return cell_.as_cell({fences[0] + 1, fences[1]});
  }

 private:
  // With their text, they stay in a core's cache.
  static constexpr std::size_t usual_fences = 16384;
  // Fills the widest register.
  static constexpr std::size_t least_rows = 8;

  std::size_t text_bytes_;
  char delimiter_;
  std::size_t stride_;
  std::size_t capacity_;
  std::size_t rows_ = 0;
  // For each row, the byte before it and the byte after each cell.
  std::vector<const char*> fences_;
  Cursor cell_;
  decltype(&split_row<Isa::sse2>) split_ = nullptr;
  decltype(&parse_column<Isa::sse2>) parse_ = nullptr;
};

}  // namespace kernfit::io
