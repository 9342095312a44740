// The work goes through the host, a slab of the stack at a time, so the memory that it needs is bounded.
#include "fit/many/refit.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/dtype.hpp"
#include "linalg/product.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::many {
namespace {

// Numbers of curves, rising.
using Picks = std::vector<std::size_t>;

// A part of a map, on the host.
template <class T>
std::vector<T> download(int gpu, const T* map, std::size_t first, std::size_t end) {
  if (gpu == on_host) return {map + first, map + end};
  std::vector<T> part(end - first);
  linalg::copy_with_gpu(gpu, part.data(), map + first, part.size() * sizeof(T));
  return part;
}

template <class T, class From>
void scatter(int gpu, const From* values, const Picks& picks, T* map) {
  const auto place = [&](T* to, std::size_t first) {
    for (std::size_t at = 0; at < picks.size(); ++at) to[picks[at] - first] = static_cast<T>(values[at]);
  };
  if (gpu == on_host) return place(map, 0);
  std::vector<T> part = download(gpu, map, picks.front(), picks.back() + 1);
  place(part.data(), picks.front());
  linalg::copy_with_gpu(gpu, map + picks.front(), part.data(), part.size() * sizeof(T));
}

// Some of a stack's curves, as a dense stack on the host.
class PickedCurves {
 public:
  PickedCurves(const StackReader& stack, const Picks& picks)
      : samples_(stack.kept().size()),
        numbers_(picks.size() * samples_.size()),
        reader_(view_of(numbers_.data(), {std::ssize(picks), std::ssize(samples_)}), samples_) {
    std::iota(samples_.begin(), samples_.end(), 0);
    const ConstView& view = stack.view();
    if (view.gpu == on_host) {
      read(stack, picks, 0);
      return;
    }
    const std::int64_t length = view.shape.back();
    const Array part(ConstView{static_cast<const char*>(view.data) + picks.front() * length * size_of(view.type),
                               view.type,
                               {static_cast<std::int64_t>(picks.back() + 1 - picks.front()), length},
                               {},
                               view.gpu});
    read({part.view(), stack.kept()}, picks, picks.front());
  }
  PickedCurves(const PickedCurves&) = delete;
  PickedCurves& operator=(const PickedCurves&) = delete;

  const StackReader* reader() const { return &reader_; }

 private:
  void read(const StackReader& stack, const Picks& picks, std::size_t first) {
    for (std::size_t at = 0; at < picks.size(); ++at)
      stack.read(picks[at] - first, 1, numbers_.data() + at * samples_.size());
  }

  std::vector<std::size_t> samples_;
  std::vector<double> numbers_;
  StackReader reader_;
};

bool refit(const Curves& curves, Picks picks, const Results<float>& results, int columns, const FitInF64& fit) {
  const PickedCurves responses(*curves.responses, picks);
  std::optional<PickedCurves> sigmas;
  if (curves.sigmas != nullptr) sigmas.emplace(*curves.sigmas, picks);
  const std::size_t count = picks.size();
  std::vector<double> memory(divide_up<std::size_t>(Results<double>::bytes(columns, count), sizeof(double)));
  const auto wide = Results<double>::in(memory.data(), columns, count);
  picks.resize(fit({.count = count,
                    .responses = responses.reader(),
                    .sigmas = sigmas ? sigmas->reader() : nullptr,
                    .knows_scale = curves.knows_scale},
                   wide));
  if (picks.empty()) return false;

  const int gpu = curves.responses->view().gpu;
  for (int column = 0; column < columns; ++column)
    scatter(gpu, wide.numbers + column * wide.pitch, picks, results.numbers + column * results.pitch);
  scatter(gpu, wide.iterations, picks, results.iterations);
  scatter(gpu, wide.verdicts, picks, results.verdicts);
  return picks.size() == count;
}

}  // namespace

bool refit_deferred(const Curves& curves, const Results<float>& results, const Form& form, const FitInF64& fit) {
  constexpr std::size_t slab_numbers = 1 << 24;
  const ConstView& view = curves.responses->view();
  const int columns = result_columns(form.parameters);
  const std::size_t slab = 1 + slab_numbers / (view.shape.back() + columns);
  for (std::size_t first = 0; first < curves.count; first += slab) {
    const std::vector verdicts = download(view.gpu, results.verdicts, first, std::min(curves.count, first + slab));
    // Nearly always there are none, and this finds that out many times faster than a loop.
    if (std::memchr(verdicts.data(), static_cast<int>(Verdict::deferred), verdicts.size()) == nullptr) continue;
    Picks picks;
    for (std::size_t at = 0; at < verdicts.size(); ++at) {
      if (verdicts[at] == Verdict::deferred) picks.push_back(first + at);
    }
    if (!refit(curves, std::move(picks), results, columns, fit)) return false;
  }
  return true;
}

}  // namespace kernfit::fitting::many
