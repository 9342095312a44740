#include "plot/layout.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "plot/scale.hpp"
#include "plot/ticks.hpp"

namespace kernfit::plot {
namespace {

constexpr double page_margin = 10;
constexpr double label_height = 20;
constexpr double panel_gap = 8;

double widest_of(const std::vector<Tick>& ticks) {
  double width = 0;
  for (const Tick& tick : ticks) width = std::max(width, text_width(tick.label));
  return width;
}

double x_ticks_height(const Panel& panel) {
  return panel.x.is_slanted ? 18 + 0.72 * widest_of(level_ticks(panel.x, panel.area.width)) : 22;
}

double y_ticks_width(const Panel& panel) { return 9 + widest_of(upright_ticks(panel.y, panel.area.height)); }

double left_margin(const Panel& panel) {
  if (!panel.y.is_labelled) return 0;
  return panel.y.label_gap + (panel.y.label.empty() ? 4 : label_height + 4);
}

double right_margin(const Panel& panel) {
  const Picture& picture = panel.picture;
  if (!picture.values.empty() && picture.scale.is_labelled) {
    return panel_gap + colour_bar_width +
           widest_of(picture.key.empty() ? upright_ticks(picture.scale, panel.area.height) : picture.key);
  }
  return panel.x.is_labelled && !panel.x.is_slanted ? 2 * panel_gap : panel_gap;
}

double top_margin(const Panel& panel) {
  return title_offset(panel) + (panel.title.empty() ? 0 : title_size + panel_gap);
}

double bottom_margin(const Panel& panel) {
  if (!panel.x.is_labelled) return 0;
  return panel.x.label_gap + (panel.x.label.empty() ? 0 : label_height) + 4;
}

void align_y_labels(Block& block) {
  Numbers gaps;
  for (const std::vector<Panel>& row : block.rows) {
    gaps.resize(std::max(gaps.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) gaps[at] = std::max(gaps[at], y_ticks_width(row[at]));
  }
  for (std::vector<Panel>& row : block.rows) {
    for (std::size_t at = 0; at < row.size(); ++at) row[at].y.label_gap = gaps[at];
  }
}

// The margins and the widths of a block's columns.
struct Columns {
  explicit Columns(const Block& block) {
    for (const std::vector<Panel>& row : block.rows) {
      for (Numbers* sizes : {&lefts, &widths, &rights}) sizes->resize(std::max(sizes->size(), row.size()));
      for (std::size_t at = 0; at < row.size(); ++at) {
        lefts[at] = std::max(lefts[at], left_margin(row[at]));
        widths[at] = std::max(widths[at], row[at].area.width);
        rights[at] = std::max(rights[at], right_margin(row[at]));
      }
    }
  }

  double total() const {
    double sum = 2 * page_margin;
    for (const Numbers* sizes : {&lefts, &widths, &rights}) sum = std::accumulate(sizes->begin(), sizes->end(), sum);
    return sum;
  }

  void fill(double width) {
    const auto open = static_cast<double>(std::ranges::count(widths, 0.0));
    if (open > 0) std::ranges::replace(widths, 0.0, std::floor(std::max((width - total()) / open, 40.0)));
  }

  Numbers lefts;
  Numbers widths;
  Numbers rights;
};

// The lowest and highest of each run of points, so a long line loses no spike.
void mark_extremes(const Numbers& y, std::vector<bool>& marks) {
  constexpr std::size_t runs = 1000;
  for (std::size_t run = 0; run < runs; ++run) {
    const auto [low, high] = std::minmax_element(&y[y.size() * run / runs], y.data() + y.size() * (run + 1) / runs);
    marks[low - y.data()] = marks[high - y.data()] = true;
  }
}

void thin_layers(Panel& panel) {
  constexpr std::size_t most_points = 3000;
  std::size_t dots = 0;
  for (const Layer& layer : panel.layers) dots += layer.style == Style::dots ? layer.y.size() : 0;
  DotGrid grid(panel.x, panel.y, panel.area.width, panel.area.height);
  // The last layer lies on top.
  for (Layer& layer : std::views::reverse(panel.layers)) {
    if ((layer.style == Style::dots ? dots : layer.y.size()) <= most_points) continue;
    std::vector<bool> marks(layer.y.size());
    layer.style == Style::dots ? grid.mark_visible(layer.x, layer.y, marks) : mark_extremes(layer.y, marks);
    for (Numbers* values : {&layer.x, &layer.y, &layer.lower, &layer.upper, &layer.x_error})
      keep_marked(marks, *values);
  }
}

void place_row(std::vector<Panel>& row, const Columns& columns, Figure& figure) {
  double left = page_margin;
  double above = 0;
  double below = 0;
  for (std::size_t at = 0; at < row.size(); ++at) {
    Panel& panel = row[at];
    panel.area.left = std::ceil(left + columns.lefts[at]);
    if (panel.area.width == 0) panel.area.width = columns.widths[at];
    left += columns.lefts[at] + columns.widths[at] + columns.rights[at];
    panel.x.is_slanted |= (widest_of(panel.x.names) + 6) * static_cast<double>(panel.x.names.size()) > panel.area.width;
    above = std::max(above, top_margin(panel));
    below = std::max(below, x_ticks_height(panel));
  }
  const double top = std::ceil(figure.height + above);
  for (Panel& panel : row) {
    panel.area.top = top;
    panel.x.label_gap = below;
    const double key_height = legend_row_height * static_cast<double>(panel.picture.key.size());
    figure.height = std::max(figure.height, top + std::max(panel.area.height + bottom_margin(panel), key_height));
    thin_layers(panel);
    figure.panels.push_back(std::move(panel));
  }
}

}  // namespace

std::vector<LegendEntry> legend_of(const Panel& panel) {
  std::vector<LegendEntry> entries;
  Point place{0, 0};
  for (const Layer& layer : panel.layers) {
    if (layer.name.empty()) continue;
    std::string text = elided(layer.name, std::min(panel.area.width - legend_key_width, 260.0));
    const double width = legend_key_width + text_width(text);
    if (place.x > 0 && place.x + width > panel.area.width) place = {0, place.y + legend_row_height};
    entries.push_back({&layer, std::move(text), place});
    place.x += width + 16;
  }
  for (LegendEntry& entry : entries) entry.place.y -= place.y + 13;
  return entries;
}

double title_offset(const Panel& panel) {
  const std::vector<LegendEntry> legend = legend_of(panel);
  return legend.empty() ? panel_gap : 14 - legend[0].place.y;
}

Block in_rows(std::vector<Panel> panels, std::size_t columns, std::string heading) {
  Block block{std::move(heading)};
  for (std::size_t at = 0; at < panels.size(); ++at) {
    if (at % columns == 0) block.rows.emplace_back();
    block.rows.back().push_back(std::move(panels[at]));
  }
  return block;
}

Figure lay_out(std::vector<Block> blocks, double width) {
  std::erase_if(blocks, [](const Block& block) { return block.rows.empty(); });
  std::ranges::for_each(blocks, align_y_labels);
  Figure figure{.width = width, .height = page_margin / 2};
  for (const Block& block : blocks) figure.width = std::max(figure.width, std::ceil(Columns(block).total()));
  for (Block& block : blocks) {
    Columns columns(block);
    columns.fill(figure.width);
    if (!block.heading.empty()) {
      const double left = std::ceil(page_margin + columns.lefts[0]);
      figure.headings.push_back(
          {elided(block.heading, figure.width - left - page_margin, heading_size), left, figure.height + 24});
      figure.height += 30;
    }
    for (std::vector<Panel>& row : block.rows) place_row(row, columns, figure);
  }
  figure.height = std::ceil(figure.height + page_margin);
  return figure;
}

}  // namespace kernfit::plot
