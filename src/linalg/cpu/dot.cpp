// A vector is cut into chunks and runs of chunks by its length alone, so the order of a sum never depends on the
// threads.
#include "linalg/cpu/dot.hpp"

#include <algorithm>
#include <array>

#include "core/aligned_array.hpp"
#include "linalg/cpu/kernels.hpp"
#include "linalg/cpu/moves.hpp"
#include "runtime/threads.hpp"

namespace kernfit::linalg {
namespace cpu {
namespace {

constexpr i64 chunk = 2048;
constexpr i64 run_length = 128 * chunk;

template <class Sum>
class Reader {
 public:
  // Of the first row of `matrix`.
  const void* read(const Matrix& matrix, i64 first, i64 count) {
    const Matrix part = matrix.from(0, first);
    return part.column == 1 && has_bits_of<Sum>(part.type) ? static_cast<const void*>(part.data)
                                                           : copy(matrix, first, count);
  }

  // Padded with zeros to a whole number of the widest vectors.
  const Sum* copy(const Matrix& matrix, i64 first, i64 count) {
    const Matrix part = matrix.from(0, first);
    part.column == 1 ? gather(part, 1, count, buffer_.data(), 1)
                     : gather(Matrix{part.data, part.type, part.column}, count, 1, buffer_.data(), 1);
    std::fill(buffer_.begin() + count, buffer_.begin() + round_up<i64>(count, 8), 0);
    return buffer_.data();
  }

 private:
  alignas(cache_line_bytes) std::array<Sum, chunk> buffer_;
};

template <class Sum>
void store(Sum value, const Matrix& to) {
  scatter(&value, 1, to, 1, 1, false);
}

// The dot product of a chunk in each ring, and the adding up of such.
template <class Ring>
struct Chunks;

template <class Sum>
struct Chunks<PlainRing<Sum>> {
  // A chunk's float32 sum joins the total in double.
  using Total = std::conditional_t<std::is_floating_point_v<Sum>, double, Sum>;

  PlainRing<Sum> ring;
  Kernels<Sum> kernels = chosen_kernels<Sum>();

  Total dot(Factors a, Factors b, i64 count) const { return kernels.dot(a.bits, b.bits, count); }
  static Total add(Total a, Total b) { return a + b; }
};

template <class Bits>
struct Chunks<ModularRing<Bits>> {
  using Total = u64;

  ModularRing<Bits> ring;
  u64 (*kernel)(Factors, Factors, i64, const Modulus&) = dispatch_isa(chosen_isa(),
                                                                      []<Isa Set> { return &modular_dot<Bits, Set>; });

