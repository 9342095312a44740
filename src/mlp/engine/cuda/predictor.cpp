// A call may take only some tens of microseconds, so kernels and memory are kept from one to the next.
#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "core/dtype.hpp"
#include "linalg/views.hpp"
#include "mlp/engine/cuda/programs.hpp"
#include "mlp/engine/gpu_predictor.hpp"
#include "runtime/cuda/memory_pool.hpp"
#include "runtime/cuda/mirror.hpp"

namespace kernfit::mlp {
namespace gpu {
namespace {

constexpr std::size_t most_scratch_bytes = 256 << 20;
// Of rows or results that go through pinned memory at once.
constexpr std::size_t chunk_bytes = 16 << 20;

// Rows from the host take these in turn, so that while some are predicted, others are on their way there and back.
struct Channel {
  cuda::Stream stream;
  cuda::Mirror samples;
  cuda::Mirror results;
  IndexRange rows;
};
using Channels = std::array<Channel, 3>;

// What a predictor needs for all its calls.
struct Staging {
  cuda::Mirror nets;
  cuda::Memory faults = cuda::Stream::allocate_mapped(sizeof(Faults));
};

// Pinning memory takes milliseconds, so one of each kind of thing that holds some is kept for the next call.
template <class T>
class Spare {
 public:
  std::unique_ptr<T> take() {
    const std::scoped_lock lock(turn_);
    return kept_ ? std::move(kept_) : std::make_unique<T>();
  }
  // No work may be left that uses it.
  void keep(std::unique_ptr<T> thing) {
    const std::scoped_lock lock(turn_);
    kept_ = std::move(thing);
  }

 private:
  std::mutex turn_;
  std::unique_ptr<T> kept_;
};

struct Kernels {
  cuda::Module module;
  cuda::Kernel predict;
  cuda::Kernel round_weights;
  int resident_blocks = 1;
};

// What the predictors of one GPU share. It must be current.
class Resources {
 public:
  static Resources& of(const GpuInfo& gpu) {
    // Never freed: by the time statics are destroyed, CUDA may be gone.
    static auto& all = *new std::map<int, Resources>;
    static std::mutex turn;
    const std::scoped_lock lock(turn);
    return all.try_emplace(gpu.index, gpu).first->second;
  }

  explicit Resources(const GpuInfo& gpu) : pool(gpu, most_scratch_bytes), gpu_(gpu) {}

  const Kernels& kernels(const Architecture& net, const PredictionPlan& plan) {
    const cuda::Program program = prediction_program(net, plan);
    const std::scoped_lock lock(turn_);
    if (const auto known = kernels_.find(program.source); known != kernels_.end()) return known->second;
    Kernels made{cuda::Module(cuda::compile_for(gpu_, program))};
    made.predict = made.module.kernel("predict", prediction_launch(net, plan));
    made.resident_blocks = made.predict.resident_blocks() * gpu_.multiprocessors;
    if (plan.warps == 0)
      made.round_weights = made.module.kernel("round_weights", {made.resident_blocks, cuda::product_threads});
    return kernels_.emplace(program.source, std::move(made)).first->second;
  }

  const cuda::MemoryPool pool;
  Spare<Channels> channels;
  Spare<Staging> staging;

 private:
  GpuInfo gpu_;
  std::mutex turn_;
  std::map<std::string, Kernels> kernels_;
};

// Each part starts at a multiple of 16 bytes. Returns where.
template <class T>
std::size_t append_zeros(std::vector<char>& bytes, std::size_t count) {
  const std::size_t start = bytes.size();
  bytes.resize(start + round_up<std::size_t>(count * sizeof(T), 16));
  return start;
}

class CudaPredictor final : public GpuPredictor {
 public:
  CudaPredictor(const PredictionJob& job, const GpuInfo& gpu, int threads, void* stream)
      : scope_(gpu.index),
        gpu_(gpu),
        threads_(threads),
        shape_(job.shape),
        resources_(Resources::of(gpu)),
        stream_(stream),
        plan_{.capability = gpu.compute_capability,
              .real_bytes = job.precision == Precision::f64 ? 8 : 4,
              .operand_bytes = job.precision == Precision::f64   ? 8
                               : job.precision == Precision::f32 ? 4
                                                                 : 2,
              .has_rules = job.nets[0].inputs != nullptr,
              .has_scales = !job.scales.empty(),
              .is_raw = !job.raw_columns.empty(),
              .gives_both_classes = job.gives_both_classes},
        arguments_{.nets = static_cast<int>(job.nets.size()), .layers = layer_table(job.shape)} {
    job.precision == Precision::f64 ? upload<double>(job) : upload<float>(job);
  }

