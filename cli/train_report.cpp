#include "train_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"
#include "mlp/options/names.hpp"

namespace kernfit::cli {
namespace {

const char* name_of(Rows rows) {
  return std::array{"train", "validation", "test", "out_of_fold"}.at(static_cast<std::size_t>(rows));
}
const char* name_of(Stop stop) {
  return std::array{"epochs", "patience", "interrupted", "converged"}.at(static_cast<std::size_t>(stop));
}

std::string epochs_line(const TrainResult& result) {
  const char* why = std::array{"all that were allowed", "until the loss stopped falling", "until interrupted",
                               "until no step lowered the loss"}
                        .at(static_cast<std::size_t>(result.stop));
  const bool went_back = result.best_epoch > 0 && result.best_epoch < result.epochs;
  const char* kept = result.model.nets() > 1 ? "each net's best: around epoch" : "the best: epoch";
  return formatted("Ran {}, {}{}.\n", count_of(result.epochs, "epoch"), why,
                   went_back ? formatted(", and kept {} {}", kept, result.best_epoch) : "");
}

std::string score_text(Task task, double score) {
  if (task == Task::classification) return formatted("Accuracy {:.4f}", score);
  return std::isnan(score) ? "R² undefined, as a target is constant," : formatted("R² {:.4f}", score);
}

std::string importance_lines(const TrainResult& result) {
  if (result.importance.empty()) return "";
  std::string text = formatted("How much worse the {} gets when a column is shuffled among those rows:\n",
                               mlp::name_in(mlp::metric_titles, result.metric));
  for (const auto& [column, fall, spread] : result.importance)
    text += formatted("  {:7.4f} ± {:.4f}  {}\n", fall, spread, in_quotes(column));
  return text;
}

std::string score_lines(const TrainResult& result) {
  constexpr const char* chose_epoch = " (optimistic: they also chose the epoch)";
  const Task task = result.model.task();
  const char* rows = std::array{"training row", "validation row", "test row", "out-of-fold row"}.at(
      static_cast<std::size_t>(result.score_on));
  const char* caveat = result.score_on == Rows::train ? " (optimistic: use --test, --folds or --validation)"
                       : result.is_optimistic         ? chose_epoch
                                                      : "";
  const bool is_forward = !result.time.empty() && result.score_on != Rows::test;
  std::string text;
  if (result.out_of_fold_score && result.score_on != Rows::out_of_fold) {
    text = formatted("{} on the out-of-fold rows{}.\n", score_text(task, *result.out_of_fold_score),
                     result.folds_chose_epoch ? chose_epoch : "");
  }
  text += formatted("{} on {}{}{}.\n", score_text(task, result.score), count_of(result.score_rows, rows),
                    is_forward ? ", each predicted from rows of an earlier " + in_quotes(result.time) : "", caveat);
  if (task == Task::classification) {
    const double area = result.metrics.at(Metric::auc);
    text += formatted("Log loss {:.4f}{} on those rows.\n", result.metrics.at(Metric::log_loss),
                      std::isnan(area) ? "" : formatted(" and AUC {:.4f}", area));
  }
  const std::vector<std::string> targets = result.model.targets();
  for (std::size_t index = 0; index < result.rms_errors.size(); ++index) {
    text += formatted("RMS error of {} on those rows: {:.6g}\n", in_quotes(targets[index]), result.rms_errors[index]);
  }
  return text + importance_lines(result);
}

// Empty if there was no choice.
std::string blend_line(const std::vector<Candidate>& candidates) {
  std::vector<std::string> parts;
  for (const Candidate& candidate : candidates) {
    if (candidate.share > 0) parts.push_back(formatted("{:.0f}% {}", 100 * candidate.share, candidate.name));
  }
  return candidates.size() < 2
             ? ""
             : formatted("Of {} candidates, the model is {}.\n", candidates.size(), joined(parts, ", "));
}

}  // namespace

Json metrics_json(const Metrics& metrics) {
  Json all = Json::object();
  for (const auto& [metric, value] : metrics) all[mlp::name_in(mlp::metric_names, metric)] = value;
  return all;
}

const char* metric_name(Task task) { return task == Task::regression ? "r2" : "accuracy"; }
const char* task_name(Task task) { return task == Task::regression ? "regression" : "classification"; }

Json seconds_json(const TrainResult::Seconds& seconds) {
  return {{"total", seconds.total}, {"compile", seconds.compile}, {"train", seconds.train}};
}

Json training_json(const TrainResult& result, const std::string& model_path) {
  Json importance = Json::array();
  for (const auto& [column, fall, spread] : result.importance)
    importance.push_back({{"column", column}, {"fall", fall}, {"spread", spread}});
  Json candidates = Json::array();
  for (const auto& [name, share, metrics] : result.candidates)
    candidates.push_back({{"name", name}, {"share", share}, {"metrics", metrics_json(metrics)}});
  return {{"task", task_name(result.model.task())},
          {"metric", metric_name(result.model.task())},
          {"test_score", result.test_score.value_or(NAN)},
          {"score", result.score},
          {"score_on", name_of(result.score_on)},
          {"optimistic", result.is_optimistic},
          {"out_of_fold_score", result.out_of_fold_score.value_or(NAN)},
          {"metrics", metrics_json(result.metrics)},
          {"ranked_by", mlp::name_in(mlp::metric_names, result.metric)},
          {"time", result.time.empty() ? Json() : Json(result.time)},
          {"candidates", candidates},
          {"importance", importance},
          {"rms_errors", result.rms_errors},
          {"train_loss", result.train_loss},
          {"rows", result.rows},
          {"dropped_rows", result.dropped_rows},
          {"epochs", result.epochs},
          {"best_epoch", result.best_epoch},
          {"steps", result.steps},
          {"stop", name_of(result.stop)},
          {"nets", result.model.nets()},
          {"model", model_path},
          {"device", result.device},
          {"plan", result.plan},
          {"precision", precision_name(result.precision)},
          {"notes", result.notes},
          {"seconds", seconds_json(result.seconds)}};
}

std::string training_summary(const TrainResult& result, const std::string& model_path) {
  const std::string shape = joined(result.model.layer_sizes(), "-");
  const int nets = result.model.nets();
  const bool is_blend = result.candidates.size() > 1 && result.candidates[1].share > 0;
  return formatted("Trained {} on {} in {:.2f} s, on {} ({}, {}).\n",
                   nets == 1  ? formatted("a net of {}", shape)
                   : is_blend ? formatted("a blend of {} nets", nets)
                              : formatted("{} nets of {}", nets, shape),
                   count_of(result.rows, "row"), result.seconds.total, result.device, result.plan,
                   precision_name(result.precision)) +
         blend_line(result.candidates) + epochs_line(result) + score_lines(result) +
         (model_path.empty() ? "" : "Saved " + model_path + "\n");
}

}  // namespace kernfit::cli
