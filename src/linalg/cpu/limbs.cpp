#include "linalg/cpu/limbs.hpp"

#include <algorithm>

#include "linalg/cpu/moves.hpp"

namespace kernfit::linalg::cpu {
namespace {

// The difference of two limbs is within ±2^22, so 2^9 products of such differences sum to at most 2^53.
constexpr int limb_bits = 22;
constexpr i64 deepest_exact_sum = 512;

}  // namespace

void LimbMultiplier::run(const Product& block) {
  const Modulus modulus(block.modulus);
  const i64 deepest = std::min(deepest_exact_sum, kernels_.deepest_strip());
  const i64 step = divide_up(block.depth, divide_up(block.depth, deepest));
  sums_.assign(round_up<i64>(block.rows, kernels_.tile_rows) * round_up<i64>(block.columns, kernels_.tile_columns), {});
  tile_.resize(static_cast<std::size_t>(kernels_.tile_rows) * kernels_.tile_columns);
  for (i64 first = 0; first < block.depth; first += step) {
    Product slab = block;
    slab.depth = std::min(step, block.depth - first);
    cut(block.a.from(0, first).transposed(), slab.depth, block.rows, kernels_.tile_rows, modulus, a_);
    cut(block.b.from(first, 0), slab.depth, block.columns, kernels_.tile_columns, modulus, b_);
    add_terms(slab, modulus);
  }
  store(block, modulus);
}

void LimbMultiplier::cut(const Matrix& matrix, i64 depth, i64 columns, int width, const Modulus& modulus,
                         Limbs& limbs) {
  const i64 size = round_up<i64>(depth, 2) * width;
  const bool is_signed = !is_unsigned(matrix.type);
  for (auto& plane : limbs.planes) plane.resize(divide_up<i64>(columns, width) * size);
  std::array<i64, most_limbs> seen{};
  for (i64 first = 0, start = 0; first < columns; first += width, start += size) {
    elements_.assign(size, 0);
    gather(matrix.from(0, first), depth, std::min<i64>(width, columns - first), elements_.data(), width);
    for (i64 at = 0; at < size; ++at) {
      i64 rest = modulus.balanced(elements_[at], is_signed);
      for (int place = 0; place < most_limbs; ++place) {
        const i64 limb = rest << (64 - limb_bits) >> (64 - limb_bits);
        limbs.planes[place][start + at] = static_cast<std::int32_t>(limb);
        seen[place] |= limb;
        rest = (rest >> limb_bits) - (limb >> limb_bits);
      }
    }
  }
  limbs.count = seen[2] != 0 ? 3 : seen[1] != 0 ? 2 : 1;
}

void LimbMultiplier::convert(const Limbs& limbs, Factor factor, i64 first, i64 count, AlignedArray<double>& strips) {
  strips.resize(std::max<std::size_t>(strips.size(), count));
  const std::int32_t* const values = &limbs.planes[factor.limb][first];
  if (factor.less == most_limbs) {
    std::copy_n(values, count, strips.data());
  } else {
    std::transform(values, values + count, &limbs.planes[factor.less][first], strips.data(), std::minus());
  }
}

// aᵢ bⱼ + aⱼ bᵢ = (aᵢ − aⱼ)(bⱼ − bᵢ) + aᵢ bᵢ + aⱼ bⱼ, and the last two are needed anyway.
void LimbMultiplier::add_terms(const Product& slab, const Modulus& modulus) {
  const auto power = [](int level) { return u128{1} << limb_bits * level; };
  const auto add = [&](Factor a, Factor b, u128 weight) {
    add_term(slab, a, b, modulus.long_remainder(weight), modulus);
  };
  if (std::min(a_.count, b_.count) == 1) {
    for (int i = 0; i < a_.count; ++i) {
      for (int j = 0; j < b_.count; ++j) add({i}, {j}, power(i + j));
    }
    return;
  }
  const int count = std::max(a_.count, b_.count);
  for (int i = 0; i < count; ++i) {
    u128 weight = 0;
    for (int j = 0; j < count; ++j) weight += power(i + j);
    if (i < std::min(a_.count, b_.count)) add({i}, {i}, weight);
    for (int j = i + 1; j < count; ++j) add({i, j}, {j, i}, power(i + j));
  }
}

void LimbMultiplier::add_term(const Product& slab, Factor a, Factor b, u64 weight, const Modulus& modulus) {
  if (weight == 0) return;
  const ModularRing<u64> ring(modulus);
  const auto depth = round_up<i64>(slab.depth, 2);
  const auto rows = round_up<i64>(slab.rows, kernels_.tile_rows);
  const auto columns = round_up<i64>(slab.columns, kernels_.tile_columns);
  const i64 panel_rows = kernels_.panel_rows(depth);
  convert(b_, b, 0, columns * depth, b_strips_);
  for (i64 first = 0; first < rows; first += panel_rows) {
    const i64 height = std::min(panel_rows, rows - first);
    convert(a_, a, first * depth, height * depth, a_strips_);
    for (i64 column = 0; column < columns; column += kernels_.tile_columns) {
      WideSum* sum = &sums_[column * rows + first * kernels_.tile_columns];
      for (i64 row = 0; row < height; row += kernels_.tile_rows) {
        for (std::size_t at = 0; at < tile_.size(); at += cache_line_bytes / sizeof(WideSum))
          __builtin_prefetch(sum + at, 1);
        kernels_.multiply_strips(&a_strips_[row * depth], &b_strips_[column * depth], static_cast<int>(depth),
                                 tile_.data());
        for (const double part : tile_)
          ModularRing<u64>::add_product(*sum++, ring.factor(static_cast<u64>(static_cast<i64>(part)), true), weight);
      }
    }
  }
}

void LimbMultiplier::store(const Product& block, const Modulus& modulus) {
  const ModularRing<u64> ring(modulus);
  const auto rows = round_up<i64>(block.rows, kernels_.tile_rows);
  const int width = kernels_.tile_columns;
  elements_.resize(block.columns);
  for (i64 row = 0; row < block.rows; ++row) {
    for (i64 first = 0; first < block.columns; first += width) {
      for (i64 at = 0; at < std::min<i64>(width, block.columns - first); ++at)
        elements_[first + at] = ring.result(sums_[first * rows + row * width + at]);
    }
    scatter(elements_.data(), 0, block.c.from(row, 0), 1, block.columns, false);
  }
}

}  // namespace kernfit::linalg::cpu
