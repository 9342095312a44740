#include "linalg/cuda/ranges.hpp"

#include <algorithm>
#include <limits>

#include "linalg/shapes.hpp"

namespace kernfit::linalg::gpu {
namespace {

Range signed_range(int bytes) {
  const i64 high = std::numeric_limits<i64>::max() >> (64 - 8 * bytes);
  return {-1 - high, high};
}

Range widest_range(DType type, const Product& product) {
  const Modulus modulus(product.modulus);
  const Range ring =
      product.modulus == 0 ? signed_range(size_of(sum_type(product))) : Range{modulus.lowest(), modulus.highest()};
  if (size_of(type) == 8) return ring;
  const Range own = is_unsigned(type) ? Range{0, (i64{1} << 8 * size_of(type)) - 1} : signed_range(size_of(type));
  return own.low >= ring.low && own.high <= ring.high ? own : ring;
}

// A value this large leaves at most a bit to be saved, which is not worth reading the rest.
u64 enough_for(Range widest) { return static_cast<u64>(widest.size() / 2); }

Range narrowed(Range widest, u64 size) {
  if (size >= enough_for(widest)) return widest;
  return {std::max(widest.low, -1 - static_cast<i64>(size)), std::min(widest.high, static_cast<i64>(size))};
}

}  // namespace

int Range::digits() const {
  int count = 1;
  for (__int128 ones = 1; low < -128 * ones || high > 127 * ones; ones = 256 * ones + 1) ++count;
  return count;
}

Ranges widest_ranges(const Product& product) {
  return {widest_range(product.a.type, product), widest_range(product.b.type, product)};
}

Ranges measure_ranges(const Product& product, const Session& session) {
  const Ranges widest = widest_ranges(product);
  std::array<u64, 2> sizes{};
  const Workspace workspace = session.borrow(sizeof sizes);
  session.stream().clear(workspace.get(), sizeof sizes);
  const auto measure = [&](Matrix lines, i64 count, Range range, int place) {
    // Any order will do, so a short run of memory goes across the tiles, which are narrow that way.
    i64 depth = product.depth;
    const bool is_along = is_along_depth(lines, count);
    if (is_along != ((is_along ? depth : count) >= split_steps)) {
      lines = lines.transposed();
      std::swap(count, depth);
    }
    const i64 batches = lines.batch == 0 ? 1 : product.batches;
    const i64 tiles = batches * divide_up<i64>(count, split_lines) * divide_up<i64>(depth, split_steps);
    session.run(input_key(KernelKey::Kind::measure, product, lines, count),
                std::min<i64>(tiles, 4 * session.gpu().multiprocessors),
                MeasureArguments{strided(lines), count, depth, batches, Modulus(product.modulus),
                                 reinterpret_cast<u64*>(workspace.get()) + place, enough_for(range)});
  };
  measure(product.a, product.rows, widest.a, 0);
  measure(product.b.transposed(), product.columns, widest.b, 1);
  session.stream().copy(sizes.data(), workspace.get(), sizeof sizes);
  session.stream().wait();
  return {narrowed(widest.a, sizes[0]), narrowed(widest.b, sizes[1])};
}

bool surely_fits(const Product& product, const Ranges& ranges, DType result) {
  // A wider input, or an unsigned one that is as wide, may be far from its representatives.
  const auto stands_for_itself = [&](DType type) {
    return highest_of(type) >> (8 * size_of(sum_type(product)) - 1) == 0;
  };
  if (!stands_for_itself(product.a.type) || !stands_for_itself(product.b.type)) return false;
  if (is_unsigned(result) && (ranges.a.low < 0 || ranges.b.low < 0)) return false;
  // With room for the rounding of doubles.
  return ranges.bound(product.depth) <= 0.999 * static_cast<double>(highest_of(result));
}

}  // namespace kernfit::linalg::gpu
