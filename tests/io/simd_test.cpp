// The reader's kernels against `Cursor` and strtod, on each instruction set.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <random>

#include "core/format.hpp"
#include "io/cursor.hpp"
#include "io/plain_number.hpp"
#include "io/simd/parse_column.hpp"
#include "io/simd/split_row.hpp"

namespace kernfit::io {
namespace {

class ReaderKernels : public ::testing::TestWithParam<Isa> {
 protected:
  std::string drawn(std::string_view letters, std::size_t count) {
    std::string text;
    while (text.size() < count) text += letters[random_() % letters.size()];
    return text;
  }

  std::string digits(std::size_t count) { return drawn("0123456789", count); }

  // Checks each cell that the kernel reads, in batches of every size. Returns the share that it read.
  template <class Spell>
  double share_read(const Spell& spell, char decimal = '.') {
    std::size_t read = 0;
    std::size_t all = 0;
    for (std::size_t batch = 0; batch < 10 * ColumnCells::most_rows; ++batch) {
      std::vector<std::string> cells(1 + batch % ColumnCells::most_rows);
      for (std::string& cell : cells) cell = spell();
      read += count_read(cells, decimal);
      all += cells.size();
    }
    return static_cast<double>(read) / static_cast<double>(all);
  }

  std::size_t count_read(const std::vector<std::string>& cells, char decimal) {
    std::string text = digits(ColumnCells::reach - 1) + ";";
    for (const std::string& cell : cells) text += cell + ";";
    std::vector<const char*> fences{&text[ColumnCells::reach - 1]};
    for (const std::string& cell : cells) fences.push_back(fences.back() + cell.size() + 1);
    std::array<double, ColumnCells::most_rows> values{};
    const std::uint64_t unread = dispatch_isa(GetParam(), [&]<Isa Set> {
      return parse_column<Set>({fences.data(), 1, cells.size()}, decimal, values.data());
    });
    EXPECT_LE(std::bit_width(unread), cells.size());
    for (std::size_t row = 0; row < cells.size(); ++row) {
      if ((unread >> row & 1) == 0) expect_value(cells[row], decimal, values[row]);
    }
    return cells.size() - std::popcount(unread);
  }

  static void expect_value(std::string cell, char decimal, double value) {
    cell.erase(0, cell.find_first_not_of(" \t"));
    double plain = 0;
    EXPECT_TRUE(!cell.empty() && parse_plain_number(cell, decimal, plain) == cell.size()) << cell;
    std::ranges::replace(cell, decimal, '.');
    EXPECT_EQ(std::bit_cast<std::uint64_t>(value), std::bit_cast<std::uint64_t>(std::strtod(cell.c_str(), nullptr)))
        << cell;
  }

  // Whether the kernel split the first row of `text`. If so, checks its cells and its end.
  static bool splits(std::string text, char delimiter, std::size_t width) {
    text = "\n" + text + "\n" + std::string(64, '7');
    std::vector<const char*> fences(1 + width + spare_fences, text.data());
    const char* next = dispatch_isa(GetParam(), [&]<Isa Set> {
      return split_row<Set>(text.data() + 1, text.data() + text.size(), delimiter, width, &fences[1]);
    });
    if (next == nullptr) return false;
    Cursor cursor(std::string_view(text).substr(1), 1, delimiter);
    const Record record = cursor.take_record();
    EXPECT_EQ(next, cursor.rest().data()) << text;
    EXPECT_EQ(cursor.line(), 2) << text;
    EXPECT_EQ(cursor.broken_quote_line(), 0) << text;
    std::vector<std::string> cells(width);
    for (std::size_t at = 0; at < width; ++at) cells[at] = cursor.as_cell({fences[at] + 1, fences[at + 1]});
    EXPECT_EQ(cells, record.cells) << text;
    return true;
  }

  // Without a fused multiply-add, long numbers are left to the scalar parser.
  static double least_share_of_long() { return GetParam() == Isa::sse2 ? 0 : 0.99; }

