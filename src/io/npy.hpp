// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "kernfit/array.hpp"

namespace kernfit::io {

// An array of any number of dimensions, as the file stores it.
struct NpyArray {
  enum class Kind { boolean, signed_integer, unsigned_integer, real };

  Kind kind = Kind::real;
  std::size_t item_size = 0;
  bool big_endian = false;
  // True if the first index runs fastest.
  bool fortran_order = false;
  std::vector<std::size_t> shape;
  // Exactly the elements, at any alignment. A view of the bytes given to `parse_npy`.
  std::string_view data;

  std::size_t size() const { return data.size() / item_size; }
  // How many elements apart neighbours along `axis` are stored.
  std::size_t stride(std::size_t axis) const;
  // Fills `values` with the stored elements `first`, `first + step`, ... Integers beyond 2^53 are rounded.
  void copy_as_doubles(std::size_t first, std::size_t step, std::span<double> values) const;
};

bool is_npy(std::string_view bytes);

// Throws InputError, naming `source`, unless `bytes` are one whole array of plain numbers.
NpyArray parse_npy(std::string_view bytes, std::string_view source);

// What goes before the elements, the last index fastest.
std::string npy_header(DType type, const std::vector<std::size_t>& shape);

}  // namespace kernfit::io
