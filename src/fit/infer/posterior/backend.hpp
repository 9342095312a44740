// Where the sampler meets its back ends.
#pragma once

#include "fit/infer/posterior/target.hpp"
#include "fit/solve/engine.hpp"

namespace kernfit::fitting::sampling {

// It holds some curves, each with its head and its record, and works on the active ones.
template <class Real>
class Backend {
 public:
  virtual ~Backend() = default;

  // The heads are yet to be filled.
  virtual void hold(const batch::Curves& curves, IndexRange range) = 0;
  // By their places among those that are held.
  virtual void set_active(std::span<const u32> curves) = 0;

  virtual void find_modes(ModeCall call) = 0;
  // `shared` and `changes` are as in `ChainCall`, but on the host. They are empty without shared parameters.
  virtual void advance(const Steps& steps, std::span<const Real> shared, std::span<Real> changes) = 0;
  virtual void adapt(AdaptCall call) = 0;
  virtual void summarise(bool is_thorough, std::span<Statistics<Real>> statistics) = 0;

  // Its pointers are to the back end's own memory, which only `copy` may touch.
  virtual const Workspace<Real>& workspace() const = 0;
  virtual void copy(Real* to, const Real* from, std::size_t count) = 0;
};

// Whichever suits the target, which must outlive it.
template <class Real>
std::unique_ptr<Backend<Real>> make_backend(const Target& target, u64 seed, batch::Sigmas sigmas, const Device& device);

template <class Real>
std::unique_ptr<Backend<Real>> make_cpu_backend(const Target& target, u64 seed, int threads);

// With `only_advances`, it compiles no other kernel.
template <class Real>
std::unique_ptr<Backend<Real>> make_gpu_backend(const Target& target, u64 seed, batch::Sigmas sigmas,
                                                const Device& device, bool only_advances);

}  // namespace kernfit::fitting::sampling
