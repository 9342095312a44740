#include "tune_report.hpp"

#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "core/option_values.hpp"
#include "core/text.hpp"
#include "mlp/options/named_options.hpp"
#include "mlp/options/names.hpp"
#include "train_report.hpp"

namespace kernfit::cli {
namespace {

using Form = mlp::NamedOption::Form;
using Status = Trial::Status;

Json value_json(const std::string& option, const std::string& value) {
  TrainOptions parsed;
  const mlp::NamedOption& named = mlp::named_option(option);
  named.set(parsed, value);
  if (option == "seed") return parsed.seed;
  if (named.form == Form::sizes) return parsed.hidden.value_or(std::vector<int>());
  if (named.form == Form::whole) return parse_int(option, value);
  return named.form == Form::number ? Json(parse_number(option, value)) : Json(value);
}

Json trial_json(const TuneResult& result, const Trial& trial) {
  Json params = Json::object();
  for (std::size_t axis = 0; axis < result.axes.size(); ++axis) {
    params[result.axes[axis].name] = value_json(result.axes[axis].name, trial.values[axis]);
  }
  return {{"index", trial.index},
          {"params", params},
          {"status", mlp::name_in(mlp::trial_status_names, trial.status)},
          {"score", trial.score},
          {"spread", trial.spread},
          {"scores", trial.scores},
          {"metrics", metrics_json(trial.metrics)},
          {"epochs", trial.epochs},
          {"best_epoch", trial.best_epoch}};
}

std::string short_value(const std::string& option, const std::string& value) {
  return mlp::named_option(option).form == Form::number ? formatted("{:.4g}", parse_number(option, value)) : value;
}

std::string remark(const Trial& trial) {
  if (trial.status == Status::finished) return "";
  const std::string status = mlp::name_in(mlp::trial_status_names, trial.status);
  return trial.scores.empty() ? status : formatted("{} after {}", status, count_of(trial.epochs, "epoch"));
}

std::string leaderboard(const TuneResult& result, std::size_t top) {
  const auto figure = [](double value) { return std::isnan(value) ? "-" : formatted("{:.4f}", value); };
  std::vector<std::vector<std::string>> rows{{"rank", metric_name(result.task), "spread"}};
  const std::string ranked_by = mlp::name_in(mlp::metric_names, result.metric);
  const bool has_own_column = ranked_by != metric_name(result.task);
  if (has_own_column) rows[0].insert(rows[0].begin() + 1, ranked_by);
  for (const TuneAxis& axis : result.axes) rows[0].push_back(axis.name);
  rows[0].emplace_back();
  for (const Trial& trial : std::span(result.trials).first(std::min(top, result.trials.size()))) {
    std::vector<std::string> row{std::to_string(rows.size()), figure(trial.score), figure(trial.spread)};
    if (has_own_column)
      row.insert(row.begin() + 1, figure(trial.scores.empty() ? NAN : trial.metrics.at(result.metric)));
    for (std::size_t axis = 0; axis < result.axes.size(); ++axis)
      row.push_back(short_value(result.axes[axis].name, trial.values[axis]));
    row.push_back(remark(trial));
    rows.push_back(std::move(row));
  }
  return aligned(rows);
}

std::string tally(const TuneResult& result) {
  std::vector<std::string> parts;
  for (const Status status : {Status::finished, Status::dropped, Status::diverged, Status::unfinished}) {
    const auto count = std::ranges::count(result.trials, status, &Trial::status);
    if (count > 0) parts.push_back(formatted("{} {}", count, mlp::name_in(mlp::trial_status_names, status)));
  }
  return joined(parts, ", ");
}

// As `kernfit train` takes them.
std::string winning_flags(const TuneResult& result) {
  std::string flags;
  for (std::size_t axis = 0; axis < result.axes.size(); ++axis) {
    const std::string& name = result.axes[axis].name;
    const std::string& value = result.trials[0].values[axis];
    const bool needs_quotes = value.find_first_of(" =") != std::string::npos;
    flags += name != "nesterov"     ? formatted(" --{} {}", name, needs_quotes ? in_quotes(value) : value)
             : result.best.nesterov ? " --nesterov"
                                    : "";
  }
  return flags;
}

}  // namespace

Json tuning_json(const TuneResult& result, const std::string& model_path) {
  Json trials = Json::array();
  for (const Trial& trial : result.trials) trials.push_back(trial_json(result, trial));
  return {{"task", task_name(result.task)},
          {"metric", metric_name(result.task)},
          {"score", result.trials[0].score},
          {"metrics", metrics_json(result.trials[0].metrics)},
          {"ranked_by", mlp::name_in(mlp::metric_names, result.metric)},
          {"optimistic", result.is_optimistic},
          {"test_score", result.winner ? result.winner->test_score.value_or(NAN) : NAN},
          {"best", result.trials[0].scores.empty() ? Json() : trials[0]["params"]},
          {"trials", trials},
          {"folds", result.folds},
          {"nets", result.nets},
          {"steps", result.steps},
          {"interrupted", result.was_interrupted},
          {"model", model_path.empty() ? Json() : Json(model_path)},
          {"winner", result.winner ? training_json(*result.winner, model_path) : Json()},
          {"device", result.device},
          {"notes", result.notes},
          {"seconds", seconds_json(result.seconds)}};
}

std::string tuning_summary(const TuneResult& result, std::size_t top, const std::string& model_path) {
  std::string text =
      formatted("{} on {} folds: {}. Trained {} in {:.2f} s, on {}.\n\n{}", count_of(result.trials.size(), "setting"),
                result.folds, tally(result), count_of(result.nets, "net"), result.seconds.train, result.device,
                leaderboard(result, top));
  if (result.is_optimistic) {
    text += formatted("\nThe first score is optimistic, as these folds also chose the {}.\n",
                      result.trials.size() > 1 ? "setting" : "epoch");
  }
  if (!result.axes.empty() && result.trials[0].status == Status::finished) {
    text +=
        formatted("The best{}:{}\n", result.was_interrupted && !result.winner ? " so far" : "", winning_flags(result));
  }
  return result.winner ? text + "\n" + training_summary(*result.winner, model_path) : text;
}

}  // namespace kernfit::cli
