// Whole calls on GPU arrays, and what can be known of them with no GPU.
#include <algorithm>
#include <thread>

#include "linalg/cuda/methods.hpp"
#include "linalg/operands.hpp"
#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

using namespace linalg;
using namespace linalg::gpu;

// Each product reads what the one before wrote, with no wait between, while another thread does the same.
TEST(GpuStreams, KeepCallsInOrderAndApart) {
  KERNFIT_NEEDS_GPU();
  const auto square_repeatedly = [](std::uint32_t value, i64 side) {
    const cuda::Stream stream;
    std::array<Array, 2> matrices{Array(view_of(&value, {side, side}, {0, 0}), 0),
                                  Array(DType::uint32, {side, side}, 0)};
    for (int turn = 0; turn < 4; ++turn) {
      matmul(matrices[turn % 2], matrices[turn % 2], matrices[1 - turn % 2], {.stream = stream.handle(), .wrap = true});
      value *= value * static_cast<std::uint32_t>(side);
    }
    Array sum(DType::uint32, {}, 0);
    const ConstView flat{matrices[0].view().data, DType::uint32, {side * side}, {}, 0};
    dot(flat, flat, sum, {.stream = stream.handle(), .wrap = true});
    EXPECT_EQ(sum.values<std::uint32_t>()[0], value * value * static_cast<std::uint32_t>(side * side));
  };
  const std::jthread other(square_repeatedly, 77777, 1501);
  square_repeatedly(12345, 1703);
  square_repeatedly(999, 63);
}

TEST(GpuArrays, HoldMoreThanTwoToThe31Elements) {
  KERNFIT_NEEDS_GPU();
  constexpr i64 rows = (1 << 21) + 10;
  constexpr i64 columns = 1031;
  std::vector<std::int8_t> factors(rows, 1);
  factors.back() = 3;
  const Array tall(view_of(factors.data(), {rows, 1}), 0);
  const Array ones(view_of(factors.data(), {columns, 300}, {0, 0}), 0);
  const auto part_of_ones = [&](const Shape& shape) { return ConstView{ones.view().data, DType::int8, shape, {}, 0}; };
  Array large(DType::int8, {rows, columns}, 0);
  matmul(tall, part_of_ones({1, columns}), large);
  for (const i64 width : {2, 300}) {
    Array sums(DType::int16, {rows, width}, 0);
    matmul(large, part_of_ones({columns, width}), sums);
    const std::vector<std::int16_t> values = sums.values<std::int16_t>();
    EXPECT_EQ(std::ranges::count(values, columns), (rows - 1) * width);
    EXPECT_EQ(values.back(), 3 * columns);
  }
  const ConstView flat{large.view().data, DType::int8, {rows * columns}, {}, 0};
  Array total(DType::int64, {}, 0);
  dot(flat, flat, total);
  EXPECT_EQ(total.values<std::int64_t>()[0], (rows + 8) * columns);
}

// Large enough to be measured, so that small values skip the check and large ones must not.
TEST(GpuArrays, OfInt64AreCheckedUnlessTheirSizesSettleIt) {
  KERNFIT_NEEDS_GPU();
  constexpr i64 side = 1024;
  Array c(DType::int64, {side, side}, 0);
  const auto square = [&](i64 value) {
    const Array a(view_of(&value, {side, side}, {0, 0}), 0);
    matmul(a, a, c);
    return c.values<i64>().back();
  };
  EXPECT_EQ(square(-3), 9 * side);
  // The greatest whose square is below 2^53.
  constexpr i64 most = 94'906'265;
  EXPECT_EQ(square(most), most * most * side);
  EXPECT_TRUE(fails_with("does not fit int64", [&] { square(-most - 1); }));
}

