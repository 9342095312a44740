#include "fit/many/blocks.hpp"

#include "fit/many/shared_fit.hpp"

namespace kernfit::fitting::many {

Minima find_block_minimum(const Problem& problem, const std::vector<Axis>& axes, const Compute& compute, Team& team,
                          std::vector<std::string>& notes) {
  const Blocks& blocks = problem.blocks;
  std::vector<int> shared;
  for (int slot = 0; slot < std::ssize(axes); ++slot) {
    if (!blocks.is_local(slot)) shared.push_back(slot);
  }
  Assembly assembly{problem.pointwise(), axes};
  assembly.problem.derived.clear();
  const FitOptions options{
      .loss = problem.loss, .precision = Precision::f64, .compute = compute, .on_progress = [&](const FitProgress&) {
        return !team.should_stop();
      }};
  const Workload work{{.count = blocks.size()}, {{static_cast<std::int64_t>(blocks.size())}}};
  const auto [sharing, maps] = fit_shared(std::move(assembly), blocks.starts(), shared, work, options, {}, team);
  notes.insert(notes.end(), maps.notes.begin(), maps.notes.end());

  const Space space(problem, axes);
  Minima found{.starts = sharing.starts,
               .hits = sharing.hits,
               .example = Values(space.axes.size()),
               .shared_rivals = sharing.rivals,
               .device = maps.device,
               .compile_seconds = maps.seconds.compile};
  if (maps.was_interrupted) return found;
  for (int place = 0; place < std::ssize(found.example); ++place) {
    const int slot = blocks.slot_at(place);
    const auto own = std::ranges::find(maps.shared, axes[slot].name, &FittedParameter::name);
    const double value =
        own != maps.shared.end() ? own->value : entry_of(maps.parameters[slot].value, place - blocks.place(slot, 0));
    found.example[place] = std::clamp(std::isfinite(value) ? value : 1, space.low[place], space.high[place]);
  }
  Solution solution = Descent(problem, space, team, team.threads).finish(found.example);
  space.wrap_phases(solution.values);
  if (std::isfinite(solution.cost)) found.solutions = {std::move(solution)};
  return found;
}

}  // namespace kernfit::fitting::many
