#include "mlp/examination.hpp"

#include <algorithm>
#include <cmath>

#include "mlp/time_estimate.hpp"

namespace kernfit::mlp {
namespace {

constexpr int shuffles = 5;
constexpr std::size_t most_shuffled_rows = 20'000;

// Scoring is in full precision, so on a GPU it needs another kernel than training's.
Device device_for(const ModelData& model, const Examination& examination, std::size_t passes, Device device) {
  constexpr double worth_a_gpu_seconds = 1;
  std::size_t rows = 0;
  for (const Panel& panel : examination.panels) rows += panel.rows.size() * panel.members.size() * passes;
  if (estimate_prediction(model.net, rows, model.is_double, device.threads).cpu < worth_a_gpu_seconds)
    device.gpu.reset();
  return device;
}

void thin_out(Examination& examination, u64 key) {
  const std::size_t all = examination.rows().size();
  for (Panel& panel : examination.panels) {
    if (all <= most_shuffled_rows) break;
    const Shuffle order(panel.rows.size(), key);
    RowList kept(divide_up(panel.rows.size() * most_shuffled_rows, all));
    for (u32 place = 0; place < kept.size(); ++place) kept[place] = panel.rows[order(place)];
    panel.rows = std::move(kept);
  }
}

// The examination's rows, ready to be scored many times with one column or another shuffled among them.
template <class Real>
class ShuffledScorer {
 public:
  ShuffledScorer(const ModelData& model, const Examination& examination, const Device& device)
      : task_(model.encoding.task()),
        examination_(examination),
        rows_(examination.rows()),
        samples_(examination.labelled->features.encode<Real>(rows_, 0, device.threads)) {
    ensembles_.reserve(examination.panels.size());
    for (const Panel& panel : examination.panels) ensembles_.emplace_back(model, panel.members, device);
  }

  // Without a column, the plain score.
  double score(std::optional<std::size_t> column = {}, u64 key = 0) const {
    const Shuffle order(rows_.size(), key);
    const std::size_t width = samples_.width;
    Outputs outputs;
    for (std::size_t panel = 0, first = 0; panel < ensembles_.size(); ++panel) {
      const std::size_t count = examination_.panels[panel].rows.size();
      const Real* const start = samples_.values.data() + first * width;
      Samples<Real> own{count, samples_.width, {start, start + count * width}};
      for (std::size_t i = 0; column && i < count; ++i) {
        own.values[i * width + *column] = samples_.values[order(first + i) * width + *column];
      }
      outputs.append(ensembles_[panel].outputs(own));
      first += count;
    }
    return score_outputs(task_, {examination_.labelled->outcomes, rows_}, outputs).value;
  }

 private:
  Task task_;
  const Examination& examination_;
  RowList rows_;
  Samples<Real> samples_;
  std::vector<Ensemble<Real>> ensembles_;
};

template <class Real>
std::vector<Importance> shuffle_each(const ModelData& model, const Examination& examination, const Device& device,
                                     u64 key) {
  const ShuffledScorer<Real> scorer(model, examination, device);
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

RowList Examination::rows() const {
  RowList all;
  for (const Panel& panel : panels) all.insert(all.end(), panel.rows.begin(), panel.rows.end());
  return all;
}

Score examine(const ModelData& model, const Examination& examination, const Device& device) {
  const LabelledTable& labelled = *examination.labelled;
  const Device chosen = device_for(model, examination, 1, device);
  Outputs outputs;
  for (const Panel& panel : examination.panels) {
    outputs.append(predict_rows(model, panel.members, {labelled.table, labelled.features, panel.rows}, chosen));
  }
  return score_outputs(model.encoding.task(), {labelled.outcomes, examination.rows()}, outputs);
}

std::vector<Importance> permutation_importance(const ModelData& model, Examination examination, const Device& device,
                                               u64 seed) {
  const u64 key = random_key(seed, Draw::importance);
  thin_out(examination, key);
  const Device chosen = device_for(model, examination, shuffles * model.encoding.features.size(), device);
  std::vector<Importance> importance =
      (model.is_double ? shuffle_each<double> : shuffle_each<float>)(model, examination, chosen, key);
  std::ranges::stable_sort(importance, std::greater(),
                           [](const Importance& column) { return std::isnan(column.fall) ? INFINITY : column.fall; });
  return importance;
}

}  // namespace kernfit::mlp
