// Scenes and figures as dicts, lists and NumPy arrays, which pickle and which matplotlib draws.
#include "bindings.hpp"
#include "options.hpp"
#include "plot/maps_plot.hpp"
#include "plot/scene.hpp"
#include "plot/svg_figure.hpp"

namespace kernfit::python {
namespace {

// Pickles hold a scene under these keys, so a key may be added but not renamed.
// clang-format off
void fields(plot::Tick& own, auto visit) { visit("value", own.value, "label", own.label); }
void fields(plot::Marker& own, auto visit) { visit("x", own.x, "label", own.label); }
void fields(plot::Block& own, auto visit) { visit("heading", own.heading, "rows", own.rows); }
void fields(plot::Heading& own, auto visit) { visit("text", own.text, "left", own.left, "baseline", own.baseline); }
void fields(plot::Term& own, auto visit) { visit("name", own.name, "is_constant", own.is_constant, "values", own.values); }
void fields(plot::Frame& own, auto visit) {
  visit("left", own.left, "top", own.top, "width", own.width, "height", own.height);
}
void fields(plot::Scale& own, auto visit) {
  visit("label", own.label, "low", own.low, "high", own.high, "is_log", own.is_log, "linear_below", own.linear_below,
        "is_date", own.is_date, "is_whole", own.is_whole, "names", own.names, "is_labelled", own.is_labelled,
        "is_slanted", own.is_slanted);
}
void fields(plot::Layer& own, auto visit) {
  visit("name", own.name, "style", own.style, "colour", own.colour, "x", own.x, "y", own.y, "lower", own.lower,
        "upper", own.upper, "x_error", own.x_error);
}
void fields(plot::Picture& own, auto visit) {
  visit("values", own.values, "columns", own.columns, "colours", own.colours, "scale", own.scale, "key", own.key);
}
void fields(plot::Panel& own, auto visit) {
  visit("title", own.title, "x", own.x, "y", own.y, "layers", own.layers, "markers", own.markers,
        "picture", own.picture, "area", own.area, "rank", own.rank);
}
void fields(plot::Figure& own, auto visit) {
  visit("width", own.width, "height", own.height, "headings", own.headings, "panels", own.panels);
}
void fields(plot::Trace& own, auto visit) {
  visit("series", own.series, "x", own.x, "y", own.y, "residuals", own.residuals, "lower", own.lower,
        "upper", own.upper, "x_error", own.x_error, "curve_x", own.curve_x, "curve", own.curve,
        "band_lower", own.band_lower, "band_upper", own.band_upper, "terms", own.terms);
}
void fields(plot::Response& own, auto visit) {
  visit("name", own.name, "x_name", own.x_name, "is_x_date", own.is_x_date, "is_standardised", own.is_standardised,
        "log_x", own.log_x, "log_y", own.log_y, "traces", own.traces);
}
void fields(plot::Scene& own, auto visit) {
  visit("caption", own.caption, "is_posterior", own.is_posterior, "responses", own.responses, "extras", own.extras);
}
// clang-format on

constexpr std::array style_names{"line", "thin", "dashed", "dots", "band"};

// Calls `visit(key, member)` for each of a struct's.
template <class Struct, class Visit>
void for_each_field(Struct& own, const Visit& visit) {
  const auto step = [&](const auto& next, const char* key, auto& member, auto&&... rest) {
    visit(key, member);
    if constexpr (sizeof...(rest) > 0) next(next, rest...);
  };
  fields(own, [&](auto&&... all) { step(step, all...); });
}

// It takes the value's numbers.
template <class Value>
nb::object to_plain(Value& value) {
  if constexpr (std::is_same_v<Value, plot::Numbers>) {
    return to_numpy(std::move(value));
  } else if constexpr (std::is_same_v<Value, plot::Style>) {
    return nb::str(style_names.at(static_cast<std::size_t>(value)));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return nb::steal(PyUnicode_DecodeUTF8(value.data(), std::ssize(value), "replace"));
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return nb::cast(value);
  } else if constexpr (std::ranges::range<Value>) {
    nb::list list;
    for (auto& item : value) list.append(to_plain(item));
    return list;
  } else {
    nb::dict dict;
    for_each_field(value, [&](const char* key, auto& member) { dict[key] = to_plain(member); });
    return dict;
  }
}

// A member without a key keeps its default.
template <class Value>
void from_plain(nb::handle plain, Value& value) {
  if constexpr (std::is_same_v<Value, plot::Numbers>) {
    value = to_vector(nb::cast<Numbers>(plain));
  } else if constexpr (std::is_same_v<Value, plot::Style>) {
    value = chosen<plot::Style>("style", nb::cast<std::string>(plain), style_names);
  } else if constexpr (std::is_same_v<Value, std::string> || std::is_arithmetic_v<Value>) {
    value = nb::cast<Value>(plain);
  } else if constexpr (std::ranges::range<Value>) {
    for (const nb::handle item : plain) from_plain(item, value.emplace_back());
  } else {
    const auto dict = nb::cast<nb::dict>(plain);
    for_each_field(value, [&](const char* key, auto& member) {
      if (dict.contains(key)) from_plain(dict[key], member);
    });
  }
}

PlotOptions plot_options(const nb::dict& given) {
  PlotOptions options;
  Keywords(given).read("log_x", options.log_x).read("log_y", options.log_y).read("panels", options.panels);
  return options;
}

// The SVG and the description.
template <class Make>
nb::tuple drawn(const Make& make) {
  std::string svg;
  plot::Figure figure = Watch().run([&] {
    plot::Figure own = make();
    svg = plot::to_svg(own);
    return own;
  });
  return nb::make_tuple(svg, to_plain(figure));
}

nb::tuple draw_scene(const nb::dict& plain, const nb::dict& given) {
  plot::Scene scene;
  from_plain(plain, scene);
  const PlotOptions options = plot_options(given);
  return drawn([&] { return plot::fit_figure(scene, options); });
}

nb::tuple draw_maps(const std::map<std::string, SharedArray>& arrays, const std::vector<std::string>& order,
                    const nb::dict& given) {
  plot::MapSet set;
  std::optional<std::vector<std::string>> groups;
  Keywords(given).read("shared", set.shared).read("only", set.only).read("groups", groups).read("spacing", set.spacing);
  if (groups) set.groups = Column::of_text("group", *groups);
  for (const std::string& name : order) set.maps.emplace_back(name, arrays.at(name).view);
  const PlotOptions options = plot_options(given);
  return drawn([&] { return plot::maps_figure(set, options); });
}

nb::object scene_of_fit(const FitResult& result) {
  plot::Scene scene = Watch().run([&] { return plot::fit_scene(result); });
  return to_plain(scene);
}

nb::object scene_of_groups(const FitMaps& maps, const std::string& formula, const Table& table,
                           const std::vector<Axis>& axes, const nb::dict& given) {
  Watch watch;
  const FitOptions options = fit_options(given, watch);
  plot::Scene scene = watch.run([&] { return plot::groups_scene(maps, table, Formula(formula), axes, options); });
  return to_plain(scene);
}

}  // namespace

void bind_plotting(nb::module_& module) {
  module.attr("palette") = std::vector<std::string>(plot::palette.begin(), plot::palette.end());
  module.def("fit_scene", scene_of_fit);
  module.def("groups_scene", scene_of_groups);
  module.def("draw_scene", draw_scene);
  module.def("draw_maps", draw_maps);
}

}  // namespace kernfit::python
