// What the host and both screens agree on. NVRTC reads this file too.
#pragma once

#include "core/portable.hpp"

namespace kernfit::fitting {

// A table's runs of values are padded to a multiple of this, by repeating the last.
constexpr u32 pack_size = 16;

// A point that passed a screen.
struct Hit {
  u32 line;
  u32 position;
  double cost;
};

// Items are visited in a scattered order, so that each stretch samples the whole block and the threshold falls early.
// `step` has no factor in common with `items`.
struct Scatter {
  u32 items = 1;
  u32 step = 1;

  KERNFIT_INLINE u32 item(u32 turn) const { return static_cast<u32>(u64{turn} * step % items); }
};

}  // namespace kernfit::fitting
