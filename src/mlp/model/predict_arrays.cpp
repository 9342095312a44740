#include "mlp/data/arrays.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/model/predict_in_place.hpp"
#include "mlp/net/link.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace {

using namespace mlp;

void check_prediction_type(DType type) {
  if (type != DType::float32 && type != DType::float64) throw OptionError("a net predicts in float32 or float64.");
}

template <class Real>
Array predict_on(const Device& device, const Architecture& shape, const Weights& weights, const ConstView& view) {
  // Few enough that their sums in f64 take little memory.
  const std::int64_t chunk_rows = std::max((8 << 20) / shape.outputs(), 1);
  Array outputs(dtype_of<Real>, {view.shape[0], shape.outputs()});
  if (view.shape[0] == 0) return outputs;
  const arrays::Inputs<Real> inputs(view, device);
  const Rules<double> rules = arrays::plain_rules(shape.inputs());
  const std::vector<TrainedNet> nets{{&rules, &weights}};
  const int threads = useful_cpu_threads(shape, view.shape[0], device.threads);
  const auto predictor = device.gpu ? make_gpu_predictor<Real>(shape, nets, *device.gpu)
                                    : make_cpu_predictor<Real>(shape, nets, threads, chosen_isa());
  for (std::int64_t first = 0; first < view.shape[0]; first += chunk_rows) {
    Samples<Real> chunk{.rows = static_cast<std::size_t>(std::min(chunk_rows, view.shape[0] - first)),
                        .borrowed = inputs.borrowed()};
    chunk.borrowed.start += first * shape.inputs();
    link_rows<double>(shape, predictor->logits(chunk)[0],
                      static_cast<Real*>(outputs.view().data) + first * shape.outputs());
  }
  return outputs;
}

}  // namespace

Array predict(const Net& net, const ConstView& inputs, DType type, const Compute& compute) {
  check_prediction_type(type);
  const Architecture shape = arrays::architecture_of(net);
  const TimeEstimate estimate =
      estimate_prediction(shape, arrays::rows_of(inputs, shape), type == DType::float64, thread_count(compute.threads));
  std::vector<std::string> notes;
  return run_on_device(arrays::compute_for(inputs, compute), estimate, notes, [&](const Device& device) {
    return (type == DType::float32 ? predict_on<float> : predict_on<double>)(device, shape, net.weights, inputs);
  });
}

Array predict_sparse(const Net& net, const SparseView& inputs, DType type, int threads) {
  check_prediction_type(type);
  const Architecture shape = arrays::architecture_of(net);
  const auto predict_as = [&]<class Real>(const arrays::SparseRows<Real>& rows) {
    return mlp::predict_sparse(shape, net.weights, rows, nullptr, thread_count(threads));
  };
  return type == DType::float32 ? predict_as(arrays::SparseRows<float>(inputs, shape))
                                : predict_as(arrays::SparseRows<double>(inputs, shape));
}

}  // namespace kernfit