TEST(GpuArrays, OfAThinProductAreCheckedUnlessTheirSizesSettleIt) {
  KERNFIT_NEEDS_GPU();
  constexpr i64 rows = 40'001;
  const auto fits = []<class T>(T usual, T last, DType result) {
    std::vector<T> tall(rows * 32, usual);
    tall.back() = last;
    const int two = 2;
    const Array a(view_of(tall.data(), {rows, 32}), 0);
    const Array b(view_of(&two, {32, 32}, {0, 0}), 0);
    Array c(result, {rows, 32}, 0);
    return !fails_with("does not fit", [&] { matmul(a, b, c); });
  };
  EXPECT_TRUE(fits(-5, 7, DType::int32));
  EXPECT_TRUE(fits(0, -(1 << 30), DType::int32));
  EXPECT_FALSE(fits(0, 1 << 30, DType::int32));
  EXPECT_FALSE(fits(0, -1, DType::uint32));
  EXPECT_FALSE(fits(0U, UINT32_MAX, DType::int32));
  EXPECT_FALSE(fits(i64{0}, i64{1} << 32, DType::int32));
}

TEST(GpuPlans, TakeResiduesForLargeValuesAndDigitsForSmall) {
  const auto plan = [](int capability, u64 modulus, std::optional<Range> range = {}) {
    GpuInfo card;
    std::tie(card.compute_capability, card.multiprocessors, card.clock_mhz) = std::tuple(capability, 100, 1500);
    const Matrix matrix{.type = DType::uint64};
    const Product product{matrix, matrix, matrix, 4096, 4096, 4096, 1, modulus};
    const BytePlan best = plan_bytes(product, range ? Ranges{*range, *range} : widest_ranges(product), card);
    EXPECT_TRUE(capability == 90 || !best.method.is_fused);
    return std::pair(best.method.has_residues, best.byte_products());
  };
  for (const int capability : {75, 80, 90, 120}) {
    EXPECT_EQ(plan(capability, 0), std::pair(true, 18));
    EXPECT_EQ(plan(capability, UINT64_MAX), std::pair(true, 18));
    EXPECT_EQ(plan(capability, INT32_MAX), std::pair(true, 10));
    EXPECT_EQ(plan(capability, 256), std::pair(false, 1));
    EXPECT_EQ(plan(capability, 0, Range{-128, 127}), std::pair(false, 1));
  }
}

TEST(GpuKernels, Compile) {
  using Kind = KernelKey::Kind;
  const Scratch scratch;
  const auto compiles = [&](const KernelKey& key, int capability) {
    return !compile(program_for(key), capability, DiskCache(scratch.folder())).empty();
  };
  const auto key_for = [](Kind kind, DType result, RingKind ring = RingKind::plain, Tile tile = {4, 8, 4, 2, 128}) {
    return KernelKey{kind, {DType::int64, false}, {DType::uint8}, {result, false}, {}, tile, ring};
  };
  for (const Kind kind : {Kind::tiled, Kind::split_b, Kind::join_digits, Kind::dot, Kind::check})
    EXPECT_TRUE(compiles(key_for(kind, DType::int64), 75));
  for (const Kind kind : {Kind::tiled, Kind::measure, Kind::split_residues, Kind::join_residues, Kind::modular_dot})
    EXPECT_TRUE(compiles(key_for(kind, DType::int16, RingKind::wide), 75));
  EXPECT_TRUE(compiles(key_for(Kind::exact_dot, DType::float64), 75));
  EXPECT_TRUE(compiles({Kind::split_a, {DType::int32, false}, {}, {DType::int32}}, 75));
  for (const Tile::Method method : {Tile::Method::deep, Tile::Method::shallow})
    EXPECT_TRUE(compiles(key_for(Kind::tiled, DType::int32, RingKind::plain, {64, 4, 2, 4, 32, method}), 80));
  for (const Kind kind : {Kind::fused_digits, Kind::fused_residues, Kind::join_remainders})
    EXPECT_TRUE(compiles({.kind = kind, .c = {kind == Kind::fused_digits ? DType::int32 : DType::int64}}, 90));
}

}  // namespace
}  // namespace kernfit::testing
