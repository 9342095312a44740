#include "mlp/tune/cross_validator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mlp/data/splits.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/model/score.hpp"

namespace kernfit::mlp {
namespace {

// Generous for every plan: the weights in all their forms, and a batch's values and deltas.
std::size_t bytes_for(const NetTask& task) {
  const Architecture& net = task.method.net;
  return 64 * net.parameters() +
         24 * std::accumulate(net.sizes.begin(), net.sizes.end(), std::size_t{0}) * task.method.run.batch;
}

bool is_double(const Settings& settings) { return settings.precision == Precision::f64; }

}  // namespace

CrossValidator::CrossValidator(const Problem& problem, const FoldRequest& request, Metric metric, Checkpoint& results,
                               std::vector<std::string>& notes)
    : problem_(problem),
      request_(request),
      results_(results),
      metric_(metric),
      trainer_(problem, Purpose::search, notes),
      fold_maker_(problem, request, notes) {
  const Targets& targets = problem.data().targets;
  for (std::size_t target = 0; target < problem.target_numbers().size(); ++target) {
    deviations_.push_back(deviation({targets, targets.rows}, target));
  }
  for (const RowSplit& split : split_rows(problem, {}, request)) {
    double& weight = fold_weights_.emplace_back();
    for (const u32 row : split.rows[Part::scored]) weight += targets.weights[row];
  }
}

std::vector<NetTask> CrossValidator::tasks_for(std::span<const Settings> settings) {
  std::vector<NetTask> tasks;
  tasks.reserve(settings.size() * request_.folds);
  for (const Settings& own : settings) {
    const std::vector<Fold>& folds = fold_maker_.folds(own.preparation);
    for (int fold = 0; fold < request_.folds; ++fold) tasks.push_back(make_task(problem_, own, folds[fold], fold));
  }
  return tasks;
}

TimeEstimate CrossValidator::estimate(const std::vector<Settings>& settings) {
  return estimate_training(tasks_for(settings), request_.threads);
}

// A GPU wants enough nets to fill it a few times over. On a CPU a few for each thread keep it busy, and the sooner a
// wave ends, the less an interruption loses.
std::size_t CrossValidator::wave_size(std::span<const Settings> waiting, const Device& device) {
  constexpr std::size_t most_bytes = std::size_t{4} << 30;
  const std::size_t most =
      device.gpu ? 8 * device.gpu->multiprocessors / request_.folds : device.threads * divide_up(4, request_.folds);
  const std::size_t room = device.gpu ? std::min(device.gpu->memory / 4, most_bytes) : most_bytes / 4;
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(most, waiting.size()); ++count) {
    bytes += request_.folds * bytes_for(tasks_for(waiting.subspan(count, 1))[0]);
    if (bytes > room || is_double(waiting[count]) != is_double(waiting[0])) break;
  }
  return std::max<std::size_t>(count, 1);
}

bool CrossValidator::run(std::vector<Settings> settings, const Device& device, const OnProgress& on_progress) {
  best_score_.reset();
  // Nets of one shape can share a launch.
  std::ranges::stable_sort(settings, {},
                           [](const Settings& own) { return std::tuple(is_double(own), own.hidden, own.batch); });
  for (std::size_t done = 0; done < settings.size();) {
    const std::size_t count = wave_size(std::span(settings).subspan(done), device);
    const auto report = [&](double part) {
      return on_progress((static_cast<double>(done) + part * static_cast<double>(count)) /
                         static_cast<double>(settings.size()));
    };
    if (!run_wave(std::span(settings).subspan(done, count), device, report)) return false;
    done += count;
  }
  return true;
}

bool CrossValidator::run_wave(std::span<const Settings> settings, const Device& device, const OnProgress& on_progress) {
  struct Pending {
    std::vector<Metrics> scores;
    std::vector<int> best_epochs;
  };
  const std::size_t folds = request_.folds;
  std::vector pending(settings.size(), Pending{std::vector<Metrics>(folds)});
  std::vector<NetTask> tasks = tasks_for(settings);
  for (NetTask& task : tasks) task.is_done = results_.find(*task.settings) != nullptr;
  if (std::ranges::all_of(tasks, &NetTask::is_done)) return true;

  bool goes_on = true;
  trainer_.run(
      tasks, device, [&](const TrainProgress& progress) { return goes_on = goes_on && on_progress(progress.fraction); },
      [&](std::size_t task, const NetResult& result) {
        const Training& training = result.training;
        ++nets_;
        steps_ += training.steps;
        if (training.stop == Stop::interrupted) return;
        if (divergence_.empty()) divergence_ = training.divergence;
        if (!training.divergence.empty()) return results_.add(*tasks[task].settings, {});
        auto& [scores, best_epochs] = pending[task / folds];
        scores[task % folds] = score(*tasks[task].fold, result.scored);
        best_epochs.push_back(training.best_epoch);
        if (best_epochs.size() == folds) record(*tasks[task].settings, scores, best_epochs);
      });
  return goes_on;
}

// R² is taken against the variance of all the rows. A small fold's own would be mostly noise, or even 0.
Metrics CrossValidator::score(const Fold& fold, const Predictions& predictions) const {
  Score own =
      score_predictions(problem_.encoding().task(), {problem_.data().targets, fold.rows[Part::scored]}, predictions);
  if (deviations_.empty()) return own.metrics;
  double unexplained = 0;
  for (std::size_t target = 0; target < deviations_.size(); ++target) {
    unexplained += deviations_[target] > 0 ? std::pow(own.rms_errors[target] / deviations_[target], 2) : NAN;
  }
  own.metrics[Metric::r2] = 1 - unexplained / static_cast<double>(deviations_.size());
  return own.metrics;
}

double CrossValidator::mean_score(const std::vector<double>& scores) const {
  double sum = 0;
  double weight = 0;
  for (std::size_t fold = 0; fold < scores.size(); ++fold) {
    if (std::isnan(scores[fold])) continue;
    sum += scores[fold] * fold_weights_[fold];
    weight += fold_weights_[fold];
  }
  return weight > 0 ? sum / weight : NAN;
}

void CrossValidator::record(const Settings& settings, const std::vector<Metrics>& folds, std::vector<int> best_epochs) {
  Marks marks{.best_epoch = median_epoch(std::move(best_epochs))};
  for (const auto& [metric, first] : folds[0]) {
    std::vector<double> values(folds.size());
    for (std::size_t fold = 0; fold < folds.size(); ++fold) values[fold] = folds[fold].at(metric);
    marks.metrics[metric] = mean_score(values);
    if (metric == score_metric(problem_.encoding().task())) marks.scores = std::move(values);
  }
  const double mean = marks.metrics.at(metric_);
  if (!best_score_ || shortfall(metric_, mean) < shortfall(metric_, *best_score_)) best_score_ = mean;
  results_.add(settings, std::move(marks));
}

}  // namespace kernfit::mlp