  CudaPredictor(const CudaPredictor&) = delete;
  CudaPredictor& operator=(const CudaPredictor&) = delete;
  ~CudaPredictor() override {
    if (is_idle_ && is_small_) resources_.staging.keep(std::move(staging_));
  }

  bool predict(const ConstView& samples, const View& means, const View* spreads) override {
    if (samples.shape[0] == 0) return true;
    is_idle_ = false;
    plan_.sample_type = samples.type;
    plan_.result_bytes = size_of(means.type);
    PredictArguments arguments = arguments_;
    arguments.samples = samples.data;
    arguments.row_stride = linalg::stride_of(samples, 0);
    arguments.column_stride = linalg::stride_of(samples, 1);
    arguments.rows = static_cast<u32>(samples.shape[0]);
    arguments.means = means.data;
    arguments.spreads = spreads != nullptr ? spreads->data : nullptr;

    choose_warps(plan_, shape_, gpu_);
    const Kernels& kernels = resources_.kernels(shape_, plan_);
    const bool rounds_first = plan_.warps == 0 && plan_.operand_bytes == 2;
    const cuda::PooledMemory halves =
        rounds_first ? resources_.pool.borrow(stream_, 2 * weight_count() * arguments.nets) : nullptr;
    if (rounds_first) {
      arguments.operands = halves.get();
      stream_.run(kernels.round_weights, arguments);
    }
    if (samples.gpu == on_host)
      stream_rows(kernels, arguments, samples.shape[1] * size_of(samples.type), means.shape[1] * size_of(means.type));
    else
      launch(stream_, kernels, arguments);

    stream_.wait();
    is_idle_ = true;
    const Faults faults = std::exchange(*arguments.faults, {});
    if (!faults.overflows_half) return !faults.is_refused;
    plan_.operand_bytes = plan_.real_bytes;
    return predict(samples, means, spreads);
  }

 private:
  std::size_t weight_count() const { return Layout{shape_.sizes.data(), shape_.layers()}.count(); }

  // All in one copy.
  template <class Real>
  void upload(const PredictionJob& job) {
    const std::size_t inputs = plan_.has_rules ? shape_.inputs() : 0;
    std::vector<char> bytes;
    const std::size_t weights = append_zeros<Real>(bytes, job.nets.size() * weight_count());
    const std::size_t rules = append_zeros<ColumnRule<Real>>(bytes, job.nets.size() * inputs);
    const std::size_t scales = append_zeros<OutputScale>(bytes, job.scales.size());
    const std::size_t raw_columns = append_zeros<RawColumn>(bytes, job.raw_columns.size());
    for (std::size_t net = 0; net < job.nets.size(); ++net) {
      lay_out(shape_, *job.nets[net].weights, reinterpret_cast<Real*>(&bytes[weights]) + net * weight_count());
      if (inputs > 0)
        std::ranges::copy(rounded<Real>(*job.nets[net].inputs),
                          reinterpret_cast<ColumnRule<Real>*>(&bytes[rules]) + net * inputs);
    }
    std::ranges::copy(job.scales, reinterpret_cast<OutputScale*>(bytes.data() + scales));
    std::ranges::copy(job.raw_columns, reinterpret_cast<RawColumn*>(bytes.data() + raw_columns));
    char* const nets = staging_->nets.upload<char>(stream_, bytes, threads_);
    is_small_ = bytes.size() <= chunk_bytes;
    arguments_.weights = arguments_.operands = nets + weights;
    arguments_.rules = nets + rules;
    arguments_.scales = reinterpret_cast<const double*>(nets + scales);
    arguments_.raw_columns = reinterpret_cast<const RawColumn*>(nets + raw_columns);
    arguments_.faults = new (staging_->faults.get()) Faults{};
  }

