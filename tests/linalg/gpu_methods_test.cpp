// Each of the GPU's methods, whether or not the planner would pick it.
#include <algorithm>
#include <thread>

#include "linalg/cuda/methods.hpp"
#include "linalg/operands.hpp"
#include "linalg/shapes.hpp"
#include "support/gpu.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

using namespace linalg;
using namespace linalg::gpu;

template <class Method>
auto by(const Method& method) {
  return [=](const View& a, const View& b, const View& c) {
    for_each_product(a, b, c, [&](const Product& product) { method(product, Session({})); });
  };
}

// Fused only where that can be.
auto by_digits(bool is_fused, std::size_t workspace = most_workspace_bytes) {
  return by([=](const Product& product, const Session& session) {
    multiply_by_digits(product, {is_fused && can_fuse_digits(product, session.gpu()), workspace}, session);
  });
}

class GpuMethod : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override { KERNFIT_NEEDS_GPU(); }

  std::mt19937_64 random{static_cast<unsigned>(GetParam())};
  // Each integer type in turn.
  DType result = static_cast<DType>(GetParam());
  Layout layout(int kinds) { return static_cast<Layout>(random() % kinds); }
};

TEST_P(GpuMethod, EveryTileMatchesAPlainLoop) {
  for (const Tile& tile : tiles_for(result)) {
    const i64 batches = random() % 2 == 0 ? 1 : 3;
    const TiledPlan plan{tile, batches == 1 ? 3 : 1};
    Operand a(result, {batches, 131, 777}, layout(4), random);
    Operand b(result, {batches, 777, 141}, layout(4), random);
    Operand c(result, {batches, 131, 141}, layout(3), random);
    EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by([&](const Product& product, const Session& session) {
                                     multiply_tiled(product, plan, session);
                                   })));
  }
}

TEST_P(GpuMethod, DigitsMatchAPlainLoopInAnyWorkspace) {
  for (const std::size_t workspace : {most_workspace_bytes, std::size_t{150'000}, std::size_t{400'000}}) {
    Operand a(workspace == most_workspace_bytes ? result : static_cast<DType>(random() % 8), {2, 131, 777}, layout(4),
              random);
    Operand b(workspace == most_workspace_bytes ? result : static_cast<DType>(random() % 8), {2, 777, 141}, layout(4),
              random);
    for (const bool is_fused : {false, true}) {
      Operand c(result, {2, 131, 141}, layout(3), random);
      EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by_digits(is_fused, workspace))) << is_fused;
    }
  }
}

TEST_P(GpuMethod, DigitsGatherTheSumsOfTheCheckInAnyWorkspace) {
  constexpr i64 depth = 777;
  constexpr i64 columns = 141;
  // Each column of b picks one of a, so that values of any size fit.
  std::vector<std::int8_t> picks(depth * columns);
  for (i64 column = 0; column < columns; ++column) picks[random() % depth * columns + column] = 1;
  Operand a(result, {2, 131, depth}, layout(4), random);
  Operand c(result, {2, 131, columns}, layout(3), random);
  for (const bool overflows : {false, true}) {
    for (i64 step = 0; overflows && step < depth; ++step) picks[step * columns + 140] = 1;
    const Array b(view_of(picks.data(), {depth, columns}), 0);
    for (const std::size_t workspace : {most_workspace_bytes, std::size_t{150'000}}) {
      for_each_product(a.on(0), b, c.on(0), [&](const Product& product) {
        const Session session({});
        const Check check(product, random(), session, true);
        multiply_by_digits(product, {can_fuse_digits(product, session.gpu()), workspace}, session, &check);
        EXPECT_EQ(check.has_wrapped(), overflows) << workspace;
      });
    }
  }
}

TEST_P(GpuMethod, DigitsSumExtremeBytesOverAGreatDepth) {
  constexpr i64 depth = 300'000;
  for (const std::uint64_t value : {0x8080808080808080U, 0xFFFFFFFFFFFFFFFFU, 0x7F7F7F7F7F7F7F80U}) {
    Array one(view_of(&value, {1}), 0);
    std::uint64_t plain = 0;
    Array c(DType::uint64, {3, 2}, 0);
    const ConstView host{&value, result, {depth}, {0}};
    dot(host, host, view_of(&plain, {}), {.compute = {"cpu"}, .wrap = true});
    by_digits(false)({one.view().data, result, {3, depth}, {0, 0}, 0}, {one.view().data, result, {depth, 2}, {0, 0}, 0},
                     c);
    EXPECT_EQ(c.values<std::uint64_t>(), std::vector(6, plain));
    Array narrow(DType::uint32, {3, 2}, 0);
    by_digits(true)({one.view().data, result, {3, depth}, {0, 0}, 0}, {one.view().data, result, {depth, 2}, {0, 0}, 0},
                    narrow);
    EXPECT_EQ(narrow.values<std::uint32_t>(), std::vector(6, static_cast<std::uint32_t>(plain)));
  }
}

// Large enough that the digits in use are looked at. One element may be all that uses a digit.
TEST_P(GpuMethod, DigitsThatAreZeroAreSkippedSafely) {
  const DType type = GetParam() % 2 == 0 ? DType::int32 : DType::int64;
  Operand a(type, {1301, 1300}, Layout::dense, random, std::array{4, 8, 17, 30}.at(GetParam() / 2));
  Operand b(type, {1300, 1303}, Layout::transposed, random, GetParam() < 4 ? 3 : 12);
  Operand c(type, {1301, 1303}, Layout::dense, random);
  if (GetParam() % 3 == 2) static_cast<std::uint8_t*>(b.on(on_host).data)[1300 * 1303 * size_of(type) - 1] = 0x40;
  EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by_digits(GetParam() % 4 == 2)));
}

TEST_P(GpuMethod, FusedDigitsCoverAPartBandOfTiles) {
  Operand a(result, {2400, 130}, layout(3), random, 5 + 8 * (GetParam() % 4));
  Operand b(DType::int32, {130, 515}, layout(3), random, GetParam() < 4 ? 64 : 9);
  Operand c(DType::int32, {2400, 515}, Layout::dense, random);
  EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by_digits(true)));
}

INSTANTIATE_TEST_SUITE_P(, GpuMethod, ::testing::Range(0, 8));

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

TEST(GpuKernels, Compile) {
  using Kind = KernelKey::Kind;
  const Scratch scratch;
  for (const Kind kind : {Kind::tiled, Kind::split_b, Kind::join_digits, Kind::dot, Kind::exact_dot, Kind::check}) {
    const KernelKey key{kind,
                        {DType::int64, false},
                        {DType::uint8},
                        {kind == Kind::exact_dot ? DType::float64 : DType::int64, false},
                        {},
                        tiles_for(DType::int64)[0]};
    EXPECT_FALSE(compile(program_for(key), 75, DiskCache(scratch.folder())).empty());
  }
  EXPECT_FALSE(
      compile(program_for({Kind::split_a, {DType::int32, false}, {}, {DType::int32}}), 75, DiskCache(scratch.folder()))
          .empty());
  EXPECT_FALSE(
      compile(program_for({.kind = Kind::fused_digits, .c = {DType::int32}}), 90, DiskCache(scratch.folder())).empty());
}

}  // namespace
}  // namespace kernfit::testing
