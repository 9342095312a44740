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
  template <class IsBarred>
  void propose(bool must_be_fresh, const IsBarred& is_barred) {
    chain.propose(must_be_fresh);
    trial_cost = chain.density.place(chain.trial);
    if (is_barred(chain.density.values)) trial_cost = INFINITY;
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

SharedChains::SharedChains(const Setting& setting, const Effort& effort, u64 seed, const Values& values,
                           std::vector<double> information, std::vector<Box> taken)
    : target_(shared_target(setting, effort)),
      centre_(target_.sizes().parameters),
      information_(std::move(information)),
      taken_(std::move(taken)),
      backend_(target_, ~seed, 1, [this](u64) { return quadratic(); }) {
  target_.plan().to_slots(values, centre_.data());
  // A change point has no slope, and its chains would start in the middle of its range.
  constexpr double widest = 0.02;
  const std::vector<Limits<double>> limits = target_.limits<double>();
  for (int j = 0; j < target_.sizes().free; ++j) {
    const double unit = Sizes::has(target_.sizes().logarithmic, j) ? centre_[j] : 1;
    if (information_[entry(j, j)] == 0)
      information_[entry(j, j)] = std::pow(widest * unit * (limits[j].high - limits[j].low), -2);
  }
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

bool SharedChains::is_taken(const double* values) const {
  return std::ranges::any_of(taken_, [&](const Box& box) { return box.holds(values); });
}

RoughMass SharedChains::prior_mass(const Values& shared, bool folds) const {
  const auto count = static_cast<int>(shared.size());
  cpu::ScalarSource source(target_, {});
  std::array<double, 2> costs{};
  Values slopes(2 * shared.size());
  source.prior(shared.data(), costs.data());
  source.prior_slopes(shared.data(), slopes.data());
  const bool is_folded = folds && backend_.workspace().heads[Head{target_.sizes()}.is_folded()] > 0;
  RoughMass mass{shared, costs[0] + (is_folded ? costs[1] : 0), Values(slopes.begin(), slopes.begin() + count),
                 Values(triangular(count))};
  for (int j = 0; j < count; ++j) mass.information[entry(j, j)] = slopes[count + j];
  return mass;
}

void SharedChains::advance(const Steps& steps, const Sweep& sweep) {
  std::deque<Walker> walkers = make_walkers(target_, backend_.workspace(), steps);
  for (u32 step = steps.first; step < steps.first + steps.count; ++step) {
    std::vector<double> shared;
    for (Walker& walker : walkers) {
      walker.chain.cost = walker.chain.density.place(walker.chain.z);
      // A prior may have drawn the start into a box, which any move then leaves.
      if (is_taken(walker.chain.density.values)) walker.chain.cost = INFINITY;
      walker.add_values(shared);
      walker.propose(false, [&](const double* values) { return is_taken(values); });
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

std::vector<double> SharedChains::weigh(const Steps& steps, const Box& within, const Sweep& sweep) {
  std::deque<Walker> walkers = make_walkers(target_, backend_.workspace(), steps);
  std::vector<double> costs;
  for (u32 step = steps.first; step < steps.first + steps.count; ++step) {
    std::vector<double> shared;
    for (Walker& walker : walkers) {
      walker.propose(true, [&](const double* values) { return is_taken(values) || !within.holds(values); });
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
