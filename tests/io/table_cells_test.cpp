// Numbers, dates, text and missing values.
#include <gtest/gtest.h>

#include <bit>
#include <cstdlib>
#include <random>

#include "io/read_text.hpp"

namespace kernfit::testing {
namespace {

TEST(TableCells, ReadsAMissingNumberWhereverItStands) {
  for (const std::string mark : {"", "NA", "NaN", "nan", "?", "null", "#N/A", "None", "-", "#DIV/0!"}) {
    expect_tables({{"x,y\n" + mark + ",1\n2,3\n", "x: _ 2 | y: 1 3"}});
    const Table table = read_text("x,y\n" + counting_lines(1000, ",1") + mark + ",1\n");
    ASSERT_EQ(table.rows(), 1001U) << mark;
    EXPECT_EQ(table.column("x").numbers.at(999), 999) << mark;
    EXPECT_TRUE(table.column("x").is_missing(1000)) << mark;
  }
}

TEST(TableCells, KeepsCategoriesThatOnlyLookMissing) {
  expect_tables({
      {"k,x\nNA,1\nNone,2\n,3\nNa,4\n-,5\n?,6\n", "k: _ 'None' _ 'Na' '-' _ | x: 1 2 3 4 5 6"},
      {"k,x\nNone,1\n", "k: 'None' | x: 1"},
      {"k,x\nNan,1\nInf,2\nAnn,3\nBo,4\n", "k: 'Nan' 'Inf' 'Ann' 'Bo' | x: 1 2 3 4"},
  });
}

TEST(TableCells, RoundsEveryNumberCorrectly) {
  std::mt19937 random(1);
  const auto digits = [&](std::size_t count) {
    std::string text;
    while (text.size() < count) text += static_cast<char>('0' + random() % 10);
    return text;
  };
  std::vector<std::string> cells{"-0",
                                 "-0.0",
                                 "1.",
                                 ".5",
                                 "+2",
                                 "1e999",
                                 "1e-999",
                                 "-inf",
                                 "4.9e-324",
                                 "9007199.254740993e+09",
                                 "1844674.4073709551616"};
  while (cells.size() < 50000) {
    std::string cell(random() % 2, '-');
    cell += random() % 3 == 0 ? "0" : digits(1 + random() % 9);
    if (random() % 4 != 0)
      cell.append(".").append(random() % 4 == 0 ? random() % 7 : 0, '0').append(digits(random() % 23));
    if (random() % 4 == 0) cell.append(std::array{"e-", "E+", "e"}[random() % 3]).append(digits(1 + random() % 3));
    cells.push_back(cell);
  }
  std::string text = "x,y\n";
  for (const std::string& cell : cells) text += cell + ",1\n";
  const Table table = read_text(text);
  for (std::size_t row = 0; row < cells.size(); ++row) {
    ASSERT_EQ(std::bit_cast<std::uint64_t>(table.column("x").numbers.at(row)),
              std::bit_cast<std::uint64_t>(std::strtod(cells[row].c_str(), nullptr)))
        << cells[row];
  }
}

TEST(TableCells, AreTheSameInRegularAndIrregularRows) {
  std::mt19937 random(2);
  const std::array<std::string, 9> odd{"", "NA", " 7 ", "\"8\"", "1e300", "-inf", "$5", "None", "\"1,234.5\""};
  for (int trial = 0; trial < 40; ++trial) {
    std::array<std::string, 3> texts;
    texts.fill("x,flag,y,name\n");
    const std::size_t kinds = 1 + trial % odd.size();
    for (int row = 0; row < 300; ++row) {
      const std::string y = random() % 50 == 0 ? odd[random() % kinds] : std::to_string(random() % 1000);
      const std::string start = formatted("{},{},{},", row * -0.37, row > trial * 7 ? "+1.0" : "00", y);
      // A blank before a quote takes a row off the SIMD path.
      const std::array<bool, 3> is_irregular{true, false, random() % 20 == 0};
      for (std::size_t at = 0; at < texts.size(); ++at) {
        texts[at] += formatted("{}{}\"a,{}\"\n{}", start, is_irregular[at] ? " " : "", row % 5, row == 99 ? "\n" : "");
      }
    }
    const Table expected = read_text(texts[0]);
    for (const Table& table : {read_text(texts[1]), read_text(texts[2])}) {
      ASSERT_EQ(spelled(table), spelled(expected));
      ASSERT_EQ(table.lines, expected.lines);
      ASSERT_EQ(table.column("flag").spellings, expected.column("flag").spellings);
    }
  }
}

TEST(TableCells, KeepTheirRowsRoundTheGapsOfOneColumn) {
  const Table table = read_text("x\n" + counting_lines(50) + "\n" + counting_lines(50));
  const std::vector<double>& numbers = table.column("x").numbers;
  ASSERT_EQ(numbers.size(), 101);
  EXPECT_EQ(numbers[49], 49);
  EXPECT_TRUE(table.column("x").is_missing(50));
  EXPECT_EQ(numbers[52], 1);
}

TEST(TableCells, ReportsAMistypedNumber) {
  expect_errors({
      {"x,y\n" + counting_lines(1000, ",1") + "12..5,1\n",
       R"(t.csv, line 1002, column "x": "12..5" is not a number. Fix the cell, or give it to --na if it marks a gap. (To train on the column as text, use --categorical x.))"},
      {"x,y\n1O,1\n" + counting_lines(1000, ",1"), "line 2, column \"x\""},
      {"x,y\n1,1\n12..5,1\n", "line 3"},
      {"x,y\n1.5,1\n<0.1,1\n<0.1,1\n2.5,1\n", "the first of 2 such cells"},
      {"12..5,1\n3,4\n", "line 1, column \"c1\""},
  });
}

TEST(TableCells, ReadsAMixedColumnAsText) {
  expect_tables({{"doors\n1\n2\n3\n04\n5more\n", "doors: '1' '2' '3' '04' '5more'"}});
  std::string text = "doors,ticket\n";
  for (int i = 0; i < 1000; ++i) {
    text += (i % 50 == 49 ? "5more" : std::to_string(i % 4)) + (i % 4 == 3 ? ",PC " : ",") + std::to_string(i) + "\n";
  }
  const Table table = read_text(text);
  EXPECT_EQ(table.column("doors").labels, (std::vector<std::string>{"0", "1", "2", "3", "5more"}));
  EXPECT_EQ(table.column("ticket").labels.size(), 1000U);
}

TEST(TableCells, ReadsNumbersAsPeopleWriteThem) {
  expect_tables({
      {"x\ty\n1,234.5\t1,234\n1,234,567\t5\n", "x: 1234.5 1234567 | y: 1234 5"},
      {"x;y\n1.234,5;1.234\n1\u00A0234,5;5\n", "x: 1234.5 1234.5 | y: 1234 5"},
      {"x;y\n1'234.5;1 234\n", "x: 1234.5 | y: 1234"},
      {"x,y\n50%,$5\n12.5 %,-$1.5\n", "x: 0.5 0.125 | y: 5 -1.5"},
      {"x;y\n3,5 \u20AC;\u22122\n", "x: 3.5 | y: -2"},
      {"x,y\n(5),1.5D+02\n5-,\uFF11\uFF12\n", "x: -5 -5 | y: 150 12"},
      {"ip\ty\n192.168.100.200\t1.234\n10.0.0.1\t2\n", "ip: '192.168.100.200' '10.0.0.1' | y: 1.234 2"},
  });
}

TEST(TableCells, DoesNotGuessAtAnAmbiguousNumber) {
  expect_errors({
      {"x\ty\n1,234\t5\n", R"("1,234" could hold a decimal comma or a thousands separator. Give --decimal)"},
      {"x;y\n1.5;1\n2.5;1\n3,5;1\n", "line 4"},
      {"x,y\n5%,1\n6%,1\n7,1\n", "line 4"},
      {"x,y\n$5,1\n\u00A36,1\n", "Use one unit"},
  });
  expect_tables({
      {"x\ty\n1,234\t5\n", "x: 1234 | y: 5", {.decimal = '.'}},
      {"x\ty\n1,234\t5\n", "x: 1.234 | y: 5", {.decimal = ','}},
  });
}

TEST(TableCells, DoesNotGuessWhetherPointsPartThousands) {
  for (const char* text : {"x;y\n1;950\n2;1.900\n3;2.850\n", "x\ty\n1\t950\n2\t1.900\n3\t2.850\n"}) {
    expect_errors(
        {{text, R"(line 3, column "y": "1.900" could hold a decimal point or a thousands separator. Give --decimal)"}});
    expect_tables({{text, "x: 1 2 3 | y: 950 1900 2850", {.decimal = ','}},
                   {text, "x: 1 2 3 | y: 950 1.9 2.85", {.decimal = '.'}}});
  }
  expect_errors({{"x;y\n1;1.234\n2;2.345\n", "--decimal"},
                 {"y\n951\n1.902\n", "--decimal"},
                 {"x;y\n" + counting_lines(1000, ";1") + "1.000;1\n1.001;1\n", "line 1002"}});
  expect_tables({{"x,y\n0,1.250\n1,2.500\n", "x: 0 1 | y: 1.25 2.5"},
                 {"x,y\n1,12.011\n84,209\n", "x: 1 84 | y: 12.011 209"},
                 {"x y\n1 1.120\n2 -999\n", "x: 1 2 | y: 1.12 -999"},
                 {"x y\n1 1.125\n2 2\n", "x: 1 2 | y: 1.125 2"},
                 {"x;y\n0.5;950\n1;1.900\n", "x: 0.5 1 | y: 950 1.9"}});
}

TEST(TableCells, TakesTheUsersOwnMarksForGaps) {
  const ReadOptions marks{.na = {"***", "-99.99"}};
  expect_tables({
      {"x,y,k\n***,***,a\n1,-99.990,***\n-99.99,2.5,b\n", "x: _ 1 _ | y: _ _ 2.5 | k: 'a' _ 'b'", marks},
      {"1,***\n2,3\n", "c1: 1 2 | c2: _ 3", marks},
      {"x;y\n1,5;-99,99\n-99.99;2\n", "x: 1.5 _ | y: _ 2", marks},
      {"t,y\n2024-01-31,1\n***,2\n", "t: 1706659200 _ | y: 1 2", marks},
      {"x,y\n1,2\n***,***\n", "x: 1 _ | y: 2 _", {.like = {.na = {"***"}}}},
  });
}

TEST(TableCells, AnAccentIsTheSameHoweverItIsEncoded) {
  const Table table = read_text("Ge\u0300ne,\u00C9,\u00E9\nGene\u0300ve,1,2\nGen\u00E8ve,3,4\n");
  EXPECT_EQ(table.column("G\u00E8ne").codes, (std::vector<std::int32_t>{0, 0}));
  EXPECT_EQ(table.column("G\u00C8NE").labels, std::vector<std::string>{"Gene\u0300ve"});
  EXPECT_EQ(table.column("e\u0301").numbers[0], 2);
  EXPECT_EQ(Column::of_text("k", {"\u00E9", "a", "e\u0301"}).codes, (std::vector<std::int32_t>{0, 1, 0}));
  EXPECT_EQ(read_text("\u00E9,e\u0301\n1,2\n").columns[1].name, "\u00E9_2");
}

TEST(TableCells, FindsADecimalPointFarDownTheFile) {
  const ReadOptions like_commas{.like = {.decimal = ','}};
  const auto last_x = [](const std::string& text, const ReadOptions& options = {}) {
    return read_text(text, options).column("x").numbers.back();
  };
  for (const int above : {30, 500}) {
    EXPECT_EQ(last_x("x;z\n" + counting_lines(above, ";0") + "1.250;0.5\n", like_commas), 1.25);
    EXPECT_EQ(last_x("x;z\n" + counting_lines(above, ";0") + "1.250;5\n", like_commas), 1250);
    EXPECT_EQ(last_x("x,z,tags\n" + counting_lines(above, ",0,7") + "1.250,0.5,\"1,5\"\n"), 1.25);
    EXPECT_EQ(last_x("x\tz\n" + counting_lines(above, "\t0") + "1,250\t0.5\n"), 1250);
  }
}

TEST(TableCells, FindsADecimalCommaFarDownTheFile) {
  const Table table = read_text("x;y\n" + counting_lines(1000, ";1.234") + "0,5;7\n");
  EXPECT_EQ(table.column("x").numbers.back(), 0.5);
  EXPECT_EQ(table.column("y").numbers.front(), 1234);
}

TEST(TableCells, KeepsTheSpellingOfTwoClasses) {
  const Table table = read_text("y,x\n+1,1\nNA,2\n-1.0,3\n1,4\n");
  EXPECT_EQ(table.column("y").spellings, (std::vector<std::pair<double, std::string>>{{1, "+1"}, {-1, "-1.0"}}));
  EXPECT_TRUE(table.column("x").spellings.empty());
}

TEST(TableCells, ReadsDatesAsSeconds) {
  for (const std::string date :
       {"2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31 Jan 2024", "31-Jan-24",
        "\"January 31, 2024\"", "2024-01-31T01:30:00+01:30", "1/31/2024 12:00 AM"}) {
    expect_tables({{"t,y\n" + date + ",1\nNA,2\n", "t: 1706659200 _ | y: 1 2"}});
  }
  expect_tables({
      {"t,y\n1969-12-31 23:59:59.5Z,1\n", "t: -0.5 | y: 1"},
      {"t,y\n01:02:03,1\n", "t: 3723 | y: 1"},
      {"t,y\n02/01/1970,1\n13/01/1970,2\n", "t: 86400 1036800 | y: 1 2"},
      {"t,y\n01/02/1970,1\n01/13/1970,2\n", "t: 86400 1036800 | y: 1 2"},
      {"version,month\n1.2.10,May\n", "version: '1.2.10' | month: 'May'"},
  });
  expect_errors({
      {"t,y\n01/02/2024,1\n", R"(line 2, column "t": "01/02/2024" is ambiguous)"},
      {"t,y\n13/02/2024,1\n02/13/2024,1\n", "line 3"},
      {"t,y\n2023-02-28,1\n2023-02-29,1\n", "\"2023-02-29\" is not a date"},
  });
}

TEST(TableCells, ReadsDatesWithWeekdaysMonthsAndSpansOfTime) {
  for (const std::string cell : {"Monday, January 01, 2024", "Mon Jan  1 00:00:00 2024",
                                 "Mon, 01 Jan 2024 00:00:00 GMT", "01Jan2024", "2024-01"}) {
    expect_tables({{"x;t\n1;" + cell + "\n", "x: 1 | t: 1704067200"}});
  }
  expect_tables({{"x;t\n1;36:00:00\n2;1 days 12:00:01\n3;1 day, 0:00:00\n", "x: 1 2 3 | t: 129600 129601 86400"},
                 {"x;t\n1;3 days\n2;Mon\n3;1234-05\n4;May24\n", "x: 1 2 3 4 | t: '3 days' 'Mon' '1234-05' 'May24'"}});
  EXPECT_TRUE(has_note(read_text("x;t\n1;1/31/55\n"), "two-digit years"));
}

TEST(TableCells, PassesOverWhatJoinedAndPrintedTablesAdd) {
  expect_tables({{"\xEF\xBB\xBFx,y\n1,2\n\xEF\xBB\xBFx,y\n3,4\n", "x: 1 3 | y: 2 4"},
                 {"x,y\n-,$\n1,2\n3,4\n", "x: 1 3 | y: 2 4"},
                 {"    x    y\n0  1.5  2.5\n1  3.5  4.5\n", "c1 (index): 0 1 | x: 1.5 3.5 | y: 2.5 4.5"}});
  EXPECT_NE(read_text("ÉTÉ,ΩX\n1,2\n").find("été"), nullptr);
}

}  // namespace
}  // namespace kernfit::testing
