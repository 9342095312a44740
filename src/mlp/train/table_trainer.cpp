#include "mlp/train/table_trainer.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "mlp/data/notes.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/engine/precision.hpp"
#include "mlp/train/linear_skip.hpp"
#include "runtime/threads.hpp"

namespace kernfit::mlp {
namespace {

bool are_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

// How many nets' results to fetch at once, so that their outputs take a few hundred megabytes at most.
std::size_t results_at_once(const NetTask& task) {
  constexpr std::size_t most_numbers = 8 << 20;
  return std::max<std::size_t>(most_numbers / (1 + task.fold->rows[Part::scored].size() * task.method.net.outputs()),
                               1);
}

// Early stopping usually ends a run within a few hundred epochs, whatever is allowed.
double likely_epochs(const Settings& settings) {
  return settings.patience == 0 ? settings.epochs : lesser(0.6 * settings.epochs, 30.0 * settings.patience);
}

}  // namespace

NetTask make_task(const Problem& problem, const Settings& settings, const Fold& fold, int net_number) {
  return {&settings, &fold,
          make_method(settings, problem.architecture(settings, fold.inputs()), fold.rows[Part::training].size(),
                      net_number)};
}

TimeEstimate estimate_training(const std::vector<NetTask>& tasks, int threads) {
  std::vector<Run> runs;
  runs.reserve(tasks.size());
  for (const NetTask& task : tasks)
    runs.push_back({task.method, task.settings->precision, likely_epochs(*task.settings)});
  return estimate_training(runs, threads);
}

void TableTrainer::run(std::vector<NetTask> tasks, const Device& device, const OnProgress& on_progress,
                       const OnResult& on_result) {
  if (tasks[0].settings->precision == Precision::f64) return run_as<double>(tasks, device, on_progress, on_result);
  for (NetTask& task : tasks) {
    if (device.gpu && task.settings->precision == Precision::mixed) allow_half(task);
  }
  run_as<float>(tasks, device, on_progress, on_result);
}

void TableTrainer::allow_half(NetTask& task) {
  const std::string risk = half_precision_risk(task.method.net, task.fold->ranges);
  task.method.allows_half = risk.empty();
  if (!risk.empty()) note_once(notes_, formatted("trained in f32, as {}.", risk));
}

RecipeSchedule TableTrainer::make_schedule(const NetTask& task) const {
  ByPart<double> weights;
  weights[Part::validation] = task.fold->weight_of(problem_.data().targets, task.fold->rows[Part::validation]);
  if (const LabelledTable* test = problem_.test(); test != nullptr && purpose_ == Purpose::model) {
    weights[Part::test] = task.fold->weight_of(test->targets, test->targets.rows);
  }
  std::optional<EpochChoice> choice;
  if (!task.fold->is_in_second_half.empty() && weights[Part::validation] > 0)
    choice.emplace(problem_.data().targets, *task.fold, task.method.net);
  return {*task.settings, task.method.run, weights, std::move(choice)};
}

template <class Real>
std::map<const Fold*, DataView<Real>> TableTrainer::make_views(const std::vector<NetTask>& tasks, int threads) {
  auto& [data, test] = std::get<SampleSets<Real>>(samples_);
  const bool has_test = problem_.test() != nullptr && purpose_ == Purpose::model;
  if (data.rows == 0) data = problem_.samples<Real>(problem_.data(), threads);
  if (test.rows == 0 && has_test) test = problem_.samples<Real>(*problem_.test(), threads);
  std::map<const Fold*, DataView<Real>> views;
  for (const NetTask& task : tasks) {
    if (!views.contains(task.fold))
      views[task.fold] = make_view(problem_, *task.fold, data, has_test ? &test : nullptr);
  }
  return views;
}

template <class Real>
void TableTrainer::run_as(const std::vector<NetTask>& tasks, const Device& device, const OnProgress& on_progress,
                          const OnResult& on_result) {
  const std::map<const Fold*, DataView<Real>> views = make_views<Real>(tasks, device.threads);
  std::vector<Job<Real>> jobs(tasks.size());
  parallel_for(device.threads, tasks.size(), [&](std::size_t net, int) {
    const Method& method = tasks[net].method;
    jobs[net] = {method, initial_weights(method.net, method.run.seed), &views.at(tasks[net].fold)};
    if (tasks[net].settings->has_linear_skip) add_linear_skip(problem_, *tasks[net].fold, method.net, jobs[net].start);
  });
  std::deque<RecipeSchedule> schedules;
  std::vector<TrainingSchedule*> each;
  std::vector<std::size_t> wanted;
  for (const NetTask& task : tasks) {
    if (!task.is_done) wanted.push_back(schedules.size());
    each.push_back(&schedules.emplace_back(make_schedule(task)));
  }
  EpochLoop loop(std::move(jobs), std::move(each), device);

  const auto finish = [&](Nets nets) {
    std::vector<NetResult> results = fetch_results(loop, tasks, nets, schedules, device.threads);
    for (std::size_t index = 0; index < nets.size(); ++index) {
      NetResult& result = results[index];
      Training& training = schedules[nets[index]].training();
      if (training.divergence.empty() && !(are_finite(result.weights) && are_finite(result.scored.values)))
        training.divergence = "training diverged: the net's numbers overflowed. Try a lower rate.";
      if (loop.will_retry(nets[index])) continue;
      if (loop.has_retried() && training.divergence.empty())
        note_once(notes_, "trained again in f32, as the numbers left the range of fp16.");
      result.training = std::exchange(training, {});
      on_result(nets[index], std::move(result));
    }
  };
  loop.run(
      std::move(wanted),
      [&](TrainProgress progress) {
        progress.seconds += train_seconds_;
        return !on_progress || on_progress(progress);
      },
      [&](Nets nets) {
        const std::size_t at_once = results_at_once(tasks[nets[0]]);
        for (std::size_t first = 0; first < nets.size(); first += at_once) {
          finish(nets.subspan(first, std::min(at_once, nets.size() - first)));
        }
      });
  compile_seconds_ += loop.compile_seconds();
  train_seconds_ += loop.seconds();
}

// All but their `training`.
std::vector<NetResult> TableTrainer::fetch_results(const EpochLoop& loop, const std::vector<NetTask>& tasks, Nets nets,
                                                   const std::deque<RecipeSchedule>& schedules, int threads) const {
  Engine& engine = loop.engine();
  std::vector<NetResult> results(nets.size());
  for (std::size_t index = 0; index < nets.size(); ++index) {
    results[index].plan = engine.plan(nets[index]);
    results[index].precision = loop.precision(nets[index]);
    if (purpose_ == Purpose::model) results[index].weights = engine.weights(nets[index]);
  }
  if (tasks[nets[0]].fold->rows[Part::scored].empty()) return results;
  std::vector<std::vector<double>> logits = engine.logits(nets, Part::scored);
  parallel_for(threads, nets.size(), [&](std::size_t index, int) {
    const NetTask& task = tasks[nets[index]];
    const std::vector<double> chosen = schedules[nets[index]].chosen_logits();
    results[index].scored = link_logits(task.method.net, task.fold->transform, chosen.empty() ? logits[index] : chosen);
  });
  return results;
}

}  // namespace kernfit::mlp
