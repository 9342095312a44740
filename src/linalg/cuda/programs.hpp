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
  // The last two are tensor tiles. A shallow one takes the whole depth in one step, and several tiles in each block.
  enum class Method { registers, deep, shallow };

  int down = 0;
  int across = 0;
  int rows = 0;
  int columns = 0;
  int depth = 0;
  Method method = Method::registers;

  constexpr int height() const { return down * rows; }
  constexpr int width() const { return across * columns; }
  constexpr int slices() const { return block_threads / (down * across); }
  auto operator<=>(const Tile&) const = default;
};

// Under a modulus, a narrow ring has factors of 32 bits and a wide one of 64.
enum class RingKind { plain, narrow, wide };

// What a kernel is compiled for. Each kind reads only the fields that it needs.
struct KernelKey {
  enum class Kind {
    tiled,
    measure,
    split_a,
    split_b,
    split_residues,
    fused_digits,
    fused_residues,
    join_slices,
    join_digits,
    join_residues,
    join_remainders,
    dot,
    exact_dot,
    modular_dot,
    check
  };

  Kind kind;
  Element a;
  Element b;
  Element c;
  // Whether each input's memory runs along the depth. For a tensor tile, whether each can be read four elements at a
  // time, and for a dot product, whether both can be read 16 bytes at a time.
  std::array<bool, 2> is_along{};
  Tile tile;
  RingKind ring = RingKind::plain;

  auto operator<=>(const KernelKey&) const = default;
};

// Never the narrow one, which only kernels that multiply whole elements can use.
inline RingKind ring_of(const Product& product) { return product.modulus == 0 ? RingKind::plain : RingKind::wide; }
inline RingKind narrowest_ring_of(const Product& product) {
  return product.has_narrow_residues() ? RingKind::narrow : ring_of(product);
}

// What the factors of a result of `type` are held in: uint32, uint64, float32 or float64.
constexpr DType sum_type(DType type, RingKind ring) {
  if (ring != RingKind::plain) return ring == RingKind::wide ? DType::uint64 : DType::uint32;
  return is_float(type) ? type : size_of(type) == 8 ? DType::uint64 : DType::uint32;
}
inline DType sum_type(const Product& product) { return sum_type(product.c.type, ring_of(product)); }

// How many signed digits an input of `type` can need, in a wrapped result of `result`.
constexpr int digit_count(DType type, DType result) {
  return lesser(type == DType::int8 ? 1 : size_of(type) + 1, size_of(result));
}

// As the kernels take it. Pass b transposed.
inline Strided strided(const Matrix& matrix) { return {matrix.data, matrix.row, matrix.column, matrix.batch}; }
inline bool is_along_depth(const Matrix& lines, i64 count) {
  return count == 1 || std::abs(lines.column) <= std::abs(lines.row);
}

// For a kernel that reads `count` lines of one of the product's inputs.
inline KernelKey input_key(KernelKey::Kind kind, const Product& product, const Matrix& lines, i64 count) {
  return {.kind = kind,
          .a = Element::of(lines),
          .c = {sum_type(product)},
          .is_along = {is_along_depth(lines, count)},
          .ring = ring_of(product)};
}

// How many of its blocks a multiprocessor's registers are shared among. The less a warp loads, the more are needed.
inline int least_resident_blocks(const Tile& tile, DType result) {
  if (tile.method != Tile::Method::shallow || size_of(result) == 8) return 2;
  return tile.depth == 32 ? 4 : tile.depth == 64 ? 3 : 2;
}

// Its kernel is named `run`.
cuda::Program program_for(const KernelKey& key);
// All but its number of blocks.
cuda::Launch launch_for(const KernelKey& key, int capability);

}  // namespace kernfit::linalg::gpu
