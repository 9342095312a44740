
#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/train.hpp"
#include "plot/line_chart.hpp"

namespace kernfit {

void write_loss_plot(const TrainResult& result, const std::filesystem::path& path) {
  const std::vector<std::string> targets = result.model.targets();
  plot::LineChart chart{
      .title = "Learning " + (targets.size() == 1 ? in_quotes(targets[0]) : count_of(targets.size(), "target")),
      .x_label = "epoch",
      .y_label = "mean loss",
      .least_x_step = 1};
  const auto add = [&](const char* name, auto field) {
    plot::Line line{name};
    for (const EpochRecord& record : result.history) {
      if (const std::optional<double> loss = record.*field) line.points.push_back({1.0 * record.epoch, *loss});
    }
    if (!line.points.empty()) chart.lines.push_back(std::move(line));
  };
  add("training", &EpochRecord::train_loss);
  add("validation", &EpochRecord::validation_loss);
  add("test", &EpochRecord::test_loss);
  if (result.best_epoch > 0 && result.best_epoch < result.epochs) {
    chart.marker = {1.0 * result.best_epoch, formatted("kept: epoch {}", result.best_epoch)};
  }
  write_file(path, plot::to_svg(chart));
}

}  // namespace kernfit
