#include "mlp/model/ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/dtype.hpp"
#include "core/format.hpp"
#include "io/columns.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/model/model_cache.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

// Of entry `at`, in units of its largest deviation so that no square overflows.
double spread_among(const std::vector<PartPredictions>& parts, std::size_t at, double mean) {
  const auto inner = [&](const PartPredictions& part) { return part.nets > 1 ? part.mean.spreads[at] : 0; };
  double unit = 0;
  for (const PartPredictions& part : parts) unit = std::max({unit, std::abs(part.mean.values[at] - mean), inner(part)});
  if (unit == 0) return 0;
  double squares = 0;
  // With equal shares it ends as (n - 1) / n, which makes the sample's standard deviation.
  double freedom = 1;
  for (const PartPredictions& part : parts) {
    const auto nets = static_cast<double>(part.nets);
    squares += part.share *
               (std::pow((part.mean.values[at] - mean) / unit, 2) + std::pow(inner(part) / unit, 2) * (1 - 1 / nets));
    freedom -= part.share * part.share / nets;
  }
  return unit * std::sqrt(squares / freedom);
}

PredictionJob prediction_job(const Members& members, bool is_double, bool allows_half) {
  PredictionJob job{.shape = members[0]->net,
                    .precision = is_double     ? Precision::f64
                                 : allows_half ? Precision::mixed
                                               : Precision::f32,
                    .gives_both_classes = members[0]->net.objective == Objective::logistic};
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
Predictions with_trend(Predictions predictions, const Trend& trend, const Samples<Real>& samples) {
  const std::size_t width = samples.width;
  for (std::size_t row = 0; !trend.empty() && row < samples.rows; ++row) {
    add_trend(trend, samples.features().subspan(row * width, width),
              std::span(predictions.values).subspan(row * predictions.columns, predictions.columns));
  }
  return predictions;
}

template <class Real>
Predictions predict_in_chunks(const ModelData& model, const Members& members, const PredictionRequest& request,
                              const Device& device) {
  if (request.cache != nullptr && !device.gpu && request.rows.size() <= ModelCache::most_rows) {
    // This also refuses a number that the nets' own precision cannot hold.
    const Samples<Real> samples = request.features.encode<Real>(request.rows, 0, 1);
    if (request.rows.size() > ModelCache::most_precise_rows || model.is_double)
      return with_trend(request.cache->predict(samples, request.with_spreads), model.trend, samples);
    const Samples<double> precise = request.features.encode<double>(request.rows, 0, 1);
    return with_trend(request.cache->precise().predict(precise, request.with_spreads), model.trend, precise);
  }
  // A CPU wants a chunk to stay in its cache, and a GPU wants enough rows to fill it.
  const std::size_t chunk_numbers = device.gpu ? 8 << 20 : 1 << 20;
  const std::size_t row_numbers = model.encoding.features.size() + members.size() * model.encoding.outputs();
  const std::size_t chunk_rows = std::max<std::size_t>(chunk_numbers / row_numbers, 256);
  const Ensemble<Real> ensemble(members, device, request.allows_half);
  Predictions predictions = link_logits(members[0]->net, members[0]->transform, {});
  predictions.values.reserve(request.rows.size() * predictions.columns);
  for (std::size_t first = 0; first < request.rows.size(); first += chunk_rows) {
    const auto chunk = request.rows.subspan(first, std::min(chunk_rows, request.rows.size() - first));
    const Samples<Real> samples = request.features.encode<Real>(chunk, 0, device.threads);
    predictions.append(with_trend(ensemble.predictions(samples, request.with_spreads), model.trend, samples));
  }
  return predictions;
}

}  // namespace

Members all_members(const ModelData& model) {
  Members members(model.members.size());
  std::ranges::transform(model.members, members.begin(), [](const Member& member) { return &member; });
  return members;
}

std::vector<BlendPart> blend_parts(const Members& members) {
  std::vector<BlendPart> parts;
  double total = 0;
  for (const Member* member : members) {
    const Member* const last = parts.empty() ? nullptr : parts.back().members[0];
    if (last == nullptr || last->net != member->net || last->share != member->share) parts.push_back({{}, 0});
    parts.back().members.push_back(member);
    parts.back().share += member->share;
    total += member->share;
  }
  for (BlendPart& part : parts) part.share /= total;
  return parts;
}

TimeEstimate estimate_prediction(const Members& members, std::size_t rows, bool is_double, int threads) {
  TimeEstimate all;
  for (const Member* member : members) {
    const TimeEstimate own = estimate_prediction(member->net, rows, is_double, threads);
    all = {all.cpu + own.cpu, all.gpu + own.gpu, all.f64_operations + own.f64_operations};
  }
  return all;
}

Predictions blend(std::vector<PartPredictions> parts, bool with_spreads) {
  if (parts.size() == 1) return std::move(parts[0].mean);
  Predictions mean;
  for (const PartPredictions& part : parts) mean.add(part.mean, part.share);
  mean.spreads.resize(with_spreads ? mean.values.size() : 0);
  for (std::size_t at = 0; at < mean.spreads.size(); ++at) mean.spreads[at] = spread_among(parts, at, mean.values[at]);
  return mean;
}

template <class Real>
Ensemble<Real>::Ensemble(const Members& members, const Device& device, bool allows_half) : threads_(device.threads) {
  for (BlendPart& own : blend_parts(members)) {
    Part& part = parts_.emplace_back(Part{std::move(own)});
    const PredictionJob job = prediction_job(part.members, sizeof(Real) == 8, allows_half);
    if (device.gpu)
      part.on_gpu = make_gpu_predictor(job, device);
    else
      part.on_cpu = make_cpu_predictor<Real>(job.shape, job.nets, device.threads, chosen_isa());
  }
}

template <class Real>
Predictions Ensemble<Real>::predictions(const Samples<Real>& samples, bool with_spreads) const {
  std::vector<PartPredictions> each;
  for (const Part& part : parts_) {
    const Architecture& net = part.members[0]->net;
    const std::size_t nets = part.members.size();
    if (part.on_gpu) {
      each.push_back({predict_on_gpu(*part.on_gpu, net, samples, with_spreads && nets > 1), part.share, nets});
      continue;
    }
    const std::vector<std::vector<double>> logits = part.on_cpu->logits(samples);
    const std::size_t first = each.size();
    each.resize(first + nets);
    parallel_for(threads_, nets, [&](std::size_t at, int) {
      each[first + at] = {link_logits(net, part.members[at]->transform, logits[at]),
                          part.share / static_cast<double>(nets), 1};
    });
  }
  return blend(std::move(each), with_spreads);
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

bool predict_gpu_matrix(const ModelData& model, const Members& part, const ConstView& rows, const View& results,
                        bool allows_half, void* stream) {
  const std::vector<Feature>& features = model.encoding.features;
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(rows.data) % size_of(rows.type) == 0;
  if (results.shape.size() != 2 || rows.shape != Shape{results.shape[0], std::ssize(features)} ||
      results.shape[1] != prediction_columns(part[0]->net) || std::cmp_greater(rows.shape[0], max_rows) ||
      !is_aligned || !model.encoding.conventions.na.empty())
    return false;
  PredictionJob job = prediction_job(part, model.is_double, allows_half);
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
