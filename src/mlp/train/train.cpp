// `train`: prepare the data, pick a device, train the nets, and score the model that they make.
#include "kernfit/train.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "mlp/engine/cost_model.hpp"
#include "mlp/model/evaluation.hpp"
#include "mlp/train/epochs.hpp"
#include "mlp/train/table_trainer.hpp"
#include "runtime/threads.hpp"

namespace kernfit {
namespace mlp {
namespace {

// A net that has stopped counts with its last losses.
std::vector<EpochRecord> mean_history(const std::vector<NetResult>& nets) {
  std::vector<EpochRecord> history;
  while (true) {
    std::vector<EpochRecord> records;
    for (const NetResult& net : nets) {
      const std::vector<EpochRecord>& own = net.training.history;
      if (!own.empty()) records.push_back(own[std::min(history.size(), own.size() - 1)]);
    }
    const EpochRecord mean = mean_record(records);
    if (std::cmp_less_equal(mean.epoch, history.size())) return history;
    history.push_back(mean);
  }
}

class ModelMaker {
 public:
  ModelMaker(const Table& table, const TrainOptions& options)
      : options_(options),
        threads_(thread_count(options.compute.threads)),
        problem_(table, options, requirements_of(options), notes_),
        settings_(resolve_settings(options, problem_.size())),
        folds_(make_folds(problem_, settings_.preparation, {settings_.folds, settings_.nets, settings_.seed, threads_},
                          notes_)),
        trainer_(problem_, Purpose::model, notes_) {
    if (options.importance && problem_.test() == nullptr && settings_.folds == 1 &&
        folds_[0].rows[Part::validation].empty()) {
      throw OptionError(
          "--importance needs rows that training did not see. Add --validation 0.2, --folds 5 or --test.");
    }
    if (settings_.optimizer == Optimizer::lbfgs &&
        (options.rate || options.batch || options.schedule || options.momentum)) {
      notes_.emplace_back(
          "lbfgs finds its own steps on all the rows, so --rate, --batch, --schedule and --momentum play no part.");
    }
    for (int net = 0; net < settings_.nets; ++net)
      tasks_.push_back(make_task(problem_, settings_, folds_[net % folds_.size()], net));
  }

  TrainResult run() {
    const Device device =
        run_on_device(options_.compute, estimate_training(tasks_, threads_), notes_, [&](const Device& chosen) {
          nets_.assign(tasks_.size(), {});
          trainer_.run(tasks_, chosen, options_.on_progress,
                       [&](std::size_t net, NetResult result) { nets_[net] = std::move(result); });
          return chosen;
        });
    drop_diverged_nets();
    ModelData model{problem_.encoding(), tasks_[0].method.net, {}, settings_.precision == Precision::f64};
    for (std::size_t net = 0; net < nets_.size(); ++net) {
      model.members.push_back({tasks_[net].fold->transform, std::move(nets_[net].weights)});
    }
    const auto data = std::make_shared<const ModelData>(std::move(model));
    TrainResult result{.model = ModelData::as_model(data), .device = device.name()};
    add_training(result);
    add_scores(result, *data, device);
    result.notes = std::move(notes_);
    return result;
  }

 private:
  static Requirements requirements_of(const TrainOptions& options) {
    Requirements requirements;
    requirements.add(options);
    return requirements;
  }

  // An ensemble can do without a few. If most have diverged, the rest are not to be trusted.
  void drop_diverged_nets() {
    const auto has_diverged = [](const NetResult& net) { return !net.training.divergence.empty(); };
    const std::size_t count = std::ranges::count_if(nets_, has_diverged);
    if (count == 0) return;
    const std::string& message = std::ranges::find_if(nets_, has_diverged)->training.divergence;
    if (2 * count >= nets_.size()) throw DivergenceError(message);
    notes_.push_back(formatted("left out {} of the {} nets, as {}", count, nets_.size(), message));
    std::erase_if(tasks_, [&](const NetTask& task) { return has_diverged(nets_[&task - tasks_.data()]); });
    std::erase_if(nets_, has_diverged);
  }

