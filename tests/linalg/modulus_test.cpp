// Products under a modulus, through the public calls.
#include "linalg/operands.hpp"
#include "linalg/shapes.hpp"
#include "support/back_ends.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

constexpr std::uint64_t mersenne_61 = (1ULL << 61) - 1;
// On each side of where the methods need another byte, limb or word.
constexpr std::array<std::uint64_t, 16> edge_moduli{2,
                                                    3,
                                                    251,
                                                    256,
                                                    257,
                                                    65521,
                                                    1 << 22,
                                                    998'244'353,
                                                    UINT32_MAX,
                                                    1ULL << 32,
                                                    (1ULL << 44) + 7,
                                                    mersenne_61,
                                                    1ULL << 63,
                                                    (1ULL << 63) + 1,
                                                    UINT64_MAX - 58,
                                                    UINT64_MAX};

class Modulo : public BackEndTest {
 protected:
  static void check(std::mt19937_64& random, std::array<std::int64_t, 4> size, std::uint64_t modulus) {
    const auto layout = [&](int kinds) { return static_cast<Layout>(random() % kinds); };
    const auto input = [&](const Shape& shape) {
      const int type = static_cast<int>(random() % 2 == 0 ? random() % 8 : random() % 2 * 4 + 3);
      return Operand(static_cast<DType>(type), shape, layout(4), random, random() % 4 == 0 ? 30 : 64);
    };
    auto result = static_cast<DType>(random() % 8);
    if (modulus - 1 > linalg::highest_of(result)) result = DType::uint64;
    Operand a = input({size[0], size[1], size[2]});
    Operand b = input({random() % 3 == 0 ? 1 : size[0], size[2], size[3]});
    Operand c(result, {size[0], size[1], size[3]}, layout(3), random);
    const auto multiply = [&](const View& left, const View& right, const View& product) {
      matmul(left, right, product, {.compute = compute(), .modulus = modulus});
    };
    EXPECT_TRUE(matches_plain_loop(a, b, c, is_on_gpu() && random() % 4 > 0 ? 0 : on_host, multiply, modulus));
  }
};

TEST_P(Modulo, MatchesAPlainLoop) {
  constexpr std::array<std::int64_t, 9> sizes{1, 2, 3, 5, 16, 33, 65, 130, 1031};
  for (unsigned seed = 0; seed < (is_on_gpu() ? 32U : 160U); ++seed) {
    std::mt19937_64 random(seed);
    std::array<std::int64_t, 4> size{};
    do {
      size = {random() % 3 == 0 ? 19 : 1, sizes.at(random() % 9), sizes.at(random() % 9), sizes.at(random() % 9)};
    } while (size[0] * size[1] * size[2] * size[3] > 600'000);
    check(random, size, edge_moduli.at(seed % edge_moduli.size()));
  }
}

TEST_P(Modulo, MatchesAPlainLoopAcrossBlocks) {
  std::mt19937_64 random(1);
  check(random, {1, 530, 401, 41}, mersenne_61);
  check(random, {2, 17, 9, 1100}, UINT64_MAX);
  check(random, {1, 1, 600'001, 1}, UINT64_MAX - 58);
  check(random, {1, 9, 0, 9}, 7);
}

// The third has limbs of −2^21 and 2^21 − 1, whose differences make the largest sums of doubles.
TEST_P(Modulo, SumsExtremeValuesOverAGreatDepth) {
  const std::int64_t depth = is_on_gpu() ? 70'000 : 5120;
  constexpr std::int64_t side = 9;
  for (const std::int64_t value : {INT64_MIN, INT64_MAX, (1L << 43) - (1L << 22) - (1L << 21), -1L}) {
    for (const std::uint64_t modulus : {UINT64_MAX, mersenne_61, 65521UL}) {
      const auto square = static_cast<unsigned __int128>(__int128{value} * value % modulus);
      Array c(DType::uint64, {side, side});
      matmul(view_of(&value, {side, depth}, {0, 0}), view_of(&value, {depth, side}, {0, 0}), c,
             {.compute = compute(), .modulus = modulus});
      EXPECT_EQ(c.values<std::uint64_t>(),
                std::vector(side * side, static_cast<std::uint64_t>(square * depth % modulus)));
    }
  }
}

TEST_P(Modulo, GivesADotProductsRemainder) {
  const auto dot_of = [](const auto& value, std::int64_t length, std::uint64_t modulus) {
    const ConstView vector = view_of(&value, {length}, {0});
    return dot(vector, vector, {.compute = compute(), .modulus = modulus});
  };
  EXPECT_EQ(dot_of(UINT64_MAX - 1, 1'000'003, UINT64_MAX), Scalar(std::uint64_t{1'000'003}));
  EXPECT_EQ(dot_of(UINT32_MAX - 1, 1'000'003, UINT32_MAX), Scalar(std::uint64_t{1'000'003}));
  EXPECT_EQ(dot_of(INT32_MIN, 5, INT32_MAX), Scalar(std::int64_t{5}));
  EXPECT_EQ(dot_of(-7, 0, 5), Scalar(std::int64_t{0}));
  const std::int8_t signs[] = {-1, 1};
  EXPECT_EQ(dot(view_of(signs, {1}), view_of(signs + 1, {1}), {.compute = compute(), .modulus = 1000}),
            Scalar(std::uint64_t{999}));
}

KERNFIT_ON_EACH_BACK_END(Modulo);

TEST(ModuloArguments, AreChecked) {
  const int numbers[] = {1, 2, 3, 4};
  const auto refuses = [&](const char* message, DType input, DType result, const ProductOptions& options) {
    const ConstView a{numbers, input, {2, 2}};
    Array c(result, {2, 2});
    return fails_with<OptionError>(message, [&] { matmul(a, a, c, options); });
  };
  using enum DType;
  EXPECT_TRUE(refuses("at least 2", int32, int32, {.modulus = 0}));
  EXPECT_TRUE(refuses("at least 2", int32, int32, {.modulus = 1}));
  EXPECT_TRUE(refuses("only one", int32, int32, {.wrap = true, .modulus = 7}));
  EXPECT_TRUE(refuses("not float32", float32, float32, {.modulus = 7}));
  EXPECT_TRUE(refuses("not float64", int32, float64, {.modulus = 7}));
  EXPECT_TRUE(refuses("do not fit int8. Give --out-dtype uint8,", int32, int8, {.modulus = 129}));
}

TEST(ModuloArguments, WidenTheResultOnlyIfTheyMust) {
  using enum DType;
  EXPECT_EQ(product_type(int8, int8, 128), int8);
  EXPECT_EQ(product_type(int8, int8, 129), uint64);
  EXPECT_EQ(product_type(uint8, uint32, 1ULL << 32), uint32);
  EXPECT_EQ(product_type(int64, int64, 1ULL << 63), int64);
  EXPECT_EQ(product_type(int8, uint64, 5), uint64);
}

}  // namespace
}  // namespace kernfit::testing
