#include "mlp/engine/cuda/resident_nets.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace kernfit::mlp::gpu {
namespace {

// Enough blocks to fill any chip. Beyond that, each takes several pieces of the work.
constexpr std::size_t plenty_of_blocks = 1024;

cuda::Kernel sized(cuda::Kernel kernel, std::size_t nets, std::size_t pieces) {
  kernel.launch.rows = static_cast<int>(nets);
  kernel.launch.blocks = static_cast<int>(std::min(pieces, divide_up(plenty_of_blocks, nets)));
  return kernel;
}

}  // namespace

template <class Real>
ResidentNets<Real>::ResidentNets(const Architecture& shape, const std::vector<const Weights*>& weights,
                                 const Plan& plan, const std::string& support_cubin)
    : shape_(shape),
      layers_(layer_table(shape)),
      operand_bytes_(plan.operand_bytes),
      most_evaluators_(plan.evaluators),
      module_(support_cubin),
      copy_(module_.kernel("copy", {.threads = cuda::product_threads})),
      load_(module_.kernel("load", {1, cuda::product_threads, cuda::product_threads * sizeof(u32)})),
      evaluate_(module_.kernel("evaluate_rows", {1, cuda::product_threads, cuda::product_shared_bytes})) {
  const std::size_t nets = weights.size();
  const std::size_t scratch_rows = std::size_t{rows_per_evaluator} * most_evaluators_;
  arguments_ = stream_.allocate(nets * argument_bytes);
  outbox_bytes_ = 8 * nets * argument_bytes;
  outbox_ = cuda::Stream::allocate_mapped(outbox_bytes_);
  losses_ = cuda::Stream::allocate_mapped(nets * most_evaluators_ * sizeof(double));
  weights_ = {stream_, nets, count()};
  if (operand_bytes_ != sizeof(Real)) half_weights_ = {stream_, nets, count() * operand_bytes_};
  inputs_ = {stream_, nets, operand_bytes(scratch_rows, shape.inputs())};
  labels_ = {stream_, nets, scratch_rows * shape.labels()};
  values_ = {stream_, nets, operand_bytes(scratch_rows, layers_.padded_units)};
  logits_ = {stream_, nets, scratch_rows * padded(shape.outputs())};

  std::vector<CopyArguments<Real>> conversions(nets);
  for (std::size_t net = 0; net < nets; ++net) {
    upload(weights_[net], *weights[net]);
    conversions[net] = setting(net, weights_[net]);
  }
  copy(conversions);
}

template <class Real>
void* ResidentNets<Real>::operands(std::size_t net) const {
  return operand_bytes_ == sizeof(Real) ? static_cast<void*>(weights_[net]) : half_weights_[net];
}

template <class Real>
void ResidentNets<Real>::upload(Real* to, const Weights& values) const {
  std::vector<Real> laid_out(count());
  lay_out(shape_, values, laid_out.data());
  stream_.copy(to, laid_out.data(), laid_out.size() * sizeof(Real));
}

template <class Real>
Weights ResidentNets<Real>::download(const Real* from) const {
  std::vector<Real> laid_out(count());
  stream_.copy(laid_out.data(), from, laid_out.size() * sizeof(Real));
  stream_.wait();
  Weights dense(shape_.parameters());
  for_each_weight_row(
      shape_, [&](std::size_t index, int place, int length) { std::copy_n(&laid_out[place], length, &dense[index]); });
  return dense;
}

// One buffer on the GPU serves every launch, as the stream runs the copies and the kernels in order. The host's is
// pinned, which makes the copy several times quicker, and is filled from end to end before any of it is used again.
template <class Real>
template <class Arguments>
const Arguments* ResidentNets<Real>::send(const std::vector<Arguments>& nets) {
  static_assert(sizeof(Arguments) <= argument_bytes);
  const std::size_t bytes = nets.size() * sizeof(Arguments);
  if (outbox_used_ + bytes > outbox_bytes_) {
    stream_.wait();
    outbox_used_ = 0;
  }
  void* const staged = std::memcpy(cuda::as<char>(outbox_) + outbox_used_, nets.data(), bytes);
  outbox_used_ += bytes;
  stream_.copy(arguments_.get(), staged, bytes);
  return cuda::as<Arguments>(arguments_);
}

