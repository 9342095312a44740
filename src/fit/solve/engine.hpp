// Where the batch meets its back ends.
#pragma once

#include <functional>
#include <memory>

#include "fit/solve/batch.hpp"
#include "fit/solve/plan.hpp"
#include "fit/solve/stack_reader.hpp"
#include "runtime/devices.hpp"
#include "runtime/threads.hpp"

namespace kernfit::fitting::batch {

// Where the samples' sigmas come from.
enum class Sigmas { none, column, stack };

// The curves of one call.
struct Curves {
  std::size_t count = 0;
  // Null for groups, whose samples are the plan's rows. A view on a GPU is dense.
  const StackReader* responses = nullptr;
  const StackReader* sigmas = nullptr;
  // If it is not null, the curves are these of the stack.
  const std::size_t* picks = nullptr;
  // For each pick, the values that an earlier search found. May be null.
  const double* found = nullptr;
  // On the host. May be null.
  const Mark* marks = nullptr;
  // 0 leaves it to the engine.
  std::size_t chunk = 0;
  // As in `FinishCall`.
  bool knows_scale = false;
  bool may_defer = false;
  Pass pass = Pass::last;
  std::span<const double> pooled;

  // Where their results go.
  int results_gpu() const { return responses == nullptr || picks != nullptr ? on_host : responses->view().gpu; }
};

// Where the curves of a chunk begin their last descent.
template <class Real>
struct Starts {
  std::vector<Real> values;
  std::vector<Mark> marks;
};

// Searches a chunk that the batch holds. Returns false if it was interrupted.
template <class Real>
using ChunkSearch = std::function<bool(Batch&, IndexRange curves, Starts<Real>&)>;

template <class Real>
class Engine {
 public:
  virtual ~Engine() = default;

  // Holds all the curves as one chunk, until the next call.
  virtual Batch& hold(const Curves& curves) = 0;
  // Fits the curves a chunk at a time, from the plan's start if `search` is empty. `may_go_on` is given the number of
  // curves done. Returns that number: they are the first ones.
  virtual std::size_t run(const Curves& curves, const ChunkSearch<Real>& search, const Results<Real>& results,
                          const std::function<bool(std::size_t)>& may_go_on) = 0;
  // Copies results in one piece of the host's memory to `places` of `to`, which lies on the host or on this engine's
  // GPU.
  virtual void scatter(const Results<double>& from, std::span<const std::size_t> places, const Results<Real>& to,
                       int gpu) = 0;
};

// The plan must outlive the engine.
template <class Real>
std::unique_ptr<Engine<Real>> make_cpu_engine(const Plan& plan, int threads);
template <class Real>
std::unique_ptr<Engine<Real>> make_gpu_engine(const Plan& plan, Sigmas sigmas, const GpuInfo& gpu, int threads);

template <class Real>
std::unique_ptr<Engine<Real>> make_engine(const Plan& plan, Sigmas sigmas, const Device& device) {
  return device.gpu ? make_gpu_engine<Real>(plan, sigmas, *device.gpu, device.threads)
                    : make_cpu_engine<Real>(plan, device.threads);
}

// The curves of `range`, from a stack on the host.
template <class Real>
void read_curves(const Curves& curves, const StackReader& stack, IndexRange range, Real* to) {
  if (curves.picks == nullptr) return stack.read(range.begin, range.end - range.begin, to);
  for (std::size_t at = range.begin; at < range.end; ++at)
    stack.read(curves.picks[at], 1, to + (at - range.begin) * stack.kept().size());
}

template <class Real>
void scatter_on_host(const Results<double>& from, std::span<const std::size_t> places, const Results<Real>& to,
                     u64 columns) {
  for (std::size_t at = 0; at < places.size(); ++at) to.from(places[at]).assign(from.from(at), columns);
}

// The task of a search, which has the pools' bounds, and integrates loosely.
template <class Real>
Task<Real> with_pools(Task<Real> task, const Plan& plan, const Pools& pools) {
  for (std::size_t slot = 0; slot < pools.bounds.size(); ++slot) task.bounds[slot] = narrowed<Real>(pools.bounds[slot]);
  if (const auto& dynamics = plan.problem().dynamics) {
    const double* const numbers = task.conditions.numbers;
    task.conditions = dynamics->conditions_at(pools.tolerance, simulation::search_steps);
    task.conditions.numbers = numbers;
  }
  return task;
}

}  // namespace kernfit::fitting::batch
