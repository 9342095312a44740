// How many chains and draws a posterior gets, and on which device.
#pragma once

#include "fit/infer/posterior/target.hpp"
#include "runtime/devices.hpp"

namespace kernfit::fitting::sampling {

// These depend on the kind of device, and on nothing else of the machine.
Effort single_effort(const Target& target, double ess, bool is_on_gpu);
Effort effort_for_many(const Target& target, double ess, std::size_t curves);

// For the modes of shared parameters.
struct ModeSearch {
  std::size_t scan_points;
  std::size_t most_modes;
};
ModeSearch mode_search_effort(const Target& target, const Effort& effort, std::size_t curves);

// For the mass of a mode of shared parameters.
struct Weighing {
  // Each draws shared values for every chain, and beside those so many of each curve's own.
  u32 steps;
  u32 own_draws;
};
Weighing weighing_effort(const Target& target, const Effort& effort, std::size_t curves);

TimeEstimate estimate_sampling(const Target& target, const Effort& effort, std::size_t curves, bool is_f32,
                               int threads);

// How many curves' records a device takes at once. Throws OptionError if it has no room for the `least`.
std::size_t curves_at_once(const Target& target, std::size_t real_bytes, std::size_t least, const Device& device);

}  // namespace kernfit::fitting::sampling