  void add_training(TrainResult& result) const {
    std::vector<int> best_epochs;
    result.precision = nets_[0].precision;
    for (const NetResult& net : nets_) {
      best_epochs.push_back(net.training.best_epoch);
      result.train_loss += net.training.train_loss / static_cast<double>(nets_.size());
      result.steps += net.training.steps;
      result.stop = std::max(result.stop, net.training.stop);
      result.precision = std::min(result.precision, net.precision);
    }
    result.best_epoch = median_epoch(std::move(best_epochs));
    result.history = mean_history(nets_);
    result.epochs = static_cast<int>(result.history.size());
    result.rows = problem_.size().rows;
    result.dropped_rows = problem_.data().table.rows() - result.rows;
    result.plan = nets_[0].plan;
    result.seconds = {0, trainer_.compile_seconds(), trainer_.train_seconds()};
  }

  Evaluation out_of_fold(const ModelData& model) const {
    Evaluation evaluation{Rows::out_of_fold, &problem_.data()};
    for (const Fold& fold : folds_) {
      Members members;
      for (std::size_t net = 0; net < tasks_.size(); ++net) {
        if (tasks_[net].fold == &fold) members.push_back(&model.members[net]);
      }
      if (!members.empty()) evaluation.sets.push_back({std::move(members), fold.rows[Part::scored]});
    }
    return evaluation;
  }

  Evaluation best_evaluation(const ModelData& model) const {
    const auto of_all = [&](Rows purpose, const LabelledTable& labelled, const RowList& rows) {
      return Evaluation{purpose, &labelled, {{all_members(model), rows}}};
    };
    if (const LabelledTable* test = problem_.test()) return of_all(Rows::test, *test, test->targets.rows);
    if (settings_.folds > 1) return out_of_fold(model);
    const ByPart<RowList>& rows = folds_[0].rows;
    if (!rows[Part::validation].empty()) return of_all(Rows::validation, problem_.data(), rows[Part::validation]);
    return of_all(Rows::train, problem_.data(), problem_.data().targets.weighted(rows[Part::training]));
  }

  void add_scores(TrainResult& result, const ModelData& model, const Device& device) {
    const Evaluation best = best_evaluation(model);
    const Score score = evaluate(model, best, device);
    result.score = score.value;
    result.score_on = best.purpose;
    result.score_rows = best.rows().size();
    result.rms_errors = score.rms_errors;
    result.folds_chose_epoch = settings_.folds > 1 && settings_.preparation.validates_on_fold;
    result.is_optimistic = best.purpose == Rows::out_of_fold ? result.folds_chose_epoch : best.purpose != Rows::test;
    if (best.purpose == Rows::test) result.test_score = score.value;
    if (settings_.folds > 1) {
      result.out_of_fold_score =
          (best.purpose == Rows::test ? evaluate(model, out_of_fold(model), device) : score).value;
    }
    if (result.stop == Stop::interrupted) return;
    if (options_.importance) result.importance = permutation_importance(model, best, device, settings_.seed);
    if (score.value <= score.baseline && score.baseline < 1) {
      notes_.push_back(formatted("on the scored rows, the model does no better than always predicting the {}.",
                                 model.encoding.task() == Task::regression ? "mean" : "commonest class"));
    }
  }

  const TrainOptions& options_;
  int threads_;
  std::vector<std::string> notes_;
  Problem problem_;
  Settings settings_;
  std::vector<Fold> folds_;
  TableTrainer trainer_;
  std::vector<NetTask> tasks_;
  std::vector<NetResult> nets_;
};

}  // namespace
}  // namespace mlp

std::optional<Task> check_options(const TrainOptions& options) {
  mlp::resolve_settings(options, {});
  check_compute(options.compute);
  return mlp::task_from_options(options);
}

TrainResult train(const Table& table, const TrainOptions& options) {
  const Stopwatch clock;
  check_options(options);
  TrainResult result = mlp::ModelMaker(table, options).run();
  result.seconds.total = clock.seconds();
  return result;
}

}  // namespace kernfit
