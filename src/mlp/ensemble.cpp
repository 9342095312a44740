#include "mlp/ensemble.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "io/columns.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

// Of entry `at` of the nets' outputs, in units of its largest deviation so that no square overflows.
double spread_among(const std::vector<Outputs>& nets, std::size_t at, double mean) {
  double unit = 0;
  for (const Outputs& net : nets) unit = std::max(unit, std::abs(net.values[at] - mean));
  if (unit == 0) return 0;
  double squares = 0;
  for (const Outputs& net : nets) squares += std::pow((net.values[at] - mean) / unit, 2);
  return unit * std::sqrt(squares / static_cast<double>(nets.size() - 1));
}

template <class Real>
Outputs predict_in_chunks(const ModelData& model, const Members& members, const Question& question,
                          const Device& device) {
  // A CPU wants a chunk to stay in its cache, and a GPU wants enough rows to fill it.
  const std::size_t chunk_numbers = device.gpu ? 8 << 20 : 1 << 20;
  const std::size_t row_numbers = model.encoding.features.size() + members.size() * model.net.outputs();
  const std::size_t chunk_rows = std::max<std::size_t>(chunk_numbers / row_numbers, 256);
  const Ensemble<Real> ensemble(model, members, device);
  Outputs outputs = link_logits(model.net, members[0]->coding, {});
  outputs.values.reserve(question.rows.size() * outputs.columns);
  for (std::size_t first = 0; first < question.rows.size(); first += chunk_rows) {
    const auto chunk = question.rows.subspan(first, std::min(chunk_rows, question.rows.size() - first));
    outputs.append(ensemble.outputs(question.features.encode<Real>(chunk, 0, device.threads), question.with_spreads));
  }
  return outputs;
}

}  // namespace

Members all_members(const ModelData& model) {
  Members members(model.members.size());
  std::ranges::transform(model.members, members.begin(), [](const Member& member) { return &member; });
  return members;
}

template <class Real>
Ensemble<Real>::Ensemble(const ModelData& model, Members members, const Device& device)
    : model_(model), members_(std::move(members)), threads_(device.threads) {
  std::vector<TrainedNet> nets(members_.size());
  std::ranges::transform(members_, nets.begin(),
                         [](const Member* member) { return TrainedNet{&member->coding.inputs, &member->weights}; });
  predictor_ = device.gpu ? make_gpu_predictor<Real>(model.net, nets, *device.gpu)
                          : make_cpu_predictor<Real>(model.net, nets, device.threads, chosen_isa());
}

template <class Real>
Outputs Ensemble<Real>::outputs(const Samples<Real>& samples, bool with_spreads) const {
  const std::vector<std::vector<double>> logits = predictor_->logits(samples);
  std::vector<Outputs> nets(members_.size());
  parallel_for(threads_, nets.size(),
               [&](std::size_t net, int) { nets[net] = link_logits(model_.net, members_[net]->coding, logits[net]); });
  Outputs mean{nets[0].columns, std::vector<double>(nets[0].values.size())};
  for (const Outputs& net : nets) {
    for (std::size_t at = 0; at < mean.values.size(); ++at)
      mean.values[at] += net.values[at] / static_cast<double>(nets.size());
  }
  mean.spreads.resize(with_spreads ? mean.values.size() : 0);
  for (std::size_t at = 0; at < mean.spreads.size(); ++at) mean.spreads[at] = spread_among(nets, at, mean.values[at]);
  return mean;
}

template class Ensemble<float>;
template class Ensemble<double>;

Outputs predict_rows(const ModelData& model, const Members& members, const Question& question, const Device& device) {
  Outputs outputs =
      (model.is_double ? predict_in_chunks<double> : predict_in_chunks<float>)(model, members, question, device);
  const auto overflow = std::ranges::find_if_not(outputs.values, [](double value) { return std::isfinite(value); });
  if (overflow != outputs.values.end()) {
    const u32 row = question.rows[(overflow - outputs.values.begin()) / outputs.columns];
    throw InputError(formatted("{}: the prediction overflows, as this row lies far outside the training data.",
                               io::row_place(question.table, row)));
  }
  return outputs;
}

}  // namespace kernfit::mlp
