// Fits of one curve and of many, and grids. Reports are the command line's JSON.
#include "compare_report.hpp"
#include "fit/many/maps.hpp"
#include "fit/problem/fit_options.hpp"
#include "fit_report.hpp"
#include "options.hpp"
#include "posterior_report.hpp"

namespace kernfit::python {

FitOptions fit_options(const nb::dict& given, Watch& watch) {
  const Keywords keywords(given);
  FitOptions options{.loss = keywords.choice<FitLoss>("loss", fitting::loss_names),
                     .precision = keywords.choice<Precision>("precision", std::array{"auto", "f32", "f64"}),
                     .compute = keywords.compute(),
                     .on_progress = [&](const FitProgress& progress) { return watch.goes_on(progress.fraction); }};
  keywords.read("sigma", options.sigma).read("relative_sigma", options.relative_sigma).read("where", options.where);
  keywords.read("huber_delta", options.huber_delta).read("top", options.top).read("prune", options.prune);
  keywords.read("polish", options.polish).read("start", options.start).read("profile", options.profile);
  keywords.read("confidence", options.confidence)
      .read("cost_curves", options.cost_curves)
      .read("checkpoint", options.checkpoint);
  std::optional<Numbers> covariance;
  keywords.read("sigmas", options.sigmas)
      .read("covariance", covariance)
      .read("trials", options.trials)
      .read("share", options.share)
      .read("series", options.series);
  if (covariance) options.covariance = to_vector(*covariance);
  bool samples = false;
  PosteriorOptions posterior;
  keywords.read("posterior", samples)
      .read("priors", posterior.priors)
      .read("ess", posterior.ess)
      .read("seed", posterior.seed);
  if (samples) options.posterior = std::move(posterior);
  return options;
}

namespace {

using Axes = std::vector<Axis>;
using Released = nb::call_guard<nb::gil_scoped_release>;

nb::tuple fit_curve(const std::string& formula, const Table& table, const Axes& axes, const nb::dict& given,
                    nb::handle on_progress) {
  Watch watch(on_progress);
  const FitOptions options = fit_options(given, watch);
  FitResult result = watch.run([&] { return fit(table, Formula(formula), axes, options); });
  const std::string report = cli::json_text(cli::fit_json(result, options));
  const std::string summary = cli::fit_summary(result, options);
  return nb::make_tuple(std::move(result), report, summary);
}

FitMaps fit_many(const std::string& formula, const Table& table, const Axes& axes, const nb::dict& given,
                 nb::handle on_progress) {
  Watch watch(on_progress);
  const FitOptions options = fit_options(given, watch);
  std::optional<SharedArray> curves;
  std::optional<SharedArray> sigmas;
  std::optional<SharedArray> mask;
  std::string by;
  Keywords(given).read("curves", curves).read("sigma_stack", sigmas).read("mask", mask).read("by", by);
  const auto view_if = [](const std::optional<SharedArray>& array) {
    return array ? std::optional(array->view) : std::nullopt;
  };
  return watch.run([&] {
    if (!curves) return fit_groups(table, by, Formula(formula), axes, options);
    return StackFitter(table, Formula(formula), axes, options).fit({curves->view, view_if(sigmas), view_if(mask)});
  });
}

nb::tuple compare_fits(const std::vector<Curve>& fits, const std::vector<std::string>& names) {
  const Comparison comparison = compare(fits, names);
  return nb::make_tuple(cli::json_text(cli::comparison_json(comparison, fits, names)),
                        cli::comparison_summary(comparison, names));
}

std::vector<std::string> names_in(const std::vector<FitMaps::Parameter>& maps) {
  std::vector<std::string> names(maps.size());
  std::ranges::transform(maps, names.begin(), &FitMaps::Parameter::name);
  return names;
}

// Each value's, one chain after another.
nb::dict draws_of(const FitResult& result) {
  nb::dict draws;
  for (std::size_t at = 0; result.posterior && result.posterior->draws > 0 && at < result.posterior->values.size();
       ++at)
    draws[result.posterior->values[at].name.c_str()] = to_numpy(result.posterior->values[at].draws);
  return draws;
}

// By the names that a .npz of them would have.
std::vector<std::tuple<std::string, SharedArray>> arrays_of(const FitMaps& maps) {
  std::vector<std::tuple<std::string, SharedArray>> arrays;
  for (const auto& [name, view] : fitting::many::named_maps(maps))
    arrays.emplace_back(name, SharedArray{view, maps.memory});
  return arrays;
}

std::optional<Table> grid_rows(const Axes& axes, const Table* data, const nb::dict& given, nb::handle on_progress) {
  GridRows rows{.data = data};
  std::optional<std::string> model;
  std::filesystem::path path;
  Keywords(given).read("first", rows.from).read("count", rows.count).read("model", model).read("path", path);
  if (model) rows.model = Formula(*model);
  Watch watch(on_progress);
  return watch.run([&]() -> std::optional<Table> {
    if (path.empty()) return grid_table(Grid(axes), rows);
    write_grid(Grid(axes), rows, path, [&](double fraction) { return watch.goes_on(fraction); });
    return std::nullopt;
  });
}

}  // namespace

void bind_fitting(nb::module_& module) {
  nb::class_<Axis>(module, "Axis")
      .def(nb::new_([](std::string name, double low, double high, std::uint64_t count, bool log) {
        return Axis{std::move(name), low, high, count, log};
      }))
      .def_static("listing",
                  [](std::string name, const Numbers& values) {
                    return Axis{.name = std::move(name), .values = to_vector(values)};
                  })
      .def_static("parse", [](const std::string& text) { return Axis::parse(text); });

  nb::class_<Curve>(module, "Curve")
      .def_prop_ro("formula", [](const Curve& curve) { return curve.formula().text(); })
      .def("save", &Curve::save, Released())
      .def(
          "predict",
          [](const Curve& curve, const Table& table, double level, bool is_interval) {
            return curve.predict(table,
                                 {.confidence = level, .interval = is_interval ? std::optional(level) : std::nullopt});
          },
          Released())
      .def("__getstate__", [](const Curve& curve) { return to_bytes(curve.to_bytes()); })
      .def("__setstate__", [](Curve& curve, const nb::bytes& bytes) {
        new (&curve) Curve(Curve::from_bytes({bytes.c_str(), bytes.size()}));
      });

  nb::class_<FitResult>(module, "Fit")
      .def_prop_ro("curve", [](const FitResult& result) { return result.curve; })
      .def_ro("residuals", &FitResult::residuals)
      .def("draws", draws_of);

  nb::class_<FitMaps>(module, "Maps")
      .def_ro("notes", &FitMaps::notes)
      .def_ro("device", &FitMaps::device)
      .def("arrays", arrays_of)
      .def_prop_ro("derived", [](const FitMaps& maps) { return names_in(maps.derived); })
      .def_prop_ro("shared", [](const FitMaps& maps) { return cli::json_text(cli::values_json(maps.shared, false)); })
      .def_prop_ro("shared_posterior",
                   [](const FitMaps& maps) { return cli::json_text(cli::posterior_json(maps.shared_posterior)); })
      .def("groups",
           [](const FitMaps& maps) { return maps.groups ? std::optional(Table{{*maps.groups}}) : std::nullopt; });

  std::vector<std::string> statuses;
  for (int code = 0; code <= static_cast<int>(CurveStatus::improper); ++code)
    statuses.emplace_back(name_of(static_cast<CurveStatus>(code)));
  module.attr("curve_statuses") = statuses;
  module.def("fit", fit_curve, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("fit_many", fit_many, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("compare", compare_fits);
  module.def("index_columns", [](const std::string& formula) { return Formula(formula).index_columns(); });
  module.def("grid", grid_rows, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none());
}

}  // namespace kernfit::python
