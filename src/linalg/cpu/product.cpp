// Matrix products from packed strips. Each thread takes whole blocks of c, so none waits for another.
#include <algorithm>

#include "core/aligned_array.hpp"
#include "linalg/cpu/dot.hpp"
#include "linalg/cpu/kernels.hpp"
#include "linalg/cpu/limbs.hpp"
#include "linalg/cpu/moves.hpp"
#include "linalg/cpu/openblas.hpp"
#include "linalg/cpu/tiny.hpp"
#include "runtime/threads.hpp"

namespace kernfit::linalg {
namespace cpu {
namespace {

// Below this many multiplications, waking a thread costs more than it saves.
constexpr double work_per_thread = 1e6;

template <class Sum>
class BlockMultiplier {
 public:
  static constexpr i64 longest_block_side = 1024;

  explicit BlockMultiplier(const Kernels<Sum>& kernels)
      : kernels_(kernels), tile_(kernels.tile_rows * kernels.tile_columns) {}

  void run(const Product& block) {
    const i64 step = round_up<i64>(divide_up(block.depth, divide_up(block.depth, kernels_.deepest_strip())), 2);
    const i64 panel_rows = kernels_.panel_rows(step);
    for (i64 first = 0; first < block.depth; first += step) {
      const i64 depth = std::min(step, block.depth - first);
      pack(block.b.from(first, 0), depth, block.columns, kernels_.tile_columns, b_strips_);
      for (i64 row = 0; row < block.rows; row += panel_rows) {
        const i64 rows = std::min(panel_rows, block.rows - row);
        pack(block.a.from(row, first).transposed(), depth, rows, kernels_.tile_rows, a_strips_);
        multiply_panel(block.c.from(row, 0), rows, block.columns, static_cast<int>(round_up<i64>(depth, 2)), first > 0);
      }
    }
  }

 private:
  // Cuts the columns of `matrix` into strips, padded with zeros.
  void pack(const Matrix& matrix, i64 depth, i64 columns, int width, AlignedArray<Sum>& strips) const {
    const i64 even_depth = round_up<i64>(depth, 2);
    const i64 size = (even_depth + 1) * width;
    strips.resize(std::max<std::size_t>(strips.size(), divide_up<i64>(columns, width) * size));
    Sum* strip = strips.data();
    for (i64 first = 0; first < columns; first += width, strip += size) {
      const i64 taken = std::min<i64>(width, columns - first);
      std::fill(strip + (taken < width ? 0 : depth * width), strip + size, 0);
      gather(matrix.from(0, first), depth, taken, strip, width);
      kernels_.finish_strip(strip, width, static_cast<int>(even_depth));
    }
  }

  void multiply_panel(const Matrix& c, i64 rows, i64 columns, int depth, bool adds) {
    for (i64 column = 0; column < columns; column += kernels_.tile_columns) {
      for (i64 row = 0; row < rows; row += kernels_.tile_rows) {
        const Matrix target = c.from(row, column);
        const i64 tile_rows = std::min<i64>(kernels_.tile_rows, rows - row);
        for (i64 line = 0; line < tile_rows; ++line) __builtin_prefetch(target.from(line, 0).data, 1);
        kernels_.multiply_strips(&a_strips_[row * (depth + 1)], &b_strips_[column * (depth + 1)], depth, tile_.data());
        scatter(tile_.data(), kernels_.tile_columns, target, tile_rows,
                std::min<i64>(kernels_.tile_columns, columns - column), adds);
      }
    }
  }

  Kernels<Sum> kernels_;
  AlignedArray<Sum> a_strips_;
  AlignedArray<Sum> b_strips_;
  AlignedArray<Sum> tile_;
};

template <class Multiplier, class Sum>
void multiply_in_blocks(const Product& product, int threads) {
  const Kernels<Sum> kernels = chosen_kernels<Sum>();
  // As few blocks as will share out evenly, since each packs its own strips.
  i64 down = divide_up(product.rows, Multiplier::longest_block_side);
  i64 across = divide_up(product.columns, Multiplier::longest_block_side);
  const auto is_balanced = [&](i64 blocks) { return blocks % threads == 0 || blocks >= 4 * threads; };
  while (!is_balanced(product.batches * down * across))
    ++(product.rows / down > product.columns / across ? down : across);
  const i64 rows = round_up<i64>(divide_up(product.rows, down), kernels.tile_rows);
  const i64 columns = round_up<i64>(divide_up(product.columns, across), kernels.tile_columns);
  down = divide_up(product.rows, rows);
  across = divide_up(product.columns, columns);

  std::vector<Multiplier> multipliers(threads, Multiplier(kernels));
  parallel_for(threads, product.batches * down * across, [&](i64 block, int rank) {
    const i64 column = block % across * columns;
    const i64 row = block / across % down * rows;
    const Product whole = product.only(block / across / down);
    multipliers[rank].run(
        whole.block(row, column, std::min(rows, whole.rows - row), std::min(columns, whole.columns - column)));
  });
}

void fill_with_zeros(const Product& product) {
  with_sum_type(product.c.type, [&]<class Sum> {
    const std::vector<Sum> zeros(product.columns);
    for (i64 batch = 0; batch < product.batches; ++batch)
      scatter(zeros.data(), 0, product.only(batch).c, product.rows, product.columns, false);
  });
}

// Whether dot products would read both inputs along their memory, and few times over.
bool suits_dots(const Product& product) {
  const bool is_along = (product.rows == 1 || product.a.column == 1) && (product.columns == 1 || product.b.row == 1);
  // Under a modulus, cutting the larger input into limbs costs as much as several more readings of it.
  const i64 few = product.modulus == 0 ? 2 : 8;
  const bool is_thin = std::min(product.rows, product.columns) <= few && product.depth >= 32;
  return (is_thin && is_along) || product.rows * product.columns <= 9;
}

}  // namespace
}  // namespace cpu

void multiply_on_cpu(const Product& product, int threads) {
  if (product.batches * product.rows * product.columns == 1) return dot_on_cpu(product, false, threads);
  const double reading =
      static_cast<double>(product.batches * (product.rows + product.columns)) * static_cast<double>(product.depth);
  threads = static_cast<int>(
      std::clamp<double>((product.multiplications() + 8 * reading) / cpu::work_per_thread, 1, threads));
  if (product.depth == 0) return cpu::fill_with_zeros(product);
  if (const std::optional<Product> batch = cpu::as_tiny_batch(product))
    return cpu::multiply_tiny_batch(*batch, threads);
  if (const std::optional<BlasCall> call = as_blas_call(product)) return cpu::multiply_with_openblas(*call, threads);
  if (cpu::suits_dots(product)) return cpu::multiply_by_dots(product, threads);
  // The lanes run along the columns, which should be c's memory unless there are too few to fill them.
  const bool turns = std::min(product.rows, product.columns) < 16
                         ? product.columns < product.rows
                         : std::abs(product.c.row) < std::abs(product.c.column);
  const Product turned = turns ? product.transposed() : product;
  if (product.modulus != 0) return cpu::multiply_in_blocks<cpu::LimbMultiplier, double>(turned, threads);
  cpu::with_sum_type(product.c.type,
                     [&]<class Sum> { cpu::multiply_in_blocks<cpu::BlockMultiplier<Sum>, Sum>(turned, threads); });
}

}  // namespace kernfit::linalg
