// Times every GPU plan that could train a net, beside the planner's estimate. The cost model is fitted to this.
//
//   bench_plans SIZES/BATCH/PRECISION[/NETS]...      such as 8-100-1/200/mixed/256 32-128-128-1/256/f32

#include <future>
#include <iostream>
#include <numeric>
#include <random>

#include "core/format.hpp"
#include "core/stopwatch.hpp"
#include "mlp/engine/cuda/engine.hpp"
#include "runtime/devices.hpp"
#include "shape.hpp"

namespace kernfit::bench {
namespace {

using namespace mlp;

template <class Real>
Samples<Real> random_samples(const Architecture& net, std::size_t rows) {
  std::mt19937 random(1);
  std::uniform_real_distribution<Real> uniform(0, 1);
  Samples<Real> samples{rows, net.inputs() + net.labels()};
  samples.values.resize(rows * samples.width);
  for (Real& value : samples.values) value = uniform(random);
  return samples;
}

double step_seconds(Engine& engine, std::size_t nets) {
  std::vector<double> times;
  std::vector<StepRequest> requests(nets);
  for (u32 epoch = 0; epoch < 9; ++epoch) {
    for (std::size_t net = 0; net < nets; ++net) requests[net] = {net, {epoch, 0, engine.max_steps(0), 1e-3}};
    const Stopwatch clock;
    engine.train(requests);
    times.push_back(clock.seconds() / engine.max_steps(0));
  }
  return median(times);
}

template <class Real>
void time_plans(const std::vector<int>& sizes, u32 batch, bool mixed, std::size_t nets) {
  const GpuInfo gpu = find_gpus().at(0);
  const u32 steps = std::clamp<u32>(500'000 / batch, 8, nets == 1 ? 400 : 100);
  const Method method{
      .net = {sizes}, .run = {.rows = steps * batch, .batch = batch, .momentum = 0.9}, .allows_half = mixed};
  const Samples<Real> samples = random_samples<Real>(method.net, method.run.rows);
  RowList rows(samples.rows);
  std::iota(rows.begin(), rows.end(), 0);
  DataView<Real> view;
  for (int column = 0; column < samples.width; ++column) {
    const bool is_input = column < method.net.inputs();
    (is_input ? view.inputs : view.labels).push_back({column, {is_input ? 0.5F : 0, 2, 1}});
  }
  view.parts[Part::training] = {&samples, &rows};
  std::vector jobs(nets, Job<Real>{method, initial_weights(method.net, 1), &view});
  for (std::size_t net = 0; net < nets; ++net) jobs[net].method.run.seed = net;

  const std::vector<gpu::Plan> plans = gpu::possible_plans(method, gpu, sizeof(Real), nets);
  std::vector<std::future<std::unique_ptr<Engine>>> compiling;
  compiling.reserve(plans.size());
  for (const gpu::Plan& plan : plans) {
    compiling.push_back(std::async(std::launch::async,
                                   [&] { return gpu::make_engine(jobs, gpu, [&](const Method&) { return plan; }); }));
  }
  for (const auto& engine : compiling) engine.wait();
  for (std::size_t index = 0; index < plans.size(); ++index) {
    const std::unique_ptr<Engine> engine = compiling[index].get();
    std::cout << formatted("  {:<38}{:9.2f} µs, estimated {:9.2f}\n", engine->plan(0),
                           1e6 * step_seconds(*engine, nets), 1e6 * plans[index].step_seconds);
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
                                                                    parts[2] == "mixed",
                                                                    parts.size() > 3 ? std::stoul(parts[3]) : 1);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_plans: %s\n", error.what());
  return 1;
}
