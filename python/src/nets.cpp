// One net on plain arrays.
#include <nanobind/stl/variant.h>

#include "bindings.hpp"
#include "mlp/data/arrays.hpp"
#include "mlp/model/predict_in_place.hpp"
#include "mlp/options/names.hpp"
#include "options.hpp"

namespace kernfit::python {
namespace {

using Rows = nb::ndarray<const std::uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
// A CSR matrix's values, columns, row starts and width.
using SparseArrays = std::tuple<SharedArray, SharedArray, SharedArray, std::int64_t>;
using NetInputs = std::variant<SharedArray, SparseArrays>;
// The inputs, the targets, the rows' weights, the training rows and the held-out ones.
using NetExamples = std::tuple<NetInputs, SharedArray, std::optional<SharedArray>, Rows, Rows>;

constexpr std::array link_names{"identity", "exp", "logistic", "softmax"};

SparseView sparse_view(const SparseArrays& arrays) {
  const auto& [values, columns, row_starts, width] = arrays;
  return {values.view, columns.view, row_starts.view, width};
}

Net make_net(std::vector<int> sizes, const std::string& activation, const std::string& link, const Numbers& weights) {
  return {std::move(sizes), chosen<Activation>("activation", activation, mlp::activation_names),
          chosen<Link>("link", link, link_names), to_vector(weights)};
}

template <class Real, std::size_t Dimensions>
using LayerArrays = std::vector<nb::ndarray<const Real, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>>;

// The last layer takes `link` after `output_activation`.
template <class Real>
nb::object predict_from_layers(const LayerArrays<Real, 2>& weights, const LayerArrays<Real, 1>& biases,
                               const std::string& activation, const std::string& output_activation,
                               const std::string& link, const NetInputs& inputs) {
  const auto size = [](std::size_t length) { return static_cast<int>(std::min<std::size_t>(length, INT_MAX)); };
  Net net{
      {}, chosen<Activation>("activation", activation, mlp::activation_names), chosen<Link>("link", link, link_names)};
  mlp::BorrowedLayers<Real> layers;
  for (std::size_t at = 0; at < weights.size(); ++at) {
    if (at == 0) net.sizes.push_back(size(weights[0].shape(0)));
    if (biases.size() != weights.size() || biases[at].size() != weights[at].shape(1) ||
        size(weights[at].shape(0)) != net.sizes[at]) {
      throw OptionError("the shapes of the weights and biases do not make a net.");
    }
    net.sizes.push_back(size(biases[at].size()));
    layers.push_back({net.sizes[at], net.sizes[at + 1], weights[at].data(), biases[at].data()});
  }
  mlp::Architecture shape = mlp::arrays::architecture_of(net, false);
  shape.output_activation = chosen<Activation>("activation", output_activation, mlp::activation_names);
  const auto work = [&] {
    const auto* const dense = std::get_if<SharedArray>(&inputs);
    return dense != nullptr
               ? mlp::predict_in_place(shape, layers, dense->view, thread_count(0))
               : mlp::predict_in_place(shape, layers, sparse_view(std::get<SparseArrays>(inputs)), thread_count(0));
  };
  return SharedArray::of(Watch().run(work)).to_numpy();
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

NetData net_data(const NetExamples& examples) {
  const auto& [inputs, targets, weights, training, held_out] = examples;
  NetData data;
  if (const auto* const dense = std::get_if<SharedArray>(&inputs)) data.inputs = dense->view;
  if (const auto* const sparse = std::get_if<SparseArrays>(&inputs)) data.sparse_inputs = sparse_view(*sparse);
  data.targets = targets.view;
  if (weights) data.weights = weights->view;
  data.training_rows.assign(training.data(), training.data() + training.size());
  data.held_out_rows.assign(held_out.data(), held_out.data() + held_out.size());
  return data;
}

// It keeps the inputs alive, as they are read in place.
struct Trainer {
  std::optional<NetInputs> inputs;
  NetTrainer trainer;

  void release_data() {
    trainer.release_data();
    inputs.reset();
  }
};

Trainer make_trainer(const Net& net, const NetExamples& examples, const nb::dict& given,
                     const std::tuple<std::uint64_t, Numbers, Numbers>& moments) {
  const NetData data = net_data(examples);
  const NetOptions options = net_options(given);
  const auto& [steps, first, second] = moments;
  const Moments start{steps, to_vector(first), to_vector(second)};
  NetTrainer trainer = Watch().run([&] { return NetTrainer(net, data, options, start); });
  return {std::get<NetInputs>(examples), std::move(trainer)};
}

void resume_trainer(Trainer& self, const Net& net, const NetExamples& examples, const nb::dict& given) {
  const NetData data = net_data(examples);
  const NetOptions options = net_options(given);
  self.release_data();
  self.inputs = std::get<NetInputs>(examples);
  const nb::gil_scoped_release released;
  self.trainer.resume(net, data, options);
}

}  // namespace

void bind_nets(nb::module_& module) {
  nb::class_<Net>(module, "Net")
      .def(nb::new_(&make_net))
      .def(
          "predict",
          [](const Net& net, const SharedArray& inputs, const SharedArray& outputs, const std::string& precision,
             const std::string& device, std::uintptr_t stream) {
            predict(net, inputs.view, outputs.writable(),
                    {chosen<Precision>("precision", precision, mlp::precision_names),
                     {device},
                     std::bit_cast<void*>(stream)});
          },
          nb::call_guard<nb::gil_scoped_release>());
  module.def("predict_in_place", predict_from_layers<float>).def("predict_in_place", predict_from_layers<double>);

  nb::class_<Trainer>(module, "NetTrainer")
      .def(nb::new_(&make_trainer))
      .def("resume", resume_trainer)
      .def("release_data", &Trainer::release_data)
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
