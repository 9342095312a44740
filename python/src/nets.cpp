// One net on plain arrays.
#include "bindings.hpp"
#include "mlp/options/names.hpp"
#include "options.hpp"

namespace kernfit::python {
namespace {

using Rows = nb::ndarray<const std::uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

constexpr std::array link_names{"identity", "exp", "logistic", "softmax"};

Net make_net(std::vector<int> sizes, const std::string& activation, const std::string& link, const Numbers& weights) {
  return {std::move(sizes), chosen<Activation>("activation", activation, mlp::activation_names),
          chosen<Link>("link", link, link_names), to_vector(weights)};
}

NetOptions net_options(const nb::dict& given) {
  const Keywords keywords(given);
  NetOptions options{.optimizer = keywords.choice<Optimizer>("optimizer", mlp::optimizer_names),
                     .precision = keywords.choice<Precision>("precision", mlp::precision_names)};
  keywords.read("momentum", options.momentum)
      .read("nesterov", options.nesterov)
      .read("square_momentum", options.square_momentum);
  keywords.read("epsilon", options.epsilon).read("l2", options.l2).read("tolerance", options.tolerance);
  keywords.read("batch", options.batch).read("shuffle", options.shuffle).read("seed", options.seed);
  keywords.read("device", options.compute.device).read("epochs", options.epochs);
  return options;
}

// It keeps the inputs alive, as they are read in place.
struct Trainer {
  SharedArray inputs;
  NetTrainer trainer;
};

Trainer make_trainer(const Net& net, const SharedArray& inputs, const SharedArray& targets,
                     const std::optional<SharedArray>& weights, const std::tuple<Rows, Rows>& split,
                     const nb::dict& given, const std::tuple<std::uint64_t, Numbers, Numbers>& moments) {
  const auto& [training, held_out] = split;
  const NetData data{inputs.view,
                     targets.view,
                     weights ? std::optional(weights->view) : std::nullopt,
                     {held_out.data(), held_out.data() + held_out.size()},
                     {training.data(), training.data() + training.size()}};
  const NetOptions options = net_options(given);
  const auto& [steps, first, second] = moments;
  const Moments start{steps, to_vector(first), to_vector(second)};
  return {inputs, Watch().run([&] { return NetTrainer(net, data, options, start); })};
}

}  // namespace

void bind_nets(nb::module_& module) {
  nb::class_<Net>(module, "Net")
      .def(nb::new_(&make_net))
      .def("predict", [](const Net& net, const SharedArray& inputs, bool is_double, const std::string& device) {
        const auto work = [&] {
          return predict(net, inputs.view, is_double ? DType::float64 : DType::float32, {device});
        };
        return SharedArray::of(Watch().run(work)).to_numpy();
      });

  nb::class_<Trainer>(module, "NetTrainer")
      .def(nb::new_(&make_trainer), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("run_epoch",
           [](Trainer& self, double rate) {
             Watch watch;
             const NetEpoch epoch =
                 watch.run([&] { return self.trainer.run_epoch(rate, [&] { return watch.goes_on(0); }); });
             return std::tuple(epoch.loss, epoch.has_converged, epoch.evaluations);
           })
      .def("weights", [](const Trainer& self) { return to_numpy(self.trainer.weights()); })
      .def("moments",
           [](const Trainer& self) {
             Moments moments = self.trainer.moments();
             return nb::make_tuple(moments.steps, to_numpy(std::move(moments.first)),
                                   to_numpy(std::move(moments.second)));
           })
      .def("predict_held_out",
           [](Trainer& self) {
             return SharedArray::of(Watch().run([&] { return self.trainer.predict_held_out(); })).to_numpy();
           })
      .def("device", [](const Trainer& self) { return self.trainer.device(); })
      .def("precision",
           [](const Trainer& self) { return mlp::name_in(mlp::precision_names, self.trainer.precision()); });
}

}  // namespace kernfit::python
