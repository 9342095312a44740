#include "core/dtype.hpp"
#include "linalg/operands.hpp"
#include "support/back_ends.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

class Matmul : public BackEndTest {
 protected:
  static void multiply(const ConstView& a, const ConstView& b, const View& c) {
    matmul(a, b, c, {.compute = compute(), .wrap = true});
  }

  template <class Result>
  static std::vector<Result> product(const ConstView& a, const ConstView& b) {
    Array c(dtype_of<Result>, product_shape(a.shape, b.shape));
    multiply(a, b, c);
    return c.values<Result>();
  }

  static void check_random(unsigned first_seed, unsigned count) {
    constexpr std::array<std::int64_t, 10> sizes{1, 2, 3, 7, 16, 33, 65, 130, 257, 1031};
    for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
      std::mt19937_64 random(seed);
      const auto result = static_cast<DType>(seed % 10);
      const auto input = [&] {
        return random() % 3 == 0 ? static_cast<DType>(random() % (is_float(result) ? 10 : 8)) : result;
      };
      const auto layout = [&](int kinds) { return static_cast<Layout>(random() % kinds); };
      std::array<std::int64_t, 4> size{};
      do {
        size = {random() % 3 == 0 ? 5 : 1, sizes.at(random() % 10), sizes.at(random() % 10), sizes.at(random() % 10)};
      } while (size[0] * size[1] * size[2] * size[3] > 3'000'000);
      const int bits = is_float(result) ? 4 : 64;
      Operand a(input(), {size[0], size[1], size[2]}, layout(4), random, bits);
      Operand b(input(), {random() % 3 == 0 ? 1 : size[0], size[2], size[3]}, layout(4), random, bits);
      Operand c(result, {size[0], size[1], size[3]}, layout(3), random);
      EXPECT_TRUE(matches_plain_loop(a, b, c, is_on_gpu() && seed % 4 > 0 ? 0 : on_host, multiply)) << "seed " << seed;
    }
  }
};

TEST_P(Matmul, MatchesAPlainLoop) { check_random(0, is_on_gpu() ? 60 : 200); }
TEST_P(Matmul, MatchesAPlainLoopAgain) { check_random(1000, is_on_gpu() ? 60 : 200); }

TEST_P(Matmul, MatchesAPlainLoopAcrossBlocks) {
  std::mt19937_64 random(1);
  for (const auto [rows, depth, columns] :
       {std::array<std::int64_t, 3>{1100, 801, 70}, {35, 9, 2100}, {(1 << 21) + 10, 2, 2}}) {
    Operand a(DType::uint32, {rows, depth}, Layout::dense, random);
    Operand b(DType::uint32, {depth, columns}, Layout::dense, random);
    Operand c(DType::uint32, {rows, columns}, Layout::dense, random);
    EXPECT_TRUE(matches_plain_loop(a, b, c, on_host, multiply));
  }
}

TEST_P(Matmul, MatchesAPlainLoopOnManyTinyMatrices) {
  std::mt19937_64 random(2);
  for (int type = 0; type < 10; ++type) {
    const std::int64_t rows = 1 + type % 6;
    const std::int64_t depth = 6 - type % 4;
    Operand a(static_cast<DType>(type), {203, rows, depth}, static_cast<Layout>(type % 4), random);
    Operand b(static_cast<DType>(type), {203, depth, 5}, static_cast<Layout>(type % 3), random);
    Operand c(static_cast<DType>(type), {203, rows, 5}, static_cast<Layout>(type / 4), random);
    EXPECT_TRUE(matches_plain_loop(a, b, c, on_host, multiply));
  }
}

TEST_P(Matmul, FillsADirtyResultWithZerosForNoDepth) {
  std::vector<int> whole(6, 9);
  std::vector<double> real(6, NAN);
  multiply(view_of<int>(nullptr, {2, 0}), view_of<int>(nullptr, {0, 3}), view_of(whole.data(), {2, 3}));
  multiply(view_of<double>(nullptr, {2, 0}), view_of<double>(nullptr, {0, 3}), view_of(real.data(), {2, 3}));
  EXPECT_EQ(whole, std::vector<int>(6));
  EXPECT_EQ(real, std::vector<double>(6));
  EXPECT_TRUE(product<int>(view_of<int>(nullptr, {0, 2}), view_of(whole.data(), {2, 3})).empty());
}

TEST_P(Matmul, WrapsAndWidensAsNumPyDoes) {
  const std::uint16_t shorts[] = {51307, 327};
  EXPECT_EQ(product<std::uint16_t>(view_of(shorts, {1, 1}), view_of(shorts + 1, {1, 1}))[0], 173);
  const std::uint8_t high[] = {255, 255};
  const std::int8_t low[] = {127, 127};
  EXPECT_EQ(product<std::int32_t>(view_of(high, {2, 2}, {0, 1}), view_of(low, {2})), std::vector(2, 64770));
}

TEST_P(Matmul, SumsExtremeBytesOverAGreatDepth) {
  constexpr std::int64_t depth = 300'000;
  for (const std::uint64_t value : {0x8080808080808080U, 0xFFFFFFFFFFFFFFFFU}) {
    const auto low = static_cast<std::uint32_t>(value);
    EXPECT_EQ(product<std::uint64_t>(view_of(&value, {5, depth}, {0, 0}), view_of(&value, {depth, 4}, {0, 0})),
              std::vector<std::uint64_t>(20, value * value * depth));
    EXPECT_EQ(product<std::uint32_t>(view_of(&low, {5, depth}, {0, 0}), view_of(&low, {depth, 4}, {0, 0})),
              std::vector(20, static_cast<std::uint32_t>(value * value * depth)));
  }
}

