// Placing panels, with room for their titles, legends and labels.
#pragma once

#include "plot/figure.hpp"
#include "plot/svg.hpp"

namespace kernfit::plot {

constexpr double heading_size = 16;
constexpr double title_size = 14;
constexpr double legend_row_height = 18;
constexpr double legend_key_width = 28;
// From a picture's right edge to its bar's labels.
constexpr double colour_bar_width = 32;

struct LegendEntry {
  const Layer* layer;
  std::string text;
  // From the panel's top left corner, which the legend lies above.
  Point place;
};

std::vector<LegendEntry> legend_of(const Panel& panel);
// In pixels, from the top of the axes to the title's baseline.
double title_offset(const Panel& panel);

// So many to a row.
Block in_rows(std::vector<Panel> panels, std::size_t columns, std::string heading = {});

// One block under another. The figure is wider than `width` if panels of a fixed width need that. Dots and lines are
// thinned to what can be seen.
Figure lay_out(std::vector<Block> blocks, double width);

}  // namespace kernfit::plot
