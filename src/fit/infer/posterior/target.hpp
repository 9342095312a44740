// A setting's posterior in some of its parameters, made ready for the kernels on either device.
#pragma once

#include "fit/infer/posterior/maths/task.hpp"
#include "fit/infer/posterior/setting.hpp"
#include "fit/solve/plan.hpp"

namespace kernfit::fitting::sampling {

// How much sampling a curve gets.
struct Effort {
  int chains = 0;
  // Of each chain.
  int draws = 0;
  // The most steps from one draw to the next.
  u32 most_thinning = 0;
  int components = 0;
  double ess = 0;
  // Whether curves that share parameters go on until every one has converged.
  bool needs_all = false;
  // If far modes hold more of the mass, there are likely to be others that the chains will miss.
  double most_rivals = 1;
  // Whether the starts have the best copies of this very curve's fit.
  bool has_own_copies = false;
  // Chains enter the modes that are mostly barred so seldom that they can agree before they have weighed them.
  u32 thinning_for_fragments = 16;
};

class Target {
 public:
  enum class Of { own_parameters, shared_parameters };
  // The setting must outlive it. `pool` has more starts, each with a value for every axis. So have the
  // `climbs`, as in `ModeFinder`.
  Target(const Setting& setting, Of which, const std::vector<Values>& pool = {},
         const std::vector<Values>& climbs = {});

  // It must be called before the sizes or the record are used.
  void prepare(const Effort& effort);

  const Setting& setting() const { return setting_; }
  const batch::Plan& plan() const { return plan_; }
  const Sizes& sizes() const { return sizes_; }
  const Record& record() const { return record_; }
  // Of the free and shared parameters: the priors' cost, and the folding's.
  const formula::Tape& prior() const { return prior_; }
  // Half the priors' slope in each, then their curvatures.
  const formula::Tape& prior_slopes() const { return prior_slopes_; }
  // The free parameters, with exchangeable terms in rising order as far as the ranges let them be.
  const formula::Tape& sorted() const { return sorted_; }
  const std::string& name_of(int reported) const;
  // Rough time for a chain's step, in additions.
  double step_effort() const;

  template <class Real>
  std::vector<Limits<Real>> limits() const;
  template <class Real>
  std::vector<Real> pool() const {
    return {pool_.begin(), pool_.end()};
  }
  // As `SummaryCall` has them.
  template <class Real>
  std::vector<Real> normal_scores() const;

 private:
  formula::Tape lower_prior(bool wants_slopes) const;
  formula::Tape lower_sorted() const;
  formula::Tape lower(formula::Graph& graph, std::vector<NodeId> roots) const;
  // In the plan's order, or -1.
  int slot_of(int axis) const;
  Limits<double> limits_of(int slot) const;

  const Setting& setting_;
  std::vector<int> free_;
  std::vector<int> shared_;
  batch::Plan plan_;
  formula::Tape prior_;
  formula::Tape prior_slopes_;
  formula::Tape sorted_;
  Sizes sizes_;
  Record record_;
  Values pool_;
};

}  // namespace kernfit::fitting::sampling
