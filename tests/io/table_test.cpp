#include "kernfit/table.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "io/read_text.hpp"

namespace kernfit::testing {
namespace {

TEST(Table, BuildsColumnsFromValues) {
  const Table table{.columns = {Column::of_numbers("x", {1, NAN, 3, 4}), Column::of_text("k", {"b", "", "a", "b"})}};
  EXPECT_EQ(spelled(table), "x: 1 _ 3 4 | k: 'b' _ 'a' 'b'");
  EXPECT_EQ(table.columns[1].labels, (std::vector<std::string>{"b", "a"}));
  EXPECT_EQ(table.rows(), 4U);
}

TEST(Table, FindsANameInAnotherCaseOnlyIfItIsTheOnlyOne) {
  const Table table = read_text("Mass,ab,AB\n1,2,3\n");
  EXPECT_EQ(table.find(" mass "), &table.columns[0]);
  EXPECT_EQ(table.find("AB"), &table.columns[2]);
  EXPECT_EQ(table.find("Ab"), nullptr);
}

TEST(Table, HelpsWithAMissingColumn) {
  const Table table = read_text("time,sigma\n1,2\n");
  EXPECT_TRUE(fails_with(R"(t.csv has no column "sgima". Did you mean "sigma"?)", [&] { table.column("sgima"); }));
  EXPECT_TRUE(fails_with(R"(Its columns are "time", "sigma".)", [&] { table.column("pressure"); }));
}

TEST(Table, ThrowsAFaultOnlyWhenItsColumnIsUsed) {
  const Table table = read_text("x,y\n1.5,1\n2..5,2\n");
  EXPECT_EQ(table.column("y").numbers, (std::vector<double>{1, 2}));
  EXPECT_NE(table.find("x"), nullptr);
  EXPECT_THROW(table.column("x"), InputError);
}

TEST(Table, RefusesOptionsThatNoFileCouldMeet) {
  const auto refuses = [](std::string_view flag, const ReadOptions& options) {
    return fails_with<OptionError>(flag, [&] { read_text("1,2\n", options); });
  };
  EXPECT_TRUE(refuses("--decimal", {.decimal = ';'}));
  for (const char delimiter : {'"', '\n', '7', '.', '\0'})
    EXPECT_TRUE(refuses("--delimiter", {.delimiter = delimiter}));
  EXPECT_TRUE(refuses("--columns", {.columns = {"a", "a"}}));
  EXPECT_TRUE(refuses("--columns", {.columns = {"a", " "}}));
}

}  // namespace
}  // namespace kernfit::testing
