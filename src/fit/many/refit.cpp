// The results go through the host, a slab of the stack at a time, so the memory that it needs is bounded.
#include "fit/many/refit.hpp"

#include <algorithm>
#include <cstring>

#include "fit/many/maps.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {
namespace {

// Numbers of curves, rising.
using Picks = std::vector<std::size_t>;

std::vector<double> values_of(int gpu, const batch::Results<float>& results, const Picks& picks, int parameters) {
  // So many numbers cross the bus in the time that a copy takes to start.
  constexpr std::size_t longest_gap = 4096;
  std::vector<double> values(picks.size() * parameters);
  for (std::size_t first = 0, end = 1; first < picks.size(); first = end++) {
    while (end < picks.size() && picks[end] - picks[end - 1] < longest_gap) ++end;
    for (int slot = 0; slot < parameters; ++slot) {
      const std::vector run = download(gpu, results.numbers + slot * results.pitch, picks[first], picks[end - 1] + 1);
      for (std::size_t at = first; at < end; ++at) values[at * parameters + slot] = run[picks[at] - picks[first]];
    }
  }
  return values;
}

}  // namespace

bool refit(batch::Verdict which, batch::Engine<float>& engine, const batch::Curves& curves,
           const batch::Results<float>& results, const batch::Form& form, const FitInF64& fit) {
  constexpr std::size_t slab_numbers = 1 << 24;
  const int gpu = curves.responses->view().gpu;
  const int columns = form.columns();
  const std::size_t slab = 1 + slab_numbers / columns;
  for (std::size_t first = 0; first < curves.count; first += slab) {
    const std::vector verdicts = download(gpu, results.verdicts, first, std::min(curves.count, first + slab));
    // Nearly always there are none, and this finds that out many times faster than a loop.
    if (std::memchr(verdicts.data(), static_cast<int>(which), verdicts.size()) == nullptr) continue;
    Picks picks;
    for (std::size_t at = 0; at < verdicts.size(); ++at) {
      if (verdicts[at] == which) picks.push_back(first + at);
    }
    const std::size_t count = picks.size();
    const bool has_values = which == batch::Verdict::unfinished;
    const std::vector found = has_values ? values_of(gpu, results, picks, form.parameters) : std::vector<double>();
    std::vector<double> memory(divide_up<std::size_t>(batch::Results<double>::bytes(columns, count), sizeof(double)));
    const auto wide = batch::Results<double>::in(memory.data(), columns, count);
    picks.resize(fit({.count = count,
                      .responses = curves.responses,
                      .sigmas = curves.sigmas,
                      .picks = picks.data(),
                      .found = has_values ? found.data() : nullptr,
                      .knows_scale = curves.knows_scale,
                      .pooled = curves.pooled},
                     wide));
    if (!picks.empty()) engine.scatter(wide, picks, results, gpu);
    if (picks.size() < count) return false;
  }
  return true;
}

}  // namespace kernfit::fitting::many
