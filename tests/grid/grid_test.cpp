#include "fit/curves.hpp"

namespace kernfit::testing {
namespace {

std::vector<double> values_of(const std::string& text) {
  return grid_table(Grid({Axis::parse(text)}), {}).columns[0].numbers;
}

TEST(Axis, GivesTheDecimalsThatPeopleMean) {
  EXPECT_EQ(values_of("a=0:0.4:5"), (std::vector{0.0, 0.1, 0.2, 0.3, 0.4}));
  EXPECT_EQ(values_of(" a = 0.3 : -0.3 : 3 "), (std::vector{0.3, 0.0, -0.3}));
  EXPECT_EQ(values_of("a=1e-3:10:5:log"), (std::vector{1e-3, 1e-2, 0.1, 1.0, 10.0}));
  EXPECT_EQ(values_of("a=-8:-1:log:4"), (std::vector{-8.0, -4.0, -2.0, -1.0}));
  EXPECT_EQ(values_of("a=5,1,2"), (std::vector{5.0, 1.0, 2.0}));
  EXPECT_EQ(values_of("a=-1.7e308:1.7e308:3"), (std::vector{-1.7e308, 0.0, 1.7e308}));
  EXPECT_EQ(Axis::parse("a=0:0.99:100").at(57), 0.57);
}

TEST(Axis, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{{"a", "needs a name"},
                                                               {"=1", "no name"},
                                                               {"a=", "where a number"},
                                                               {"a=0:x", "where a number"},
                                                               {"a=0,5:1", "point for decimals"},
                                                               {"a=0:1:0", "count"},
                                                               {"a=0:1:0.1", "count"},
                                                               {"a=0:1:-3", "count"},
                                                               {"a=0:1:1", "both its ends"},
                                                               {"a=0:1:5:log", "above zero"},
                                                               {"a=-1:1:log", "above zero"},
                                                               {"a=0:1:5:6", "too many"},
                                                               {"a=nan:1", "where a number"},
                                                               {"a=1,inf", "not finite"}};
  for (const auto& entry : cases) EXPECT_TRUE(fails_with<OptionError>(entry.second, [&] { Axis::parse(entry.first); }));
}

TEST(Grid, IndexesUpToTwoToThe63) {
  const Grid grid(axes_of({"a=0:4294967295:4294967296", "b=0:2147483647:2147483648"}));
  EXPECT_EQ(grid.size(), std::uint64_t{1} << 63);
  EXPECT_EQ(grid.point(grid.size() - 2), (std::vector{4294967295.0, 2147483646.0}));
  EXPECT_TRUE(fails_with<OptionError>("2^63", [] { Grid(axes_of({"a=0:1:4294967296", "b=0:1:2147483649"})); }));
  EXPECT_TRUE(fails_with<OptionError>("2^63", [] { Grid(axes_of({"a=0:1:4294967296", "b=0:1:4294967296"})); }));
  EXPECT_TRUE(fails_with<OptionError>("twice", [] { Grid(axes_of({"a=1", "a=2"})); }));
  EXPECT_TRUE(fails_with<OptionError>("needs a count", [] { Grid(axes_of({"a=0:1"})); }));
}

TEST(Grid, GivesAnyRangeOfRowsWithTheDataFastest) {
  const Grid grid(axes_of({"model=1:7:7", "b=0:1:5001"}));
  const Table data = make_curve(3, 1, 3, [](double x) { return 10 * x; });
  const Table rows =
      grid_table(grid, {.from = 12280, .count = 3000, .model = Formula("y ~ model*x + b"), .data = &data});
  ASSERT_EQ(rows.rows(), 3000U);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const std::vector<double> point = grid.point((12280 + row) / 3);
    const auto x = static_cast<double>((12280 + row) % 3 + 1);
    ASSERT_EQ(rows.column("b").numbers[row], point[1]);
    ASSERT_EQ(rows.column("model_").numbers[row], point[0] * x + point[1]);
    ASSERT_EQ(rows.column("residual").numbers[row], 10 * x - (point[0] * x + point[1]));
  }
}

TEST(Grid, WritesTheSameRowsInEachFormat) {
  const Scratch scratch;
  const Grid grid(axes_of({"a=0.1:2:301:log", "b=-1:1:3"}));
  const GridRows rows{.from = 5, .model = Formula("a/3 + b")};
  for (const char* name : {"rows.csv", "rows.tsv", "rows.npy"}) {
    ASSERT_TRUE(write_grid(grid, rows, scratch.path(name)));
    EXPECT_EQ(read_table(scratch.path(name)).columns.at(2).numbers, grid_table(grid, rows).columns[2].numbers) << name;
  }
}

TEST(Grid, LeavesNoFileIfItIsStoppedOrCannotFit) {
  const Scratch scratch;
  const Grid grid(axes_of({"a=0:1:1e9", "b=0:1:1e9"}));
  EXPECT_TRUE(fails_with("GB free", [&] { write_grid(grid, {}, scratch.path("all.csv")); }));
  EXPECT_FALSE(write_grid(grid, {.count = 1'000'000}, scratch.path("some.npy"), [](double) { return false; }));
  EXPECT_TRUE(std::filesystem::is_empty(scratch.folder()));
}

}  // namespace
}  // namespace kernfit::testing
