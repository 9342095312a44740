// `train`: prepare the data, pick a device, train the nets, and score the model that they make.
#include "kernfit/train.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "mlp/model/evaluation.hpp"
#include "mlp/train/epochs.hpp"
#include "mlp/train/extrapolation.hpp"
#include "mlp/train/portfolio.hpp"

namespace kernfit {
namespace mlp {
namespace {

// A net that has stopped counts with its last losses.
std::vector<EpochRecord> mean_history(const std::vector<const NetResult*>& nets) {
  std::vector<EpochRecord> history;
  while (true) {
    std::vector<EpochRecord> records;
    for (const NetResult* net : nets) {
      const std::vector<EpochRecord>& own = net->training.history;
      if (!own.empty()) records.push_back(own[std::min(history.size(), own.size() - 1)]);
    }
    const EpochRecord mean = mean_record(records);
    if (std::cmp_less_equal(mean.epoch, history.size())) return history;
    history.push_back(mean);
  }
}

Requirements requirements_of(const TrainOptions& options) {
  Requirements requirements;
  requirements.add(options);
  return requirements;
}

class ModelMaker {
 public:
  ModelMaker(const Table& table, const TrainOptions& options)
      : options_(options),
        problem_(table, options, requirements_of(options), notes_),
        portfolio_(problem_, options, notes_),
        settings_(portfolio_.leading_settings()) {
    if (options.importance && !has_unseen_rows()) {
      throw OptionError(
          "--importance needs rows that training did not see. Add --validation 0.2, --folds 5 or --test.");
    }
    if (settings_.optimizer == Optimizer::lbfgs &&
        (options.rate || options.batch || options.schedule || options.momentum)) {
      notes_.emplace_back(
          "lbfgs finds its own steps on all the rows, so --rate, --batch, --schedule and --momentum play no part.");
    }
  }

  TrainResult run() {
    const Device device = run_on_device(options_.compute, portfolio_.estimate(), notes_, [&](const Device& chosen) {
      portfolio_.train(chosen);
      return chosen;
    });
    portfolio_.check_rate();
    const OutOfFold held_out = portfolio_.out_of_fold();
    std::vector<TrainedCandidate*> ranked;
    for (TrainedCandidate& candidate : portfolio_.candidates()) ranked.push_back(&candidate);
    std::ranges::stable_sort(ranked, std::greater(), &TrainedCandidate::share);

    ModelData model{.encoding = problem_.encoding(), .is_double = settings_.precision == Precision::f64};
    const std::vector<const NetResult*> leading = add_members(model, *ranked[0]);
    for (TrainedCandidate* candidate : std::span(ranked).subspan(1)) {
      if (candidate->share > 0) add_members(model, *candidate);
    }
    if (model.encoding.task() == Task::regression && !held_out.rows.empty()) {
      const auto by_folds = [&](const RowList& rows) {
        return predict_by_folds(model, fold_evaluation(model), rows, device.threads);
      };
      model.noise = fit_noise(problem_, portfolio_.folds(), held_out, by_folds, settings_.seed, device.threads);
    }
    if (options_.recipe != Recipe::plain) set_extrapolation(problem_, model, settings_.seed, device.threads);
    const auto data = std::make_shared<const ModelData>(std::move(model));
    TrainResult result{.model = ModelData::as_model(data), .device = device.name()};
    for (const TrainedCandidate* candidate : ranked)
      result.candidates.push_back({candidate->named.name, candidate->share, candidate->metrics});
    add_training(result, leading);
    add_scores(result, *data, held_out, device);
    result.notes = std::move(notes_);
    return result;
  }

 private:
  using Net = TrainedCandidate::Net;

  bool has_unseen_rows() const {
    return problem_.test() != nullptr || settings_.folds > 1 || !portfolio_.folds()[0].rows[Part::validation].empty();
  }

  // Returns the results of the nets that it took.
  std::vector<const NetResult*> add_members(ModelData& model, TrainedCandidate& candidate) {
    const std::vector<Net*> nets = candidate.model_nets();
    const auto sound = static_cast<std::size_t>(std::ranges::count_if(nets, &Net::is_sound));
    std::vector<const NetResult*> taken;
    std::string divergence;
    for (Net* net : nets) {
      if (!net->result) continue;
      if (divergence.empty()) divergence = net->result->training.divergence;
      if (!net->is_sound()) continue;
      model.members.push_back({net->task.method.net, net->task.fold->transform, std::move(net->result->weights),
                               candidate.share / static_cast<double>(sound)});
      member_folds_.push_back(net->fold);
      taken.push_back(&*net->result);
    }
    // An ensemble can do without a few. If most have diverged, the rest are not to be trusted.
    if (2 * sound <= nets.size()) throw DivergenceError(divergence);
    if (sound < nets.size())
      notes_.push_back(formatted("left out {} of the {} nets, as {}", nets.size() - sound, nets.size(), divergence));
    return taken;
  }

