#include "fit/model/simulation/stage_rates.hpp"

#include <algorithm>
#include <numeric>

#include "fit/model/simulation/maths/steps.hpp"

namespace kernfit::fitting::simulation {

std::vector<Command> stage_rates_of(const Program& program) {
  const Layout& layout = program.layout;
  const Range routine = program.routines[layout.rates.routine];
  const std::span commands = std::span(program.commands).subspan(routine.first, routine.count);
  const std::span results = std::span(program.addresses).subspan(layout.rates.values.first, layout.states);
  std::vector<Command> made;
  for (int stage = 1; stage < most_stages && layout.width == 1; ++stage) {
    const int rates = layout.stages + stage * layout.states;
    // Where the value that the routine has at each address now is.
    std::vector<int> places(layout.size);
    std::iota(places.begin(), places.end(), 0);
    std::iota(&places[layout.arguments], &places[layout.arguments + layout.states],
              layout.stages + argument_of(stage) * layout.states);
    for (std::size_t at = 0; at < commands.size(); ++at) {
      const auto [op, to, a, b, c] = commands[at];
      Command& own = made.emplace_back(Command{op, to, places[a], places[b], places[c]});
      const auto state = static_cast<int>(std::ranges::find(results, to) - results.begin());
      if (state < layout.states && std::ranges::count(commands.subspan(at + 1), to, &Command::to) == 0)
        own.to = places[to] = rates + state;
    }
    // A rate that is an input, a constant or another's is copied.
    for (int state = 0; state < layout.states; ++state) {
      const int place = places[results[state]];
      if (place != rates + state)
        made.push_back({formula::Op::subtract, rates + state, place, layout.zero, layout.zero});
    }
  }
  return made;
}

}  // namespace kernfit::fitting::simulation
