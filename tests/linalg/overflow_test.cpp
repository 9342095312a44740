#include <bit>

#include "core/dtype.hpp"
#include "linalg/operands.hpp"
#include "linalg/views.hpp"
#include "support/back_ends.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

class Overflow : public BackEndTest {
 protected:
  template <class Result, class T>
  static std::optional<Result> checked_dot(const std::vector<T>& a, const std::vector<T>& b) {
    Result result = 0;
    const auto call = [&] {
      dot(view_of(a.data(), {std::ssize(a)}), view_of(b.data(), {std::ssize(b)}), view_of(&result, {}),
          {.exact = true, .compute = compute()});
    };
    return fails_with("--wrap", call) ? std::nullopt : std::optional(result);
  }

  // For inputs whose true product int64 holds.
  static bool fits(const View& a, const View& b, const Shape& shape, DType type) {
    Array wide(DType::int64, shape);
    View truth = wide;
    truth.strides = linalg::strides_of(truth);
    plain_product(a, b, truth);
    return with_type(type, [&]<class T> {
      return std::ranges::all_of(wide.values<std::int64_t>(), [](std::int64_t value) {
        return static_cast<long double>(static_cast<T>(value)) == static_cast<long double>(value);
      });
    });
  }
};

TEST_P(Overflow, OnlyTheResultCounts) {
  constexpr std::int64_t least = INT64_MIN;
  EXPECT_EQ((checked_dot<std::uint8_t, std::uint8_t>({200, 200}, {200, 200})), std::nullopt);
  EXPECT_EQ((checked_dot<int, std::uint8_t>({200, 200}, {200, 200})), 80000);
  EXPECT_EQ((checked_dot<std::int64_t, std::int64_t>({4000000000, 4000000000}, {4000000000, 4000000000})),
            std::nullopt);
  EXPECT_EQ((checked_dot<int, int>({1 << 30, 1 << 30, -(1 << 30)}, {1, 1, 1})), 1 << 30);
  EXPECT_EQ((checked_dot<std::uint64_t, int>({1, -2}, {1, 1})), std::nullopt);
  EXPECT_EQ((checked_dot<std::int64_t, std::int64_t>({least, least, least}, {INT64_MAX, -INT64_MAX, 1})), least);
  EXPECT_EQ((checked_dot<std::int8_t, std::int64_t>({1000, 1001}, {-1000, 999})), -1);
  // 2^128, which is zero in any narrower arithmetic.
  EXPECT_EQ(checked_dot<std::int64_t>(std::vector(4, least), std::vector(4, least)), std::nullopt);
  EXPECT_EQ((checked_dot<std::uint64_t, std::uint64_t>({UINT64_MAX, UINT64_MAX}, {1, 0})), UINT64_MAX);
}

TEST_P(Overflow, IsFoundJustWhereAPlainLoopFindsIt) {
  constexpr std::array<std::int64_t, 6> sizes{1, 2, 7, 33, 130, 300};
  std::array<int, 2> outcomes{};
  for (unsigned seed = 0; seed < (is_on_gpu() ? 24U : 120U); ++seed) {
    std::mt19937_64 random(seed);
    const auto size = [&] { return sizes.at(random() % sizes.size()); };
    const auto layout = [&](int kinds) { return static_cast<Layout>(random() % kinds); };
    const auto type = static_cast<DType>(seed % 3);
    const Shape shape{seed % 4 == 0 ? 3 : 1, size(), size()};
    const std::int64_t depth = std::min(size(), 400'000 / (shape[1] * shape[2]));
    // Near the limit, so that a bound seldom settles it.
    const auto bits = static_cast<int>((8 * size_of(type) - std::bit_width<std::uint64_t>(depth) / 2) / 2 + seed % 2);
    Operand a(DType::int32, {shape[0], shape[1], depth}, layout(4), random, bits);
    Operand b(DType::int64, {shape[0], depth, shape[2]}, layout(4), random, bits);
    Operand c(type, shape, layout(3), random);
    const bool should_fit = fits(a.on(on_host), b.on(on_host), shape, type);
    const int place = is_on_gpu() && seed % 4 > 0 ? 0 : on_host;
    const auto multiply = [&] { matmul(a.on(place), b.on(place), c.on(place), {compute()}); };
    EXPECT_NE(static_cast<bool>(fails_with("does not fit", multiply)), should_fit) << "seed " << seed;
    ++outcomes.at(should_fit);
  }
  EXPECT_GT(std::min(outcomes[0], outcomes[1]), 3);
}

TEST_P(Overflow, ShowsInOneElementOfMany) {
  constexpr std::int64_t side = 530;
  std::vector<std::int16_t> diagonal(side * side);
  for (std::int64_t at = 0; at < side; ++at) diagonal[at * (side + 1)] = 181;
  const ConstView a = view_of(diagonal.data(), {side, side});
  Array c(DType::int16, {side, side});
  matmul(a, a, c, {compute()});
  EXPECT_EQ(c.values<std::int16_t>().back(), 181 * 181);
  diagonal.back() = 182;
  EXPECT_TRUE(fails_with("does not fit int16", [&] { matmul(a, a, c, {compute()}); }));
}

TEST_P(Overflow, ShowsInAnyRowOfATallProductOrColumnOfAWideOne) {
  constexpr std::int64_t rows = 9001;
  const int two = 2;
  const ConstView twos = view_of(&two, {5, 5}, {0, 0});
  std::vector<int> tall(2 * rows * 5, -3);
  Array c(DType::int32, {2, rows, 5});
  Array wide(DType::int32, {2, 5, rows});
  const auto by_rows = [&] { matmul(view_of(tall.data(), {2, rows, 5}, {rows * 5, 5, 1}), twos, c, {compute()}); };
  const auto by_columns = [&] {
    matmul(twos, view_of(tall.data(), {2, 5, rows}, {rows * 5, 1, 5}), wide, {compute()});
  };
  for (const std::int64_t row : {std::int64_t{0}, std::int64_t{4000}, rows - 1, 2 * rows - 1}) {
    tall[row * 5] = 1 << 30;
    by_rows();
    by_columns();
    tall[row * 5] += 12;
    EXPECT_TRUE(fails_with("does not fit", by_rows)) << row;
    EXPECT_TRUE(fails_with("does not fit", by_columns)) << row;
    tall[row * 5] = -3;
  }
}

KERNFIT_ON_EACH_BACK_END(Overflow);

}  // namespace
}  // namespace kernfit::testing
