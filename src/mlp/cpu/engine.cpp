// Training and prediction on the CPU: how many threads, how many rows at a time.
#include "mlp/engine.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "core/text.hpp"
#include "mlp/cpu/workspace.hpp"

namespace kernfit::mlp {
namespace cpu {
namespace {

template <class T>
Kernels<T> choose_kernels(Isa isa) {
  return dispatch_isa(isa, []<Isa chosen>() { return kernels_for<T, chosen>(); });
}

// By how many numbers each thread must fetch from other cores in a step.
Sharing best_sharing(const Method& method, int threads) {
  if (method.run.batch == 1) return Sharing::single_row;
  const Architecture& net = method.net;
  const std::size_t units = std::accumulate(net.sizes.begin(), net.sizes.end(), std::size_t{0});
  const std::size_t for_rows = net.parameters() * (threads - 1);
  const std::size_t for_weights = net.parameters() / 2 + units * method.run.batch / threads;
  return threads > 1 && for_rows < for_weights ? Sharing::rows : Sharing::weights;
}

template <class Work>
double sum_over_team(int threads, const Work& work) {
  std::vector<double> parts(threads);
  run_team(threads, [&](const TeamMember& member) {
    const FlushSubnormals flush;
    parts[member.rank] = work(member);
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

template <class T>
SamplesView<T> view_of(const Samples<T>& samples) {
  return {samples.inputs.data(), samples.answers.empty() ? nullptr : samples.answers.data()};
}

template <class T>
double evaluate(const Kernels<T>& kernels, const NetView<T>& net, const Samples<T>& samples, int threads, T* logits) {
  return sum_over_team(threads, [&](const TeamMember& member) {
    return kernels.evaluate(net, view_of(samples), member.share(samples.rows, slice_rows), member.rank, logits);
  });
}

template <class T>
class CpuEngine final : public Engine {
 public:
  CpuEngine(const Job<T>& job, int threads, Isa isa)
      : method_(job.method),
        sets_(job.sets),
        isa_(isa),
        threads_(threads),
        training_threads_(method_.run.batch == 1 ? 1 : useful_cpu_threads(method_.net, method_.run.batch, threads)),
        kernels_(choose_kernels<T>(isa)) {
    const Sharing sharing = best_sharing(method_, training_threads_);
    for (int copy = 0; copy < (sharing == Sharing::rows ? training_threads_ : 1); ++copy) {
      const WorkShape shape{copy == 0 ? threads : 1, true, sharing};
      views_.push_back(copies_.emplace_back(method_.net, job.start, kernels_, shape).view());
    }
    keep_weights();
  }

  std::string plan() const override {
    return std::string(isa_name(isa_)) + ", " + count_of(training_threads_, "thread");
  }

  u32 max_stretch() const override {
    constexpr std::size_t weight_uses = 400'000'000;
    constexpr std::size_t step_overhead = 2000;
    const std::size_t per_step = method_.net.parameters() * (method_.run.batch + 4) + step_overhead;
    return std::max<std::size_t>(1, weight_uses * training_threads_ / per_step);
  }

  double train(const Stretch& stretch) override {
    return sum_over_team(training_threads_, [&](const TeamMember& member) {
      // A copy is out of date if an earlier team was too small to include its thread.
      if (member.rank > 0 && copies_.size() > 1 && member.rank >= last_team_size_)
        copies_[member.rank].copy_state(copies_[0]);
      member.wait_for_all();
      if (member.rank == 0) last_team_size_ = member.size;
      return kernels_.train(views_.data(), view_of(*sets_[0]), method_.rule, method_.run, stretch, member);
    });
  }

  double measure(std::size_t set) override {
    const int threads = useful_cpu_threads(method_.net, sets_[set]->rows, threads_);
    return evaluate<T>(kernels_, views_[0], *sets_[set], threads, nullptr);
  }

  void keep_weights() override { kept_.assign(copies_[0].weights().begin(), copies_[0].weights().end()); }
  void restore_weights() override { std::ranges::copy(kept_, copies_[0].weights().begin()); }
  Weights weights() const override { return copies_[0].unpack(); }

 private:
  Method method_;
  std::vector<const Samples<T>*> sets_;
  Isa isa_;
  int threads_;
  int training_threads_;
  int last_team_size_ = 1;
  Kernels<T> kernels_;
  // The first is the one that counts. A deque, as the views point into them.
  std::deque<Workspace<T>> copies_;
  std::vector<NetView<T>> views_;
  std::vector<T> kept_;
};

template <class T>
class CpuPredictor final : public Predictor<T> {
 public:
  CpuPredictor(const Architecture& net, const Weights& weights, int threads, Isa isa)
      : net_(net), threads_(threads), kernels_(choose_kernels<T>(isa)), workspace_(net, weights, kernels_, {threads}) {}

  std::vector<T> logits(const Samples<T>& samples) override {
    std::vector<T> logits(samples.rows * net_.outputs());
    evaluate(kernels_, workspace_.view(), samples, useful_cpu_threads(net_, samples.rows, threads_), logits.data());
    return logits;
  }

 private:
  Architecture net_;
  int threads_;
  Kernels<T> kernels_;
  Workspace<T> workspace_;
};

}  // namespace
}  // namespace cpu

// A thread must have about 6 µs of work between two barriers to pay for them and for the cache lines it fetches.
int useful_cpu_threads(const Architecture& net, std::size_t rows, int threads) {
  constexpr std::size_t weight_uses_per_thread = 80'000;
  return static_cast<int>(std::clamp<std::size_t>(net.parameters() * rows / weight_uses_per_thread, 1, threads));
}

template <class Real>
std::unique_ptr<Engine> make_cpu_engine(const Job<Real>& job, int threads, Isa isa) {
  return std::make_unique<cpu::CpuEngine<Real>>(job, threads, isa);
}

template <class Real>
std::unique_ptr<Predictor<Real>> make_cpu_predictor(const Architecture& net, const Weights& weights, int threads,
                                                    Isa isa) {
  return std::make_unique<cpu::CpuPredictor<Real>>(net, weights, threads, isa);
}

template std::unique_ptr<Engine> make_cpu_engine(const Job<float>&, int, Isa);
template std::unique_ptr<Engine> make_cpu_engine(const Job<double>&, int, Isa);
template std::unique_ptr<Predictor<float>> make_cpu_predictor(const Architecture&, const Weights&, int, Isa);
template std::unique_ptr<Predictor<double>> make_cpu_predictor(const Architecture&, const Weights&, int, Isa);

}  // namespace kernfit::mlp
