// The few generated lines that instantiate each kernel, and the keys that stand for them.
#pragma once

#include <array>
#include <compare>

#include "linalg/cuda/arguments.hpp"
#include "linalg/product.hpp"
#include "runtime/cuda/compiler.hpp"
#include "runtime/cuda/gpu.hpp"

namespace kernfit::linalg::gpu {

struct Element {
  DType type = DType::int8;
  bool is_aligned = true;

  static Element of(const Matrix& matrix) { return {matrix.type, matrix.is_aligned()}; }
  auto operator<=>(const Element&) const = default;
};

// A block's threads are down × across × slices. Each has rows × columns sums, and a step takes `depth` from the inputs.
struct Tile {
  int down = 0;
  int across = 0;
  int rows = 0;
  int columns = 0;
  int depth = 0;

  constexpr int slices() const { return block_threads / (down * across); }
  auto operator<=>(const Tile&) const = default;
};

// What a kernel is compiled for. Each kind reads only the fields that it needs.
struct KernelKey {
  enum class Kind { tiled, split_a, split_b, join_digits, join_slices, fused_digits, dot, exact_dot, check };

  Kind kind;
  Element a;
  Element b;
  Element c;
  // Whether each input's memory runs along the depth. For a dot product, whether both can be read 16 bytes at a time.
  std::array<bool, 2> is_along{};
  Tile tile;

  auto operator<=>(const KernelKey&) const = default;
};

// What a result of `type` is worked out in: uint32, uint64, float32 or float64.
constexpr DType sum_type(DType type) {
  return is_float(type) ? type : size_of(type) == 8 ? DType::uint64 : DType::uint32;
}
// How many signed digits an input of `type` can need, in a result of `result`.
constexpr int digit_count(DType type, DType result) {
  return lesser(type == DType::int8 ? 1 : size_of(type) + 1, size_of(result));
}

// As the kernels take it. Pass b transposed.
inline Strided strided(const Matrix& matrix) { return {matrix.data, matrix.row, matrix.column, matrix.batch}; }
inline bool is_along_depth(const Matrix& lines, i64 count) {
  return count == 1 || std::abs(lines.column) <= std::abs(lines.row);
}

// Its kernel is named `run`.
cuda::Program program_for(const KernelKey& key);
// All but its number of blocks.
cuda::Launch launch_for(const KernelKey& key, int capability);

}  // namespace kernfit::linalg::gpu
