// Times a training step through the public API, shuffling and each epoch's loss included. speed.py calls it.
//
//   bench_steps DEVICE SIZES BATCH ROWS adam|sgd NETS [mixed|f32|f64]
//
// `sgd` is the textbook net: sigmoid in both layers, at rate 0.1. With several nets, each has its own seed, and
// the time is for a step of them all.

#include <cmath>
#include <iostream>
#include <random>

#include "core/format.hpp"
#include "kernfit/kernfit.hpp"
#include "shape.hpp"

namespace kernfit::bench {
namespace {

// Random inputs, with targets that can be learned so that a wrong kernel shows in the score.
Table random_table(int inputs, int outputs, std::size_t rows, ColumnList& targets) {
  std::mt19937_64 random(1);
  std::normal_distribution<float> normal;
  Table table;
  for (int input = 0; input < inputs; ++input) {
    std::vector<double> values(rows);
    for (double& value : values) value = normal(random);
    table.columns.push_back(Column::of_numbers(formatted("x{}", input), std::move(values)));
  }
  for (int output = 0; output < outputs; ++output) {
    const std::vector<double>& first = table.columns[output % inputs].numbers;
    const std::vector<double>& second = table.columns[(output + 1) % inputs].numbers;
    std::vector<double> values(rows);
    for (std::size_t row = 0; row < rows; ++row) values[row] = std::sin(first[row]) + second[row];
    table.columns.push_back(Column::of_numbers(targets.emplace_back(formatted("y{}", output)), std::move(values)));
  }
  return table;
}

void time_steps(const std::vector<std::string>& words) {
  constexpr double seconds_to_run = 0.7;
  constexpr std::size_t least_epochs = 9;
  const std::vector<int> sizes = parse_sizes(words.at(1));
  const std::string precision = words.size() > 6 ? words[6] : "mixed";
  TrainOptions options{.recipe = Recipe::plain,
                       .nets = std::stoi(words.at(5)),
                       .hidden = std::vector(sizes.begin() + 1, sizes.end() - 1),
                       .batch = std::stoi(words.at(2)),
                       .epochs = 1'000'000,
                       .patience = 0,
                       .precision = precision == "f64"   ? Precision::f64
                                    : precision == "f32" ? Precision::f32
                                                         : Precision::mixed,
                       .compute = {words[0]}};
  if (words.at(4) == "sgd") {
    options.activation = options.output_activation = Activation::sigmoid;
    options.optimizer = Optimizer::sgd;
    options.rate = 0.1;
  }
  const Table table = random_table(sizes.front(), sizes.back(), std::stoul(words.at(3)), options.target);

  std::vector<double> epoch_ends;
  options.on_progress = [&](const TrainProgress& progress) {
    const bool ends_epoch = progress.fraction >= (1 - 1e-12) * progress.epoch.epoch / progress.max_epochs;
    if (ends_epoch) epoch_ends.push_back(progress.seconds);
    return !ends_epoch || epoch_ends.size() <= least_epochs || progress.seconds < seconds_to_run;
  };
  const TrainResult result = train(table, options);

  // The first epoch is the warm-up.
  std::vector<double> epoch_seconds(epoch_ends.size() - 1);
  for (std::size_t i = 0; i < epoch_seconds.size(); ++i) epoch_seconds[i] = epoch_ends[i + 1] - epoch_ends[i];
  const double steps_per_epoch = static_cast<double>(result.steps) / result.epochs / result.model.nets();
  std::cout << formatted(
      "{{\"microseconds\": {:.4f}, \"compile_seconds\": {:.2f}, \"r2\": {:.4f}, \"plan\": \"{}\"}}\n",
      1e6 * median(epoch_seconds) / steps_per_epoch, result.seconds.compile, result.score, result.plan);
}

}  // namespace
}  // namespace kernfit::bench

int main(int argc, char** argv) try {
  kernfit::bench::time_steps({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_steps: %s\n", error.what());
  return 1;
}
