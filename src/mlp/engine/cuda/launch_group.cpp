#include "mlp/engine/cuda/launch_group.hpp"

#include <algorithm>
#include <numeric>

namespace kernfit::mlp::gpu {
namespace {

// Of the rows that all the nets have loaded.
constexpr double most_loaded_bytes = 512 << 20;

double row_bytes(const Architecture& net, const Plan& plan) {
  return padded(net.inputs()) * plan.operand_bytes + net.labels() * plan.real_bytes;
}

template <class Real>
u32 most_steps_at_once(const std::vector<const Job<Real>*>& jobs, const Plan& plan, std::size_t net_count) {
  // Short of 100 ms even on a card several times slower than the estimate.
  constexpr double launch_seconds = 0.02;
  const Method& method = jobs[0]->method;
  const double step_bytes = row_bytes(method.net, plan) * slots_per_step(method, plan) * static_cast<double>(net_count);
  u32 epoch = 1;
  for (const Job<Real>* job : jobs) epoch = std::max(epoch, job->method.run.batches_per_epoch());
  return std::clamp<u32>(static_cast<u32>(std::min(launch_seconds / plan.step_seconds, most_loaded_bytes / step_bytes)),
                         1, epoch);
}

template <class Real>
std::vector<const Weights*> starting_weights(const std::vector<const Job<Real>*>& jobs) {
  std::vector<const Weights*> weights(jobs.size());
  std::ranges::transform(jobs, weights.begin(), [](const Job<Real>* job) { return &job->start; });
  return weights;
}

}  // namespace

template <class Real>
LaunchGroup<Real>::LaunchGroup(const std::vector<const Job<Real>*>& jobs, const Plan& plan, const Cubins& cubins,
                               std::size_t net_count)
    : plan_(plan),
      max_steps_(most_steps_at_once(jobs, plan, net_count)),
      layers_(layer_table(jobs[0]->method.net)),
      nets_(jobs[0]->method.net, starting_weights(jobs), plan, cubins.support),
      module_(cubins.training),
      kernel_(module_.kernel("train", training_launch(jobs[0]->method, plan))),
      losses_(cuda::Stream::allocate_mapped(jobs.size() * kernel_.launch.blocks * sizeof(double))),
      kept_(nets_.stream(), jobs.size(), nets_.count()),
      arguments_(jobs.size()) {
  const Method& method = jobs[0]->method;
  for (std::size_t net = 0; net < jobs.size(); ++net) {
    arguments_[net].steps = {
        .rule = method.rule, .run = jobs[net]->method.run, .slots_per_step = slots_per_step(method, plan)};
    arguments_[net].state = {.weights = nets_.weights(net), .operands = nets_.operands(net)};
  }
  allocate_steps(method, net_count);
  allocate_state(method);
  if (std::holds_alternative<StreamedPlan>(plan.kind)) allocate_streamed(method);
  if (const auto* teams = std::get_if<WarpgroupPlan>(&plan.kind))
    allocate_warpgroups(warpgroup_layout(method.net, *teams));
  std::vector<std::size_t> all(jobs.size());
  std::iota(all.begin(), all.end(), 0);
  keep_weights(all);
}

template <class Real>
template <class T, class Assign>
void LaunchGroup<Real>::allocate(std::size_t count, const Assign& assign) {
  const PerNet<char>& bytes = owned_.emplace_back(nets_.stream(), arguments_.size(), count * sizeof(T));
  for (std::size_t net = 0; net < arguments_.size(); ++net) assign(arguments_[net], reinterpret_cast<T*>(bytes[net]));
}

template <class Real>
void LaunchGroup<Real>::allocate_steps(const Method& method, std::size_t net_count) {
  std::size_t slots = std::size_t{max_steps_} * arguments_[0].steps.slots_per_step;
  // Loading takes half as long as the warpgroup plan's steps, so that plan gathers from rows that stay loaded.
  std::size_t rows = 0;
  for (const TrainArguments<Real>& net : arguments_) rows = std::max<std::size_t>(rows, net.steps.run.rows);
  if (std::holds_alternative<WarpgroupPlan>(plan_.kind) &&
      row_bytes(method.net, plan_) * static_cast<double>(rows * net_count) <= most_loaded_bytes) {
    allocate<u32>(slots, [](auto& net, auto* at) { net.steps.order = at; });
    slots = rows;
  }
  allocate<char>(nets_.operand_bytes(slots, method.net.inputs()),
                 [](auto& net, auto* at) { net.steps.slots.inputs = at; });
  allocate<Real>(slots * method.net.labels(), [](auto& net, auto* at) { net.steps.slots.labels = at; });
  allocate<StepScale<Real>>(max_steps_, [](auto& net, auto* at) { net.steps.scales = at; });
  allocate<u32>(1, [](auto& net, auto* at) { net.steps.arrivals = at; });
}

template <class Real>
void LaunchGroup<Real>::allocate_state(const Method& method) {
  const std::size_t count = nets_.count();
  allocate<Real>(count, [](auto& net, auto* at) { net.state.first_moments = at; });
  allocate<Real>(count, [](auto& net, auto* at) { net.state.second_moments = at; });
  allocate<Real>(partial_gradient_count(method, plan_), [](auto& net, auto* at) { net.state.partial_gradients = at; });
}

template <class Real>
void LaunchGroup<Real>::allocate_streamed(const Method& method) {
  layers_ = layer_table(method, std::get<StreamedPlan>(plan_.kind), sizeof(Real));
  const std::size_t bytes = nets_.operand_bytes(method.run.batch, layers_.padded_units);
  allocate<char>(bytes, [](auto& net, auto* at) { net.scratch.values = at; });
  allocate<char>(bytes, [](auto& net, auto* at) { net.scratch.deltas = at; });
  allocate<Real>(std::size_t{method.run.batch} * padded(method.net.outputs()),
                 [](auto& net, auto* at) { net.scratch.logits = at; });

  char* const ones = owned_.emplace_back(nets_.stream(), 1, nets_.operand_bytes(1, 1))[0];
  const Real real_one = 1;
  nets_.stream().copy(ones, plan_.operand_bytes == 2 ? static_cast<const void*>(&cuda::half_one) : &real_one,
                      plan_.operand_bytes);
  for (TrainArguments<Real>& net : arguments_) net.ones = ones;
}

template <class Real>
void LaunchGroup<Real>::allocate_warpgroups(const WarpgroupLayout& layout) {
  allocate<char>(layout.image_bytes(), [](auto& net, auto* at) { net.state.image = at; });
  if (layout.plan.keeps_gradient) return;
  const std::size_t bytes =
      std::size_t{2} * layout.plan.planes * layout.plan.slots() * layout.units_before(layout.net.layers + 1);
  allocate<char>(bytes, [](auto& net, auto* at) { net.scratch.values = at; });
  allocate<char>(bytes, [](auto& net, auto* at) { net.scratch.deltas = at; });
}

template <class Real>
void LaunchGroup<Real>::start_training(std::span<const StepRequest> requests) {
  std::vector<TrainArguments<Real>> nets(requests.size());
  for (std::size_t index = 0; index < requests.size(); ++index) {
    TrainArguments<Real>& net = nets[index] = arguments_[requests[index].net];
    arguments_[requests[index].net].steps.has_rows = true;
    net.steps.range = requests[index].range;
    if (const double*& divisors = net.steps.range.divisors; divisors != nullptr) {
      if (!divisors_) divisors_.emplace(nets_.stream(), arguments_.size(), max_steps_);
      nets_.stream().copy((*divisors_)[index], divisors, net.steps.range.batches * sizeof(double));
      divisors = (*divisors_)[index];
    }
    net.constants = update_constants<Real>(net.steps.run, net.steps.range.rate);
    net.losses = cuda::as<double>(losses_) + index * kernel_.launch.blocks;
  }
  nets_.load_and_train(kernel_, layers_, nets);
}

template <class Real>
std::vector<double> LaunchGroup<Real>::await_training(std::size_t requests) const {
  nets_.stream().wait();
  return sums_of_runs(cuda::as<double>(losses_), requests, kernel_.launch.blocks);
}

template <class Real>
void LaunchGroup<Real>::keep_weights(Nets nets) {
  std::vector<CopyArguments<Real>> copies(nets.size());
  std::ranges::transform(nets, copies.begin(),
                         [&](std::size_t net) { return CopyArguments<Real>{nets_.weights(net), kept_[net]}; });
  nets_.copy(copies);
}

template <class Real>
void LaunchGroup<Real>::restore_weights(Nets nets) {
  std::vector<CopyArguments<Real>> copies(nets.size());
  std::ranges::transform(nets, copies.begin(), [&](std::size_t net) { return nets_.setting(net, kept_[net]); });
  nets_.copy(copies);
}

template <class Real>
void LaunchGroup<Real>::write(std::size_t net, Field field, const Weights& values) {
  nets_.upload(start_of(net, field), values);
  if (field == Field::weights && plan_.operand_bytes != sizeof(Real))
    nets_.copy({nets_.setting(net, nets_.weights(net))});
}

template <class Real>
Real* LaunchGroup<Real>::start_of(std::size_t net, Field field) const {
  const StatePointers<Real>& state = arguments_[net].state;
  return field == Field::weights         ? state.weights
         : field == Field::first_moments ? state.first_moments
                                         : state.second_moments;
}

template class LaunchGroup<float>;
template class LaunchGroup<double>;

}  // namespace kernfit::mlp::gpu
