#include "core/text.hpp"

#include <gtest/gtest.h>

namespace kernfit {
namespace {

TEST(Text, NumbersAreShortAndReadBack) {
  EXPECT_EQ(number_text(200000.0), "200000");
  EXPECT_EQ(number_text(0.1F), "0.1");
  EXPECT_EQ(number_text(-1.5e-9), "-1.5e-09");
  EXPECT_EQ(text_number(number_text(1.0 / 3)), 1.0 / 3);
  EXPECT_EQ(text_number("+1"), 1.0);
  for (const char* text : {"", "+", "+-1", "12..5", "nan", "1e999"}) EXPECT_FALSE(text_number(text)) << text;
}

TEST(Text, SuggestsOnlyNearNames) {
  EXPECT_EQ(suggestion("tua", {"a", "tau"}), " Did you mean \"tau\"?");
  EXPECT_EQ(suggestion("price", {"x", "tau"}), "");
}

TEST(Text, QuotingDropsControlCharactersAndLength) {
  EXPECT_EQ(in_quotes("a\x1b[2Jb"), "\"a [2Jb\"");
  EXPECT_EQ(in_quotes(std::string(1000, 'x')).size(), 65U);
}

}  // namespace
}  // namespace kernfit