  Total dot(Factors a, Factors b, i64 count) const { return kernel(a, b, count, ring.modulus); }
  Total add(Total a, Total b) const { return ring.add(a, b); }
};

template <class Ring>
auto dot_of(const Chunks<Ring>& chunks, const Matrix& a, const Matrix& b, i64 first, i64 end) {
  std::array<Reader<typename Ring::Factor>, 2> readers;
  typename Chunks<Ring>::Total total = 0;
  for (; first < end; first += chunk) {
    const i64 count = std::min(chunk, end - first);
    total = chunks.add(total, chunks.dot({readers[0].read(a, first, count), !is_unsigned(a.type)},
                                         {readers[1].read(b.transposed(), first, count), !is_unsigned(b.type)}, count));
  }
  return total;
}

template <class Ring>
void plain_dot(const Ring& ring, const Product& product, int threads) {
  using Total = typename Chunks<Ring>::Total;
  const Chunks<Ring> chunks{ring};
  std::vector<Total> runs(divide_up(product.depth, run_length));
  parallel_for(threads, runs.size(), [&](i64 run, int) {
    runs[run] = dot_of(chunks, product.a, product.b, run * run_length, std::min((run + 1) * run_length, product.depth));
  });
  Total total = 0;
  for (const Total part : runs) total = chunks.add(total, part);
  store(static_cast<Stored<Ring>>(total), product.c);
}

// Where a 64-bit integer was rounded to a double, takes that product back and adds the true one.
void mend_rounded_integers(const Product& product, i64 first, i64 end, exact::Limb* limbs) {
  const auto add = [limbs](int limb, exact::Limb amount) { limbs[limb] += amount; };
  const auto read = [](const Matrix& vector, i64 at) {
    return with_type(vector.type,
                     [&]<class T> { return exact::Unrounded(read_element<T>(vector.data, at * vector.column)); });
  };
  for (i64 at = first; at < end; ++at) {
    const exact::Unrounded a = read(product.a, at);
    const exact::Unrounded b = read(product.b.transposed(), at);
    if ((a.low == 0 && b.low == 0) || !exact::is_finite(a.high) || !exact::is_finite(b.high)) continue;
    exact::add_product(-(a.high + a.low), b.high + b.low, add);
    exact::add_product(a.high, b.high, add);
    exact::add_low_products(a, b, add);
  }
}

void exact_dot(const Product& product, int threads) {
  using Limbs = std::array<exact::Limb, exact::limb_count>;
  const auto add = dispatch_isa(chosen_isa(), []<Isa Set> { return &add_exactly<Set>; });
  const bool are_floats = product.a.type == DType::float32 && product.b.type == DType::float32;
  std::vector<Limbs> sums(threads);
  parallel_for(threads, divide_up(product.depth, run_length), [&](i64 run, int rank) {
    std::array<Reader<double>, 2> readers;
    Limbs limbs = sums[rank];
    for (i64 first = run * run_length; first < std::min((run + 1) * run_length, product.depth); first += chunk) {
      const i64 count = std::min(chunk, product.depth - first);
      add(readers[0].copy(product.a, first, count), readers[1].copy(product.b.transposed(), first, count),
          round_up<i64>(count, 8), are_floats, limbs.data());
      if (!fits_double(product.a.type) || !fits_double(product.b.type))
        mend_rounded_integers(product, first, first + count, limbs.data());
    }
    exact::carry(limbs.data());
    sums[rank] = limbs;
  });
  Limbs total{};
  for (const Limbs& limbs : sums) std::ranges::transform(total, limbs, total.begin(), std::plus());
  const bool is_single = product.c.type == DType::float32;
  const double sum = exact::rounded(total.data(), is_single);
  is_single ? store(static_cast<float>(sum), product.c) : store(sum, product.c);
}

}  // namespace

void multiply_by_dots(const Product& product, int threads) {
  const i64 count = product.batches * product.rows * product.columns;
  const i64 per_task = divide_up(run_length, product.depth + 64);
  with_ring(product, [&]<class Ring>(const Ring& ring) {
    const Chunks<Ring> chunks{ring};
    parallel_for(threads, divide_up(count, per_task), [&](i64 task, int) {
      const i64 first = task * per_task;
      i64 column = first % product.columns;
      i64 row = first / product.columns % product.rows;
      i64 batch = first / product.columns / product.rows;
      for (i64 at = first; at < std::min(first + per_task, count); ++at) {
        const auto total =
            dot_of(chunks, product.a.from(row, 0, batch), product.b.from(0, column, batch), 0, product.depth);
        store(static_cast<Stored<Ring>>(total), product.c.from(row, column, batch));
        // Dividing again would take as long as a short dot product.
        if (++column == product.columns) column = 0;
        if (column == 0 && ++row == product.rows) row = 0;
        if (column == 0 && row == 0) ++batch;
      }
    });
  });
}

}  // namespace cpu

void dot_on_cpu(const Product& product, bool exact, int threads) {
  if (exact) return cpu::exact_dot(product, threads);
  cpu::with_ring(product, [&](const auto& ring) { cpu::plain_dot(ring, product, threads); });
}

}  // namespace kernfit::linalg
