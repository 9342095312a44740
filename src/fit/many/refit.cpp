// The results go through the host, a slab of the stack at a time, so the memory that it needs is bounded.
#include "fit/many/refit.hpp"

#include <algorithm>
#include <cstring>

#include "linalg/product.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {
namespace {

// Numbers of curves, rising.
using Picks = std::vector<std::size_t>;

// Those of some curves, on the host.
std::vector<batch::Verdict> download(int gpu, const batch::Verdict* map, std::size_t first, std::size_t end) {
  if (gpu == on_host) return {map + first, map + end};
  std::vector<batch::Verdict> part(end - first);
  linalg::copy_with_gpu(gpu, part.data(), map + first, part.size());
  return part;
}

bool refit(batch::Engine<float>& engine, const batch::Curves& curves, Picks picks, const batch::Results<float>& results,
           int columns, const FitInF64& fit) {
  const std::size_t count = picks.size();
  std::vector<double> memory(divide_up<std::size_t>(batch::Results<double>::bytes(columns, count), sizeof(double)));
  const auto wide = batch::Results<double>::in(memory.data(), columns, count);
  picks.resize(fit({.count = count,
                    .responses = curves.responses,
                    .sigmas = curves.sigmas,
                    .picks = picks.data(),
                    .knows_scale = curves.knows_scale},
                   wide));
  if (picks.empty()) return false;

  engine.scatter(wide, picks, results, curves.responses->view().gpu);
  return picks.size() == count;
}

}  // namespace

bool refit_deferred(batch::Engine<float>& engine, const batch::Curves& curves, const batch::Results<float>& results,
                    const batch::Form& form, const FitInF64& fit) {
  constexpr std::size_t slab_numbers = 1 << 24;
  const ConstView& view = curves.responses->view();
  const int columns = batch::result_columns(form.parameters);
  const std::size_t slab = 1 + slab_numbers / columns;
  for (std::size_t first = 0; first < curves.count; first += slab) {
    const std::vector verdicts = download(view.gpu, results.verdicts, first, std::min(curves.count, first + slab));
    // Nearly always there are none, and this finds that out many times faster than a loop.
    if (std::memchr(verdicts.data(), static_cast<int>(batch::Verdict::deferred), verdicts.size()) == nullptr) continue;
    Picks picks;
    for (std::size_t at = 0; at < verdicts.size(); ++at) {
      if (verdicts[at] == batch::Verdict::deferred) picks.push_back(first + at);
    }
    if (!refit(engine, curves, std::move(picks), results, columns, fit)) return false;
  }
  return true;
}

}  // namespace kernfit::fitting::many
