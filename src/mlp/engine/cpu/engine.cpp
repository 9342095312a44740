// Training and prediction on the CPU: threads go to the nets first, and share a step only where that pays.
#include "mlp/engine/engine.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "mlp/engine/cpu/net.hpp"

namespace kernfit::mlp {
namespace cpu {
namespace {

template <class T>
class CpuEngine final : public Engine {
 public:
  CpuEngine(const std::vector<Job<T>>& jobs, int threads, Isa isa) : isa_(isa), nets_(jobs.size()) {
    const auto work = [](const Job<T>& job) { return job.method.net.parameters() * job.method.run.rows; };
    const Method& longest = std::ranges::max_element(jobs, {}, work)->method;
    const bool spreads = jobs.size() > 1 && cpu_threads_per_net(longest, jobs.size(), threads) == 1;
    nets_at_once_ = spreads ? threads : 1;
    const int own_threads = spreads ? 1 : threads;
    parallel_for(threads, jobs.size(), [&](std::size_t net, int) {
      const int training_threads = cpu_threads_per_net(jobs[net].method, 1, own_threads);
      nets_[net] = std::make_unique<LearningNet<T>>(jobs[net], own_threads, training_threads, isa);
    });
  }

  std::string plan(std::size_t net) const override {
    return std::string(isa_name(isa_)) + ", " + count_of(nets_[net]->training_threads(), "thread") +
           (nets_.size() > 1 ? " a net" : "");
  }

  u32 max_steps(std::size_t net) const override {
    // About 50 ms, or 200 ms for a round of all the nets.
    const std::size_t nets_in_line = divide_up<std::size_t>(nets_.size(), nets_at_once_);
    const std::size_t weight_uses = 1'600'000'000 / std::max<std::size_t>(nets_in_line, 4);
    constexpr std::size_t step_overhead = 2000;
    const Method& method = nets_[net]->method();
    const std::size_t per_step = method.net.parameters() * (method.run.batch + 4) + step_overhead;
    return std::max<std::size_t>(1, weight_uses * nets_[net]->training_threads() / per_step);
  }

  std::vector<double> train(std::span<const StepRequest> requests) override {
    return for_each(requests, [&](const StepRequest& request) { return nets_[request.net]->train(request.range); });
  }

  std::vector<double> measure(Nets nets, Part part) override {
    return for_each(nets, [&](std::size_t net) { return nets_[net]->measure(part); });
  }

  std::vector<std::vector<double>> logits(Nets nets, Part part) override {
    return for_each(nets, [&](std::size_t net) { return nets_[net]->logits(part); });
  }

  void keep_weights(Nets nets) override {
    for (const std::size_t net : nets) nets_[net]->keep_weights();
  }

  void restore_weights(Nets nets) override {
    for (const std::size_t net : nets) nets_[net]->restore_weights();
  }

  Weights read(std::size_t net, Field field) const override { return nets_[net]->read(field); }
  void write(std::size_t net, Field field, const Weights& values) override { nets_[net]->write(field, values); }

  bool rebind(std::size_t net, const Method& method, AnyDataView data) override {
    const auto* const view = std::get_if<const DataView<T>*>(&data);
    return view != nullptr && nets_[net]->rebind(method, **view);
  }

 private:
  template <class Item, class Work>
  auto for_each(std::span<const Item> items, const Work& work) const {
    std::vector<decltype(work(items[0]))> results(items.size());
    parallel_for(nets_at_once_, items.size(), [&](std::size_t index, int) { results[index] = work(items[index]); });
    return results;
  }

  Isa isa_;
  int nets_at_once_ = 1;
  std::vector<std::unique_ptr<LearningNet<T>>> nets_;
};

template <class T>
class CpuPredictor final : public Predictor<T> {
 public:
  CpuPredictor(const Architecture& shape, const std::vector<TrainedNet>& nets, int threads, Isa isa) {
    for (const TrainedNet& net : nets) nets_.emplace_back(shape, net, threads, isa);
  }

  std::vector<std::vector<double>> logits(const Samples<T>& samples) override {
    std::vector<std::vector<double>> logits(nets_.size());
    std::ranges::transform(nets_, logits.begin(), [&](const PredictingNet<T>& net) { return net.logits(samples); });
    return logits;
  }

 private:
  std::deque<PredictingNet<T>> nets_;
};

}  // namespace
}  // namespace cpu

// A thread must have about 6 µs of work between two barriers to pay for them and for the cache lines it fetches.
int useful_cpu_threads(const Architecture& net, std::size_t rows, int threads) {
  constexpr std::size_t weight_uses_per_thread = 80'000;
  return static_cast<int>(std::clamp<std::size_t>(net.parameters() * rows / weight_uses_per_thread, 1, threads));
}

double cpu_team_speed(const Method& method, int team) {
  // Each thread after the first moves about as much between cores as this many rows take to work out.
  constexpr double rows_for_a_helper = 36;
  return team / (1 + (team - 1) * std::min(rows_for_a_helper / method.run.batch, 0.5));
}

int cpu_threads_per_net(const Method& method, std::size_t nets, int threads) {
  const int team = method.run.batch == 1 ? 1 : useful_cpu_threads(method.net, method.run.batch, threads);
  const double in_turn = static_cast<double>(nets) / cpu_team_speed(method, team);
  return in_turn < static_cast<double>(divide_up<std::size_t>(nets, threads)) ? team : 1;
}

template <class Real>
std::unique_ptr<Engine> make_cpu_engine(const std::vector<Job<Real>>& jobs, int threads, Isa isa) {
  return std::make_unique<cpu::CpuEngine<Real>>(jobs, threads, isa);
}

template <class Real>
std::unique_ptr<Predictor<Real>> make_cpu_predictor(const Architecture& shape, const std::vector<TrainedNet>& nets,
                                                    int threads, Isa isa) {
  return std::make_unique<cpu::CpuPredictor<Real>>(shape, nets, threads, isa);
}

template std::unique_ptr<Engine> make_cpu_engine(const std::vector<Job<float>>&, int, Isa);
template std::unique_ptr<Engine> make_cpu_engine(const std::vector<Job<double>>&, int, Isa);
template std::unique_ptr<Predictor<float>> make_cpu_predictor(const Architecture&, const std::vector<TrainedNet>&, int,
                                                              Isa);
template std::unique_ptr<Predictor<double>> make_cpu_predictor(const Architecture&, const std::vector<TrainedNet>&, int,
                                                               Isa);

}  // namespace kernfit::mlp
