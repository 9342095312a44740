#include "mlp/train/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "mlp/engine/lbfgs_engine.hpp"
#include "mlp/engine/precision.hpp"
#include "mlp/train/epochs.hpp"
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

}  // namespace

NetTask make_task(const Problem& problem, const Settings& settings, const Fold& fold, int net_number) {
  return {&settings, &fold,
          make_method(settings, problem.architecture(settings, fold.inputs()), fold.rows[Part::training].size(),
                      net_number)};
}

void Trainer::run(std::vector<NetTask> tasks, const Device& device, const OnProgress& on_progress,
                  const OnResult& on_result) {
  if (tasks[0].settings->precision == Precision::f64) return run_once<double>(tasks, device, on_progress, on_result);
  for (NetTask& task : tasks) {
    if (device.gpu && task.settings->precision == Precision::mixed) allow_half(task);
  }
  std::vector<std::size_t> overflowed;
  run_once<float>(tasks, device, on_progress, [&](std::size_t task, NetResult result) {
    if (result.precision != Precision::mixed || result.training.divergence.empty())
      return on_result(task, std::move(result));
    overflowed.push_back(task);
  });
  if (overflowed.empty()) return;

  // The others keep their places, so that a net's plan does not depend on which of them diverged.
  for (NetTask& task : tasks) task.is_done = true;
  for (NetTask& task : tasks) task.method.allows_half = false;
  for (const std::size_t task : overflowed) tasks[task].is_done = false;
  run_once<float>(tasks, device, on_progress, [&](std::size_t task, NetResult result) {
    if (result.training.divergence.empty()) note_once("trained again in f32, as the numbers left the range of fp16.");
    on_result(task, std::move(result));
  });
}

void Trainer::allow_half(NetTask& task) {
  const std::string risk = task.fold->half_risk.empty() ? half_precision_risk(task.method.net) : task.fold->half_risk;
  task.method.allows_half = risk.empty();
  if (!risk.empty()) note_once(formatted("trained in f32, as {}.", risk));
}

void Trainer::note_once(const std::string& text) {
  if (std::ranges::find(notes_, text) == notes_.end()) notes_.push_back(text);
}

TrainingSchedule Trainer::make_schedule(const NetTask& task) const {
  ByPart<double> weights;
  weights[Part::validation] = task.fold->weight_of(problem_.data().targets, task.fold->rows[Part::validation]);
  if (const LabelledTable* test = problem_.test(); test != nullptr && purpose_ == Purpose::model) {
    weights[Part::test] = task.fold->weight_of(test->targets, test->targets.rows);
  }
  return {*task.settings, task.method.run, weights};
}

template <class Real>
std::map<const Fold*, DataView<Real>> Trainer::make_views(const std::vector<NetTask>& tasks, int threads) {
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
void Trainer::run_once(const std::vector<NetTask>& tasks, const Device& device, const OnProgress& on_progress,
                       const OnResult& on_result) {
  const std::map<const Fold*, DataView<Real>> views = make_views<Real>(tasks, device.threads);
  std::vector<Job<Real>> jobs(tasks.size());
  parallel_for(device.threads, tasks.size(), [&](std::size_t net, int) {
    const Method& method = tasks[net].method;
    jobs[net] = {method, initial_weights(method.net, method.run.seed), &views.at(tasks[net].fold)};
  });
  const auto engine = std::make_unique<LbfgsEngine>(std::move(jobs), device);
  compile_seconds_ += engine->compile_seconds();

  std::vector<TrainingSchedule> schedules;
  std::vector<std::size_t> wanted;
  for (const NetTask& task : tasks) {
    if (!task.is_done) wanted.push_back(schedules.size());
    schedules.push_back(make_schedule(task));
  }
  const auto finish = [&](Nets nets) {
    std::vector<NetResult> results(nets.size());
    for (std::size_t index = 0; index < nets.size(); ++index) {
      const Precision full = sizeof(Real) == 8 ? Precision::f64 : Precision::f32;
      results[index] = {std::move(schedules[nets[index]].training()), engine->plan(nets[index]),
                        engine->uses_half(nets[index]) ? Precision::mixed : full};
    }
    fetch_results(*engine, tasks, nets, results, device.threads);
    for (std::size_t index = 0; index < nets.size(); ++index) on_result(nets[index], std::move(results[index]));
  };

  const Stopwatch clock;
  run_epochs(
      *engine, schedules, std::move(wanted),
      [&](TrainProgress progress) {
        progress.seconds = train_seconds_ + clock.seconds();
        return !on_progress || on_progress(progress);
      },
      [&](Nets nets) {
        const std::size_t at_once = results_at_once(tasks[nets[0]]);
        for (std::size_t first = 0; first < nets.size(); first += at_once) {
          finish(nets.subspan(first, std::min(at_once, nets.size() - first)));
        }
      });
  train_seconds_ += clock.seconds();
}

void Trainer::fetch_results(Engine& engine, const std::vector<NetTask>& tasks, Nets nets,
                            std::vector<NetResult>& results, int threads) const {
  if (purpose_ == Purpose::search) {
    const std::vector<std::vector<double>> logits = engine.logits(nets, Part::scored);
    parallel_for(threads, nets.size(), [&](std::size_t index, int) {
      const NetTask& task = tasks[nets[index]];
      results[index].scored = link_logits(task.method.net, task.fold->transform, logits[index]);
    });
  }
  for (std::size_t index = 0; index < nets.size(); ++index) {
    NetResult& result = results[index];
    if (purpose_ == Purpose::model) result.weights = engine.weights(nets[index]);
    if (!result.training.divergence.empty() || (are_finite(result.weights) && are_finite(result.scored.values)))
      continue;
    result.training.divergence = "training diverged: the net's numbers overflowed. Try a lower rate.";
  }
}

}  // namespace kernfit::mlp
