#include <gtest/gtest.h>

#include <cmath>

#include "plot/layout.hpp"
#include "plot/scale.hpp"
#include "plot/svg_figure.hpp"
#include "plot/ticks.hpp"

namespace kernfit::plot {
namespace {

using Texts = std::vector<std::string>;

Texts tick_labels(Scale scale, const Numbers& values, double length) {
  span_values(scale, values);
  Texts labels;
  for (const Tick& tick : level_ticks(scale, length)) labels.push_back(tick.label);
  return labels;
}

Figure figure_of(std::vector<Layer> layers, bool is_log = false) {
  Panel panel{.y = Scale{.is_log = is_log}, .layers = std::move(layers), .area = {.height = 300}};
  span_x(panel.x, panel.layers);
  span_y(panel.y, panel.layers);
  return lay_out({in_rows({panel}, 1)}, 720);
}

TEST(Ticks, AreRoundAndInOneNotation) {
  EXPECT_EQ(tick_labels({}, {1, 200}, 250), (Texts{"0", "50", "100", "150", "200"}));
  EXPECT_EQ(tick_labels({.is_whole = true}, {1, 3}, 800), (Texts{"1", "2", "3"}));
  EXPECT_EQ(tick_labels({}, {0, 1}, 150), (Texts{"0.0", "0.5", "1.0"}));
  EXPECT_EQ(tick_labels({}, {0, 3e-7}, 200), (Texts{"0", "1e-7", "2e-7", "3e-7"}));
  EXPECT_EQ(tick_labels({.is_log = true}, {3, 60}, 400), (Texts{"5", "10", "20", "50"}));
  EXPECT_EQ(tick_labels({.is_log = true}, {1e3, 1e7}, 400), (Texts{"1e3", "1e4", "1e5", "1e6", "1e7"}));
  EXPECT_EQ(tick_labels({.is_log = true}, {0, 0.1, 1000}, 600), (Texts{"0", "0.1", "1", "10", "100", "1000"}));
}

TEST(Ticks, FollowTheCalendar) {
  constexpr double new_year = 1704067200;
  constexpr double day = 86400;
  const Scale dates{.is_date = true};
  EXPECT_EQ(tick_labels(dates, {new_year - 400 * day, new_year + 400 * day}, 150), (Texts{"2023", "2024", "2025"}));
  EXPECT_EQ(tick_labels(dates, {new_year, new_year + 61 * day}, 220), (Texts{"2024-01", "2024-02", "2024-03"}));
  EXPECT_EQ(tick_labels(dates, {new_year - day / 2, new_year + day / 2}, 200), (Texts{"12:00", "2024-01-01", "12:00"}));
}

TEST(Scale, ALogAxisHasAPlaceForZeroAndLess) {
  Scale scale{.is_log = true};
  span_values(scale, {1, 100});
  EXPECT_EQ(scale.linear_below, 0);
  EXPECT_NEAR(Ruler(scale)(10), 0.5, 1e-9);

  const Numbers values{-3, -0.5, 0, 0.01, 2, 5000};
  span_values(scale, values);
  for (double before = 0; const double value : values) {
    EXPECT_GT(Ruler(scale)(value), before);
    before = Ruler(scale)(value);
    EXPECT_LT(before, 1);
    EXPECT_NEAR(unwarp(scale, warp(scale, value)), value, 1e-9);
  }
}

TEST(Scale, OneHugeErrorBarDoesNotSqueezeTheData) {
  const Scale scale =
      figure_of({{"", Style::dots, neutral, {1, 2, 3}, {1, 2, 3}, {-2, -1, -999}, {4, 5, 999}}}).panels[0].y;
  EXPECT_TRUE(scale.low < -2 && scale.low > -3) << scale.low;
  EXPECT_TRUE(scale.high > 5 && scale.high < 6) << scale.high;
}

TEST(Svg, DrawsAnyDataWithFiniteCoordinates) {
  const std::vector<Numbers> lines{
      {},      {0}, {5, 5}, {NAN, INFINITY, 1}, {1e-300, 1e300}, {1, 1 + 1e-15}, {-1.7e308, 1.7e308}, {5e-324, 1e-323},
      {-9, -1}};
  for (const Numbers& y : lines) {
    Numbers x{1, 2, 3};
    x.resize(y.size());
    for (const bool is_log : {false, true}) {
      const std::string svg = to_svg(figure_of({{.x = x, .y = y}}, is_log));
      EXPECT_EQ(svg.find("nan"), std::string::npos) << svg;
      EXPECT_EQ(svg.find("inf"), std::string::npos) << svg;
    }
  }
}

TEST(Svg, HoldsNothingThatXmlForbids) {
  EXPECT_TRUE(text(0, 0, "end", "a\uFFFE\uFFFF\x01<&]]>é").ends_with(">a\uFFFD\uFFFD &lt;&amp;]]&gt;é</text>\n"));
  // A surrogate, a letter cut short, an overlong NUL and a code past Unicode's last.
  for (const std::string bytes : {"\xED\xA0\x80", "\xE2\x82", "\xC0\x80", "\xF4\x90\x80\x80"}) {
    EXPECT_EQ(text(0, 0, "end", bytes).find(bytes), std::string::npos);
  }
}

TEST(Svg, StaysSmallForALongLine) {
  Layer line;
  for (int x = 0; x < 100'000; ++x) {
    line.x.push_back(x);
    line.y.push_back(std::sin(x));
  }
  EXPECT_LT(to_svg(figure_of({line})).size(), 40'000U);
}

TEST(Layout, ALegendOfLongNamesWrapsAboveItsPanel) {
  std::string name;
  for (int letter = 0; letter < 100; ++letter) name += "é";
  const Panel panel = figure_of(std::vector(7, Layer{.name = name + "7", .x = {1, 2}, .y = {1, 2}})).panels[0];
  const std::vector<LegendEntry> legend = legend_of(panel);
  ASSERT_EQ(legend.size(), 7U);
  for (const LegendEntry& entry : legend) {
    EXPECT_TRUE(entry.text.find("é…é") != std::string::npos && entry.text.ends_with('7')) << entry.text;
    EXPECT_LE(entry.place.x + legend_key_width + text_width(entry.text), panel.area.width);
    EXPECT_TRUE(entry.place.y < 0 && entry.place.y > -panel.area.top);
  }
}

}  // namespace
}  // namespace kernfit::plot
