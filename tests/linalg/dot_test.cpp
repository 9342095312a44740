#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/dtype.hpp"
#include "linalg/operands.hpp"
#include "support/back_ends.hpp"

namespace kernfit::testing {
namespace {

class Dot : public BackEndTest {
 protected:
  template <class T>
  static double exact(const std::vector<T>& a, std::vector<T> b = {}) {
    b.resize(a.size(), 1);
    return std::get<double>(
        dot(view_of(a.data(), {std::ssize(a)}), view_of(b.data(), {std::ssize(b)}), {true, compute()}));
  }

  // Pairs that cancel hide a few terms whose sum is known.
  template <class T>
  static void check_cancellation(int widest_exponent) {
    std::mt19937_64 random(widest_exponent);
    std::uniform_real_distribution<T> fraction(-1, 1);
    const auto draw = [&] {
      return std::ldexp(fraction(random), static_cast<int>(random() % (2 * widest_exponent)) - widest_exponent);
    };
    std::vector<std::pair<T, T>> pairs{{3, 0.125}, {0x1p-20, 1}};
    // Enough to fill a large GPU with blocks.
    while (pairs.size() < 2'000'000) {
      const auto [x, y] = pairs.emplace_back(draw(), draw());
      pairs.emplace_back(y, -x);
    }
    std::ranges::shuffle(pairs, random);
    std::vector<T> a;
    std::vector<T> b;
    for (const auto& [x, y] : pairs) a.push_back(x), b.push_back(y);
    EXPECT_EQ(exact(a, b), 0.375 + 0x1p-20) << widest_exponent;
  }
};

TEST_P(Dot, MatchesAPlainLoop) {
  const auto as_dot = [](View a, View b, const View& c) {
    dot({a.data, a.type, {a.shape[1]}, {a.strides[1]}, a.gpu}, {b.data, b.type, {b.shape[0]}, {b.strides[0]}, b.gpu}, c,
        {.compute = compute(), .wrap = true});
  };
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937_64 random(seed);
    const auto type = static_cast<DType>(seed % 10);
    const std::int64_t length = std::array{300'007, 0, 1, 4096, 77, 20'001, 262'145}.at(seed % 7);
    const Layout layout = seed < 20 ? Layout::dense : Layout::tangled;
    Operand a(seed / 10 == 1 ? DType::int8 : type, {1, length}, layout, random, is_float(type) ? 4 : 64);
    Operand b(type, {length, 1}, layout, random);
    Operand c(type, {1, 1}, layout, random);
    EXPECT_TRUE(matches_plain_loop(a, b, c, is_on_gpu() ? 0 : on_host, as_dot)) << seed;
  }
}

TEST_P(Dot, WrapsALongSum) {
  std::vector<std::int64_t> numbers(8'000'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Scalar sum = dot(view_of(numbers.data(), {4'000'000}), view_of(numbers.data(), {4'000'000}, {2}),
                         {.compute = compute(), .wrap = true});
  EXPECT_EQ(std::get<std::int64_t>(sum), 5773162519248896768);
}

TEST_P(Dot, GivesTheSameBitsOnAnyThreadsAndStrides) {
  // Long enough to reach a large GPU's most blocks.
  constexpr std::int64_t length = 14'000'003;
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> spaced(2 * length);
  std::ranges::generate(spaced, [&] { return normal(random); });
  const Array dense(view_of(spaced.data(), {length}, {2}));
  const double first = std::get<double>(dot(dense, dense, {.compute = {compute().device, 1}}));
  const View strided = view_of(spaced.data(), {length}, {2});
  EXPECT_EQ(std::get<double>(dot(dense, dense, {.compute = compute()})), first);
  EXPECT_EQ(std::get<double>(dot(strided, dense, {.compute = compute()})), first);
  EXPECT_NEAR(first / exact(dense.values<float>(), dense.values<float>()), 1, 2e-7);
}

TEST_P(Dot, ExactlyCancels) {
  EXPECT_EQ(exact<float>({1e30F, 1, -1e30F}), 1);
  EXPECT_EQ(exact<double>({1e30, 1, -1e30}), 1);
  for (const int exponent : {3, 126}) check_cancellation<float>(exponent);
  for (const int exponent : {3, 400, 1020}) check_cancellation<double>(exponent);
  EXPECT_EQ(exact<double>({1 + 0x1p-52, -1}, {1 - 0x1p-52, 1}), -0x1p-104);
}

TEST_P(Dot, ExactlyTakesIntegersThatADoubleCannotHold) {
  const std::int64_t whole[] = {(1LL << 53) + 1, -(1LL << 53), INT64_MAX, INT64_MIN};
  const double ones[] = {1, 1, 1, 1};
  EXPECT_EQ(std::get<double>(dot(view_of(whole, {2}), view_of(ones, {2}), {true, compute()})), 1);
  EXPECT_EQ(std::get<double>(dot(view_of(ones, {2}), view_of(whole + 2, {2}), {true, compute()})), -1);
  const std::uint64_t wide[] = {UINT64_MAX, UINT64_MAX - 2};
  double result = 0;
  dot(view_of(whole + 2, {2}), view_of(wide, {2}), view_of(&result, {}), {true, compute()});
  EXPECT_EQ(result, 1);
}

TEST_P(Dot, ExactlyRoundsOnce) {
  EXPECT_EQ(exact<float>({1, 0x1p-24F}), 1);
  EXPECT_EQ(exact<float>({1, 0x1p-24F, 0x1p-140F}), 1 + 0x1p-23);
  EXPECT_EQ(exact<float>({-1, -0x3p-24F}), -1 - 0x1p-22);
  EXPECT_EQ(exact<double>({1, 0x1p-53, 0x1p-1074}, {1, 1, 0x1p-1074}), 1 + 0x1p-52);
  EXPECT_EQ(exact<double>({0x1p-1074, 0x1p-1074}, {1, 0.5}), 0x1p-1073);
  EXPECT_EQ(exact<float>({0x1p-149F}, {0.5F}), 0);
  EXPECT_EQ(exact<float>({0x1p-149F}, {0.75F}), 0x1p-149);
  EXPECT_EQ(exact<float>({}), 0);
}

TEST_P(Dot, ExactlyKeepsInfinityAndNan) {
  EXPECT_EQ(exact<float>({3e38F, 3e38F}), INFINITY);
  EXPECT_EQ(exact<double>({1e308, 1e308, -1e308}), 1e308);
  EXPECT_EQ(exact<double>({-1e200}, {1e200}), -INFINITY);
  EXPECT_EQ(exact<float>({1, -INFINITY, 2}), -INFINITY);
  EXPECT_EQ(exact<double>({1, INFINITY, 2}), INFINITY);
  EXPECT_TRUE(std::isnan(exact<float>({INFINITY, -INFINITY})));
  EXPECT_TRUE(std::isnan(exact<double>({INFINITY}, {0})));
  EXPECT_TRUE(std::isnan(exact<float>({1, NAN})));
}

KERNFIT_ON_EACH_BACK_END(Dot);

}  // namespace
}  // namespace kernfit::testing
