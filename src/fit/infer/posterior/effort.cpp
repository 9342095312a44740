#include "fit/infer/posterior/effort.hpp"

#include <bit>

#include "core/require.hpp"
#include "fit/infer/posterior/maths/mixture.hpp"
#include "runtime/cgroup.hpp"

namespace kernfit::fitting::sampling {
namespace {

// For R-hat to fall below 1.01, a chain of so many needs about half of them to be effective.
constexpr int least_draws = 256;
// Of all a round's draws, about this part is then effective in the tails too.
constexpr double effective_share = 0.4;

int power_of_two(double wanted, int least, int most) {
  return static_cast<int>(std::bit_floor(static_cast<u32>(std::clamp<double>(wanted, least, most))));
}

int draws_for(double ess, int chains) {
  return std::max(least_draws, static_cast<int>(std::bit_ceil(static_cast<u32>(ess / effective_share / chains))));
}

// In additions: the last round takes some seconds on two cores, unless the model is so dear that it gets the `least`.
u32 thinning_within_budget(double step_effort, double chains, int least, int most) {
  constexpr double budget = 1e11;
  return power_of_two(budget / (step_effort * chains * least_draws), least, most);
}

}  // namespace

Effort single_effort(const Target& target, double ess, bool is_on_gpu) {
  if (const double curves = static_cast<double>(target.setting().groups.size()) - 1;
      curves > 1 || target.sizes().shared > 0) {
    Effort effort = effort_for_many(target, ess, target.setting().groups.size() - 1);
    effort.chains = 8;
    effort.draws = draws_for(ess, effort.chains);
    effort.most_thinning = thinning_within_budget(target.step_effort() * curves, effort.chains, 16, 128);
    effort.needs_all = true;
    return effort;
  }
  // A quantile from 1,000 effective draws is still rough, so a model that is cheap gets many more.
  constexpr double cheap = 1e10;
  const double each = target.step_effort() * least_draws;
  const int on_cpu = power_of_two(std::min(cheap / (8 * each), 32 * ess / least_draws), 8, 64);
  const int chains = is_on_gpu ? power_of_two(2 * ess / effective_share / least_draws, 4 * on_cpu, 4096) : on_cpu;
  return {.chains = chains,
          .draws = draws_for(ess, chains),
          .most_thinning = thinning_within_budget(target.step_effort(), on_cpu, 64, 1024),
          .components = most_components,
          .ess = ess,
          .has_own_copies = true,
          .thinning_for_fragments = 64};
}

Effort effort_for_many(const Target& target, double ess, std::size_t curves) {
  constexpr int chains = 4;
  // A few curves can have more time each.
  const std::size_t groups = target.setting().groups.size();
  const bool are_few = groups > 0 && groups <= 256;
  const int components = !target.setting().spread.empty() ? 17 : are_few ? 9 : 5;
  Effort effort{chains, draws_for(ess, chains), are_few && target.sizes().shared == 0 ? 512U : 128U, components, ess};
  // By chance, one curve in 500 misses its R-hat with the least draws, and those that share parameters cannot try again
  // alone. Very many have no room for more.
  if (target.sizes().shared > 0 && curves <= 1 << 15) effort.draws = std::max(effort.draws, 2 * least_draws);
  const auto is_exchanged = [&](int at) { return target.setting().folding.is_exchanged(at); };
  // A peak that could be elsewhere could also be a half of another, which few chains seldom find.
  if (std::ranges::any_of(target.setting().spread, is_exchanged)) effort.most_rivals = 0.05;
  // No start leads to the combinations of several frequencies' modes.
  if (target.setting().frequencies > 1) effort.most_rivals = 0.01;
  return effort;
}

ModeSearch mode_search_effort(const Target& target, const Effort& effort, std::size_t curves) {
  // In additions: a second on two cores for scans that are finer than they must be, and some tens of seconds for the
  // runs.
  constexpr double scan_budget = 1e10;
  constexpr double run_budget = 1e12;
  constexpr double steps_for_a_draw = 64;
  const double count = std::max(16.0, static_cast<double>(curves));
  const double run = target.step_effort() * count * effort.chains * effort.draws * steps_for_a_draw;
  return {static_cast<std::size_t>(std::min(scan_budget / (count * target.plan().descent_effort()), 4096.0)),
          static_cast<std::size_t>(std::clamp<double>(run_budget / run, 1 + most_shared_rivals, 48))};
}

Weighing weighing_effort(const Target& target, const Effort& effort, std::size_t curves) {
  // In additions. It keeps a mode to some seconds on two cores.
  constexpr double budget = 1e11;
  const double affordable = budget / (target.step_effort() * static_cast<double>(curves) * effort.chains);
  // The noise of a product over the curves stays small if each has about as many draws as there are curves.
  const int own_draws = power_of_two(std::min(2.0 * static_cast<double>(curves), affordable / 16), 16, 4096);
  const int steps = power_of_two(std::min(affordable / own_draws, 8 * effort.ess / effort.chains), 16, 1 << 20);
  return {static_cast<u32>(steps), static_cast<u32>(own_draws)};
}

TimeEstimate estimate_sampling(const Target& target, const Effort& effort, std::size_t curves, bool is_f32,
                               int threads) {
  // Additions a second: of a core, of a GPU, and of one of its threads.
  constexpr double core_rate = 8e9;
  constexpr double gpu_rate = 2e12;
  constexpr double thread_rate = 5e8;
  // About so many for each draw, over all the rounds.
  constexpr double steps = 10;
  if (target.setting().correlated) return {0, INFINITY};
  const double of_chain = steps * effort.draws * target.step_effort();
  const double work = of_chain * effort.chains * static_cast<double>(curves) * (is_f32 ? 0.5 : 1);
  const double lanes = target.plan().problem().dynamics ? 1 : std::clamp(target.plan().mean_samples() / 16, 1.0, 32.0);
  return {work / core_rate / threads, work / gpu_rate + of_chain / thread_rate / lanes, is_f32 ? 0 : work / 3};
}

std::size_t curves_at_once(const Target& target, std::size_t real_bytes, std::size_t least, const Device& device) {
  // Enough to keep the device busy through the late rounds, in which few curves are left.
  const std::size_t wanted = device.gpu ? std::size_t{1} << 17 : std::size_t{256} * device.threads;
  const std::size_t memory = device.gpu ? device.gpu->memory : available_memory();
  // A second mode of shared parameters is sampled beside the first.
  const std::size_t each =
      (target.record().pitch + 2 * target.plan().longest_curve()) * real_bytes * (target.sizes().shared > 0 ? 2 : 1);
  require<OptionError>(least * each <= memory / 2,
                       "the chains need {:.3g} GB for their draws, and there is room for {:.3g}. Give a lower --ess{}.",
                       1e-9 * static_cast<double>(least * each), 0.5e-9 * static_cast<double>(memory),
                       least > 1 ? ", or fewer curves: with shared parameters all are sampled at once" : "");
  return std::max(least, std::min(wanted, memory / 8 / each));
}

}  // namespace kernfit::fitting::sampling
