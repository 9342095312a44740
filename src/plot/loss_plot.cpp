#include <algorithm>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/text.hpp"
#include "kernfit/train.hpp"
#include "plot/layout.hpp"
#include "plot/scale.hpp"
#include "plot/svg_figure.hpp"

namespace kernfit {

void write_loss_plot(const TrainResult& result, const std::filesystem::path& path) {
  plot::Panel panel{.x = plot::Scale{.label = "epoch", .is_whole = true},
                    .y = plot::Scale{.label = "mean loss"},
                    .area = {.height = 320}};
  double least = INFINITY;
  double most = 0;
  const auto add = [&](const char* name, auto field) {
    plot::Layer line{.name = name, .colour = plot::palette.at(panel.layers.size())};
    for (const EpochRecord& record : result.history) {
      const std::optional<double> loss = record.*field;
      if (!loss || !std::isfinite(*loss)) continue;
      line.x.push_back(record.epoch);
      line.y.push_back(*loss);
      least = std::min(least, *loss);
      most = std::max(most, *loss);
    }
    if (!line.x.empty()) panel.layers.push_back(std::move(line));
  };
  add("training", &EpochRecord::train_loss);
  add("validation", &EpochRecord::validation_loss);
  add("test", &EpochRecord::test_loss);
  if (result.best_epoch > 0 && result.best_epoch < result.epochs)
    panel.markers.push_back({1.0 * result.best_epoch, formatted("kept: epoch {}", result.best_epoch)});
  panel.y.is_log = least > 0 && most / 10 > least;
  plot::span_x(panel.x, panel.layers);
  plot::span_y(panel.y, panel.layers);

  const std::vector<std::string> targets = result.model.targets();
  const std::string learnt = targets.size() == 1 ? in_quotes(targets[0]) : count_of(targets.size(), "target");
  write_file(path, plot::to_svg(plot::lay_out({plot::in_rows({panel}, 1, "Learning " + learnt)}, 720)));
}

}  // namespace kernfit
