#include "plot/maps_plot.hpp"

#include <algorithm>

#include "core/atomic_file.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "fit/many/maps.hpp"
#include "io/image/geometry.hpp"
#include "linalg/views.hpp"
#include "plot/layout.hpp"
#include "plot/scale.hpp"
#include "plot/slices.hpp"
#include "plot/svg_figure.hpp"
#include "plot/ticks.hpp"

namespace kernfit {
namespace plot {
namespace {

using NamedMap = std::pair<std::string, ConstView>;

// From dark purple through teal to yellow, always growing lighter, so that it reads the same in grey.
constexpr std::array number_colours{"#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"};
constexpr std::array status_colours{"#d6eaf8", "#0072b2", "#e69f00", "#d55e00", "#cc79a7", "#009e73", "#f0e442",
                                    "#000000", "#78461e", "#c8c8c8", "#6e6e6e", "#8822c8", "#56b4e9", "#a50f15"};
static_assert(status_colours.size() == static_cast<std::size_t>(CurveStatus::improper) + 1);

// Of value_a, "value" and "a".
std::string kind_of(const std::string& name) { return name.substr(0, name.find('_')); }
std::string parameter_of(const std::string& name) {
  return name.substr(std::min(kind_of(name).size() + 1, name.size()));
}

const ConstView* find_map(const MapSet& set, const std::string& name) {
  const auto found = std::ranges::find(set.maps, name, &NamedMap::first);
  return found == set.maps.end() ? nullptr : &found->second;
}

// The iterations say nothing of the scene, and nor does a shared value. Of a posterior, its median and spread will do.
// Along a line, errors are bars.
std::vector<NamedMap> maps_to_draw(const MapSet& set, bool is_line) {
  std::vector<std::string> names;
  std::vector<NamedMap> drawn;
  for (const auto& [name, map] : set.maps) {
    const std::string kind = kind_of(name);
    const bool is_usual = kind == "value" || kind == "q50" || kind == "cost" || kind == "status" ||
                          (!is_line && (kind == "stderr" || kind == "sd"));
    if (set.only.empty() ? is_usual && std::ranges::count(set.shared, parameter_of(name)) == 0
                         : name == (find_map(set, set.only) == nullptr ? "value_" + set.only : set.only))
      drawn.emplace_back(name, map);
    names.push_back(name);
  }
  require<OptionError>(!drawn.empty(), "there is no map {}. The maps are {}.", in_quotes(set.only),
                       joined(names, ", "));
  return drawn;
}

// Without the outer hundredths, as a few wild pixels would take all the colours.
Numbers usual_values(Numbers values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  const std::ptrdiff_t tail = std::ssize(values) / 100;
  return {values.begin() + tail, values.end() - tail};
}

bool calls_for_log(const Numbers& usual) { return !usual.empty() && usual[0] > 0 && crowds_near_zero(usual, 50, 0.12); }

// The pictures get one scale or key, which the last one shows.
void add_colours(std::vector<Panel>& panels, const std::string& name, std::optional<bool> is_log) {
  Numbers all;
  for (const Panel& panel : panels) all.insert(all.end(), panel.picture.values.begin(), panel.picture.values.end());
  Picture shared{.colours = {number_colours.begin(), number_colours.end()}, .scale = Scale{.label = name}};
  if (name == "status") {
    shared.colours.assign(status_colours.begin(), status_colours.end());
    shared.scale.high = status_colours.size() - 1;
    for (std::size_t code = 0; code < status_colours.size(); ++code) {
      if (std::ranges::count(all, static_cast<double>(code)) > 0)
        shared.key.push_back({static_cast<double>(code), std::string(name_of(static_cast<CurveStatus>(code)))});
    }
  } else {
    const Numbers usual = usual_values(std::move(all));
    shared.scale.is_log = is_log.value_or(calls_for_log(usual));
    span_values(shared.scale, usual);
  }
  for (Panel& panel : panels) {
    panel.picture.colours = shared.colours;
    panel.picture.key = shared.key;
    panel.picture.scale = shared.scale;
    panel.picture.scale.is_labelled = &panel == &panels.back();
  }
}

Scale index_scale(std::size_t count, bool is_downward = false) {
  const double end = static_cast<double>(count) - 0.5;
  return {.low = is_downward ? end : -0.5, .high = is_downward ? -0.5 : end, .is_whole = true};
}

Block image_block(const std::vector<NamedMap>& maps, const ConstView& status, const Numbers& spacing,
                  std::optional<bool> is_log) {
  const std::vector<Slice> slices = middle_slices(status);
  const double side = slices.size() == 1 ? 310 : 220;
  const auto has_size = [&](std::size_t axis) { return axis < spacing.size() && std::isnormal(spacing[axis]); };
  const bool is_to_scale = std::ranges::all_of(
      slices, [&](const Slice& slice) { return has_size(slice.row_axis) && has_size(slice.column_axis); });
  const auto length = [&](std::size_t axis) {
    return static_cast<double>(status.shape[axis]) * (is_to_scale ? std::abs(spacing[axis]) : 1);
  };
  double longest = 0;
  for (const Slice& slice : slices) longest = std::max({longest, length(slice.row_axis), length(slice.column_axis)});
  // Pixels keep their shape, unless the image is a thin strip.
  const auto extent = [&](std::size_t axis) { return std::round(side * std::max(length(axis) / longest, 0.4)); };
  std::vector<Panel> all;
  for (const auto& [name, map] : maps) {
    std::vector<Panel> panels;
    panels.reserve(slices.size());
    for (const Slice& slice : slices) {
      panels.push_back({.title = (panels.empty() ? name : "") + slice.name,
                        .x = index_scale(slice.columns),
                        .y = index_scale(slice.rows, true),
                        .picture = slice.read(map),
                        .area = {.width = extent(slice.column_axis), .height = extent(slice.row_axis)}});
    }
    add_colours(panels, name, is_log);
    std::ranges::move(panels, std::back_inserter(all));
  }
  return in_rows(std::move(all), slices.size() == 1 ? 2 : 3);
}

Numbers entries_of(const ConstView& map) {
  Numbers values(linalg::element_count(map.shape));
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = fitting::many::entry_of(map, at);
  return values;
}

// A value with its standard error, or a median with its 90% interval.
void add_intervals(const MapSet& set, const std::string& name, Layer& dots) {
  const std::string parameter = parameter_of(name);
  const ConstView* error = kind_of(name) == "value" ? find_map(set, "stderr_" + parameter) : nullptr;
  const ConstView* lower = kind_of(name) == "q50" ? find_map(set, "q05_" + parameter) : nullptr;
  const ConstView* upper = find_map(set, "q95_" + parameter);
  if (lower != nullptr && upper != nullptr) {
    dots.lower = entries_of(*lower);
    dots.upper = entries_of(*upper);
  }
  for (std::size_t at = 0; error != nullptr && at < dots.y.size(); ++at) {
    dots.lower.push_back(dots.y[at] - fitting::many::entry_of(*error, at));
    dots.upper.push_back(dots.y[at] + fitting::many::entry_of(*error, at));
  }
}

Panel line_panel(const MapSet& set, const NamedMap& map, std::optional<bool> is_log) {
  constexpr std::size_t most_bars = 400;
  Layer dots{.style = Style::dots, .y = entries_of(map.second)};
  const std::size_t count = dots.y.size();
  Panel panel{.title = map.first,
              .x = set.groups ? named_scale(set.groups->name, set.groups->labels) : index_scale(count),
              .area = {.height = 150}};
  if (!set.groups) panel.x.label = "curve";
  panel.x.low -= 0.02 * static_cast<double>(count);
  panel.x.high += 0.02 * static_cast<double>(count);
  for (std::size_t at = 0; at < count; ++at) dots.x.push_back(static_cast<double>(at));
  if (map.first == "status") {
    // A row for each status that occurs, so that one failure among thousands shows.
    std::vector<std::string> names;
    for (double& code : dots.y) {
      const std::string_view name = name_of(static_cast<CurveStatus>(code));
      if (std::ranges::count(names, name) == 0) names.emplace_back(name);
      code = static_cast<double>(std::ranges::find(names, name) - names.begin());
    }
    panel.y = named_scale("", names);
  } else {
    if (count <= most_bars) add_intervals(set, map.first, dots);
    panel.y.is_log = is_log.value_or(calls_for_log(usual_values(dots.y)));
    span_y(panel.y, {&dots, 1});
  }
  panel.layers.push_back(std::move(dots));
  return panel;
}

}  // namespace

MapSet map_set(const FitMaps& maps, std::vector<Array>& copies) {
  MapSet set{.maps = fitting::many::named_maps(maps, copies), .groups = maps.groups};
  if (maps.geometry) set.spacing = maps.geometry->spacing;
  for (const FittedParameter& own : maps.shared) set.shared.push_back(own.name);
  for (const PosteriorValue& own : maps.shared_posterior) set.shared.push_back(own.name);
  return set;
}

void check_maps_options(const PlotOptions& options) {
  require<OptionError>(!options.log_x.value_or(false),
                       "--log-x is for curves, and maps lie along their indices. For their values, give --log-y.");
  require<OptionError>(options.panels.value_or(true), "maps cannot be overlaid: each has a panel of its own.");
}

std::vector<Block> map_blocks(const MapSet& set, std::optional<bool> is_log) {
  const ConstView& status = *find_map(set, "status");
  require<InputError>(linalg::element_count(status.shape) > 0, "there is no curve to draw: the maps' shape is {}.",
                      linalg::shape_text(status.shape));
  if (status.shape.size() > 1) return {image_block(maps_to_draw(set, false), status, set.spacing, is_log)};
  std::vector<Panel> panels;
  for (const NamedMap& map : maps_to_draw(set, true)) {
    const auto is_converged = [](double code) { return code == 0; };
    if (map.first != "status" || !set.only.empty() || !std::ranges::all_of(entries_of(status), is_converged))
      panels.push_back(line_panel(set, map, is_log));
  }
  return {in_rows(std::move(panels), 2, set.groups ? "Results by " + in_quotes(set.groups->name) : "Results by curve")};
}

Figure maps_figure(const MapSet& set, const PlotOptions& options) {
  check_maps_options(options);
  const bool is_line = find_map(set, "status")->shape.size() <= 1;
  return lay_out(map_blocks(set, options.log_y), is_line ? 900 : 0);
}

}  // namespace plot

void write_maps_plot(const FitMaps& maps, const std::filesystem::path& path) { write_maps_plot(maps, path, {}); }

void write_maps_plot(const FitMaps& maps, const std::filesystem::path& path, const PlotOptions& options) {
  std::vector<Array> copies;
  write_file(path, plot::to_svg(plot::maps_figure(plot::map_set(maps, copies), options)));
}

}  // namespace kernfit