template <class Real>
CopyArguments<Real> ResidentNets<Real>::setting(std::size_t net, const Real* from) const {
  return {from, weights_[net], operand_bytes_ == sizeof(Real) ? nullptr : half_weights_[net]};
}

template <class Real>
void ResidentNets<Real>::copy(const std::vector<CopyArguments<Real>>& copies) {
  stream_.run(sized(copy_, copies.size(), divide_up<std::size_t>(count(), std::size_t{16} * cuda::product_threads)),
              LaunchArguments<CopyArguments<Real>>{send(copies), layers_});
}

template <class Real>
void ResidentNets<Real>::load_and_train(cuda::Kernel train, const LayerTable& layers,
                                        const std::vector<TrainArguments<Real>>& nets) {
  u32 slots = 0;
  for (const auto& net : nets) {
    const StepPlan<Real>& steps = net.steps;
    slots = std::max({slots, steps.range.batches * steps.slots_per_step,
                      steps.order != nullptr && !steps.has_rows ? steps.run.rows : 0});
  }
  const LaunchArguments<TrainArguments<Real>> arguments{send(nets), layers};
  stream_.run(sized(load_, nets.size(), divide_up<u32>(slots, rows_per_load(shape_.inputs()))), arguments);
  train.launch.rows = static_cast<int>(nets.size());
  stream_.run(train, arguments);
}

// `finish(arguments, request's number)` says where the results go. A net with fewer rows than another leaves its last
// blocks idle, so its sums are those that it would have alone.
template <class Real>
template <class Finish>
void ResidentNets<Real>::evaluate(std::span<const Request> requests, const Finish& finish) {
  u32 tiles = 1;
  for (const Request& request : requests)
    tiles = std::max(tiles, divide_up<u32>(request.source.count, rows_per_evaluator));
  evaluate_.launch.blocks = static_cast<int>(std::min<u32>(tiles, most_evaluators_));
  evaluate_.launch.rows = static_cast<int>(requests.size());
  std::vector<EvaluateArguments<Real>> nets(requests.size());
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const auto& [net, source] = requests[index];
    nets[index] = {source, operands(net), {inputs_[net], labels_[net]}, {values_[net], nullptr, logits_[net]}};
    finish(nets[index], index);
  }
  stream_.run(evaluate_, LaunchArguments<EvaluateArguments<Real>>{send(nets), layers_});
}

template <class Real>
void ResidentNets<Real>::start_losses(std::span<const Request> requests) {
  evaluate(requests, [&](EvaluateArguments<Real>& net, std::size_t index) {
    net.losses = cuda::as<double>(losses_) + index * evaluate_.launch.blocks;
  });
}

template <class Real>
std::vector<double> ResidentNets<Real>::await_losses(std::size_t requests) const {
  stream_.wait();
  return sums_of_runs(cuda::as<double>(losses_), requests, evaluate_.launch.blocks);
}

template <class Real>
std::vector<std::vector<double>> ResidentNets<Real>::logits(std::span<const Request> requests) {
  std::vector<std::size_t> starts(requests.size() + 1);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    starts[index + 1] = starts[index] + std::size_t{requests[index].source.count} * shape_.outputs();
  }
  std::vector<Real> all(starts.back());
  const cuda::Memory results = stream_.allocate(all.size() * sizeof(Real));
  evaluate(requests, [&](EvaluateArguments<Real>& net, std::size_t index) {
    net.logits = cuda::as<Real>(results) + starts[index];
  });
  stream_.copy(all.data(), results.get(), all.size() * sizeof(Real));
  stream_.wait();
  std::vector<std::vector<double>> logits(requests.size());
  for (std::size_t index = 0; index < requests.size(); ++index) {
    logits[index].assign(all.data() + starts[index], all.data() + starts[index + 1]);
  }
  return logits;
}

std::vector<double> sums_of_runs(const double* parts, std::size_t runs, std::size_t length) {
  std::vector<double> sums(runs);
  for (std::size_t run = 0; run < runs; ++run) {
    sums[run] = std::accumulate(parts + run * length, parts + (run + 1) * length, 0.0);
  }
  return sums;
}

template class ResidentNets<float>;
template class ResidentNets<double>;

}  // namespace kernfit::mlp::gpu
