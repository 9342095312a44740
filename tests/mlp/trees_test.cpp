// The boosted trees that place a net's steps and size its intervals.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "mlp/data/sorted_rows.hpp"
#include "mlp/trees/boosting.hpp"

namespace kernfit::mlp {
namespace {

TEST(BinnedColumn, GivesGapsAndASpikeBinsOfTheirOwn) {
  TreeColumn column{std::vector<double>(3001)};
  for (std::size_t row = 0; row < 1000; ++row) column.values[row] = std::sin(static_cast<double>(row + 1));
  column.values[3000] = NAN;
  const BinnedColumn binned(column);
  EXPECT_LE(binned.bins(), 256U);
  EXPECT_EQ(binned.bin_of(3000), 0);
  EXPECT_EQ(binned.least(binned.bin_of(2000)), 0);
  EXPECT_EQ(binned.most(binned.bin_of(2000)), 0);
  for (std::size_t cut = 1; cut < binned.bins(); cut += 7) {
    for (std::size_t row = 0; row < 3001; row += 3)
      ASSERT_EQ(binned.split(0, cut).goes_right(column.values[row]), binned.goes_right(row, cut));
  }
}

// Column 0 is a number, 1 a category and 2 noise.
class Boosting : public ::testing::Test {
 protected:
  static constexpr std::size_t rows = 1201;

  template <class Rule>
  Boosted boost_on(TreeLoss loss, double least_gain, const Rule& rule) {
    std::vector<TreeColumn> columns{{}, {.is_categorical = true}, {}};
    std::vector targets(1, std::vector<double>(rows));
    std::vector<bool> is_held_out(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      const double number = columns[0].values.emplace_back(normal());
      targets[0][row] = rule(number, columns[1].values.emplace_back(row % 3));
      columns[2].values.push_back(normal());
      is_held_out[row] = row % 5 == 0;
    }
    return boost({BinnedRows(columns.begin(), columns.end()), targets, std::vector(rows, 1.0), is_held_out, loss, 10,
                  least_gain, 1});
  }
  static double at(const Boosted& boosted, double number, double category) {
    return predict(boosted.forest, [&](int column) { return std::array{number, category, 0.0}.at(column); });
  }
  double normal() { return std::normal_distribution<double>()(random_); }

 private:
  std::mt19937 random_{3};
};

TEST_F(Boosting, FindsAStepAndACategory) {
  const Boosted boosted = boost_on(TreeLoss::squared, 0, [&](double number, double category) {
    return (number > 0.5 ? 2 : 0) - (category == 1 ? 1 : 0) + normal() / 10;
  });
  EXPECT_NEAR(at(boosted, 0.4, 0), 0, 0.1);
  EXPECT_NEAR(at(boosted, 0.6, 0), 2, 0.1);
  EXPECT_NEAR(at(boosted, 0.6, 1), 1, 0.1);
  EXPECT_LT(std::ranges::max(boosted.gains[2]), std::ranges::max(boosted.gains[0]) / 1000);
}

TEST_F(Boosting, SizesNoiseByItsLogarithm) {
  const Boosted boosted =
      boost_on(TreeLoss::gamma, 10, [&](double number, double) { return (number > 0 ? 2 : 0.5) * std::abs(normal()); });
  EXPECT_NEAR(at(boosted, 1, 0) - at(boosted, -1, 0), std::log(4), 0.25);
}

TEST(SortedRows, MatchAPlainSort) {
  std::mt19937 random(1);
  std::vector<std::array<double, 3>> cells(301);
  RowList rows;
  for (auto& row : cells) {
    for (double& cell : row) cell = random() % 6 == 0 ? INFINITY : static_cast<double>(random() % 4);
    rows.push_back(rows.size());
  }
  std::vector<CellReader> columns;
  for (const int column : {0, 1, 2})
    columns.emplace_back([&, column](u32 row) { return std::isinf(cells[row][column]) ? NAN : cells[row][column]; });
  const SortedRows sorted(columns, rows);
  std::ranges::stable_sort(rows, {}, [&](u32 row) { return cells[row]; });
  EXPECT_EQ(sorted.rows(), rows);
  EXPECT_EQ(sorted.equal_sets(1).size(), 5U);
  for (const RowList& set : sorted.equal_sets(3)) EXPECT_EQ(std::ranges::count(cells, cells[set[0]]), std::ssize(set));
}

}  // namespace
}  // namespace kernfit::mlp
