#include "mlp/model/evaluation.hpp"

#include <algorithm>
#include <cmath>

#include "mlp/engine/cost_model.hpp"

namespace kernfit::mlp {
namespace {

constexpr int shuffles = 5;
constexpr std::size_t most_shuffled_rows = 20'000;

// Scoring is in full precision, so on a GPU it needs another kernel than training's.
Device device_for(const ModelData& model, const Evaluation& evaluation, std::size_t passes, Device device) {
  constexpr double worth_a_gpu_seconds = 1;
  std::size_t rows = 0;
  for (const EvaluationSet& set : evaluation.sets) rows += set.rows.size() * set.members.size() * passes;
  if (estimate_prediction(model.net, rows, model.is_double, device.threads).cpu < worth_a_gpu_seconds)
    device.gpu.reset();
  return device;
}

void thin_out(Evaluation& evaluation, u64 key) {
  const std::size_t all = evaluation.rows().size();
  for (EvaluationSet& set : evaluation.sets) {
    if (all <= most_shuffled_rows) break;
    const Shuffle order(set.rows.size(), key);
    RowList kept(divide_up(set.rows.size() * most_shuffled_rows, all));
    for (u32 place = 0; place < kept.size(); ++place) kept[place] = set.rows[order(place)];
    set.rows = std::move(kept);
  }
}

// The evaluation's rows, ready to be scored many times with one column or another shuffled among them.
template <class Real>
class ShuffledScorer {
 public:
  ShuffledScorer(const ModelData& model, const Evaluation& evaluation, const Device& device)
      : task_(model.encoding.task()),
        evaluation_(evaluation),
        rows_(evaluation.rows()),
        samples_(evaluation.labelled->features.encode<Real>(rows_, 0, device.threads)) {
    ensembles_.reserve(evaluation.sets.size());
    for (const EvaluationSet& set : evaluation.sets) ensembles_.emplace_back(model, set.members, device);
  }

  // Without a column, the plain score.
  double score(std::optional<std::size_t> column = {}, u64 key = 0) const {
    const Shuffle order(rows_.size(), key);
    const std::size_t width = samples_.width;
    Predictions predictions;
    for (std::size_t set = 0, first = 0; set < ensembles_.size(); ++set) {
      const std::size_t count = evaluation_.sets[set].rows.size();
      const Real* const start = samples_.values.data() + first * width;
      Samples<Real> own{count, samples_.width, {start, start + count * width}};
      for (std::size_t i = 0; column && i < count; ++i) {
        own.values[i * width + *column] = samples_.values[order(first + i) * width + *column];
      }
      predictions.append(ensembles_[set].predictions(own));
      first += count;
    }
    return score_predictions(task_, {evaluation_.labelled->targets, rows_}, predictions).value;
  }

 private:
  Task task_;
  const Evaluation& evaluation_;
  RowList rows_;
  Samples<Real> samples_;
  std::vector<Ensemble<Real>> ensembles_;
};

template <class Real>
std::vector<Importance> shuffle_each(const ModelData& model, const Evaluation& evaluation, const Device& device,
                                     u64 key) {
  const ShuffledScorer<Real> scorer(model, evaluation, device);
  const double whole = scorer.score();
  std::vector<Importance> importance;
  for (const Feature& feature : model.encoding.features) {
    std::vector<double> falls(shuffles);
    for (int turn = 0; turn < shuffles; ++turn)
      falls[turn] = whole - scorer.score(importance.size(), random_bits(key, turn));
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

std::vector<Importance> permutation_importance(const ModelData& model, Evaluation evaluation, const Device& device,
                                               u64 seed) {
  const u64 key = random_key(seed, Draw::importance);
  thin_out(evaluation, key);
  const Device chosen = device_for(model, evaluation, shuffles * model.encoding.features.size(), device);
  std::vector<Importance> importance =
      (model.is_double ? shuffle_each<double> : shuffle_each<float>)(model, evaluation, chosen, key);
  std::ranges::stable_sort(importance, std::greater(),
                           [](const Importance& column) { return std::isnan(column.fall) ? INFINITY : column.fall; });
  return importance;
}

}  // namespace kernfit::mlp
