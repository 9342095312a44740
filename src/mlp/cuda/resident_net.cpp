#include "mlp/cuda/resident_net.hpp"

#include <algorithm>
#include <numeric>

namespace kernfit::mlp::gpu {
namespace {

// Rows reach the GPU through a buffer of about this size, so the data is never there twice.
constexpr std::size_t staging_bytes = 16 << 20;
constexpr std::size_t most_scratch_bytes = 256 << 20;
constexpr int rows_per_block = cuda::tile_shape(cuda::TileSize::medium, 4).rows;

cuda::Kernel with_blocks_for(cuda::Kernel kernel, std::size_t items, std::size_t items_per_block) {
  kernel.launch.blocks =
      static_cast<int>(std::clamp<std::size_t>(divide_up(items, items_per_block), 1, kernel.launch.blocks));
  return kernel;
}

}  // namespace

template <class Real>
ResidentNet<Real>::ResidentNet(const Architecture& net, const Weights& weights, const GpuInfo& gpu, const Plan& plan,
                               const std::string& support_cubin)
    : net_(net), operand_bytes_(plan.operand_bytes), scope_(gpu.index), module_(support_cubin) {
  const cuda::Launch whole_chip{.blocks = 8 * gpu.multiprocessors, .threads = cuda::product_threads};
  pack_ = module_.kernel("pack", whole_chip);
  prepare_ = module_.kernel("prepare", whole_chip);

  const std::size_t value_bytes = operand_bytes(rows_per_block, layer_table(net).padded_units);
  const std::size_t logit_bytes = sizeof(Real) * rows_per_block * padded(net.outputs());
  const auto blocks = static_cast<int>(
      std::clamp<std::size_t>(most_scratch_bytes / (value_bytes + logit_bytes), 1, 3 * gpu.multiprocessors));
  evaluate_ = module_.kernel("evaluate_rows", {blocks, cuda::product_threads, cuda::product_shared_bytes});
  values_ = stream_.allocate(blocks * value_bytes);
  logits_ = stream_.allocate(blocks * logit_bytes);
  losses_ = cuda::Stream::allocate_mapped(blocks * sizeof(double));
  staging_ = stream_.allocate(std::max(staging_bytes, net.inputs() * sizeof(Real)));

  std::vector<Real> laid_out(count());
  for_each_place([&](std::size_t index, int place) { laid_out[place] = static_cast<Real>(weights[index]); });
  weights_ = stream_.allocate(count() * sizeof(Real));
  if (operand_bytes_ != sizeof(Real)) half_weights_ = stream_.allocate(count() * operand_bytes_);
  set_weights(laid_out.data());
}

template <class Real>
void ResidentNet<Real>::set_weights(const Real* laid_out) const {
  stream_.copy(weights(), laid_out, count() * sizeof(Real));
  if (half_weights_) pack({weights(), half_weights_.get(), count() / padded(1), padded(1)});
}

template <class Real>
void ResidentNet<Real>::pack(const PackArguments<Real>& arguments) const {
  stream_.run(with_blocks_for(pack_, arguments.rows * padded(arguments.columns), cuda::product_threads), arguments);
}

template <class Real>
template <class Visit>
void ResidentNet<Real>::for_each_place(const Visit& visit) const {
  const LayerTable table = layer_table(net_);
  for_each_parameter(net_, [&](std::size_t index, int layer, int input, int output) {
    const LayerEntry& entry = table.entries[layer];
    visit(index, output + (input < entry.inputs ? entry.weights + input * padded(entry.outputs) : entry.biases));
  });
}

template <class Real>
Weights ResidentNet<Real>::download_weights() const {
  std::vector<Real> laid_out(count());
  stream_.copy(laid_out.data(), weights(), laid_out.size() * sizeof(Real));
  stream_.wait();
  Weights dense(net_.parameters());
  for_each_place([&](std::size_t index, int place) { dense[index] = laid_out[place]; });
  return dense;
}

template <class Real>
cuda::Memory ResidentNet<Real>::upload_rows(std::span<const Real> numbers, int columns) const {
  cuda::Memory memory = stream_.allocate(operand_bytes(numbers.size() / columns, columns));
  upload_rows(numbers, columns, memory.get());
  return memory;
}

template <class Real>
void ResidentNet<Real>::upload_rows(std::span<const Real> numbers, int columns, void* to) const {
  const std::size_t rows = numbers.size() / columns;
  const std::size_t rows_at_once = std::max<std::size_t>(1, staging_bytes / sizeof(Real) / columns);
  for (std::size_t first = 0; first < rows; first += rows_at_once) {
    const std::size_t taken = std::min(rows_at_once, rows - first);
    stream_.copy(staging_.get(), &numbers[first * columns], taken * columns * sizeof(Real));
    pack({cuda::as<Real>(staging_), static_cast<char*>(to) + operand_bytes(first, columns), taken, columns});
  }
}

template <class Real>
void ResidentNet<Real>::prepare(const StepPlan<Real>& steps) const {
  const std::size_t slots = std::size_t{steps.stretch.batches} * steps.slots_per_step;
  stream_.run(with_blocks_for(prepare_, slots, cuda::product_threads), steps);
}

template <class Real>
double ResidentNet<Real>::loss(SamplesPointers<Real> samples, std::size_t rows) const {
  auto* const losses = cuda::as<double>(losses_);
  const int blocks = evaluate({.samples = samples, .rows = static_cast<int>(rows), .losses = losses});
  stream_.wait();
  return std::accumulate(losses, losses + blocks, 0.0);
}

template <class Real>
void ResidentNet<Real>::logits(const void* inputs, std::size_t rows, Real* logits) const {
  evaluate({.samples = {inputs}, .rows = static_cast<int>(rows), .logits = logits});
}

// Returns the number of blocks that it ran.
template <class Real>
int ResidentNet<Real>::evaluate(EvaluateArguments<Real> arguments) const {
  arguments.operands = operands();
  arguments.scratch = {values_.get(), nullptr, cuda::as<Real>(logits_)};
  arguments.layers = layer_table(net_);
  const cuda::Kernel kernel = with_blocks_for(evaluate_, arguments.rows, rows_per_block);
  stream_.run(kernel, arguments);
  return kernel.launch.blocks;
}

template class ResidentNet<float>;
template class ResidentNet<double>;

}  // namespace kernfit::mlp::gpu
