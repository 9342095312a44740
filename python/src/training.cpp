// `train`, `tune` and their models. Reports are the command line's JSON.
#include "mlp/model/ensemble.hpp"
#include "mlp/options/named_options.hpp"
#include "mlp/options/names.hpp"
#include "options.hpp"
#include "train_report.hpp"
#include "tune_report.hpp"

namespace kernfit::python {
namespace {

// `recipe` holds the options that a flag could set, as text.
TrainOptions train_options(const nb::dict& given) {
  const Keywords keywords(given);
  TrainOptions options{.task = keywords.choice<Task>("task", std::array{"regression", "classification"}),
                       .compute = keywords.compute()};
  std::map<std::string, std::string> recipe;
  keywords.read<std::vector<std::string>>("target", options.target)
      .read<std::vector<std::string>>("categorical", options.categorical);
  keywords.read<std::vector<std::string>>("features", options.features)
      .read<std::vector<std::string>>("drop", options.drop)
      .read("importance", options.importance);
  std::string metric;
  keywords.read("time", options.time).read("effort", options.effort).read("metric", metric);
  if (!metric.empty()) options.metric = chosen<Metric>("metric", metric, mlp::metric_names);
  options.rough_importance = true;
  keywords.read("weight", options.weight).read("group", options.group).read("class_weights", options.class_weights);
  keywords.read("nets", options.nets).read("folds", options.folds).read("recipe", recipe);
  for (const auto& [name, text] : recipe) mlp::named_option(name).set(options, text);
  return options;
}

nb::tuple train_model(const Table& table, const nb::dict& given, nb::handle on_progress) {
  TrainOptions options = train_options(given);
  Watch watch(on_progress);
  options.on_progress = [&](const TrainProgress& progress) { return watch.goes_on(progress.fraction); };
  const TrainResult result = watch.run([&] { return train(table, options); });
  return nb::make_tuple(result.model, cli::json_text(cli::training_json(result, "")), to_numpy(result.out_of_fold));
}

nb::tuple tune_model(const Table& table, const nb::dict& training, const std::vector<TuneAxis>& axes,
                     const nb::dict& given, nb::handle on_progress) {
  TuneOptions options{.training = train_options(training), .axes = axes};
  Keywords(given)
      .read("folds", options.folds)
      .read("trials", options.trials)
      .read("halving", options.halving)
      .read("checkpoint", options.checkpoint)
      .read("refit", options.train_winner);
  Watch watch(on_progress);
  options.on_progress = [&](const TuneProgress& progress) {
    return watch.goes_on(progress.is_training_winner ? 1 : progress.fraction);
  };
  const TuneResult result = watch.run([&] { return tune(table, options); });
  return nb::make_tuple(result.winner ? std::optional(result.winner->model) : std::nullopt,
                        cli::json_text(cli::tuning_json(result, "")), cli::tuning_summary(result, 10, ""),
                        to_numpy(result.winner ? result.winner->out_of_fold : std::vector<double>()));
}

std::vector<mlp::BlendPart> parts_of(const Model& model) {
  return mlp::blend_parts(mlp::all_members(mlp::ModelData::of(model)));
}

// The trend comes after the parts of the blend.
bool predict_part(const Model& model, std::size_t part, const SharedArray& rows, const SharedArray& results,
                  std::uintptr_t stream, bool is_mixed) {
  const mlp::ModelData& data = mlp::ModelData::of(model);
  const auto predict = [&](const mlp::Members& nets, bool allows_half) {
    return mlp::predict_gpu_matrix(data, nets, rows.view, results.writable(), allows_half,
                                   std::bit_cast<void*>(stream));
  };
  if (const std::vector<mlp::BlendPart> parts = parts_of(model); part < parts.size() || data.trend.empty())
    return predict(parts.at(part).members, is_mixed);
  const mlp::Member trend = mlp::trend_as_net(data.trend);
  return predict({&trend}, false);
}

}  // namespace

void bind_training(nb::module_& module) {
  using Released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Model>(module, "Model")
      .def_prop_ro("classes", &Model::classes)
      .def_prop_ro("targets", &Model::targets)
      .def_prop_ro("features", &Model::features)
      .def_prop_ro("categorical", [](const Model& model) { return model.read_options().text_columns; })
      .def("save", &Model::save, Released())
      .def(
          "predict",
          [](const Model& model, const Table& table, bool probabilities, const std::string& device, int threads,
             bool is_mixed) {
            return model
                .predict(table, {.probabilities = probabilities,
                                 .compute = {device, threads},
                                 .precision = is_mixed ? Precision::mixed : Precision::f32})
                .table;
          },
          Released())
      .def(
          "predict_doubt",
          [](const Model& model, const Table& table, std::optional<double> interval, const std::string& device,
             int threads) {
            return model.predict(table, {.spread = !interval, .compute = {device, threads}, .interval = interval})
                .table;
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), Released())
      .def("gradient",
           [](const Model& model, const Table& table, int threads) {
             return to_numpy(Watch().run([&] { return model.gradient(table, threads); }));
           })
      .def_prop_ro("shares",
                   [](const Model& model) {
                     std::vector<double> shares;
                     for (const mlp::BlendPart& part : parts_of(model)) shares.push_back(part.share);
                     if (!mlp::ModelData::of(model).trend.empty()) shares.push_back(1);
                     return shares;
                   })
      .def("predict_gpu_matrix", predict_part, Released())
      .def("__getstate__", [](const Model& model) { return to_bytes(model.to_bytes()); })
      .def("__setstate__", [](Model& model, const nb::bytes& bytes) {
        new (&model) Model(Model::from_bytes({bytes.c_str(), bytes.size()}));
      });

  nb::class_<TuneAxis>(module, "TuneAxis")
      .def(nb::new_([](std::string name, std::vector<std::string> values) {
        return TuneAxis{std::move(name), std::move(values)};
      }))
      .def_static("parse", [](const std::string& text) { return TuneAxis::parse(text); });

  module.def("train", train_model, nb::arg(), nb::arg(), nb::arg().none());
  module.def("tune", tune_model, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("load", [](const std::filesystem::path& path) {
    return std::visit([](const auto& loaded) { return nb::cast(loaded); },
                      Watch().run([&] { return load_model_or_curve(path); }));
  });
}

}  // namespace kernfit::python
