// From a table's rows to predictions, in chunks of bounded size.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/format.hpp"
#include "io/columns.hpp"
#include "mlp/engine.hpp"
#include "mlp/model_data.hpp"

namespace kernfit::mlp {

// What the output activations need.
template <>
struct Math<double> {
  static double of(double constant) { return constant; }
  static double select(bool test, double yes, double no) { return test ? yes : no; }
  static double ramp(double z) { return std::max(z, 0.0); }
  static double divide(double top, double bottom) { return top / bottom; }
  static double exp(double z) { return std::exp(z); }
  static double tanh(double z) { return std::tanh(z); }
  static double erf(double z) { return std::erf(z); }
};

namespace {

template <class Real>
void link_row(const ModelData& model, std::span<const Real> logits, std::span<double> outputs) {
  const Architecture& net = model.net;
  if (net.objective == Objective::logistic) {
    outputs[0] = sigmoid<double>(-logits[0]);
    outputs[1] = sigmoid<double>(logits[0]);
  } else if (net.objective == Objective::softmax) {
    const double highest = std::ranges::max(logits);
    std::ranges::transform(logits, outputs.begin(), [&](double logit) { return std::exp(logit - highest); });
    const double total = std::accumulate(outputs.begin(), outputs.end(), 0.0);
    for (double& share : outputs) share /= total;
  } else {
    for (std::size_t index = 0; index < logits.size(); ++index) {
      const double logit = logits[index];
      outputs[index] = model.encoding.targets[index].scaling.undo(
          net.objective == Objective::poisson ? std::exp(logit) : activate(net.output_activation, logit).value);
    }
  }
}

template <class Real>
void fill_outputs(Outputs& outputs, const ModelData& model, const FeatureEncoder& encoder,
                  std::span<const std::size_t> rows, const Device& device) {
  // A CPU wants a chunk to stay in its cache, and a GPU wants enough rows to fill it.
  const std::size_t chunk_numbers = device.gpu ? 8 << 20 : 1 << 20;
  const std::size_t width = model.net.outputs();
  const std::size_t chunk_rows = std::max<std::size_t>(chunk_numbers / (model.net.inputs() + width), 1024);
  const auto predictor = device.gpu ? make_gpu_predictor<Real>(model.net, model.weights, *device.gpu)
                                    : make_cpu_predictor<Real>(model.net, model.weights, device.threads, chosen_isa());
  for (std::size_t first = 0; first < rows.size(); first += chunk_rows) {
    const auto chunk = rows.subspan(first, std::min(chunk_rows, rows.size() - first));
    const std::vector<Real> logits = predictor->logits({chunk.size(), encoder.encode<Real>(chunk)});
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      link_row(model, std::span(logits).subspan(i * width, width),
               std::span(outputs.values).subspan((first + i) * outputs.columns, outputs.columns));
    }
  }
}

}  // namespace

int Outputs::likeliest_class(std::size_t index) const {
  const std::span<const double> shares = row(index);
  return static_cast<int>(std::ranges::max_element(shares) - shares.begin());
}

Outputs predict_rows(const ModelData& model, const Table& table, const RowList& rows, const Device& device,
                     std::vector<std::string>& notes) {
  const Encoding& encoding = model.encoding;
  const FeatureEncoder encoder(encoding, table, notes);
  Outputs outputs{encoding.task() == Task::regression ? encoding.targets.size() : encoding.classes.size()};
  outputs.values.resize(rows.size() * outputs.columns);
  (model.is_double ? fill_outputs<double> : fill_outputs<float>)(outputs, model, encoder, rows, device);

  const auto overflow = std::ranges::find_if_not(outputs.values, [](double value) { return std::isfinite(value); });
  if (overflow != outputs.values.end()) {
    throw InputError(formatted("{}: the prediction overflows, as this row lies far outside the training data.",
                               io::row_place(table, rows[(overflow - outputs.values.begin()) / outputs.columns])));
  }
  return outputs;
}

}  // namespace kernfit::mlp
