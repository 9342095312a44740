#include "train_report.hpp"

#include <cmath>

#include "core/format.hpp"
#include "core/text.hpp"

namespace kernfit::cli {
namespace {

const char* name_of(Rows rows) {
  return rows == Rows::test ? "test" : rows == Rows::validation ? "validation" : "train";
}
const char* name_of(Stop stop) {
  return stop == Stop::epochs ? "epochs" : stop == Stop::patience ? "patience" : "interrupted";
}

std::string epochs_line(const TrainResult& result) {
  const char* why = result.stop == Stop::epochs     ? "all that were allowed"
                    : result.stop == Stop::patience ? "until the loss stopped falling"
                                                    : "until interrupted";
  const bool went_back = result.best_epoch > 0 && result.best_epoch < result.epochs;
  return formatted("Ran {}, {}{}.\n", count_of(result.epochs, "epoch"), why,
                   went_back ? formatted(", and kept the best: epoch {}", result.best_epoch) : "");
}

std::string score_lines(const TrainResult& result) {
  const char* rows = result.score_on == Rows::test         ? "test row"
                     : result.score_on == Rows::validation ? "validation row"
                                                           : "training row";
  const char* caveat = result.score_on == Rows::test         ? ""
                       : result.score_on == Rows::validation ? " (which also chose the epoch)"
                                                             : " (optimistic: use --test or --validation)";
  std::string text =
      formatted("{} {} on {}{}.\n", result.model.task() == Task::regression ? "R²" : "Accuracy",
                std::isnan(result.score) ? "undefined, as a target is constant," : formatted("{:.4f}", result.score),
                count_of(result.score_rows, rows), caveat);
  const std::vector<std::string> targets = result.model.targets();
  for (std::size_t index = 0; index < result.rms_errors.size(); ++index) {
    text += formatted("RMS error of {} on those rows: {:.6g}\n", in_quotes(targets[index]), result.rms_errors[index]);
  }
  return text;
}

}  // namespace

Json training_json(const TrainResult& result, const std::string& model_path) {
  const bool is_regression = result.model.task() == Task::regression;
  return {{"task", is_regression ? "regression" : "classification"},
          {"metric", is_regression ? "r2" : "accuracy"},
          {"test_score", result.test_score.value_or(NAN)},
          {"score", result.score},
          {"score_on", name_of(result.score_on)},
          {"rms_errors", result.rms_errors},
          {"train_loss", result.train_loss},
          {"rows", result.rows},
          {"dropped_rows", result.dropped_rows},
          {"epochs", result.epochs},
          {"best_epoch", result.best_epoch},
          {"steps", result.steps},
          {"stop", name_of(result.stop)},
          {"nets", 1},
          {"model", model_path},
          {"device", result.device},
          {"plan", result.plan},
          {"precision", precision_name(result.precision)},
          {"notes", result.notes},
          {"seconds",
           {{"total", result.seconds.total}, {"compile", result.seconds.compile}, {"train", result.seconds.train}}}};
}

std::string training_summary(const TrainResult& result, const std::string& model_path) {
  return formatted("Trained a {} net on {} in {:.2f} s, on {} ({}, {}).\n", joined(result.model.layer_sizes(), "-"),
                   count_of(result.rows, "row"), result.seconds.total, result.device, result.plan,
                   precision_name(result.precision)) +
         epochs_line(result) + score_lines(result) + "Saved " + model_path + "\n";
}

}  // namespace kernfit::cli
