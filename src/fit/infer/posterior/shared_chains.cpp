#include "fit/infer/posterior/shared_chains.hpp"

#include <deque>

namespace kernfit::fitting::sampling {
namespace {

Target shared_target(const Setting& setting, const Effort& effort) {
  Target target(setting, Target::Of::shared_parameters);
  target.prepare(effort);
  return target;
}

// Its source knows only the priors, and its cost follows the curves' by their changes.
struct Walker {
  Walker(const Target& target, const Workspace<double>& work, u32 number, const Steps& steps)
      : source(target, {}),
        jobs(work, target.sizes(), number, work.record.chains),
        chain(cpu::chain_of(source, work, jobs, steps)) {}

  void add_values(std::vector<double>& shared) const {
    shared.insert(shared.end(), chain.density.values, chain.density.values + source.sizes().free);
  }

  // Where the trial is impossible, the values are left as the chain has them.
  void propose(const Region& region, bool must_be_fresh) {
    chain.propose(must_be_fresh);
    trial_cost = chain.density.place(chain.trial);
    if (!region.holds(chain.density.values)) trial_cost = INFINITY;
    if (!std::isfinite(trial_cost)) chain.density.place(chain.z);
  }

  cpu::ScalarSource source;
  Jobs<double> jobs;
  Chain<cpu::ScalarSource> chain;
  double trial_cost = 0;
};

std::deque<Walker> make_walkers(const Target& target, const Workspace<double>& work, const Steps& steps) {
  std::deque<Walker> walkers;
  for (int number = 0; number < work.record.chains; ++number) walkers.emplace_back(target, work, number, steps);
  return walkers;
}

}  // namespace

bool Region::holds(const double* values) const {
  const auto distance = [&](const Values& centre) {
    double sum = 0;
    for (int j = 0; j < std::ssize(centre); ++j) {
      for (int k = 0; k <= j; ++k)
        sum += (k < j ? 2 : 1) * metric[entry(j, k)] * (values[j] - centre[j]) * (values[k] - centre[k]);
    }
    return sum;
  };
  return centres.size() == 1 || &*std::ranges::min_element(centres, {}, distance) == &centres[mode];
}

SharedChains::SharedChains(const Setting& setting, const Effort& effort, u64 seed, const Values& values,
                           std::vector<double> information, Region region)
    : target_(shared_target(setting, effort)),
      centre_(target_.sizes().parameters),
      information_(std::move(information)),
      region_(std::move(region)),
      backend_(target_, ~seed, 1, [this](u64) { return quadratic(); }) {
  target_.plan().to_slots(values, centre_.data());
  backend_.hold({.count = 1}, {0, 1});
  backend_.copy(backend_.workspace().heads, centre_.data(), centre_.size());
  backend_.set_active(std::array{0U});
  backend_.find_modes({true});
  backend_.adapt({0});
}

// Near the fit, with the curves' own parameters at their best. It only gives the chains their start.
cpu::Likelihood SharedChains::quadratic() const {
  const auto linearize = [this](const double* values, cpu::Likelihood::Equations& normal) {
    std::ranges::copy(information_, normal.matrix);
    normal.cost = 0;
    for (int j = 0; j < target_.sizes().free; ++j) {
      normal.slope[j] = 0;
      for (int k = 0; k < target_.sizes().free; ++k)
        normal.slope[j] += information_[entry(std::max(j, k), std::min(j, k))] * (values[k] - centre_[k]);
      normal.cost += normal.slope[j] * (values[j] - centre_[j]);
    }
  };
  const auto cost = [linearize](const double* values) {
    cpu::Likelihood::Equations normal;
    linearize(values, normal);
    return normal.cost;
  };
  return {cost, linearize};
}

void SharedChains::advance(const Steps& steps, const Sweep& sweep) {
  std::deque<Walker> walkers = make_walkers(target_, backend_.workspace(), steps);
  for (u32 step = steps.first; step < steps.first + steps.count; ++step) {
    std::vector<double> shared;
    for (Walker& walker : walkers) {
      walker.chain.cost = walker.chain.density.place(walker.chain.z);
      walker.add_values(shared);
      walker.propose(region_, false);
      walker.add_values(shared);
    }
    const std::vector<double> changes = sweep(step, shared);
    for (std::size_t at = 0; at < walkers.size(); ++at) {
      // The curves have just drawn beside these values.
      walkers[at].chain.keep(step);
      walkers[at].chain.decide(walkers[at].trial_cost + changes[at], step);
    }
  }
  for (const Walker& walker : walkers) walker.chain.save();
}

std::vector<double> SharedChains::weigh(const Steps& steps, const Sweep& sweep) {
  std::deque<Walker> walkers = make_walkers(target_, backend_.workspace(), steps);
  std::vector<double> costs;
  for (u32 step = steps.first; step < steps.first + steps.count; ++step) {
    std::vector<double> shared;
    for (Walker& walker : walkers) {
      walker.propose(region_, true);
      // As both the present values and the proposed ones.
      walker.add_values(shared);
      walker.add_values(shared);
    }
    const std::vector<double> marginals = sweep(step, shared);
    for (std::size_t at = 0; at < walkers.size(); ++at)
      costs.push_back(walkers[at].chain.weight_cost(walkers[at].trial_cost + marginals[at]));
  }
  return costs;
}

}  // namespace kernfit::fitting::sampling
