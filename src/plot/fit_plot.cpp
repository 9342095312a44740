// From a scene to a figure: what shares a panel, in which colours, on which axes.
#include <algorithm>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "plot/layout.hpp"
#include "plot/scale.hpp"
#include "plot/scene.hpp"
#include "plot/svg_figure.hpp"

namespace kernfit {
namespace plot {
namespace {

// With more, the bars would hide the dots.
constexpr std::size_t most_error_bars = 600;

struct Shown {
  const Response* response;
  const Trace* trace;
  std::string name;
  std::size_t colour;
};

// What one panel of data shows, over its panel of residuals.
struct Cell {
  std::string title;
  std::vector<Shown> shown;
};

std::pair<double, double> range_of(const Response& response) {
  std::pair<double, double> range{INFINITY, -INFINITY};
  for (const Trace& trace : response.traces) {
    for (const double y : trace.y) range = {std::min(range.first, y), std::max(range.second, y)};
  }
  return range;
}

bool have_one_x(const Scene& scene) {
  return std::ranges::all_of(scene.responses,
                             [&](const Response& own) { return own.x_name == scene.responses[0].x_name; });
}

// As for the species of a reaction: none would be squeezed by the others.
bool are_alike(const std::vector<Response>& responses) {
  std::pair<double, double> all{INFINITY, -INFINITY};
  double narrowest = INFINITY;
  for (const Response& response : responses) {
    const auto [low, high] = range_of(response);
    all = {std::min(all.first, low), std::max(all.second, high)};
    narrowest = std::min(narrowest, high - low);
    if (response.traces.size() != 1 || response.log_y != responses[0].log_y) return false;
  }
  return responses.size() <= palette.size() && 4 * narrowest > all.second - all.first;
}

std::vector<Cell> cells_of(const Scene& scene, std::optional<bool> panels) {
  std::vector<std::string> series;
  std::size_t traces = 0;
  for (const Response& response : scene.responses) {
    traces += response.traces.size();
    for (const Trace& trace : response.traces) {
      if (std::ranges::count(series, trace.series) == 0) series.push_back(trace.series);
    }
  }
  const bool has_several = scene.responses.size() > 1;
  const bool splits_series = panels.value_or(series.size() > palette.size() && traces <= most_detailed_series);
  const bool joins_responses = has_several && have_one_x(scene) && !panels.value_or(!are_alike(scene.responses));
  std::vector<Cell> cells;
  for (const Response& response : scene.responses) {
    for (const Trace& trace : response.traces) {
      std::vector<std::string> names;
      if (has_several && (splits_series || joins_responses)) names.push_back(response.name);
      if (series.size() > 1) names.push_back(trace.series);
      const std::string name = joined(names, ", ");
      if (cells.empty() || splits_series || (!joins_responses && &trace == response.traces.data()))
        cells.push_back({splits_series && series.size() > 1 ? name : ""});
      // A series has the same colour in each response's panel.
      const std::size_t colour =
          joins_responses ? cells.back().shown.size() : std::ranges::find(series, trace.series) - series.begin();
      cells.back().shown.push_back({&response, &trace, name, colour});
    }
  }
  return cells;
}

// Where the data is far from zero, as peaks on a high background are, the terms are drawn on top of that background.
void add_terms(const Trace& trace, std::vector<Layer>& layers) {
  const auto range = std::ranges::minmax(trace.y);
  const double span = range.max - range.min;
  const auto is_near = [&](double y) { return !(y < range.min - 1.5 * span || y > range.max + 1.5 * span); };
  const auto base = std::ranges::find_if(
      trace.terms, [&](const Term& term) { return !is_near(0) && std::ranges::all_of(term.values, is_near); });
  std::vector<Layer> terms;
  Numbers all{range.min, range.max};
  for (std::size_t at = 0; const Term& term : trace.terms) {
    const char* colour = term.is_constant ? neutral : palette.at(2 + at++ % (palette.size() - 2));
    Layer layer{term.name, Style::dashed, colour, trace.curve_x, term.values};
    if (base != trace.terms.end() && &term != &*base) {
      if (trace.terms.size() == 2) continue;  // It would be the curve itself.
      layer.name += " on " + base->name;
      std::ranges::transform(layer.y, base->values, layer.y.begin(), std::plus());
    }
    std::ranges::copy_if(layer.y, std::back_inserter(all), [](double y) { return std::isfinite(y); });
    terms.push_back(std::move(layer));
  }
  // Those of a polynomial may be huge, and cancel. The data then keeps the panel.
  const auto [low, high] = std::ranges::minmax(all);
  for (Layer& layer : terms) {
    layer.reach = high - low < 4 * span ? 3 : 0;
    layers.push_back(std::move(layer));
  }
}

class CellMaker {
 public:
  CellMaker(const Scene& scene, const Cell& cell, const PlotOptions& options, bool has_legend)
      : scene_(scene), cell_(cell), first_(*cell.shown[0].response), has_legend_(has_legend) {
    const auto all = [&](bool Response::* wish) {
      return std::ranges::all_of(cell.shown, [&](const Shown& own) { return own.response->*wish; });
    };
    log_y_ = options.log_y.value_or(all(&Response::log_y));
    // Against the model, the line of equality stays straight.
    log_x_ = options.log_x.value_or(first_.x_name.empty() ? log_y_ : all(&Response::log_x));
    for (const Shown& own : cell.shown) rows_ += own.trace->x.size();
  }

