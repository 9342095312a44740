// Compiled once for each instruction set.
#include "linalg/cpu/kernels.hpp"

#include "runtime/simd.hpp"

namespace kernfit::linalg::cpu {
namespace KERNFIT_ISA {
namespace {

// The compiler's own vectors, since xsimd 8 has no product of 16- or 64-bit lanes on most instruction sets.
template <class Sum>
struct Lanes {
  using Type [[gnu::vector_size(sizeof(simd::Vector<float>))]] = Sum;
  static constexpr int count = sizeof(Type) / sizeof(Sum);

  KERNFIT_INLINE static Type load(const void* values, i64 first) {
    Type vector;
    std::memcpy(&vector, static_cast<const char*>(values) + first * i64{sizeof(Sum)}, sizeof(vector));
    return vector;
  }
};

constexpr int tile_vectors = 2;
// Integers need two registers more for their factors.
template <class Sum>
constexpr int tile_rows = vector_registers(Isa::KERNFIT_ISA) == 32 ? 8
                          : std::is_integral_v<Sum>                ? 4
                                                                   : 6;

template <class Sum>
void finish_strip(Sum* strip, int width, int depth) {
  if constexpr (std::is_integral_v<Sum>) {
    Sum sums[tile_vectors * Lanes<Sum>::count] = {};
    const auto add_up = [&]<int Width> {
      for (const Sum* pair = strip; pair < strip + depth * Width; pair += 2 * Width) {
        for (int at = 0; at < Width; ++at) sums[at] -= times(pair[at], pair[Width + at]);
      }
      std::memcpy(strip + depth * Width, sums, Width * sizeof(Sum));
    };
    width == tile_rows<Sum> ? add_up.template operator()<tile_rows<Sum>>()
                            : add_up.template operator()<tile_vectors * Lanes<Sum>::count>();
  }
}

// Integers use Winograd's identity, a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1, which is exact when sums wrap.
// It trades half the multiplications for additions, which more of the core's ports can do. The spare rows hold the last
// two terms.
template <class Sum>
void multiply_strips(const Sum* a, const Sum* b, int depth, Sum* tile) {
  using Vector = typename Lanes<Sum>::Type;
  constexpr int rows = tile_rows<Sum>;
  constexpr int lanes = Lanes<Sum>::count;
  constexpr int columns = tile_vectors * lanes;
  Vector sums[rows][tile_vectors] = {};
  // Two steps of floats at a time would need more registers than AVX2 has.
  constexpr int steps = std::is_integral_v<Sum> ? 2 : 1;
  for (const Sum* const end = a + depth * rows; a != end; a += steps * rows, b += steps * columns) {
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      for (int part = 0; part < tile_vectors; ++part) {
        const Vector even = Lanes<Sum>::load(b, part * lanes);
        if constexpr (std::is_integral_v<Sum>) {
          sums[row][part] += (a[row] + Lanes<Sum>::load(b, columns + part * lanes)) * (a[rows + row] + even);
        } else {
          sums[row][part] += a[row] * even;
        }
      }
    }
  }
#pragma GCC unroll 8
  for (int row = 0; row < rows; ++row) {
    for (int part = 0; part < tile_vectors; ++part) {
      Vector sum = sums[row][part];
      if constexpr (std::is_integral_v<Sum>) sum += a[row] + Lanes<Sum>::load(b, part * lanes);
      std::memcpy(tile + row * columns + part * lanes, &sum, sizeof(sum));
    }
  }
}

template <class Sum>
Sum dot(const void* a, const void* b, i64 count) {
  constexpr int lanes = Lanes<Sum>::count;
  constexpr int chains = 4;
  typename Lanes<Sum>::Type sums[chains] = {};
  i64 done = 0;
  for (; done + chains * lanes <= count; done += chains * lanes) {
    for (int chain = 0; chain < chains; ++chain) {
      sums[chain] += Lanes<Sum>::load(a, done + chain * lanes) * Lanes<Sum>::load(b, done + chain * lanes);
    }
  }
  const auto all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  Sum sum = 0;
  for (int lane = 0; lane < lanes; ++lane) sum += all[lane];
  for (; done < count; ++done) sum += times(read_element<Sum>(a, done), read_element<Sum>(b, done));
  return sum;
}

using Doubles = simd::Vector<double>;
using simd::fused;

template <bool AreFloats>
void add_in_lanes(const double* a, const double* b, i64 count, exact::Limb* limbs) {
  constexpr int lanes = simd::lanes<double>;
  const auto add = [limbs](int limb, exact::Limb amount) { limbs[limb] += amount; };
  const Doubles zero(0.0);
  const auto spill = [&](Doubles values, bool is_plain_sum = false) {
    if (xsimd::all(values == zero)) return;
    for (int lane = 0; lane < lanes; ++lane) {
      if (is_plain_sum || exact::is_finite(values.data[lane])) exact::add_value(values.data[lane], add);
    }
  };
  const auto are_plain = [&](Doubles x, Doubles y, Doubles product) {
    const Doubles size = xsimd::abs(product);
    // SSE2 has no fused multiply-add to find a product's rounding error with.
    return Isa::KERNFIT_ISA != Isa::sse2 &&
           xsimd::all((size >= Doubles(exact::least_plain_product) || x == zero || y == zero) &&
                      size <= Doubles(exact::most_plain_product));
  };
  exact::Expansion<Doubles, AreFloats ? 2 : 3> sum;
  for (Doubles& term : sum.terms) term = zero;
  for (i64 first = 0; first < count; first += lanes) {
    const Doubles x = simd::load(a + first);
    const Doubles y = simd::load(b + first);
    // Written as a plain product, it could be fused into the additions that need it rounded.
    const Doubles product = AreFloats || Isa::KERNFIT_ISA == Isa::sse2 ? x * y : fused(x, y, zero);
    if (AreFloats || are_plain(x, y, product)) {
      spill(sum.add(product));
      if (!AreFloats) spill(sum.add(fused(x, y, zero - product), 1));
    } else {
      for (i64 at = first; at < first + lanes; ++at) exact::add_product(a[at], b[at], add);
    }
  }
  for (const Doubles& term : sum.terms) spill(term, &term == sum.terms);
}

}  // namespace
}  // namespace KERNFIT_ISA

