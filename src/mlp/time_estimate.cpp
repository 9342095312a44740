#include "mlp/time_estimate.hpp"

namespace kernfit::mlp {
namespace {

// Multiply-adds a second.
constexpr double core_rate = 2.5e10;
constexpr double gpu_rate = 2e12;
constexpr double gpu_half_rate = 2e13;
constexpr double transfer_numbers_per_second = 2e9;

}  // namespace

TimeEstimate estimate_training(const Method& method, const Settings& settings, int threads) {
  const auto parameters = static_cast<double>(method.net.parameters());
  const double slowdown = settings.precision == Precision::f64 ? 2 : 1;
  // Three products for each row, and an update that costs as much as several rows.
  const double step_work = parameters * (3.0 * method.run.batch + 20) * slowdown;
  const double cpu_step = 1e-7 + step_work / core_rate / useful_cpu_threads(method.net, method.run.batch, threads);

  const bool fits_warp = method.net.layers() == 2 && method.run.batch <= 8 && parameters <= 1000;
  const double gpu_latency = fits_warp ? 2e-7 * method.run.batch : parameters < 25'000 ? 2e-6 : 8e-6;
  const double gpu_step = gpu_latency * (fits_warp ? 1 : method.net.layers()) +
                          step_work / (settings.precision == Precision::mixed ? gpu_half_rate : gpu_rate);
  constexpr double gpu_epoch_overhead = 2e-5;

  // Early stopping usually ends a run within a few hundred epochs, whatever is allowed.
  const double epochs =
      settings.patience == 0 ? settings.epochs : lesser(0.6 * settings.epochs, 30.0 * settings.patience);
  const double batches = method.run.batches_per_epoch();
  return {epochs * batches * cpu_step, epochs * (batches * gpu_step + gpu_epoch_overhead)};
}

TimeEstimate estimate_prediction(const Architecture& net, std::size_t rows, int threads) {
  const double work = static_cast<double>(net.parameters()) * static_cast<double>(rows);
  const double numbers = static_cast<double>(rows) * (net.inputs() + net.outputs());
  return {work / core_rate / threads, work / gpu_rate + numbers / transfer_numbers_per_second};
}

}  // namespace kernfit::mlp
