// The chains of the parameters that many curves share. They take turns with the curves' own, as in a Gibbs sampler.
//
// A shared value alone could hardly move, as every curve has fitted itself to it. So each curve's own parameters go
// with it, as far as their mode would.
#pragma once

#include "fit/infer/posterior/cpu/scalar.hpp"
#include "fit/infer/posterior/shared_modes.hpp"

namespace kernfit::fitting::sampling {

class SharedChains {
 public:
  // So many steps of each curve's own chains come before each step of these.
  static constexpr u32 own_steps = 2;
  // Given each chain's values and those proposed, as `ChainCall` has them, it moves the curves' own chains on. It
  // returns what each proposal would add to their cost.
  using Sweep = std::function<std::vector<double>(u32 step, const std::vector<double>& shared)>;

  // `values` are a mode's, for every axis. `information` is the triangle of what all the curves know of them. The
  // chains keep out of the boxes that are `taken`.
  SharedChains(const Setting& setting, const Effort& effort, u64 seed, const Values& values,
               std::vector<double> information, std::vector<Box> taken);

  void advance(const Steps& steps, const Sweep& sweep);
  // The costs of the importance weights of a fresh draw for each chain and step. The sweep must give the costs of the
  // curves' marginal likelihoods.
  std::vector<double> weigh(const Steps& steps, const Box& within, const Sweep& sweep);
  // Of their priors, and if it `folds`, of the folding.
  RoughMass prior_mass(const Values& shared, bool folds) const;

  const Target& target() const { return target_; }
  Backend<double>& backend() { return backend_; }

 private:
  cpu::Likelihood quadratic() const;
  bool is_taken(const double* values) const;

  Target target_;
  Values centre_;
  std::vector<double> information_;
  std::vector<Box> taken_;
  cpu::ScalarBackend backend_;
};

}  // namespace kernfit::fitting::sampling