  void add_training(TrainResult& result, const std::vector<const NetResult*>& nets) const {
    std::vector<int> best_epochs;
    result.precision = nets[0]->precision;
    for (const NetResult* net : nets) {
      best_epochs.push_back(net->training.best_epoch);
      result.train_loss += net->training.train_loss / static_cast<double>(nets.size());
      if (result.stop != Stop::patience && net->training.stop != Stop::epochs) result.stop = net->training.stop;
      result.precision = std::min(result.precision, net->precision);
    }
    if (portfolio_.was_interrupted()) result.stop = Stop::interrupted;
    result.steps = portfolio_.steps();
    result.best_epoch = median_epoch(std::move(best_epochs));
    result.history = mean_history(nets);
    result.epochs = static_cast<int>(result.history.size());
    result.rows = problem_.rows_with_target();
    result.dropped_rows = problem_.data().table.rows() - result.rows;
    result.plan = nets[0]->plan;
    result.seconds = {0, portfolio_.trainer().compile_seconds(), portfolio_.trainer().train_seconds()};
  }

  Evaluation fold_evaluation(const ModelData& model) const {
    const std::vector<Fold>& folds = portfolio_.folds();
    std::vector<EvaluationSet> sets(folds.size());
    for (std::size_t net = 0; net < member_folds_.size(); ++net)
      sets[member_folds_[net]].members.push_back(&model.members[net]);
    for (std::size_t fold = 0; fold < folds.size(); ++fold) sets[fold].rows = folds[fold].held_out();
    std::erase_if(sets, [](const EvaluationSet& set) { return set.members.empty(); });
    return {Rows::out_of_fold, &problem_.data(), std::move(sets)};
  }

  Evaluation best_evaluation(const ModelData& model) const {
    const auto of_all = [&](Rows purpose, const LabelledTable& labelled, const RowList& rows) {
      return Evaluation{purpose, &labelled, {{all_members(model), rows}}};
    };
    if (const LabelledTable* test = problem_.test()) return of_all(Rows::test, *test, test->targets.rows);
    if (settings_.folds > 1) return fold_evaluation(model);
    const ByPart<RowList>& rows = portfolio_.folds()[0].rows;
    if (!rows[Part::validation].empty()) return of_all(Rows::validation, problem_.data(), rows[Part::validation]);
    return of_all(Rows::train, problem_.data(), problem_.data().targets.weighted(rows[Part::training]));
  }

  Score add_out_of_fold(TrainResult& result, const OutOfFold& held_out) const {
    const auto& [rows, predictions] = held_out;
    result.out_of_fold.assign(problem_.data().table.rows() * predictions.columns, NAN);
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::ranges::copy(predictions.row(i), &result.out_of_fold[rows[i] * predictions.columns]);
    for (const RowList& set : problem_.repeats()) {
      for (const u32 row : std::span(set).subspan(1))
        std::copy_n(&result.out_of_fold[set[0] * predictions.columns], predictions.columns,
                    &result.out_of_fold[row * predictions.columns]);
    }
    Score score = score_predictions(problem_.encoding().task(), {problem_.data().targets, rows}, predictions);
    result.out_of_fold_score = score.value;
    result.folds_chose_epoch = folds_steer_training(settings_);
    return score;
  }

  std::size_t count_with_repeats(RowList rows) const {
    std::ranges::sort(rows);
    std::size_t count = rows.size();
    for (const RowList& set : problem_.repeats())
      count += std::ranges::binary_search(rows, set[0]) ? set.size() - 1 : 0;
    return count;
  }

  void add_scores(TrainResult& result, const ModelData& model, const OutOfFold& held_out, const Device& device) {
    const Evaluation best = best_evaluation(model);
    const bool is_out_of_fold = best.purpose == Rows::out_of_fold && !held_out.rows.empty();
    Score score = held_out.rows.empty() ? Score() : add_out_of_fold(result, held_out);
    if (!is_out_of_fold) score = evaluate(model, best, device);
    result.score = score.value;
    result.score_on = best.purpose;
    const RowList rows = is_out_of_fold ? held_out.rows : best.rows();
    result.score_rows = best.purpose == Rows::test ? rows.size() : count_with_repeats(rows);
    result.rms_errors = score.rms_errors;
    result.metrics = score.metrics;
    result.metric = ranking_metric(options_, model.encoding.task());
    result.is_optimistic = is_out_of_fold ? result.folds_chose_epoch : best.purpose != Rows::test;
    if (!held_out.rows.empty() || best.purpose == Rows::validation) result.time = problem_.time_name();
    if (best.purpose == Rows::test) result.test_score = score.value;
    if (result.stop == Stop::interrupted) return;
    if (options_.importance || (options_.rough_importance && has_unseen_rows()))
      result.importance =
          permutation_importance(model, best, device, {result.metric, !options_.importance, settings_.seed});
    note_weak_score(result, score, rows.size());
  }

  void note_weak_score(const TrainResult& result, const Score& score, std::size_t rows) {
    constexpr std::size_t enough_rows = 100;
    if (score.is_useless) {
      notes_.push_back(formatted("on the scored rows, the model does no better than always predicting the {}.",
                                 result.model.task() == Task::regression ? "mean" : "commonest class"));
    }
    if (result.score_on != Rows::train && rows < enough_rows) {
      notes_.push_back(formatted("the score rests on only {}, too few for it to mean much.",
                                 count_of(rows, rows < result.score_rows ? "different row" : "row")));
    }
  }

  const TrainOptions& options_;
  std::vector<std::string> notes_;
  Problem problem_;
  Portfolio portfolio_;
  const Settings& settings_;
  // The fold that each of the model's nets held out.
  std::vector<std::size_t> member_folds_;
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
