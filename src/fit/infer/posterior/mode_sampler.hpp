// Rounds of sampling. The mixture is fitted to each round's draws and is fixed during the next, whose chains are
// therefore exact. The steps between draws double from round to round, until the chains agree.
#pragma once

#include "fit/infer/posterior/backend.hpp"
#include "fit/infer/posterior/verdict.hpp"

namespace kernfit::fitting::sampling {

class SharedChains;

// Of some curves, or of what they share.
template <class Real>
struct Findings {
  std::vector<Verdict> verdicts;
  // For each curve and reported value.
  std::vector<Statistics<Real>> statistics;
};

template <class Real>
class Sampler {
 public:
  // Sets a curve's fitted values, one for every axis. Returns false if it has none.
  using FitOf = std::function<bool(std::size_t curve, Values&)>;
  // Given the part of the present round that is done. Returns false to stop.
  using OnProgress = std::function<bool(double)>;

  // The target must be prepared for this effort, and outlive the sampler.
  Sampler(const Target& target, const Effort& effort, u64 seed, batch::Sigmas sigmas, const Device& device);
  Sampler(const Sampler&) = delete;
  ~Sampler();

  // With shared parameters, the range must hold all the curves. Returns false if it was interrupted.
  bool run(const batch::Curves& curves, IndexRange range, const FitOf& fit_of, const OnProgress& on_progress);

  // For the curves of that range. One without a fit counts as interrupted.
  const Findings<Real>& own() const { return own_; }
  // It has one entry, or none.
  const Findings<double>& shared() const { return of_shared_; }
  // Of the last round: for each reported value, one chain after another. Empty if there was no whole round.
  std::vector<std::vector<double>> draws_of(u32 curve);
  std::vector<std::vector<double>> shared_draws();

 private:
  void start(const batch::Curves& curves, IndexRange range, const FitOf& fit_of);
  void start_shared(const Values& values);
  bool advance(Steps steps, int draws, const OnProgress& on_progress);
  std::vector<double> sweep(const Steps& steps, u32 step, const std::vector<double>& shared);
  // Returns whether another round is needed.
  bool assess(u32 thinning);
  const Real* head_of(u32 curve) const { return &heads_[std::size_t{curve} * Head{target_.sizes()}.pitch()]; }

  const Target& target_;
  Effort effort_;
  u64 seed_;
  // Additions a second.
  double rate_;
  std::unique_ptr<Backend<Real>> backend_;
  std::unique_ptr<SharedChains> shared_;
  std::vector<Real> heads_;
  std::vector<u32> active_;
  Findings<Real> own_;
  Findings<double> of_shared_;
  bool has_draws_ = false;
};

}  // namespace kernfit::fitting::sampling
