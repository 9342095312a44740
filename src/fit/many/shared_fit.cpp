#include "fit/many/shared_fit.hpp"

#include "fit/many/misfits.hpp"
#include "grid/axis.hpp"

namespace kernfit::fitting::many {
namespace {

// The passes hold these at the values that the search chose.
void report_lists(const std::vector<Axis>& axes, const std::vector<int>& open, SharedFit& fit) {
  std::vector<FittedParameter>& reported = fit.maps.shared;
  for (std::size_t at = 0; at < open.size() && at <= reported.size(); ++at) {
    const Axis& held = fit.sharing.held[open[at]];
    if (grid::is_discrete(axes[open[at]]))
      reported.insert(reported.begin() + static_cast<std::ptrdiff_t>(at),
                      {.name = held.name, .value = held.values[0], .held = true});
  }
}

}  // namespace

SharedFit fit_shared(Assembly assembly, const std::vector<u64>& groups, const std::vector<int>& shared,
                     const Workload& work, const FitOptions& options, const std::vector<std::string>& offset_hints,
                     Team& team) {
  constexpr int most_restarts = 3;
  const std::vector<Axis> axes = assembly.axes;
  const std::vector<std::string> derived_names = assembly.derived_names;
  std::vector<int> open = shared;
  std::erase_if(open, [&](int at) { return grid::least(axes[at]) == grid::most(axes[at]); });
  const bool searches = !open.empty() && assembly.start.empty();
  SharedFit best{open.empty()
                     ? Sharing{axes}
                     : find_sharing({assembly.problem, groups, work.curves}, axes, open, assembly.start, team)};
  auto runner = std::make_unique<Runner>(std::move(assembly), groups, best.sharing, options, offset_hints);
  best.maps = runner->fit(work);

  for (int restart = 0; searches && restart < most_restarts && !best.maps.was_interrupted; ++restart) {
    const Problem& problem = runner->plan().problem();
    std::optional<Sharing> sharing = sharing_for_misfits({problem, groups, work.curves}, best.maps, axes, open, team);
    best.maps.was_interrupted = team.has_stopped();
    if (!sharing || best.maps.was_interrupted) break;
    auto other =
        std::make_unique<Runner>(Assembly{problem, axes, {}, derived_names}, groups, *sharing, options, offset_hints);
    FitMaps maps = other->fit(work);
    maps.seconds.compile += best.maps.seconds.compile;
    maps.seconds.fit += best.maps.seconds.fit;
    best.maps.seconds = maps.seconds;
    best.maps.was_interrupted = maps.was_interrupted;
    if (maps.was_interrupted || !fits_better(maps, best.maps)) break;
    best = {std::move(*sharing), std::move(maps)};
    runner = std::move(other);
  }
  runner->add_posterior(work, best.maps);
  report_lists(axes, open, best);
  return best;
}

}  // namespace kernfit::fitting::many
