#include "mlp/model/evaluation.hpp"

#include <algorithm>
#include <cmath>

namespace kernfit::mlp {
namespace {

constexpr int full_shuffles = 5;
constexpr double most_shuffled_rows = 20'000;
constexpr double least_rough_rows = 200;
constexpr double rough_core_seconds = 0.3;

// Of one pass, by the cost model.
double cpu_seconds(const ModelData& model, const Evaluation& evaluation, int threads) {
  double seconds = 0;
  for (const EvaluationSet& set : evaluation.sets)
    seconds += estimate_prediction(set.members, set.rows.size(), model.is_double, threads).cpu;
  return seconds;
}

// Scoring is in full precision, so on a GPU it needs another kernel than training's.
Device device_for(const ModelData& model, const Evaluation& evaluation, std::size_t passes, Device device) {
  constexpr double worth_a_gpu_seconds = 1;
  if (cpu_seconds(model, evaluation, device.threads) * static_cast<double>(passes) < worth_a_gpu_seconds)
    device.gpu.reset();
  return device;
}

void thin_out(Evaluation& evaluation, std::size_t most_rows, u64 key) {
  const std::size_t all = evaluation.rows().size();
  for (EvaluationSet& set : evaluation.sets) {
    if (all <= most_rows) break;
    const Shuffle order(set.rows.size(), key);
    RowList kept(divide_up(set.rows.size() * most_rows, all));
    for (u32 place = 0; place < kept.size(); ++place) kept[place] = set.rows[order(place)];
    set.rows = std::move(kept);
  }
}

// The evaluation's rows, ready to be scored many times with one column or another shuffled among them.
template <class Real>
class ShuffledScorer {
 public:
  ShuffledScorer(const ModelData& model, const Evaluation& evaluation, const Device& device, Metric metric)
      : features_(model.encoding.features),
        metric_(metric),
        evaluation_(evaluation),
        rows_(evaluation.rows()),
        samples_(evaluation.labelled->features.encode<Real>(rows_, 0, device.threads)) {
    ensembles_.reserve(evaluation.sets.size());
    for (const EvaluationSet& set : evaluation.sets) ensembles_.emplace_back(set.members, device);
  }

  // Without a column, that of the rows as they are. A date takes its cycles along.
  double shortfall(std::optional<std::size_t> column = {}, u64 key = 0) const {
    const Shuffle order(rows_.size(), key);
    const std::size_t width = samples_.width;
    Predictions predictions;
    for (std::size_t set = 0, first = 0; set < ensembles_.size(); ++set) {
      const std::size_t count = evaluation_.sets[set].rows.size();
      const Real* const start = samples_.values.data() + first * width;
      Samples<Real> own{count, samples_.width, {start, start + count * width}};
      for (std::size_t feature = 0; feature < width; ++feature) {
        if (column != (features_[feature].cycle != nullptr ? features_[feature].date : feature)) continue;
        for (std::size_t i = 0; i < count; ++i)
          own.values[i * width + feature] = samples_.values[order(first + i) * width + feature];
      }
      predictions.append(ensembles_[set].predictions(own));
      first += count;
    }
    return mlp::shortfall(metric_, measure(metric_, {evaluation_.labelled->targets, rows_}, predictions));
  }

 private:
  const std::vector<Feature>& features_;
  Metric metric_;
  const Evaluation& evaluation_;
  RowList rows_;
  Samples<Real> samples_;
  std::vector<Ensemble<Real>> ensembles_;
};

template <class Real>
std::vector<Importance> shuffle_each(const ModelData& model, const Evaluation& evaluation, const Device& device,
                                     Metric metric, int shuffles, u64 key) {
  const ShuffledScorer<Real> scorer(model, evaluation, device, metric);
  const double whole = scorer.shortfall();
  std::vector<Importance> importance;
  for (const Feature& feature : model.encoding.columns()) {
    std::vector<double> falls(shuffles);
    for (int turn = 0; turn < shuffles; ++turn)
      falls[turn] = scorer.shortfall(importance.size(), random_bits(key, turn)) - whole;
    const auto [mean, spread] = mean_and_spread(falls);
    importance.push_back({feature.name, mean, spread});
  }
  return importance;
}

}  // namespace

RowList Evaluation::rows() const {
  RowList all;
  for (const EvaluationSet& set : sets) all.insert(all.end(), set.rows.begin(), set.rows.end());
  return all;
}

Score evaluate(const ModelData& model, const Evaluation& evaluation, const Device& device) {
  const LabelledTable& labelled = *evaluation.labelled;
  const Device chosen = device_for(model, evaluation, 1, device);
  Predictions predictions;
  for (const EvaluationSet& set : evaluation.sets) {
    predictions.append(predict_rows(model, set.members, {labelled.table, labelled.features, set.rows}, chosen));
  }
  return score_predictions(model.encoding.task(), {labelled.targets, evaluation.rows()}, predictions);
}

FoldPredictions predict_by_folds(const ModelData& model, const Evaluation& folds, const RowList& rows, int threads) {
  const LabelledTable& data = *folds.labelled;
  std::vector<Predictions> each;
  each.reserve(folds.sets.size());
  for (const EvaluationSet& set : folds.sets)
    each.push_back(predict_rows(model, set.members, {data.table, data.features, rows}, {.threads = threads}));
  const double to_whole = std::sqrt(1 - 1 / static_cast<double>(each.size()));
  const auto filled = [&](double value) {
    return Predictions{each[0].columns, std::vector<double>(each[0].values.size(), value)};
  };
  FoldPredictions found{each[0], filled(NAN), filled(0)};
  Predictions& mean = found.trained;
  mean.spreads.resize(mean.values.size());
  for (std::size_t at = 0; at < mean.values.size(); ++at) {
    std::vector<double> values;
    for (std::size_t set = 0; set < each.size(); ++set) {
      found.whole.values[at] += each[set].values[at] / static_cast<double>(each.size());
      if (std::ranges::binary_search(folds.sets[set].rows, rows[at / mean.columns]))
        found.held_out.values[at] = each[set].values[at];
      else
        values.push_back(each[set].values[at]);
    }
    if (values.size() < 2) continue;
    std::tie(mean.values[at], mean.spreads[at]) = mean_and_spread(values);
    mean.spreads[at] *= to_whole;
  }
  return found;
}

std::vector<Importance> permutation_importance(const ModelData& model, Evaluation evaluation, const Device& device,
                                               const ImportanceRequest& request) {
  const u64 key = random_key(request.seed, Draw::importance);
  const int shuffles = request.is_rough ? 1 : full_shuffles;
  const std::size_t passes = shuffles * model.encoding.columns().size();
  const double row_seconds = cpu_seconds(model, evaluation, 1) / static_cast<double>(evaluation.rows().size());
  const double rough_rows =
      std::clamp(rough_core_seconds / row_seconds / static_cast<double>(passes), least_rough_rows, most_shuffled_rows);
  thin_out(evaluation, static_cast<std::size_t>(request.is_rough ? rough_rows : most_shuffled_rows), key);
  const Device chosen = device_for(model, evaluation, passes, device);
  std::vector<Importance> importance =
      (model.is_double ? shuffle_each<double> : shuffle_each<float>)(model, evaluation, chosen, request.metric,
                                                                     shuffles, key);
  std::ranges::stable_sort(importance, std::greater(),
                           [](const Importance& column) { return std::isnan(column.fall) ? INFINITY : column.fall; });
  return importance;
}

}  // namespace kernfit::mlp
