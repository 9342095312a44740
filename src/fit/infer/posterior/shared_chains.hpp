// The chains of the parameters that many curves share. They take turns with the curves' own, as in a Gibbs sampler.
//
// A shared value alone could hardly move, as every curve has fitted itself to it. So each curve's own parameters go
// with it, as far as their mode would.
#pragma once

#include "fit/infer/posterior/cpu/scalar.hpp"

namespace kernfit::fitting::sampling {

// The values of the shared parameters that lie nearer to one of their modes than to any other.
struct Region {
  std::vector<Values> centres;
  // The triangle that distances are measured by.
  std::vector<double> metric;
  std::size_t mode = 0;

  bool holds(const double* values) const;
};

class SharedChains {
 public:
  // So many steps of each curve's own chains come before each step of these.
  static constexpr u32 own_steps = 2;
  // Given each chain's values and those proposed, as `ChainCall` has them, it moves the curves' own chains on. It
  // returns what each proposal would add to their cost.
  using Sweep = std::function<std::vector<double>(u32 step, const std::vector<double>& shared)>;

  // `values` are a mode's, for every axis. `information` is the triangle of what all the curves know of them. The
  // chains stay within the region.
  SharedChains(const Setting& setting, const Effort& effort, u64 seed, const Values& values,
               std::vector<double> information, Region region);

  void advance(const Steps& steps, const Sweep& sweep);
  // The costs of the importance weights of a fresh draw for each chain and step. The sweep must give the costs of the
  // curves' marginal likelihoods.
  std::vector<double> weigh(const Steps& steps, const Sweep& sweep);

  const Region& region() const { return region_; }
  const Target& target() const { return target_; }
  Backend<double>& backend() { return backend_; }

 private:
  cpu::Likelihood quadratic() const;

  Target target_;
  Values centre_;
  std::vector<double> information_;
  Region region_;
  cpu::ScalarBackend backend_;
};

}  // namespace kernfit::fitting::sampling
