// The epoch loop's front for tables: many nets on one problem, each with its fold and its settings.
#pragma once

#include <deque>
#include <tuple>

#include "mlp/data/folds.hpp"
#include "mlp/model/predictions.hpp"
#include "mlp/train/epochs.hpp"
#include "mlp/train/recipe_schedule.hpp"
#include "runtime/devices.hpp"

namespace kernfit::mlp {

struct NetTask {
  const Settings* settings;
  const Fold* fold;
  Method method;
  // It is only counted, so that the others get the plans that they had beside it.
  bool is_done = false;
};

NetTask make_task(const Problem& problem, const Settings& settings, const Fold& fold, int net_number);
TimeEstimate estimate_training(const std::vector<NetTask>& tasks, int threads);

struct NetResult {
  Training training;
  std::string plan;
  Precision precision = Precision::f32;
  // Only for a model.
  Weights weights;
  // For its fold's scored rows, which chose nothing of these.
  Predictions scored;
};

// For a model, each epoch's test loss is measured and the weights are returned. A search never looks at the test rows.
enum class Purpose { model, search };

class TableTrainer {
 public:
  using OnProgress = EpochLoop::OnProgress;
  using OnResult = std::function<void(std::size_t task, NetResult)>;

  TableTrainer(const Problem& problem, Purpose purpose, std::vector<std::string>& notes)
      : problem_(problem), purpose_(purpose), notes_(notes) {}

  // Either all of the tasks are in f64, or none. Each gets its result as it ends, even if that is by interruption.
  void run(std::vector<NetTask> tasks, const Device& device, const OnProgress& on_progress, const OnResult& on_result);

  double compile_seconds() const { return compile_seconds_; }
  // In the rounds.
  double train_seconds() const { return train_seconds_; }

 private:
  template <class Real>
  struct SampleSets {
    Samples<Real> data;
    Samples<Real> test;
  };

  void allow_half(NetTask& task);
  RecipeSchedule make_schedule(const NetTask& task) const;
  template <class Real>
  std::map<const Fold*, DataView<Real>> make_views(const std::vector<NetTask>& tasks, int threads);
  template <class Real>
  void run_as(const std::vector<NetTask>& tasks, const Device& device, const OnProgress& on_progress,
              const OnResult& on_result);
  std::vector<NetResult> fetch_results(const EpochLoop& loop, const std::vector<NetTask>& tasks, Nets nets,
                                       const std::deque<RecipeSchedule>& schedules, int threads) const;

  const Problem& problem_;
  Purpose purpose_;
  std::vector<std::string>& notes_;
  // Each is made when it is first needed.
  std::tuple<SampleSets<float>, SampleSets<double>> samples_;
  double compile_seconds_ = 0;
  double train_seconds_ = 0;
};

}  // namespace kernfit::mlp
