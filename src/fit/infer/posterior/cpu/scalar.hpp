// The sampler a chain at a time, for likelihoods that the batch's kernels cannot work out.
#pragma once

#include <functional>

#include "fit/infer/posterior/cpu/backend.hpp"
#include "fit/infer/posterior/maths/chain.hpp"
#include "fit/model/simulation/scalars.hpp"

namespace kernfit::fitting::sampling::cpu {

// Of one curve, for one thread. The values are in the plan's order.
struct Likelihood {
  using Equations = Linearization<double, batch::most_parameters>;

  std::function<double(const double* values)> cost;
  std::function<void(const double* values, Equations&)> linearize;
};
using LikelihoodOf = std::function<Likelihood(u64 curve)>;

// For errors in x, or a covariance matrix. The target must outlive it.
LikelihoodOf correlated_likelihood(const Target& target);

class ScalarSource {
 public:
  using Value = double;
  static constexpr int capacity = batch::most_parameters;
  static constexpr int most_derived = batch::most_derived;
  static constexpr int most_components = sampling::most_components;
  static constexpr bool is_indexed = true;

  ScalarSource(const Target& target, Likelihood own) : target_(target), likelihood_(std::move(own)) {}

  Sizes sizes() const { return target_.sizes(); }
  double likelihood(const double* values, bool) const { return likelihood_.cost(values); }
  void linearize(const double* values, bool, Likelihood::Equations& normal) const {
    likelihood_.linearize(values, normal);
  }
  void prior(const double* values, double* out) { evaluate(target_.prior(), values, 1, out); }
  void prior_slopes(const double* values, double* out) { evaluate(target_.prior_slopes(), values, 1, out); }
  void sorted(const double* values, double* out) { evaluate(target_.sorted(), values, 1, out); }
  void derived(const double* values, double* out) {
    evaluate(target_.plan().derived(), values, 1 + sizes().free + sizes().shared, out);
  }

 private:
  // Gives every so many of the tape's results.
  void evaluate(const formula::Tape& tape, const double* values, std::size_t every, double* out);

  const Target& target_;
  Likelihood likelihood_;
  std::vector<double> memory_;
};

class ScalarBackend final : public CpuBackend<double> {
 public:
  ScalarBackend(const Target& target, u64 seed, int threads, LikelihoodOf likelihood)
      : CpuBackend(target, seed, threads), likelihood_(std::move(likelihood)) {}

  void find_modes(ModeCall call) override;
  void advance(const Steps& steps, std::span<const double> shared, std::span<double> changes) override;

 private:
  template <class Work>
  void for_each_job(u32 each, const Work& work) const;

  LikelihoodOf likelihood_;
};

// One that the host steps, with its mixture where it lies in the record.
Chain<ScalarSource> chain_of(ScalarSource& source, const Workspace<double>& work, const Jobs<double>& jobs,
                             const Steps& steps);

}  // namespace kernfit::fitting::sampling::cpu
