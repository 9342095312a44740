// What the figures of fits hold. tests/python/test_plots.py has more, through matplotlib.
#include "plot/scene.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "kernfit/error.hpp"
#include "plot/slices.hpp"

namespace kernfit::plot {
namespace {

// With a little noise, the same each time.
template <class Function>
Table table_along(const Numbers& x, const Function& function) {
  Numbers y(x.size());
  for (std::size_t row = 0; row < x.size(); ++row) y[row] = function(x[row]) * (1 + 0.01 * std::sin(9.0 * row * row));
  return {{Column::of_numbers("x", x), Column::of_numbers("y", y)}};
}

TEST(Scene, TermsAreNamedAndAddUpToTheCurve) {
  const Table table = table_along({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, [](double x) { return 9 + x - std::sin(x); });
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"y ~ a + b*x - c*sin(x)", {"a", "b", "c"}},
      {"line = a + b*x; y ~ line + c*sin(x)", {"c", "line"}},
      {"y ~ a*(b*(x + 9) - (c*sin(x) - 1)/2)", {"b", "c"}},
      {"y ~ a + b*(x - c)", {}}};
  for (const auto& [formula, names] : cases) {
    const Scene scene = fit_scene(fit(table, Formula(formula), {}, {.start = {{"a", 1}, {"b", 1}, {"c", 1}}}));
    const Trace& trace = scene.responses[0].traces[0];
    std::vector<std::string> found;
    Numbers rest = trace.curve;
    for (const Term& term : trace.terms) {
      found.push_back(term.name);
      for (std::size_t at = 0; at < rest.size(); ++at) rest[at] -= term.values[at];
    }
    std::ranges::sort(found);
    EXPECT_EQ(found, names) << formula;
    for (std::size_t at = 0; at < rest.size() && !names.empty(); ++at) ASSERT_NEAR(rest[at], 0, 1e-9) << formula;
  }
}

TEST(Scene, OptionsOverruleTheAxesBothWays) {
  const Table table = table_along({0, 0.01, 0.1, 1, 10, 100}, [](double x) { return 1 + 5 / (1 + x); });
  const Scene scene = fit_scene(fit(table, Formula("y ~ c + a/(1 + x)")));
  const Panel usual = fit_figure(scene, {}).panels[0];
  EXPECT_TRUE(usual.x.is_log && usual.x.low < 0 && !usual.y.is_log);
  const Panel asked = fit_figure(scene, {.log_x = false, .log_y = true}).panels[0];
  EXPECT_TRUE(!asked.x.is_log && asked.y.is_log);
}

TEST(Scene, GroupsNeedTheirOwnTable) {
  Table table = table_along({1, 2, 3, 4}, [](double x) { return x; });
  table.columns.push_back(Column::of_text("run", {"A", "A", "B", "B"}));
  const Formula formula("y ~ a*x");
  const FitMaps maps = fit_groups(table, "run", formula);
  EXPECT_EQ(groups_scene(maps, table, formula, {}, {}).responses[0].traces[1].x, (Numbers{3, 4}));
  EXPECT_THROW(groups_scene(maps, table, Formula("y ~ b*x"), {}, {}), InputError);
  table.columns.back() = Column::of_text("run", {"A", "B", "C", "C"});
  EXPECT_THROW(groups_scene(maps, table, formula, {}, {}), InputError);
}

TEST(Slices, CrossTheLongestAxesInTheMiddleOfTheMask) {
  const Shape shape{4, 2, 5, 6};
  std::vector<std::uint8_t> status(240, static_cast<std::uint8_t>(CurveStatus::masked));
  constexpr std::size_t fitted = ((3 * 2 + 0) * 5 + 1) * 6 + 4;
  status[fitted] = 0;
  Numbers places(status.size());
  for (std::size_t at = 0; at < places.size(); ++at) places[at] = static_cast<double>(at);
  const std::vector<Slice> slices = middle_slices({status.data(), DType::uint8, shape});
  ASSERT_EQ(slices.size(), 3U);
  const std::array names{"[:, 0, :, 4]", "[:, 0, 1, :]", "[3, 0, :, :]"};
  const std::array<std::size_t, 3> pixels{3 * 5 + 1, 3 * 6 + 4, 1 * 6 + 4};
  for (std::size_t at = 0; at < slices.size(); ++at) {
    EXPECT_EQ(slices[at].name, names.at(at));
    EXPECT_EQ(slices[at].read(view_of(places.data(), shape)).values[pixels.at(at)], fitted);
  }
}

}  // namespace
}  // namespace kernfit::plot
