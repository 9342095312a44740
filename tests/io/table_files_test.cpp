// Where the bytes come from, and how they are encoded.
#include <gtest/gtest.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "core/unicode.hpp"
#include "io/read_text.hpp"

namespace kernfit::testing {
namespace {

using namespace std::string_literals;

std::string gzipped(std::string_view text) {
  const Scratch scratch;
  gzFile file = gzopen(scratch.path("packed").c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return contents(scratch.path("packed"));
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(TableFiles, DecodesTheNamedEncoding) {
  const std::string expected = "\u00B5: 1 | k: '\u20AC'";
  expect_tables({
      {"\uFEFF\u00B5,k\n1,\u20AC\n", expected},
      {"\xB5,k\n1,\x80\n", expected, {.encoding = "windows-1252"}},
      {utf16(u"\uFEFF\u00B5\tk\r\n1\t\u20AC\r\n", false), expected, {.encoding = "utf-16"}},
      {utf16(u"\uFEFF\u00B5,k\n1,\u20AC\n", true), expected, {.encoding = "utf-16"}},
      {utf16(u"x,k\n1,\U0001F427\n", false), "x: 1 | k: '\U0001F427'", {.encoding = "utf-16le"}},
      {"x,k\n1,\xEC\xE8\xF0\n", "x: 1 | k: '\u043C\u0438\u0440'", {.encoding = "windows-1251"}},
      {"x,k\n1,\xB1\xB1\xBE\xA9\n", "x: 1 | k: '\u5317\u4EAC'", {.encoding = "gbk"}},
      {"x|k\n1|\x83\x7C\x95\x5C\n", "x: 1 | k: '\u30DD\u8868'", {.encoding = "shift-jis"}},
      {"x,k\n1,ba", "x: 1 | k: 'ba'", {.encoding = "windows-1258"}},
  });
  const Table long_text = read_text("k\n" + std::string(5000, '\x80'), {.encoding = "cp1252"});
  EXPECT_EQ(long_text.column("k").labels.at(0).size(), 15000U);
}

TEST(TableFiles, GuessesNoEncoding) {
  expect_errors({{"x,k\n1,a\n2,\xEC\xE8\xF0\n", "t.csv, line 3 is not UTF-8. If it is text, name its --encoding"},
                 {"x,k\n1,\xC0\xAF\n", "windows-1252"},
                 {utf16(u"\uFEFFx\n1\n", false), "utf-16"},
                 {utf16(u"x,y\n1,2\n", false), "utf-16"},
                 {utf16(u"\uFEFFx\n1\n", false) + "2", "line 3 is not utf-16", {.encoding = "utf-16"}}});
  EXPECT_TRUE(fails_with<OptionError>("--encoding \"morse\"", [] { read_text("x\n1\n", {.encoding = "morse"}); }));
}

TEST(TableFiles, UnpacksGzip) {
  expect_tables({{gzipped("x,y\n1,") + gzipped("2\n3,4\n") + "\0\0"s, "x: 1 3 | y: 2 4"}});
  const std::string packed = gzipped(counting_lines(100000));
  EXPECT_EQ(read_text(packed).column("c1").numbers.at(99999), 99999);
  std::string damaged = packed;
  damaged[damaged.size() - 6] ^= 1;
  expect_errors({{packed.substr(0, packed.size() - 1), "cut short"}, {damaged, "damaged"}});
}

TEST(TableFiles, ReadsAPipeAndStandardInput) {
  for (const bool as_standard_input : {false, true}) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    ASSERT_EQ(::write(ends[1], "x\n1\n", 4), 4);
    ::close(ends[1]);
    const int saved = ::dup(STDIN_FILENO);
    ::dup2(ends[0], STDIN_FILENO);
    const Table table = read_table(as_standard_input ? "-" : "/dev/fd/" + std::to_string(ends[0]));
    ::dup2(saved, STDIN_FILENO);
    std::clearerr(stdin);
    ::close(saved);
    ::close(ends[0]);
    EXPECT_EQ(spelled(table), "x: 1");
    EXPECT_EQ(table.source == "standard input", as_standard_input);
  }
}

TEST(TableFiles, SaysWhyAFileCannotBeRead) {
  const Scratch scratch;
  EXPECT_TRUE(fails_with("absent.csv: No such file", [&] { read_table(scratch.path("absent.csv")); }));
  EXPECT_TRUE(fails_with("Is a directory", [&] { read_table(scratch.folder()); }));
  expect_errors({
      {"PK\3\4....xl/workbook.xml", "workbook"},
      {"\xD0\xCF\x11\xE0....", "Save the sheet as .xlsx or CSV"},
      {"PAR1\x15\0"s, "read_parquet"},
      {"[{\"x\": 1, \"y\": 2}]", "JSON"},
      {"<!DOCTYPE html>\n", "web page"},
      {"\x7F"
       "ELF\2\1\1\0\0\0"s,
       "binary file"},
      {"x,y\n1,2\n3,\0\n"s, "line 3: a zero byte"},
  });
  expect_tables({{"PAR1,PAR2\n1,2\n", "PAR1: 1 | PAR2: 2"}});
}

TEST(TableFiles, GivesAWellFormedTableOrAnErrorForAnyText) {
  const std::vector<std::string> pieces = split(
      "1~2~0~1.5~,~,~,~;~\t~ ~|~\n~\n~\n~\r~\"~#~# ~a~b c~NA~-~%~Total~---~m~2024-01-31~\u00E9~sep=~.~***~% ~1.900",
      '~');
  std::mt19937 random(2);
  const Scratch scratch;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (std::size_t count = random() % 24; count > 0; --count) text += pieces[random() % pieces.size()];
    ReadOptions options;
    if (random() % 4 == 0) options.header = random() % 2 == 0;
    if (random() % 4 == 0) options.skip = random() % 2;
    if (random() % 4 == 0) options.delimiter = random() % 2 == 0 ? ',' : ' ';
    if (random() % 4 == 0) options.skip_footer = random() % 3;
    if (random() % 4 == 0) options.na = {"a", "2"};
    if (random() % 2 == 0) options.numeric_inputs = {random() % 2 == 0 ? "c1" : "a"};
    try {
      const Table table = read_table(scratch.write("t.csv", text), options);
      ASSERT_GT(table.rows(), 0U) << text;
      for (const Column& column : table.columns) {
        ASSERT_EQ(column.size(), table.lines.size()) << text;
        ASSERT_EQ(table.find(column.name), &column) << text;
        ASSERT_EQ(valid_utf8(column.name), column.name) << text;
      }
    } catch (const InputError& error) {
      ASSERT_TRUE(std::string_view(error.what()).starts_with("t.csv")) << error.what();
    }
  }
}

TEST(TableFiles, ReadsThePublicTables) {
  const char* folder = std::getenv("KERNFIT_DATA");
  if (folder == nullptr) GTEST_SKIP() << "KERNFIT_DATA is not set";
  struct Facts {
    const char* file;
    std::size_t rows, columns, text_columns, missing;
    const char* column;
    double first_value;
  };
  for (const Facts& facts : {Facts{"concrete.csv", 1030, 9, 0, 0, "strength", 79.99},
                             Facts{"housing.csv", 20640, 10, 1, 207, "longitude", -122.23},
                             Facts{"letterdata.csv", 20000, 17, 1, 0, "ybox", 8},
                             Facts{"penguins.csv", 344, 8, 3, 19, "bill_length_mm", 39.1},
                             Facts{"winequality-white.csv", 4898, 12, 0, 0, "density", 1.001}}) {
    SCOPED_TRACE(facts.file);
    const Table table = read_table(std::filesystem::path(folder) / "tables" / facts.file);
    std::size_t text_columns = 0;
    std::size_t missing = 0;
    for (const Column& column : table.columns) {
      EXPECT_EQ(column.fault, "");
      text_columns += column.is_text ? 1 : 0;
      for (std::size_t row = 0; row < column.size(); ++row) missing += column.is_missing(row) ? 1 : 0;
    }
    EXPECT_EQ(table.rows(), facts.rows);
    EXPECT_EQ(table.columns.size(), facts.columns);
    EXPECT_EQ(text_columns, facts.text_columns);
    EXPECT_EQ(missing, facts.missing);
    EXPECT_EQ(table.column(facts.column).numbers.front(), facts.first_value);
    EXPECT_TRUE(table.notes.empty());
  }
}

}  // namespace
}  // namespace kernfit::testing
