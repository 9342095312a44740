// The classic first CUDA net: learn y = x1 + x2 with 2-50-1 sigmoid units and plain SGD, a sample at a time.
//
//   learn_a_sum [DEVICE [LOG]]
//
// It runs on the GPU if there is one, and exits with 1 unless R² on the test rows reaches 0.99.
#include <algorithm>
#include <cstdio>
#include <kernfit/kernfit.hpp>
#include <random>

namespace {

kernfit::Table make_sums(std::size_t rows, std::mt19937_64& random) {
  std::uniform_real_distribution<double> addend(0, 10);
  std::vector<double> x1(rows);
  std::vector<double> x2(rows);
  std::vector<double> y(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    x1[row] = addend(random);
    x2[row] = addend(random);
    y[row] = x1[row] + x2[row];
  }
  using kernfit::Column;
  return {{Column::of_numbers("x1", x1), Column::of_numbers("x2", x2), Column::of_numbers("y", y)}};
}

void print_gpus(const kernfit::Devices& devices) {
  if (devices.gpus.empty()) std::printf("No GPU: %s\n", devices.no_gpu_reason.c_str());
  for (const kernfit::GpuInfo& gpu : devices.gpus) {
    std::printf("%s: compute capability %.1f, %zu MiB, %d multiprocessors at %d MHz\n", gpu.name.c_str(),
                gpu.compute_capability / 10.0, gpu.memory >> 20, gpu.multiprocessors, gpu.clock_mhz);
    std::printf("  a block has up to %d threads in warps of %d, %d registers and %zu KiB of shared memory\n",
                gpu.max_threads_per_block, gpu.warp_size, gpu.registers_per_block, gpu.shared_memory_per_block >> 10);
  }
}

void print_lowest_losses(const std::vector<kernfit::EpochRecord>& history) {
  const auto train = std::ranges::min(history, {}, &kernfit::EpochRecord::train_loss);
  const auto test = std::ranges::min(history, {}, &kernfit::EpochRecord::test_loss);
  std::printf("Lowest train loss %.3g (epoch %d), lowest test loss %.3g (epoch %d)\n", train.train_loss, train.epoch,
              test.test_loss.value_or(0), test.epoch);
}

void print_predictions(const kernfit::Model& model, const kernfit::Table& rows) {
  const kernfit::Table predicted = model.predict(rows).table;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    std::printf("  %.3f + %.3f = %6.3f, predicted %6.3f\n", rows.column("x1").numbers[row],
                rows.column("x2").numbers[row], rows.column("y").numbers[row], predicted.column("y").numbers[row]);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const kernfit::Devices devices = kernfit::list_devices();
  print_gpus(devices);
  const char* device = argc > 1 ? argv[1] : devices.gpus.empty() ? "cpu" : "cuda";
  const char* log = argc > 2 ? argv[2] : "learn_a_sum.tsv";
  kernfit::check_writable(log);

  std::mt19937_64 random(1);
  const kernfit::Table sums = make_sums(10'000, random);
  const kernfit::Table test = make_sums(2'000, random);
  const kernfit::TrainResult result = kernfit::train(sums, {.target = "y",
                                                            .test = &test,
                                                            .recipe = kernfit::Recipe::plain,
                                                            .hidden = std::vector{50},
                                                            .activation = kernfit::Activation::sigmoid,
                                                            .output_activation = kernfit::Activation::sigmoid,
                                                            .optimizer = kernfit::Optimizer::sgd,
                                                            .rate = 0.1,
                                                            .batch = 1,
                                                            .epochs = 1000,
                                                            .patience = 0,
                                                            .l2 = 0,
                                                            .scale = kernfit::Scale::minmax,
                                                            .compute = {device}});

  kernfit::write_loss_log(result.history, log);
  std::printf("Each epoch's losses are in %s\n", log);
  print_lowest_losses(result.history);
  print_predictions(result.model, make_sums(10, random));
  std::printf("Test R² %.5f. %.2f s on %s (%s): %.3f µs a step\n", result.score, result.seconds.total,
              result.device.c_str(), result.plan.c_str(),
              1e6 * result.seconds.train / static_cast<double>(result.steps));
  return result.score >= 0.99 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "learn_a_sum: %s\n", error.what());
  return 1;
}
