// Each of the GPU's methods, whether or not the planner would pick it.
#include <algorithm>

#include "linalg/cuda/methods.hpp"
#include "linalg/operands.hpp"
#include "linalg/shapes.hpp"
#include "linalg/views.hpp"
#include "support/gpu.hpp"

namespace kernfit::testing {
namespace {

using namespace linalg;
using namespace linalg::gpu;

template <class Method>
auto by(u64 modulus, const Method& method) {
  return [=](const View& a, const View& b, const View& c) {
    for_each_product(a, b, c, modulus, [&](const Product& product) { method(product, Session({})); });
  };
}

// By `method`, or where that cannot be, by the quickest.
BytePlan plan_by(ByteMethod method, const Product& product, const Ranges& ranges, std::size_t workspace) {
  const GpuInfo& card = Session({}).gpu();
  BytePlan plan = plan_bytes(product, ranges, method, card).value_or(plan_bytes(product, ranges, card));
  // The least panel of 64-bit numbers is larger.
  plan.workspace_bytes = std::min(workspace * (sum_type(product) == DType::uint64 ? 3 : 1), most_workspace_bytes);
  return plan;
}

auto by_bytes(ByteMethod method, u64 modulus = 0, std::size_t workspace = most_workspace_bytes) {
  return by(modulus, [=](const Product& product, const Session& session) {
    multiply_bytes(product, plan_by(method, product, measure_ranges(product, session), workspace), session);
  });
}

class GpuMethod : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override { KERNFIT_NEEDS_GPU(); }

  std::mt19937_64 random{static_cast<unsigned>(GetParam())};
  // Each integer type in turn.
  DType result = static_cast<DType>(GetParam());
  Layout layout(int kinds) { return static_cast<Layout>(random() % kinds); }
  DType any_type() { return static_cast<DType>(random() % 8); }
  // The greatest that `result` holds the remainders of, or nearly.
  u64 modulus = highest_of(result) - random() % 2 * (random() % (highest_of(result) / 2));

  void check_tiles(DType a_type, DType b_type, u64 divisor) {
    const Session session({});
    for (const Tile& tile : tiles_for({.c = {.type = result}, .depth = 333, .modulus = divisor}, session.gpu())) {
      const i64 batches = random() % 2 == 0 ? 1 : 3;
      // A tensor tile loads four steps at once where it can.
      const i64 depth = random() % 2 == 0 ? 333 : 332;
      const TiledPlan plan{tile, batches == 1 ? 3 : 1, tile.method == Tile::Method::deep && random() % 2 == 0};
      Operand a(a_type, {batches, 131, depth}, layout(4), random);
      Operand b(b_type, {batches, depth, 77}, layout(4), random);
      Operand c(result, {batches, 131, 77}, layout(3), random);
      const auto multiply = [&](const Product& product, const Session& own) { multiply_tiled(product, plan, own); };
      EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by(divisor, multiply), divisor));
    }
  }

  void check_bytes(u64 divisor) {
    for (const std::size_t workspace : {most_workspace_bytes, std::size_t{150'000}, std::size_t{400'000}}) {
      Operand a(workspace == most_workspace_bytes ? result : any_type(), {2, 131, 333}, layout(4), random);
      Operand b(workspace == most_workspace_bytes ? result : any_type(), {2, 333, 77}, layout(4), random);
      for (const ByteMethod method : byte_methods) {
        Operand c(result, {2, 131, 77}, layout(3), random);
        EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by_bytes(method, divisor, workspace), divisor))
            << method.has_residues << method.is_fused;
      }
    }
  }
};

TEST_P(GpuMethod, EveryTileMatchesAPlainLoop) { check_tiles(result, result, 0); }
TEST_P(GpuMethod, EveryTileMatchesAPlainLoopOnMixedTypes) { check_tiles(any_type(), any_type(), 0); }
TEST_P(GpuMethod, EveryTileMatchesAPlainLoopUnderAModulus) { check_tiles(result, any_type(), modulus); }