template <class Sum, Isa Set>
Kernels<Sum> kernels_for() {
  using namespace KERNFIT_ISA;
  return {tile_rows<Sum>, tile_vectors * Lanes<Sum>::count, finish_strip<Sum>, multiply_strips<Sum>, dot<Sum>};
}

template <Isa Set>
void add_exactly(const double* a, const double* b, i64 count, bool are_floats, exact::Limb* limbs) {
  (are_floats ? KERNFIT_ISA::add_in_lanes<true> : KERNFIT_ISA::add_in_lanes<false>)(a, b, count, limbs);
}

template <class Bits, Isa Set>
u64 modular_dot(Factors a, Factors b, i64 count, const Modulus& modulus) {
  const ModularRing<Bits> ring(modulus);
  const auto factor = [&](Factors from, i64 at) {
    return ring.factor(read_element<Bits>(from.bits, at), from.is_signed);
  };
  WideSum sum;
  if constexpr (sizeof(Bits) == 4) {
    // With their halves summed apart the products need no carries, so the compiler runs them in SIMD lanes.
    u64 low = 0;
    u64 high = 0;
    for (i64 at = 0; at < count; ++at) {
      const u64 product = u64{factor(a, at)} * factor(b, at);
      low += product & 0xFFFFFFFF;
      high += product >> 32;
    }
    sum.low = low + (u128{high} << 32);
  } else {
    for (i64 at = 0; at < count; ++at) ring.add_product(sum, factor(a, at), factor(b, at));
  }
  return ring.result(sum);
}

template u64 modular_dot<std::uint32_t, Isa::KERNFIT_ISA>(Factors, Factors, i64, const Modulus&);
template u64 modular_dot<std::uint64_t, Isa::KERNFIT_ISA>(Factors, Factors, i64, const Modulus&);
template Kernels<std::uint16_t> kernels_for<std::uint16_t, Isa::KERNFIT_ISA>();
template Kernels<std::uint32_t> kernels_for<std::uint32_t, Isa::KERNFIT_ISA>();
template Kernels<std::uint64_t> kernels_for<std::uint64_t, Isa::KERNFIT_ISA>();
template Kernels<float> kernels_for<float, Isa::KERNFIT_ISA>();
template Kernels<double> kernels_for<double, Isa::KERNFIT_ISA>();
template void add_exactly<Isa::KERNFIT_ISA>(const double*, const double*, i64, bool, exact::Limb*);

}  // namespace kernfit::linalg::cpu
