#include <cmath>

#include "kernfit/table.hpp"
#include "support/scratch.hpp"

namespace kernfit::testing {
namespace {

std::string written(const Table& table) {
  const Scratch scratch;
  write_table(table, scratch.path("out.csv"));
  return contents(scratch.path("out.csv"));
}

std::string cell(const std::string& label) {
  const std::string text = written({{Column::of_text("a", {label})}});
  return text.substr(2, text.size() - 3);
}

TEST(CsvWriter, WritesNumbersTextAndGaps) {
  EXPECT_EQ(written({{Column::of_numbers("x", {200000, NAN, -0.25}),
                      Column::of_text("a,b", {"say \"hi\"", "two\nlines", ""})}}),
            "x,\"a,b\"\n200000,\"say \"\"hi\"\"\"\n,\"two\nlines\"\n-0.25,\n");
  EXPECT_EQ(cell(""), "\"\"");
}

TEST(CsvWriter, TextStaysTextInASpreadsheet) {
  for (const std::string formula : {"=1+1", "+A1", "-1+1", "@SUM(A1)", " =2", "-x"})
    EXPECT_EQ(cell(formula), "'" + formula);
  EXPECT_EQ(cell("a;=1+1"), "\"a;=1+1\"");
  EXPECT_EQ(written({{Column::of_numbers("=cmd", {})}}), "'=cmd\n");
  for (const std::string label : {"-1", "+", "-", "+1", "-2.5e3", "--", "-5%", "<b>", "a=b"})
    EXPECT_EQ(cell(label), label);
}

TEST(CsvWriter, RefusesAMalformedTable) {
  EXPECT_TRUE(
      fails_with("it has 1 row", [] { written({{Column::of_numbers("a", {1, 2}), Column::of_numbers("b", {1})}}); }));
  EXPECT_TRUE(fails_with("has no label", [] { written({{{.name = "a", .is_text = true, .codes = {0}}}}); }));
}

}  // namespace
}  // namespace kernfit::testing