// The tallest has several groups of rows for each block, and the widest several tiles across.
TEST_P(GpuMethod, ShallowTilesMatchAPlainLoop) {
  const Session session({});
  for (const auto [batches, rows, depth, columns] :
       {std::array<i64, 4>{1, 150'001, 4, 7}, {3, 131, 31, 270}, {1, 300, 64, 64}, {2, 77, 33, 9}, {1, 130, 128, 75}}) {
    const Tile tile = tiles_for({.c = {.type = result}, .depth = depth}, session.gpu()).back();
    Operand a(random() % 3 == 0 ? any_type() : result, {batches, rows, depth}, layout(depth == 64 ? 1 : 4), random);
    Operand b(random() % 3 == 0 ? any_type() : result, {batches, depth, columns}, layout(4), random);
    Operand c(result, {batches, rows, columns}, layout(3), random);
    const TiledPlan plan{tile, 1, depth == 33};
    const auto multiply = [&](const Product& product, const Session& own) { multiply_tiled(product, plan, own); };
    EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by(0, multiply)));
  }
}

TEST_P(GpuMethod, BytesMatchAPlainLoopInAnyWorkspace) { check_bytes(0); }
TEST_P(GpuMethod, BytesMatchAPlainLoopUnderAModulus) { check_bytes(modulus); }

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
    // The second cuts the rows and columns, and the third the depth too.
    for (const std::size_t workspace : {most_workspace_bytes, std::size_t{500'000}, std::size_t{150'000}}) {
      for_each_product(a.on(0), b, c.on(0), 0, [&](const Product& product) {
        const Session session({});
        Check check(product, random(), session, true);
        multiply_bytes(product, plan_by({.is_fused = true}, product, widest_ranges(product), workspace), session,
                       &check);
        EXPECT_EQ(check.has_wrapped(), overflows) << workspace;
      });
    }
  }
}

TEST_P(GpuMethod, BytesSumExtremeValuesOverAGreatDepth) {
  constexpr i64 depth = 300'000;
  const DType type = GetParam() < 4 ? DType::uint64 : DType::int64;
  const auto [sum, divisor] = std::array<std::pair<DType, u64>, 4>{
      {{DType::uint32, 0}, {DType::uint64, 0}, {DType::uint64, UINT64_MAX}, {DType::int32, 65521}}}[GetParam() % 4];
  for (const u64 value : {0x8080808080808080U, 0x8000000000000000U, 0xFFFFFFFFFFFFFFFFU, 0x7F7F7F7F7F7F7F80U, 128UL}) {
    Array one(view_of(&value, {1}), 0);
    u64 copy = value;
    Array plain(sum, {3, 2});
    plain_product({&copy, type, {3, depth}, {0, 0}}, {&copy, type, {depth, 2}, {0, 0}},
                  {plain.view().data, sum, {3, 2}, {2, 1}}, divisor);
    for (const ByteMethod method : byte_methods) {
      Array c(sum, {3, 2}, 0);
      by_bytes(method, divisor)({one.view().data, type, {3, depth}, {0, 0}, 0},
                                {one.view().data, type, {depth, 2}, {0, 0}, 0}, c);
      EXPECT_TRUE(std::ranges::equal(span_of(Array(c.view())), span_of(plain))) << value;
    }
  }
}

// One element may be all that needs a plane.
TEST_P(GpuMethod, SmallValuesSkipPlanesSafely) {
  const DType type = GetParam() % 4 == 0 ? DType::int32 : DType::int64;
  const u64 divisor = GetParam() % 4 == 3 ? (1ULL << 61) - 1 : 0;
  Operand a(type, {2, 301, 130}, Layout::dense, random, std::array{4, 8, 17, 30}.at(GetParam() / 2));
  Operand b(type, {2, 130, 67}, Layout::transposed, random, GetParam() < 4 ? 3 : 12);
  for (const bool has_outlier : {false, true}) {
    if (has_outlier) static_cast<std::uint8_t*>(b.on(on_host).data)[2 * 130 * 67 * size_of(type) - 2] = 0x40;
    for (const ByteMethod method : byte_methods) {
      Operand c(type, {2, 301, 67}, Layout::dense, random);
      EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by_bytes(method, divisor), divisor));
    }
  }
}

TEST_P(GpuMethod, FusedKernelsCoverAPartBandOfTiles) {
  const bool has_residues = GetParam() % 2 == 1;
  Operand a(result, {2400, 130}, layout(3), random, 5 + 8 * (GetParam() % 4));
  Operand b(DType::int32, {130, 515}, layout(3), random, GetParam() < 4 ? 64 : 9);
  Operand c(has_residues ? DType::int64 : DType::int32, {2400, 515}, Layout::dense, random);
  EXPECT_TRUE(matches_plain_loop(a, b, c, 0, by_bytes({has_residues, true})));
}

INSTANTIATE_TEST_SUITE_P(, GpuMethod, ::testing::Range(0, 8));

}  // namespace
}  // namespace kernfit::testing
