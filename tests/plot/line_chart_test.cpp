#include "plot/line_chart.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "plot/axis.hpp"
#include "plot/svg.hpp"

namespace kernfit::plot {
namespace {

// With room for eight.
std::vector<double> tick_values(const ChartAxis& axis, double least_step = 0) {
  std::vector<double> values;
  for (const Tick& tick : axis.ticks(100.0 / 8, least_step)) values.push_back(tick.value);
  return values;
}

TEST(ChartAxis, LabelsRoundValues) {
  EXPECT_EQ(tick_values(ChartAxis(1, 200, 0, 100, false), 1), (std::vector<double>{0, 50, 100, 150, 200}));
  EXPECT_EQ(tick_values(ChartAxis(1, 3, 0, 100, false), 1), (std::vector<double>{1, 2, 3}));
  EXPECT_EQ(tick_values(ChartAxis(3, 60, 0, 100, true)), (std::vector<double>{5, 10, 20, 50}));
  EXPECT_NEAR(ChartAxis(1, 100, 0, 100, true).pixel(10), 50, 1e-9);
}

TEST(LineChart, DrawsAnyDataWithFiniteCoordinates) {
  const std::vector<std::vector<Point>> lines{{},
                                              {{1, 0}},
                                              {{1, 5}, {2, 5}},
                                              {{1, NAN}, {2, INFINITY}, {3, 1}},
                                              {{1, 1e-300}, {2, 1e300}},
                                              {{1, 1}, {2, 1 + 1e-15}}};
  for (const std::vector<Point>& points : lines) {
    const std::string svg = to_svg({.lines = {{"line", points}}});
    EXPECT_EQ(svg.find("nan"), std::string::npos);
    EXPECT_EQ(svg.find("inf"), std::string::npos);
  }
}

TEST(Svg, HoldsNothingThatXmlForbids) {
  EXPECT_TRUE(text(0, 0, "end", "a\uFFFE\uFFFF\x01<&]]>é").ends_with(">a\uFFFD\uFFFD &lt;&amp;]]&gt;é</text>\n"));
  // A surrogate, a letter cut short, an overlong NUL and a code past Unicode's last.
  for (const std::string bytes : {"\xED\xA0\x80", "\xE2\x82", "\xC0\x80", "\xF4\x90\x80\x80"}) {
    EXPECT_EQ(text(0, 0, "end", bytes).find(bytes), std::string::npos);
  }
}

TEST(LineChart, StaysSmallForALongLine) {
  Line line;
  for (int x = 0; x < 100'000; ++x) line.points.push_back({1.0 * x, std::sin(x)});
  EXPECT_LT(to_svg({.lines = {line}}).size(), 40'000U);
}

}  // namespace
}  // namespace kernfit::plot
