#include "mlp/engine/cost_model.hpp"

#include <algorithm>

namespace kernfit::mlp {
namespace {

// Multiply-adds a second.
constexpr double core_rate = 2.5e10;
constexpr double gpu_rate = 2e12;
constexpr double gpu_half_rate = 2e13;
constexpr double transfer_numbers_per_second = 2e9;

// The least time of a step, however little it does.
double gpu_latency(const Method& method) {
  const std::size_t parameters = method.net.parameters();
  if (method.uses_lbfgs) return 1e-4;
  if (!method.run.reports_objective && method.net.layers() == 2 && method.run.batch <= 8 && parameters <= 1000)
    return 2e-7 * method.run.batch;
  return (parameters < 25'000 ? 2e-6 : 8e-6) * method.net.layers();
}

}  // namespace

TimeEstimate estimate_training(const std::vector<Run>& runs, int threads) {
  constexpr double gpu_epoch_overhead = 2e-5;
  const std::size_t nets_at_once = std::min<std::size_t>(runs.size(), threads);
  TimeEstimate estimate;
  double longest_wait = 0;
  for (const auto& [method, precision, epochs] : runs) {
    const double steps = epochs * method.run.batches_per_epoch();
    // Three products for each row, and an update that costs as much as several rows.
    const double step_work = static_cast<double>(method.net.parameters()) * (3.0 * method.run.batch + 20) *
                             (precision == Precision::f64 ? 2 : 1);
    const int team = cpu_threads_per_net(method, runs.size(), threads);
    estimate.cpu += steps * (1e-7 + step_work / core_rate) /
                    (team > 1 ? cpu_team_speed(method, team) : static_cast<double>(nets_at_once));
    estimate.gpu += steps * step_work / (precision == Precision::mixed ? gpu_half_rate : gpu_rate);
    if (precision == Precision::f64) estimate.f64_operations += steps * step_work / 2;
    longest_wait = std::max(longest_wait, steps * gpu_latency(method) + epochs * gpu_epoch_overhead);
  }
  estimate.gpu += longest_wait;
  return estimate;
}

TimeEstimate estimate_prediction(const Architecture& net, std::size_t rows, bool is_f64, int threads) {
  const double work = static_cast<double>(net.parameters()) * static_cast<double>(rows);
  const double numbers = static_cast<double>(rows) * (net.inputs() + net.outputs());
  return {work / core_rate / threads, work / gpu_rate + numbers / transfer_numbers_per_second, is_f64 ? work : 0};
}

}  // namespace kernfit::mlp