  Panel data() const {
    Panel panel{
        .title = cell_.title,
        .x = Scale{.label = first_.x_name.empty() ? "model" : first_.x_name,
                   .is_log = log_x_,
                   .is_date = first_.is_x_date && !log_x_},
        .y = Scale{.label = cell_.shown.back().response == &first_ ? first_.name : "response", .is_log = log_y_}};
    for (const Shown& own : cell_.shown) add_trace(own, panel.layers);
    const auto is_band = [](const Layer& layer) { return layer.style == Style::band; };
    if (!is_alone() && std::ranges::any_of(panel.layers, is_band))
      panel.layers.push_back({band_name(), Style::band, neutral});
    span_x(panel.x, panel.layers);
    span_y(panel.y, panel.layers);
    if (first_.x_name.empty()) add_equality(panel);
    for (Layer& layer : panel.layers) {
      const auto is_seen = [&](double y) { return y >= panel.y.low && y <= panel.y.high; };
      const bool is_lost = layer.style == Style::dashed && std::ranges::none_of(layer.y, is_seen);
      if (!has_legend_ || is_lost) layer.name.clear();
    }
    return panel;
  }

  Panel residuals(const Scale& x) const {
    Panel panel{.x = x, .y = Scale{.label = first_.is_standardised ? "residual / sigma" : "residual"}, .rank = 1};
    double farthest = 0;
    for (const Shown& own : cell_.shown) {
      panel.layers.push_back({"", Style::dots, colour_of(own), own.trace->x, own.trace->residuals});
      for (const double y : own.trace->residuals)
        farthest = std::isfinite(y) ? std::max(farthest, std::abs(y)) : farthest;
    }
    panel.layers.push_back({"", Style::line, is_alone() ? palette[1] : neutral, {x.low, x.high}, {0, 0}});
    span_values(panel.y, {-1.06 * farthest, 1.06 * farthest});
    return panel;
  }

 private:
  bool is_alone() const { return cell_.shown.size() == 1; }
  std::string colour_of(const Shown& own) const { return palette.at(is_alone() ? 0 : own.colour % palette.size()); }
  std::string band_name() const { return scene_.is_posterior ? "95% credible band" : "95% band"; }

  void add_trace(const Shown& own, std::vector<Layer>& layers) const {
    const Trace& trace = *own.trace;
    const bool is_crowded = cell_.shown.size() > palette.size();
    Layer dots{is_alone() ? "data" : is_crowded ? "" : own.name, Style::dots, colour_of(own), trace.x, trace.y};
    if (rows_ <= most_error_bars && !is_crowded) {
      dots.lower = trace.lower;
      dots.upper = trace.upper;
      dots.x_error = trace.x_error;
    }
    layers.push_back(std::move(dots));
    if (trace.curve.empty()) return;
    const std::string colour = is_alone() ? palette[1] : colour_of(own);
    layers.push_back({.name = !is_alone()           ? ""
                              : scene_.is_posterior ? "median"
                                                    : "fit",
                      .style = is_crowded ? Style::thin : Style::line,
                      .colour = colour,
                      .x = trace.curve_x,
                      .y = trace.curve,
                      .reach = 2});
    if (!is_crowded && std::ranges::any_of(trace.band_upper, [](double y) { return std::isfinite(y); })) {
      // A band from slopes can be far wider than anything likely. One from draws is what it says.
      layers.push_back({.name = is_alone() ? band_name() : "",
                        .style = Style::band,
                        .colour = colour,
                        .x = trace.curve_x,
                        .lower = trace.band_lower,
                        .upper = trace.band_upper,
                        .reach = scene_.is_posterior ? 1e3 : 0.4});
    }
    if (is_alone()) add_terms(trace, layers);
  }

