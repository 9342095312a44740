#include "fit/many/branches.hpp"

#include <algorithm>

#include "runtime/threads.hpp"

namespace kernfit::fitting::many {
namespace {

// In slots, and canonical.
std::vector<Values> ties_of(const batch::Plan& plan, const Symmetries& symmetries, const batch::Finding& best,
                            const batch::Findings& ends, IndexRange own) {
  std::vector<Values> ties;
  Values values;
  for (std::size_t at = own.begin; at < own.end; ++at) {
    // Within a tenth of a standard error, so that a flat valley does not pass for two branches.
    if (!(std::abs(ends[at].cost - best.cost) <= best.tolerance / 10)) continue;
    plan.to_axes(ends[at].values(), values);
    plan.space().wrap_phases(values);
    symmetries.canonicalise(values);
    plan.to_slots(values, ties.emplace_back(values.size()).data());
  }
  return ties;
}

}  // namespace

std::optional<Branches> find_branches(const batch::Plan& plan, const Symmetries& symmetries,
                                      const batch::Findings& pilots, const batch::Findings& ends, std::size_t starts) {
  const batch::Form& form = plan.form();
  const std::size_t count = ends.size() / starts;
  std::vector<std::vector<Values>> split;
  std::vector<std::size_t> votes(form.free);
  for (std::size_t pilot = 0; pilot < count; ++pilot) {
    const std::vector ties = ties_of(plan, symmetries, pilots[pilot], ends, {pilot * starts, (pilot + 1) * starts});
    bool is_split = false;
    for (int slot = form.linear; slot < form.free && !ties.empty(); ++slot) {
      const auto [low, high] = std::ranges::minmax(ties, {}, [&](const Values& tie) { return tie[slot]; });
      const bool differs = high[slot] - low[slot] > 0.1 * (std::abs(low[slot]) + std::abs(high[slot]));
      votes[slot] += differs ? 1 : 0;
      is_split |= differs;
    }
    if (is_split) split.push_back(ties);
  }
  // One branch may draw few starts, so not every pilot shows both.
  const auto most = std::ranges::max_element(votes);
  if (most == votes.end() || 3 * *most <= count) return std::nullopt;
  const auto key = most - votes.begin();
  Branches branches;
  for (int slot = 0; slot < form.free; ++slot) branches.differing |= u64{2 * votes[slot] > *most} << slot;
  for (const std::vector<Values>& ties : split) {
    const Values lowest = std::ranges::min(ties, {}, [&](const Values& tie) {
      return std::pair(std::ranges::count_if(tie, [](double value) { return value < 0; }), tie[key]);
    });
    branches.points.insert(branches.points.end(), lowest.begin(), lowest.end());
  }
  return branches;
}

}  // namespace kernfit::fitting::many
