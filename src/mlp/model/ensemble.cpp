#include "mlp/model/ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/dtype.hpp"
#include "core/format.hpp"
#include "io/columns.hpp"
#include "mlp/model/model_cache.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

// Of entry `at` of the nets' predictions, in units of its largest deviation so that no square overflows.
double spread_among(const std::vector<Predictions>& nets, std::size_t at, double mean) {
  double unit = 0;
  for (const Predictions& net : nets) unit = std::max(unit, std::abs(net.values[at] - mean));
  if (unit == 0) return 0;
  double squares = 0;
  for (const Predictions& net : nets) squares += std::pow((net.values[at] - mean) / unit, 2);
  return unit * std::sqrt(squares / static_cast<double>(nets.size() - 1));
}

PredictionJob prediction_job(const ModelData& model, const Members& members, bool is_double, bool allows_half) {
  PredictionJob job{.shape = model.net,
                    .precision = is_double     ? Precision::f64
                                 : allows_half ? Precision::mixed
                                               : Precision::f32,
                    .gives_both_classes = model.net.objective == Objective::logistic};
  for (const Member* member : members) {
    job.nets.push_back({&member->transform.inputs, &member->weights});
    for (const Scaling& target : member->transform.targets) job.scales.push_back({target.spread, target.offset});
  }
  return job;
}

int prediction_columns(const Architecture& net) {
  return net.outputs() * (net.objective == Objective::logistic ? 2 : 1);
}

template <class Real>
Predictions predict_on_gpu(GpuPredictor& predictor, const Architecture& net, const Samples<Real>& samples,
                           bool with_spreads) {
  const auto rows = static_cast<std::int64_t>(samples.rows);
  const int columns = prediction_columns(net);
  Predictions mean{static_cast<std::size_t>(columns), std::vector<double>(samples.rows * columns)};
  mean.spreads.resize(with_spreads ? mean.values.size() : 0);
  const View spreads = view_of(mean.spreads.data(), {rows, columns});
  // The rules give every number an input.
  std::ignore = predictor.predict(view_of(samples.features().data(), {rows, samples.feature_width()}),
                                  view_of(mean.values.data(), {rows, columns}), with_spreads ? &spreads : nullptr);
  return mean;
}

template <class Real>
Predictions predict_in_chunks(const ModelData& model, const Members& members, const PredictionRequest& request,
                              const Device& device) {
  if (request.cache != nullptr && !device.gpu && request.rows.size() <= ModelCache::most_rows) {
    return request.cache->predict(request.features.encode<Real>(request.rows, 0, 1), request.with_spreads);
  }
  // A CPU wants a chunk to stay in its cache, and a GPU wants enough rows to fill it.
  const std::size_t chunk_numbers = device.gpu ? 8 << 20 : 1 << 20;
  const std::size_t row_numbers = model.encoding.features.size() + members.size() * model.net.outputs();
  const std::size_t chunk_rows = std::max<std::size_t>(chunk_numbers / row_numbers, 256);
  const Ensemble<Real> ensemble(model, members, device, request.allows_half);
  Predictions predictions = link_logits(model.net, members[0]->transform, {});
  predictions.values.reserve(request.rows.size() * predictions.columns);
  for (std::size_t first = 0; first < request.rows.size(); first += chunk_rows) {
    const auto chunk = request.rows.subspan(first, std::min(chunk_rows, request.rows.size() - first));
    predictions.append(
        ensemble.predictions(request.features.encode<Real>(chunk, 0, device.threads), request.with_spreads));
  }
  return predictions;
}

}  // namespace

Members all_members(const ModelData& model) {
  Members members(model.members.size());
  std::ranges::transform(model.members, members.begin(), [](const Member& member) { return &member; });
  return members;
}

template <class Real>
Ensemble<Real>::Ensemble(const ModelData& model, Members members, const Device& device, bool allows_half)
    : model_(model), members_(std::move(members)), threads_(device.threads) {
  const PredictionJob job = prediction_job(model, members_, sizeof(Real) == 8, allows_half);
  if (device.gpu)
    on_gpu_ = make_gpu_predictor(job, device);
  else
    predictor_ = make_cpu_predictor<Real>(model.net, job.nets, device.threads, chosen_isa());
}

template <class Real>
Predictions Ensemble<Real>::predictions(const Samples<Real>& samples, bool with_spreads) const {
  if (on_gpu_) return predict_on_gpu(*on_gpu_, model_.net, samples, with_spreads);
  const std::vector<std::vector<double>> logits = predictor_->logits(samples);
  std::vector<Predictions> nets(members_.size());
  parallel_for(threads_, nets.size(), [&](std::size_t net, int) {
    nets[net] = link_logits(model_.net, members_[net]->transform, logits[net]);
  });
  Predictions mean{nets[0].columns, std::vector<double>(nets[0].values.size())};
  for (const Predictions& net : nets) {
    for (std::size_t at = 0; at < mean.values.size(); ++at)
      mean.values[at] += net.values[at] / static_cast<double>(nets.size());
  }
  mean.spreads.resize(with_spreads ? mean.values.size() : 0);
  for (std::size_t at = 0; at < mean.spreads.size(); ++at) mean.spreads[at] = spread_among(nets, at, mean.values[at]);
  return mean;
}

template class Ensemble<float>;
template class Ensemble<double>;

Predictions predict_rows(const ModelData& model, const Members& members, const PredictionRequest& request,
                         const Device& device) {
  Predictions predictions =
      (model.is_double ? predict_in_chunks<double> : predict_in_chunks<float>)(model, members, request, device);
  const auto overflow = std::ranges::find_if_not(predictions.values, [](double value) { return std::isfinite(value); });
  if (overflow != predictions.values.end()) {
    const u32 row = request.rows[(overflow - predictions.values.begin()) / predictions.columns];
    throw InputError(formatted("{}: the prediction overflows, as this row lies far outside the training data.",
                               io::row_place(request.table, row)));
  }
  return predictions;
}

bool predict_gpu_matrix(const ModelData& model, const ConstView& rows, const View& results, bool allows_half,
                        void* stream) {
  const std::vector<Feature>& features = model.encoding.features;
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(rows.data) % size_of(rows.type) == 0;
  if (results.shape.size() != 2 || rows.shape != Shape{results.shape[0], std::ssize(features)} ||
      results.shape[1] != prediction_columns(model.net) || std::cmp_greater(rows.shape[0], max_rows) || !is_aligned ||
      !model.encoding.conventions.na.empty())
    return false;
  PredictionJob job = prediction_job(model, all_members(model), model.is_double, allows_half);
  for (const Feature& feature : features) {
    if (feature.is_categorical() || feature.is_date) return false;
    const NumberColumn& numbers = feature.numbers;
    job.raw_columns.push_back({numbers.storage.offset, numbers.storage.spread == 0 ? 0 : 1 / numbers.storage.spread,
                               numbers.least - numbers.margin(), numbers.most + numbers.margin(), feature.has_gaps});
  }
  return make_gpu_predictor(job, choose_device({formatted("cuda:{}", rows.gpu)}, {}), stream)
      ->predict(rows, results, nullptr);
}

}  // namespace kernfit::mlp
