#include "core/random.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "mlp/net/maths/steps.hpp"

namespace kernfit {
namespace {

TEST(Shuffle, IsAPermutationOfAnyCount) {
  for (const u32 count : {1U, 2U, 3U, 15U, 16U, 17U, 100U, 1023U, 65537U}) {
    const Shuffle order(count, count);
    std::vector<u32> drawn(count);
    for (u32 position = 0; position < count; ++position) drawn[position] = order(position);
    std::ranges::sort(drawn);
    std::vector<u32> all(count);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(drawn, all);
  }
}

TEST(Shuffle, FillsWhatItGivesOneAtATime) {
  for (const u32 count : {70U, 1000U, 2'000'000'000U}) {
    const Shuffle order(count, 5);
    u32 filled[64];
    order.fill(count - 61, 61, filled);
    for (u32 i = 0; i < 61; ++i) {
      EXPECT_EQ(filled[i], order(count - 61 + i));
      EXPECT_LT(filled[i], count);
    }
  }
}

// A table sorted by its class must give batches with the whole table's mix, and no more even than chance would.
TEST(Shuffle, MixesASortedTableLikeChance) {
  constexpr u32 rows = 20'000;
  constexpr u32 batch = 200;
  constexpr int epochs = 20;
  double squares = 0;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const Shuffle order(rows, random_bits(1, epoch));
    for (u32 first = 0; first < rows; first += batch) {
      int in_first_half = 0;
      for (u32 i = 0; i < batch; ++i) in_first_half += order(first + i) < rows / 2 ? 1 : 0;
      squares += std::pow(in_first_half - batch / 2.0, 2);
    }
  }
  EXPECT_NEAR(squares * batch / rows / epochs, batch / 4.0, 6);
}

TEST(Dropout, DropsItsFractionAndKeepsTheMean) {
  double dropped = 0;
  double total = 0;
  for (u32 step = 0; step < 20; ++step) {
    const mlp::Dropout<double> dropout({.dropout = 0.3}, step);
    for (u32 at = 0; at < 5000; ++at) {
      const double factor = dropout.factor(dropout.row_key(0, at / 100), at % 100);
      dropped += factor == 0 ? 1 : 0;
      total += factor;
    }
  }
  EXPECT_NEAR(dropped / 1e5, 0.3, 0.006);
  EXPECT_NEAR(total / 1e5, 1, 0.01);
}

}  // namespace
}  // namespace kernfit
