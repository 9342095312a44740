// Times every GPU plan that could train a net, beside the planner's estimate. The cost model is fitted to this.
//
//   bench_plans SIZES/BATCH/PRECISION...      such as 8-100-1/200/mixed 32-128-128-1/256/f32

#include <future>
#include <iostream>
#include <random>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "mlp/cuda/engine.hpp"
#include "runtime/devices.hpp"
#include "shape.hpp"

namespace kernfit::bench {
namespace {

using namespace mlp;

template <class Real>
Samples<Real> random_samples(const Architecture& net, std::size_t rows) {
  std::mt19937 random(1);
  std::uniform_real_distribution<Real> uniform(-1, 1);
  Samples<Real> samples{rows, std::vector<Real>(rows * net.inputs()), std::vector<Real>(rows * net.answers())};
  for (Real& value : samples.inputs) value = uniform(random);
  for (std::size_t at = 0; at < samples.answers.size(); ++at) {
    samples.answers[at] = (at + 1) % net.answers() == 0 ? 1 : uniform(random);
  }
  return samples;
}

double step_seconds(Engine& engine) {
  std::vector<double> times;
  for (u32 epoch = 0; epoch < 9; ++epoch) {
    const Stopwatch clock;
    engine.train({epoch, 0, engine.max_stretch(), 1e-3});
    times.push_back(clock.seconds() / engine.max_stretch());
  }
  return median(times);
}

template <class Real>
void time_plans(const std::vector<int>& sizes, u32 batch, bool mixed) {
  const GpuInfo gpu = find_gpus().at(0);
  const u32 steps = std::clamp<u32>(500'000 / batch, 8, 400);
  const Method method{.net = {sizes}, .run = {.rows = steps * batch, .batch = batch, .momentum = 0.9}};
  const Samples<Real> samples = random_samples<Real>(method.net, method.run.rows);
  const Job<Real> job{method, initial_weights(method.net, 1), {&samples}};

  const std::vector<gpu::Plan> plans = gpu::possible_plans(method, gpu, sizeof(Real), mixed);
  std::vector<std::future<std::unique_ptr<Engine>>> compiling;
  compiling.reserve(plans.size());
  for (const gpu::Plan& plan : plans) {
    compiling.push_back(std::async(std::launch::async, [&] { return gpu::make_engine(job, gpu, plan); }));
  }
  for (const auto& engine : compiling) engine.wait();
  for (std::size_t index = 0; index < plans.size(); ++index) {
    const std::unique_ptr<Engine> engine = compiling[index].get();
    std::cout << formatted("  {:<38}{:9.2f} µs, estimated {:9.2f}\n", engine->plan(), 1e6 * step_seconds(*engine),
                           1e6 * plans[index].step_seconds);
  }
}

}  // namespace
}  // namespace kernfit::bench

int main(int argc, char** argv) try {
  using namespace kernfit::bench;
  for (const std::string& workload : std::vector<std::string>(argv + 1, argv + argc)) {
    const std::vector<std::string> parts = kernfit::split(workload, '/');
    std::cout << workload << "\n";
    (parts.at(2) == "f64" ? time_plans<double> : time_plans<float>)(parse_sizes(parts[0]), std::stoi(parts[1]),
                                                                    parts[2] == "mixed");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_plans: %s\n", error.what());
  return 1;
}
