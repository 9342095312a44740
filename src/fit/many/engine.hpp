// Where the fit of many curves meets its back ends.
#pragma once

#include <functional>
#include <memory>

#include "fit/many/plan.hpp"
#include "fit/many/stack_reader.hpp"
#include "runtime/devices.hpp"

namespace kernfit::fitting::many {

// Where the samples' sigmas come from.
enum class Sigmas { none, column, stack };

// The curves of one call.
struct Curves {
  std::size_t count = 0;
  // Null for groups, whose samples are the plan's rows. A view on a GPU is dense.
  const StackReader* responses = nullptr;
  const StackReader* sigmas = nullptr;
  // On the host. May be null.
  const unsigned char* mask = nullptr;
  // 0 leaves it to the engine.
  std::size_t chunk = 0;
  // As in `Task`.
  bool knows_scale = false;
  bool may_defer = false;
};

template <class Real>
class Engine {
 public:
  virtual ~Engine() = default;

  // The results lie where the responses do. `may_go_on` is given the number of curves done. Returns that number: they
  // are the first ones.
  virtual std::size_t run(const Curves& curves, const Results<Real>& results,
                          const std::function<bool(std::size_t)>& may_go_on) = 0;
};

// The plan must outlive the engine.
template <class Real>
std::unique_ptr<Engine<Real>> make_cpu_engine(const Plan& plan, int threads);
template <class Real>
std::unique_ptr<Engine<Real>> make_gpu_engine(const Plan& plan, Sigmas sigmas, const GpuInfo& gpu, int threads);

}  // namespace kernfit::fitting::many