TEST_P(Matmul, BroadcastsBatchesAndTakesVectors) {
  const int numbers[] = {1, 2, 3, 4, 5, 6};
  EXPECT_EQ(product<int>(view_of(numbers, {2, 1, 1, 2}), view_of(numbers, {3, 2, 1})),
            (std::vector{5, 11, 17, 11, 25, 39}));
  EXPECT_EQ(product<int>(view_of(numbers, {3, 1, 1, 2}), view_of(numbers, {2, 2, 1})),
            (std::vector{5, 11, 11, 25, 17, 39}));
  EXPECT_EQ(product<int>(view_of(numbers, {2}), view_of(numbers, {3, 2, 1})), (std::vector{5, 11, 17}));
  EXPECT_EQ(product<int>(view_of(numbers, {3, 1, 2}), view_of(numbers, {2})), (std::vector{5, 11, 17}));
  EXPECT_EQ(product<int>(view_of(numbers, {3}), view_of(numbers, {3})), std::vector{14});
}

// Untouched pages cost nothing, so only the last rows take memory.
TEST_P(Matmul, ReachesPastTwoToThe31Elements) {
  constexpr std::int64_t rows = 5;
  constexpr std::int64_t pitch = (std::int64_t{1} << 29) + 7;
  Array wide(DType::int8, {rows * pitch});
  auto* const bytes = static_cast<std::int8_t*>(wide.view().data);
  bytes[(rows - 1) * pitch + 1] = 3;
  std::optional<Array> copy;
  if (is_on_gpu()) copy.emplace(wide.view(), 0);
  const View memory = copy ? copy->view() : wide.view();
  const std::int8_t twos[] = {2};
  const Array b(view_of(twos, {40, 20}, {0, 0}), memory.gpu);
  Array c(DType::int32, {rows, 20}, memory.gpu);
  multiply({memory.data, DType::int8, {rows, 40}, {pitch, 1}, memory.gpu}, b, c);
  EXPECT_EQ(c.values<int>().back(), 6);
  EXPECT_EQ(c.values<int>().front(), 0);
}

KERNFIT_ON_EACH_BACK_END(Matmul);

TEST(MatmulArguments, AreChecked) {
  std::vector<int> numbers(12);
  const View a = view_of(numbers.data(), {2, 2});
  const View c = view_of(&numbers[4], {2, 2});
  EXPECT_TRUE(fails_with<OptionError>("overlaps an input", [&] { matmul(a, a, view_of(&numbers[3], {2, 2})); }));
  EXPECT_TRUE(fails_with<OptionError>("in one place", [&] { matmul(a, a, view_of(&numbers[4], {2, 2}, {1, 1})); }));
  EXPECT_TRUE(fails_with("2 columns and the second 1 row.", [&] { matmul(a, view_of(numbers.data(), {1, 2}), c); }));
  EXPECT_TRUE(fails_with("product is 2×2", [&] { matmul(a, a, view_of(&numbers[4], {4})); }));
  EXPECT_TRUE(fails_with<OptionError>("floats cannot", [&] { matmul({a.data, DType::float32, {2, 2}}, a, c); }));
  EXPECT_TRUE(fails_with<OptionError>("one GPU", [&] { matmul({a.data, a.type, {2, 2}, {}, 0}, a, c); }));
  EXPECT_TRUE(fails_with<OptionError>("a stride for each", [&] { matmul({a.data, a.type, {2, 2}, {1}}, a, c); }));
  EXPECT_TRUE(fails_with("do not pair up", [] { product_shape({2, 1, 1}, {3, 1, 1}); }));
}

TEST(MatmulArguments, ArePromotedAsInNumPy) {
  using enum DType;
  for (const auto [a, b, result] : {std::array{uint8, int8, int16},
                                    {int8, uint32, int64},
                                    {int32, uint16, int32},
                                    {uint8, uint64, uint64},
                                    {int16, float32, float32},
                                    {int32, float32, float64},
                                    {float32, float64, float64}}) {
    EXPECT_EQ(product_type(a, b), result);
    EXPECT_EQ(product_type(b, a), result);
  }
  EXPECT_TRUE(fails_with("--out-dtype", [] { product_type(uint64, int8); }));
}

TEST(MatmulArguments, ShowWhetherTheyMayWrap) {
  const std::int8_t a[] = {100, 27, -100, -28};
  const std::int8_t b[] = {1, 1, 2};
  EXPECT_FALSE(may_wrap(view_of(a, {2, 2}), view_of(b, {2}), DType::int8));
  EXPECT_TRUE(may_wrap(view_of(a, {2, 2}), view_of(b + 1, {2}), DType::int8));
  EXPECT_TRUE(may_wrap(view_of(a, {2, 2}), view_of(b, {2}), DType::uint64));
  EXPECT_TRUE(may_wrap(view_of(b, {40000}, {0}), view_of(b, {40000}, {0}), DType::int16));
}

}  // namespace
}  // namespace kernfit::testing
