// Rounds of sampling. The mixture is fitted to each round's draws and is fixed during the next, whose chains are
// therefore exact. The steps between draws double from round to round, until the chains agree.
#pragma once

#include "fit/infer/posterior/backend.hpp"
#include "fit/infer/posterior/shared_modes.hpp"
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

struct SharedRules {
  // The target's, or one that folds less. It must outlive the sampler.
  const Setting& setting;
  // The chains keep out of these.
  std::vector<Box> taken;
};

// Of the whole posterior, unless shared parameters have several modes.
template <class Real>
class ModeSampler {
 public:
  // Returns false if the curve has no fit. Several threads may call it at once.
  using FitOf = std::function<bool(std::size_t curve, CurveFit&)>;
  // Given the part of the present round that is done. Returns false to stop.
  using OnProgress = std::function<bool(double)>;

  // The target must be prepared for this effort, and outlive the sampler.
  ModeSampler(const Target& target, const Effort& effort, u64 seed, batch::Sigmas sigmas, const Device& device);
  ModeSampler(const ModeSampler&) = delete;
  ~ModeSampler();

  // With shared parameters, the range must hold all the curves, and their chains follow `shared`.
  // Returns false if it was interrupted.
  bool run(const batch::Curves& curves, IndexRange range, const FitOf& fit_of, const OnProgress& on_progress,
           const SharedRules& shared);
  // In place of a run, for a single curve: more starts for one, as `combine_modes` gives them.
  std::vector<Values> combined_modes(const FitOf& fit_of)
    requires std::is_same_v<Real, double>;
  // After a run with shared parameters: the costs of importance weights, whose mean is the mass within the draws' box
  // but for a constant. Empty if it was interrupted, or has no draws.
  std::vector<double> weigh(const OnProgress& on_progress);
  // After such a run too. Unless it `folds`, the shared terms may be in any order.
  RoughMass rough_mass(const Values& shared, bool folds);
  // Whether the priors and the folding leave these values of the shared parameters any mass.
  bool allows(const Values& shared) const;
  // Takes the other's draws in place of that share of its own, at random. Both must have draws of the same curves.
  void mix_in(ModeSampler& other, double share);
  // Of the draws as they now are. It leaves the verdicts alone.
  void summarise(bool is_thorough = true);
  void set_verdicts(std::vector<Verdict> own, Verdict shared) {
    own_.verdicts = std::move(own);
    of_shared_.verdicts = {shared};
  }

  bool has_draws() const { return has_draws_; }
  std::span<const u32> sampled_curves() const { return active_; }
  // For the curves of that range. One without a fit counts as interrupted.
  const Findings<Real>& own() const { return own_; }
  // It has one entry, or none.
  const Findings<double>& shared() const { return of_shared_; }
  // Of the last round: for each reported value, one chain after another. Empty if there was no whole round.
  std::vector<std::vector<double>> draws_of(u32 curve);
  std::vector<std::vector<double>> shared_draws();

 private:
  void start(const batch::Curves& curves, IndexRange range, const FitOf& fit_of, const SharedRules& shared);
  void set_heads(IndexRange range, const FitOf& fit_of);
  void find_first_modes(std::vector<Real>& heads);
  void find_modes();
  void move_to_heaviest_modes();
  void start_shared(const Values& values, const SharedRules& shared);
  bool advance(Steps steps, int draws, const OnProgress& on_progress);
  std::vector<double> sweep(const Steps& steps, const std::vector<double>& shared);
  std::optional<Verdict> blame_for_improper_curves() const;
  bool may_miss_copies(u32 curve) const;
  // Returns whether another round is needed.
  bool assess(u32 thinning);
  const Real* head_of(u32 curve) const { return &heads_[std::size_t{curve} * Head{target_.sizes()}.pitch()]; }

  const Target& target_;
  Effort effort_;
  u64 seed_;
  // Additions a second.
  double rate_;
  int threads_;
  CopyRanking ranking_;
  std::unique_ptr<Backend<Real>> backend_;
  std::unique_ptr<SharedChains> shared_;
  std::vector<Real> heads_;
  std::vector<u32> active_;
  // For each curve, the mass of the copies that may have no start.
  std::vector<double> far_copies_;
  Findings<Real> own_;
  Findings<double> of_shared_;
  bool has_draws_ = false;
};

}  // namespace kernfit::fitting::sampling