  void launch(const cuda::Stream& stream, const Kernels& kernels, PredictArguments arguments) const {
    cuda::Kernel kernel = kernels.predict;
    std::size_t blocks =
        std::min<std::size_t>(kernels.resident_blocks,
                              divide_up<u32>(arguments.rows, plan_.warps > 0 ? plan_.warp_rows : rows_per_evaluator));
    cuda::PooledMemory scratch;
    if (plan_.warps == 0) {
      const std::size_t each = tiled_scratch_bytes(shape_.inputs(), arguments.layers.padded_units, shape_.outputs(),
                                                   plan_.operand_bytes, plan_.real_bytes);
      blocks = std::clamp<std::size_t>(most_scratch_bytes / each, 1, blocks);
      scratch = resources_.pool.borrow(stream, blocks * each);
      arguments.scratch = scratch.get();
    }
    kernel.launch.blocks = static_cast<int>(blocks);
    stream.run(kernel, arguments);
  }

  void copy_on_host(char* to, const char* from, std::size_t bytes) const {
    in_parts(threads_, bytes, 512 << 10,
             [&](IndexRange own) { std::memcpy(to + own.begin, from + own.begin, own.end - own.begin); });
  }

  // The arguments' rows and results are on the host, with so many bytes to a row.
  void stream_rows(const Kernels& kernels, const PredictArguments& whole, std::size_t sample_bytes,
                   std::size_t result_bytes) {
    const std::size_t arrays = whole.spreads != nullptr ? 2 : 1;
    const std::size_t chunk = std::max<std::size_t>(chunk_bytes / std::max(sample_bytes, arrays * result_bytes), 1);
    const auto collect = [&](Channel& channel) {
      channel.stream.wait();
      const auto [first, end] = std::exchange(channel.rows, {});
      const std::size_t bytes = (end - first) * result_bytes;
      for (std::size_t array = 0; array < arrays && bytes > 0; ++array) {
        copy_on_host(static_cast<char*>(array == 0 ? whole.means : whole.spreads) + first * result_bytes,
                     channel.results.host<char>() + array * bytes, bytes);
      }
    };
    std::unique_ptr<Channels> channels = resources_.channels.take();
    stream_.wait();
    for (std::size_t first = 0; first < whole.rows; first += chunk) {
      Channel& channel = channels->at(first / chunk % channels->size());
      collect(channel);
      const std::size_t count = std::min(chunk, whole.rows - first);
      const std::span rows(static_cast<const char*>(whole.samples) + first * sample_bytes, count * sample_bytes);
      channel.results.reserve(channel.stream, arrays * count * result_bytes);
      PredictArguments own = whole;
      own.samples = channel.samples.upload(channel.stream, rows, threads_);
      own.rows = static_cast<u32>(count);
      own.means = channel.results.device<char>();
      if (arrays == 2) own.spreads = channel.results.device<char>() + count * result_bytes;
      launch(channel.stream, kernels, own);
      channel.stream.copy(channel.results.host<char>(), own.means, arrays * count * result_bytes);
      channel.rows = {first, first + count};
    }
    for (Channel& channel : *channels) collect(channel);
    resources_.channels.keep(std::move(channels));
  }

  cuda::DeviceScope scope_;
  GpuInfo gpu_;
  int threads_;
  Architecture shape_;
  Resources& resources_;
  cuda::Stream stream_;
  PredictionPlan plan_;
  // Those that no call changes.
  PredictArguments arguments_;
  std::unique_ptr<Staging> staging_ = resources_.staging.take();
  bool is_small_ = false;
  bool is_idle_ = false;
};

}  // namespace
}  // namespace gpu

std::unique_ptr<GpuPredictor> make_gpu_predictor(const PredictionJob& job, const Device& device, void* stream) {
  return std::make_unique<gpu::CudaPredictor>(job, device.gpu.value_or(GpuInfo()), device.threads, stream);
}

}  // namespace kernfit::mlp
