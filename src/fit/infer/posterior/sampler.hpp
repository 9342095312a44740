// The whole posterior of some curves.
//
// The curves' own parameters could not all follow a jump of the shared ones. So each mode of those is sampled by
// itself, outside the boxes that the draws of earlier ones fill. Importance sampling weighs the boxes, and the draws
// are mixed in proportion.
#pragma once

#include "fit/infer/posterior/mode_sampler.hpp"

namespace kernfit::fitting::sampling {

// Its arguments and results are a ModeSampler's.
template <class Real>
class Sampler {
 public:
  using FitOf = typename ModeSampler<Real>::FitOf;
  using OnProgress = typename ModeSampler<Real>::OnProgress;

  Sampler(const Target& target, const Effort& effort, u64 seed, batch::Sigmas sigmas, const Device& device)
      : target_(target),
        effort_(effort),
        seed_(seed),
        sigmas_(sigmas),
        device_(device),
        first_(target, effort, seed, sigmas, device) {}

  bool run(const batch::Curves& curves, IndexRange range, const FitOf& fit_of, const OnProgress& on_progress);

  const Findings<Real>& own() const { return first_.own(); }
  const Findings<double>& shared() const { return first_.shared(); }
  std::vector<std::vector<double>> draws_of(u32 curve) { return first_.draws_of(curve); }
  std::vector<std::vector<double>> shared_draws() { return first_.shared_draws(); }

 private:
  // After a run with shared parameters. If that sets `unfolded_`, the run must be made again.
  void unfold_where_cut();
  std::vector<CopyRanking::Copy> rank_copies(const CopyRanking& ranking, IndexRange range, const FitOf& fit_of) const;

  const Target& target_;
  Effort effort_;
  u64 seed_;
  batch::Sigmas sigmas_;
  Device device_;
  // If the curves' own ranges tell apart the copies of shared parameters.
  std::optional<Setting> unfolded_;
  // Of the fit's mode. It takes in the others' draws.
  ModeSampler<Real> first_;
};

}  // namespace kernfit::fitting::sampling
