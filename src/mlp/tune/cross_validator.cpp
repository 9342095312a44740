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

CrossValidator::CrossValidator(const Problem& problem, const FoldRequest& request, Checkpoint& results,
                               std::vector<std::string>& notes)
    : problem_(problem),
      request_(request),
      results_(results),
      notes_(notes),
      trainer_(problem, Purpose::search, notes) {
  const Targets& targets = problem.data().targets;
  for (std::size_t target = 0; target < problem.target_numbers().size(); ++target) {
    deviations_.push_back(deviation({targets, targets.rows}, target));
  }
  for (const ByPart<RowList>& split : split_rows(problem, {}, request.folds, request.folds, request.seed)) {
    double& weight = fold_weights_.emplace_back();
    for (const u32 row : split[Part::scored]) weight += targets.weights[row];
  }
}

const std::vector<Fold>& CrossValidator::folds_for(const Preparation& preparation) {
  const auto known =
      std::ranges::find(folds_, preparation, [](const auto& entry) -> const Preparation& { return entry.first; });
  if (known != folds_.end()) return known->second;
  return folds_.emplace_back(preparation, make_folds(problem_, preparation, request_, notes_)).second;
}

std::vector<NetTask> CrossValidator::tasks_for(std::span<const Settings> settings) {
  std::vector<NetTask> tasks;
  tasks.reserve(settings.size() * request_.folds);
  for (const Settings& own : settings) {
    const std::vector<Fold>& folds = folds_for(own.preparation);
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
    std::vector<double> scores;
    std::vector<int> best_epochs;
  };
  const std::size_t folds = request_.folds;
  std::vector pending(settings.size(), Pending{std::vector<double>(folds)});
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
double CrossValidator::score(const Fold& fold, const Predictions& predictions) const {
  const Score own =
      score_predictions(problem_.encoding().task(), {problem_.data().targets, fold.rows[Part::scored]}, predictions);
  if (deviations_.empty()) return own.value;
  double unexplained = 0;
  for (std::size_t target = 0; target < deviations_.size(); ++target) {
    unexplained += deviations_[target] > 0 ? std::pow(own.rms_errors[target] / deviations_[target], 2) : NAN;
  }
  return 1 - unexplained / static_cast<double>(deviations_.size());
}

double CrossValidator::mean_score(const std::vector<double>& scores) const {
  return std::inner_product(scores.begin(), scores.end(), fold_weights_.begin(), 0.0) /
         std::accumulate(fold_weights_.begin(), fold_weights_.end(), 0.0);
}

void CrossValidator::record(const Settings& settings, std::vector<double> scores, std::vector<int> best_epochs) {
  const double mean = mean_score(scores);
  best_score_ = std::max(best_score_.value_or(mean), mean);
  results_.add(settings, {std::move(scores), median_epoch(std::move(best_epochs))});
}

}  // namespace kernfit::mlp
