#include "fit/infer/derived.hpp"

#include "fit/model/model.hpp"
#include "fit/problem/assembly.hpp"

namespace kernfit::fitting {

std::vector<DerivedValue> find_derived(const Problem& problem, const Space& space, const Values& values,
                                       const Covariance& covariance, const std::vector<std::string>& names,
                                       const std::vector<std::string>& labels) {
  const Blocks& blocks = problem.blocks;
  std::vector<DerivedValue> all;
  for (std::size_t at = 0; at < problem.derived.size(); ++at) {
    std::vector<int> slots = problem.graph.inputs_under(problem.derived[at]);
    const bool is_local = std::ranges::any_of(slots, [&](int slot) { return blocks.is_local(slot); });
    std::erase_if(slots, [&](int slot) { return !std::ranges::binary_search(space.free, blocks.place(slot, 0)); });
    formula::Evaluator evaluator = with_slopes(problem.graph, {problem.derived[at]}, problem.parameters, slots);
    for (std::size_t block = 0; block < (is_local ? blocks.size() : 1); ++block) {
      evaluator.set_parameters(blocks.values_in(block, values));
      evaluator.run({}, 0, 1);
      FittedParameter fitted{.name = is_local ? indexed_name(names[at], labels[block]) : names[at],
                             .value = *evaluator.result(),
                             .held = slots.empty()};
      std::vector<Slope> slopes(slots.size());
      for (std::size_t slot = 0; slot < slots.size(); ++slot)
        slopes[slot] = {blocks.place(slots[slot], block), *evaluator.result(slot + 1)};
      const double error = covariance.error_of(slopes);
      const bool is_flat = std::ranges::all_of(slopes, [](const Slope& slope) { return slope.size == 0; });
      if (std::isfinite(error) && std::isfinite(fitted.value) && !is_flat) fitted.standard_error = error;
      all.push_back({problem.derived[at], is_local, block, std::move(fitted)});
    }
  }
  return all;
}

}  // namespace kernfit::fitting