  // In steps, for the axes may be of two kinds.
  void add_equality(Panel& panel) const {
    constexpr int steps = 100;
    Layer line{"data = model", Style::line, is_alone() ? palette[1] : neutral};
    for (int step = 0; step <= steps; ++step) {
      line.x.push_back(
          unwarp(panel.x, std::lerp(warp(panel.x, panel.x.low), warp(panel.x, panel.x.high), 1.0 * step / steps)));
    }
    line.y = line.x;
    panel.layers.push_back(std::move(line));
  }

  const Scene& scene_;
  const Cell& cell_;
  const Response& first_;
  bool has_legend_;
  bool log_x_ = false;
  bool log_y_ = false;
  std::size_t rows_ = 0;
};

std::string heading_of(const Scene& scene) {
  std::vector<std::string> names(scene.responses.size());
  std::ranges::transform(scene.responses, names.begin(), in_quotes, &Response::name);
  return "Fit of " + (names.size() > 3 ? count_of(names.size(), "response") : joined(names, ", ")) + scene.caption;
}

Block data_block(const Scene& scene, const PlotOptions& options) {
  const std::vector<Cell> cells = cells_of(scene, options.panels);
  const std::size_t count = cells.size();
  const bool is_plate = count > most_detailed_series;
  const std::size_t columns = count == 1 ? 1 : count <= 4 ? 2 : count <= 9 ? 3 : !is_plate ? 4 : count < 96 ? 8 : 12;
  const double height = columns == 1 ? 310 : columns == 2 ? 230 : is_plate ? 100 : 150;
  Block block{heading_of(scene)};
  for (std::size_t first = 0; first < count; first += columns) {
    std::vector<Panel> upper;
    std::vector<Panel> lower;
    for (std::size_t at = first; at < std::min(first + columns, count); ++at) {
      const CellMaker maker(scene, cells[at], options, columns <= 2 || (columns == 3 && cells[at].shown.size() > 1));
      Panel& data = upper.emplace_back(maker.data());
      data.area = {.width = is_plate ? 130.0 : 0, .height = height};
      if (!is_plate) lower.emplace_back(maker.residuals(data.x)).area.height = columns <= 2 ? 100 : 84;
      data.x.is_labelled = is_plate;
      if (is_plate && at > first) data.y.label.clear();
      if (is_plate && at + columns < count) data.x.label.clear();
    }
    block.rows.push_back(std::move(upper));
    if (!is_plate) block.rows.push_back(std::move(lower));
  }
  return block;
}

}  // namespace

Figure fit_figure(const Scene& scene, const PlotOptions& options) {
  std::vector<Block> blocks{data_block(scene, options)};
  for (const Block& extra : scene.extras) {
    for (std::vector<Panel>& row : blocks.emplace_back(extra).rows) {
      for (Panel& panel : row) panel.rank += 2;
    }
  }
  return lay_out(std::move(blocks), 900);
}

}  // namespace plot

void write_fit_plot(const FitResult& result, const std::filesystem::path& path) { write_fit_plot(result, path, {}); }

void write_fit_plot(const FitResult& result, const std::filesystem::path& path, const PlotOptions& options) {
  write_file(path, plot::to_svg(plot::fit_figure(plot::fit_scene(result), options)));
}

void write_groups_plot(const FitMaps& maps, const Table& table, const Formula& formula, const std::vector<Axis>& axes,
                       const FitOptions& fit_options, const std::filesystem::path& path, const PlotOptions& options) {
  write_file(path,
             plot::to_svg(plot::fit_figure(plot::groups_scene(maps, table, formula, axes, fit_options), options)));
}

}  // namespace kernfit
