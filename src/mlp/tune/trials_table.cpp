#include <cmath>

#include "core/format.hpp"
#include "kernfit/tune.hpp"
#include "mlp/options/names.hpp"

namespace kernfit {

Table trials_table(const TuneResult& result) {
  Table table{.source = "the trials"};
  const auto add = [&](const std::string& name, const auto& cell) {
    std::vector<decltype(cell(Trial()))> cells;
    cells.reserve(result.trials.size());
    for (const Trial& trial : result.trials) cells.push_back(cell(trial));
    if constexpr (std::is_same_v<decltype(cells), std::vector<double>>) {
      table.columns.push_back(Column::of_numbers(name, std::move(cells)));
    } else {
      table.columns.push_back(Column::of_text(name, cells));
    }
  };
  add("rank", [&](const Trial& trial) { return static_cast<double>(&trial - result.trials.data() + 1); });
  for (std::size_t axis = 0; axis < result.axes.size(); ++axis) {
    add(result.axes[axis].name, [&](const Trial& trial) { return trial.values[axis]; });
  }
  add("score", [](const Trial& trial) { return trial.score; });
  add("spread", [](const Trial& trial) { return trial.spread; });
  add("status", [](const Trial& trial) { return std::string(mlp::name_in(mlp::trial_status_names, trial.status)); });
  add("epochs_allowed", [](const Trial& trial) { return trial.epochs == 0 ? NAN : 1.0 * trial.epochs; });
  add("best_epoch", [](const Trial& trial) { return trial.scores.empty() ? NAN : 1.0 * trial.best_epoch; });
  for (int fold = 0; fold < result.folds; ++fold) {
    add(formatted("fold_{}", fold + 1),
        [&](const Trial& trial) { return trial.scores.empty() ? NAN : trial.scores[fold]; });
  }
  for (const auto& [metric, first] : result.trials.empty() ? Metrics() : result.trials[0].metrics) {
    add(mlp::name_in(mlp::metric_names, metric),
        [&, own = metric](const Trial& trial) { return trial.metrics.contains(own) ? trial.metrics.at(own) : NAN; });
  }
  return table;
}

}  // namespace kernfit
