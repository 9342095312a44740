// Training on the GPU. A stretch is two launches, `prepare` and `train`, and one wait.
#include "mlp/cuda/engine.hpp"

#include <algorithm>
#include <future>
#include <numeric>

#include "core/stopwatch.hpp"
#include "mlp/cuda/resident_net.hpp"

namespace kernfit::mlp {
namespace gpu {
namespace {

struct Cubins {
  std::string training;
  std::string support;
  double seconds = 0;
};

Cubins compile_both(const Method& method, const GpuInfo& gpu, const Plan& plan) {
  const Stopwatch clock;
  auto support = std::async(std::launch::async, [&] { return compile_for(gpu, support_program(method.net, plan)); });
  return {compile_for(gpu, training_program(method, plan)), support.get(), clock.seconds()};
}

u32 slots_per_step(const Method& method, const Plan& plan) {
  const auto* fused = std::get_if<FusedPlan>(&plan.kind);
  return fused != nullptr ? fused->blocks * fused->chunks_per_step * fused->chunk_rows : method.run.batch;
}

std::size_t partial_gradient_count(const Plan& plan) {
  if (const auto* fused = std::get_if<FusedPlan>(&plan.kind)) return fused->team == Team::grid ? fused->blocks : 0;
  const auto* streamed = std::get_if<StreamedPlan>(&plan.kind);
  return streamed != nullptr && streamed->parts > 1 ? streamed->parts : 0;
}

u32 longest_stretch(const Method& method, const Plan& plan) {
  // Short of 100 ms even on a card several times slower than the estimate.
  constexpr double launch_seconds = 0.02;
  constexpr double most_slots = 4 << 20;
  const double steps = std::min(launch_seconds / plan.step_seconds, most_slots / slots_per_step(method, plan));
  return std::clamp<u32>(static_cast<u32>(steps), 1, method.run.batches_per_epoch());
}

template <class Real>
class CudaEngine final : public Engine {
 public:
  CudaEngine(const Job<Real>& job, const GpuInfo& gpu, const Plan& plan, const Cubins& cubins)
      : plan_(plan),
        compile_seconds_(cubins.seconds),
        max_stretch_(longest_stretch(job.method, plan)),
        net_(job.method.net, job.start, gpu, plan, cubins.support),
        module_(cubins.training),
        kernel_(module_.kernel("train", training_launch(job.method, plan))) {
    const Method& method = job.method;
    for (const Samples<Real>* set : job.sets) {
      const void* inputs = own(net_.upload_rows(set->inputs, method.net.inputs()));
      const void* answers = own(net_.stream().upload(std::span(set->answers)));
      sets_.push_back({{inputs, static_cast<const Real*>(answers)}, set->rows});
    }
    const u32 slots = slots_per_step(method, plan);
    arguments_.steps = {.rule = method.rule,
                        .run = method.run,
                        .slots_per_step = slots,
                        .order = allocate<int>(std::size_t{max_stretch_} * slots),
                        .scales = allocate<StepScale<Real>>(max_stretch_),
                        .arrivals = allocate<u32>(1)};
    arguments_.samples = sets_[0].pointers;
    arguments_.state = {net_.weights(), allocate<Real>(net_.count()), allocate<Real>(net_.count()), net_.operands(),
                        allocate<Real>(net_.count() * partial_gradient_count(plan))};
    arguments_.losses =
        static_cast<double*>(own(cuda::Stream::allocate_mapped(kernel_.launch.blocks * sizeof(double))));
    if (const auto* streamed = std::get_if<StreamedPlan>(&plan.kind)) add_streamed_arguments(method, *streamed);
    kept_ = allocate<Real>(net_.count());
    keep_weights();
    net_.stream().wait();
  }

  std::string plan() const override { return plan_.description(); }
  double compile_seconds() const override { return compile_seconds_; }
  u32 max_stretch() const override { return max_stretch_; }

  double train(const Stretch& stretch) override {
    arguments_.steps.stretch = stretch;
    arguments_.constants = update_constants<Real>(arguments_.steps.run, stretch.rate);
    net_.prepare(arguments_.steps);
    net_.stream().run(kernel_, arguments_);
    net_.stream().wait();
    return std::accumulate(arguments_.losses, arguments_.losses + kernel_.launch.blocks, 0.0);
  }

  double measure(std::size_t set) override { return net_.loss(sets_[set].pointers, sets_[set].rows); }
  void keep_weights() override { net_.stream().copy(kept_, net_.weights(), net_.count() * sizeof(Real)); }
  void restore_weights() override { net_.set_weights(kept_); }
  Weights weights() const override { return net_.download_weights(); }

 private:
  struct ResidentSamples {
    SamplesPointers<Real> pointers;
    std::size_t rows;
  };

  void* own(cuda::Memory memory) { return owned_.emplace_back(std::move(memory)).get(); }

  template <class T>
  T* allocate(std::size_t count) {
    return static_cast<T*>(own(net_.stream().allocate(count * sizeof(T))));
  }

  void add_streamed_arguments(const Method& method, const StreamedPlan& streamed) {
    arguments_.layers = layer_table(method, streamed, sizeof(Real));
    const std::size_t bytes = net_.operand_bytes(method.run.batch, arguments_.layers.padded_units);
    arguments_.scratch = {allocate<char>(bytes), allocate<char>(bytes),
                          allocate<Real>(std::size_t{method.run.batch} * padded(method.net.outputs()))};
    const Real one = 1;
    arguments_.ones = own(net_.upload_rows({&one, 1}, 1));
  }

  Plan plan_;
  double compile_seconds_;
  u32 max_stretch_;
  ResidentNet<Real> net_;
  cuda::Module module_;
  cuda::Kernel kernel_;
  std::vector<cuda::Memory> owned_;
  std::vector<ResidentSamples> sets_;
  TrainArguments<Real> arguments_{};
  Real* kept_ = nullptr;
};

}  // namespace

template <class Real>
std::unique_ptr<Engine> make_engine(const Job<Real>& job, const GpuInfo& gpu, const Plan& plan) {
  return std::make_unique<CudaEngine<Real>>(job, gpu, plan, compile_both(job.method, gpu, plan));
}

template std::unique_ptr<Engine> make_engine(const Job<float>&, const GpuInfo&, const Plan&);
template std::unique_ptr<Engine> make_engine(const Job<double>&, const GpuInfo&, const Plan&);

}  // namespace gpu

template <class Real>
GpuEngine make_gpu_engine(const Job<Real>& job, const GpuInfo& gpu, bool mixed) {
  const gpu::Plan plan = gpu::possible_plans(job.method, gpu, sizeof(Real), mixed).front();
  return {gpu::make_engine(job, gpu, plan), plan.operand_bytes == 2};
}

template GpuEngine make_gpu_engine(const Job<float>&, const GpuInfo&, bool);
template GpuEngine make_gpu_engine(const Job<double>&, const GpuInfo&, bool);

}  // namespace kernfit::mlp
