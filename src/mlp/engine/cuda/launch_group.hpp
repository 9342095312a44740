// Nets that share their kernels and launches, in training on a stream of their own.
#pragma once

#include "mlp/engine/cuda/resident_nets.hpp"

namespace kernfit::mlp::gpu {

struct Cubins {
  std::string training;
  std::string support;
};

// Nets go by their place among `jobs`.
template <class Real>
class LaunchGroup {
 public:
  // `net_count` counts the nets of every group, which share the GPU's time and memory.
  LaunchGroup(const std::vector<const Job<Real>*>& jobs, const Plan& plan, const Cubins& cubins, std::size_t net_count);

  const Plan& plan() const { return plan_; }
  u32 max_steps() const { return max_steps_; }
  ResidentNets<Real>& nets() { return nets_; }
  const ResidentNets<Real>& nets() const { return nets_; }

  void set_training_rows(std::size_t net, const RowSource<Real>& source) { arguments_[net].source = source; }
  void start_training(std::span<const StepRequest> requests);
  std::vector<double> await_training(std::size_t requests) const;
  void keep_weights(Nets nets);
  void restore_weights(Nets nets);
  Weights read(std::size_t net, Field field) const { return nets_.download(start_of(net, field)); }
  void write(std::size_t net, Field field, const Weights& values);

 private:
  Real* start_of(std::size_t net, Field field) const;
  // Allocates `count` items for each net, and passes `assign` each net's arguments and its share.
  template <class T, class Assign>
  void allocate(std::size_t count, const Assign& assign);
  void allocate_steps(const Method& method, std::size_t net_count);
  void allocate_state(const Method& method);
  void allocate_streamed(const Method& method);
  void allocate_warpgroups(const WarpgroupLayout& layout);

  Plan plan_;
  u32 max_steps_;
  LayerTable layers_;
  ResidentNets<Real> nets_;
  cuda::Module module_;
  cuda::Kernel kernel_;
  cuda::Memory losses_;
  PerNet<Real> kept_;
  // Made when a step range first has them.
  std::optional<PerNet<double>> divisors_;
  std::vector<PerNet<char>> owned_;
  std::vector<TrainArguments<Real>> arguments_;
};

}  // namespace kernfit::mlp::gpu