  std::mt19937_64 random_{1};
};

TEST_P(ReaderKernels, ReadEveryShortNumber) {
  for (const char decimal : {'.', ','}) {
    for (const std::size_t longest : {1, 8, 9, 16}) {
      const auto spell = [&] {
        std::string cell = digits(1 + random_() % longest);
        if (cell.size() > 1 && random_() % 4 != 0) cell[random_() % cell.size()] = decimal;
        return drawn(" \t", random_() % 8 / 6) + drawn("-+", random_() % 2) + cell;
      };
      EXPECT_EQ(share_read(spell, decimal), 1) << longest;
    }
  }
}

TEST_P(ReaderKernels, RoundLongNumbersCorrectly) {
  const auto spell = [&] {
    std::string cell = digits(2 + random_() % 23);
    cell[random_() % cell.size()] = '.';
    return drawn("-", random_() % 2) + cell + (random_() % 2 == 0 ? "" : drawn("eE", 1) + drawn("+-", 1) + digits(2));
  };
  EXPECT_GE(share_read(spell), least_share_of_long());
  EXPECT_GE(share_read([&] { return digits(17 + random_() % 10); }), least_share_of_long() / 2);
}

TEST_P(ReaderKernels, RoundNumbersAtAndBesideATieCorrectly) {
  // Doubles of this size are half, one or two apart.
  const auto spell = [&] {
    const std::uint64_t whole = (std::uint64_t{1} << (51 + random_() % 3)) + random_() % (std::uint64_t{1} << 51);
    return formatted("{}.{}", whole, std::array{"0", "5", "25", "75", "0000001", "4999999", "2500001"}[random_() % 7]);
  };
  EXPECT_GE(share_read(spell), least_share_of_long() / 2);
}

TEST_P(ReaderKernels, LeaveWhatIsNoNumber) {
  for (const std::string cell : {"", " ", ".", "-", "-.", "+-1", "1-", "1..2", "1.2345678.9", "e+05", ".e+05", "1e+0x",
                                 "1e,05", "1,5", "1 2", "1:", "/1", "1\xB0", "NA"}) {
    EXPECT_EQ(count_read({"1", cell, "2"}, '.'), GetParam() == Isa::sse2 && cell.ends_with("e+05") ? 0 : 2) << cell;
  }
  for (const std::size_t longest : {6, 16, 30}) {
    share_read([&] { return drawn("01234567890123456789012345678901234567890..eE+-, :/\xB0", random_() % longest); });
  }
}

TEST_P(ReaderKernels, SplitEveryRegularRow) {
  for (const char delimiter : {',', '\t', ' '}) {
    for (int trial = 0; trial < 1000; ++trial) {
      const std::size_t width = 1 + random_() % 100;
      std::string row;
      for (std::size_t at = 0; at < width; ++at) {
        if (at > 0) row += delimiter;
        if (delimiter == ' ') row += drawn(" \t", random_() % 3);
        if (trial % 2 == 0 && random_() % 4 == 0) {
          row += '"' + drawn("a, \t", random_() % 90) + std::string(random_() % 2 * 2, '"') + '"';
        } else {
          row += digits((delimiter == ' ' ? 1 : 0) + random_() % (1 + trial % 20));
        }
      }
      ASSERT_TRUE(splits(row, delimiter, width)) << row;
      ASSERT_FALSE(splits(row, delimiter, width + 1)) << row;
      ASSERT_FALSE(width > 1 && splits(row, delimiter, width / 2)) << row;
    }
  }
}

TEST_P(ReaderKernels, SplitAnyRowAsTheCursorDoesOrNotAtAll) {
  std::size_t split = 0;
  for (const char delimiter : {',', '\t', ' ', no_delimiter}) {
    for (int trial = 0; trial < 20000; ++trial) {
      // The odd part lies across the end of a block in half of them.
      const std::string row = digits(trial % 2 * (54 + random_() % 10)) + drawn("a,,\"\"\" \t\n", random_() % 12);
      for (std::size_t width = 1; width <= 4; ++width) split += splits(row, delimiter, width) ? 1 : 0;
      ASSERT_FALSE(HasFailure());
    }
  }
  EXPECT_GT(split, 10000);
}

INSTANTIATE_TEST_SUITE_P(, ReaderKernels, ::testing::ValuesIn(supported_isas()),
                         [](const auto& test) { return std::string(isa_name(test.param)); });

}  // namespace
}  // namespace kernfit::io
