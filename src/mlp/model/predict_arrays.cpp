#include <utility>

#include "core/format.hpp"
#include "linalg/product.hpp"
#include "linalg/views.hpp"
#include "mlp/data/arrays.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/engine/gpu_predictor.hpp"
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
void predict_on_cpu(const Device& device, const Architecture& shape, const Weights& weights, const ConstView& view,
                    const View& outputs) {
  // Few enough that their sums in f64 take little memory.
  const std::int64_t chunk_rows = std::max((8 << 20) / shape.outputs(), 1);
  const arrays::Inputs<Real> inputs(view, device);
  const Rules<double> rules = arrays::plain_rules(shape.inputs());
  const int threads = useful_cpu_threads(shape, view.shape[0], device.threads);
  const auto predictor = make_cpu_predictor<Real>(shape, {{&rules, &weights}}, threads, chosen_isa());
  for (std::int64_t first = 0; first < view.shape[0]; first += chunk_rows) {
    Samples<Real> chunk{.rows = static_cast<std::size_t>(std::min(chunk_rows, view.shape[0] - first)),
                        .borrowed = inputs.borrowed()};
    chunk.borrowed.start += first * shape.inputs();
    const std::vector<double> logits = std::move(predictor->logits(chunk)[0]);
    const auto link = [&](auto* all) { link_rows<double>(shape, logits, all + first * shape.outputs()); };
    outputs.type == DType::float32 ? link(static_cast<float*>(outputs.data)) : link(static_cast<double*>(outputs.data));
  }
}

bool is_aligned(const ConstView& view) { return reinterpret_cast<std::uintptr_t>(view.data) % size_of(view.type) == 0; }

void predict_on(const Device& device, const Architecture& shape, const Weights& weights, const ConstView& inputs,
                const View& outputs, const NetPredictOptions& options) {
  const bool is_double = options.precision == Precision::f64;
  const bool is_there = device.gpu && device.gpu->index == inputs.gpu && is_aligned(inputs);
  if (inputs.gpu != on_host && !is_there) {
    Array on_host_too(outputs.type, outputs.shape);
    predict_on(device, shape, weights, Array(inputs), on_host_too, {options.precision});
    return linalg::copy_with_gpu(outputs.gpu, outputs.data, on_host_too.view().data, linalg::span_of(outputs).size());
  }
  if (!device.gpu)
    return (is_double ? predict_on_cpu<double> : predict_on_cpu<float>)(device, shape, weights, inputs, outputs);
  std::optional<Array> dense;
  if (!is_there && !linalg::is_dense(inputs)) dense.emplace(inputs);
  const auto predictor = make_gpu_predictor({shape, {{nullptr, &weights}}, {}, options.precision}, device,
                                            is_there ? options.stream : nullptr);
  arrays::check_finite(predictor->predict(dense ? std::as_const(*dense).view() : inputs, outputs, nullptr),
                       "the inputs", is_double ? DType::float64 : DType::float32);
}

}  // namespace

void predict(const Net& net, const ConstView& inputs, const View& outputs, const NetPredictOptions& options) {
  const Architecture shape = arrays::architecture_of(net);
  const std::size_t rows = arrays::rows_of(inputs, shape);
  check_prediction_type(outputs.type);
  linalg::check_view(outputs, "the outputs");
  if (outputs.shape != Shape{inputs.shape[0], shape.outputs()} || outputs.gpu != inputs.gpu ||
      !linalg::is_dense(outputs) || !is_aligned(outputs)) {
    throw OptionError(formatted("the outputs must be {}×{}, dense, aligned, and in the same memory as the inputs.",
                                rows, shape.outputs()));
  }
  if (rows == 0) return;
  if (inputs.gpu != on_host) {
    linalg::check_on_gpu(inputs.gpu, inputs.data, "the inputs");
    linalg::check_on_gpu(outputs.gpu, outputs.data, "the outputs");
  }
  const TimeEstimate estimate =
      estimate_prediction(shape, rows, options.precision == Precision::f64, thread_count(options.compute.threads));
  std::vector<std::string> notes;
  run_on_device(arrays::compute_for(inputs, options.compute), estimate, notes,
                [&](const Device& device) { predict_on(device, shape, net.weights, inputs, outputs, options); });
}

Array predict(const Net& net, const ConstView& inputs, DType type, const Compute& compute) {
  check_prediction_type(type);
  const Architecture shape = arrays::architecture_of(net);
  Array outputs(type, {static_cast<std::int64_t>(arrays::rows_of(inputs, shape)), shape.outputs()}, inputs.gpu);
  // With no stream to follow, it waits for them all.
  if (inputs.gpu != on_host) linalg::copy_with_gpu(inputs.gpu, nullptr, nullptr, 0);
  predict(net, inputs, outputs, {type == DType::float64 ? Precision::f64 : Precision::f32, compute});
  return inputs.gpu == on_host ? std::move(outputs) : Array(std::as_const(outputs).view());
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
