// Halving a cell of the grid, and finding the values in it. Both the host and NVRTC read this.
//
// Along each axis a cell is an aligned run of 2^shift positions, cut short by the end of the axis. It goes by the index
// of its first point.
#pragma once

#include "core/portable.hpp"

namespace kernfit::fitting {

// One level's halving, as a back end sees it.
struct Halving {
  // What to add to a cell to get its upper half.
  u64 jump;
  // The stride and the size of the axis that is halved, and the length of a half along it.
  u64 stride;
  u64 size;
  u64 length;
  // Halves that lie outside these positions are dropped.
  u64 first;
  u64 end;

  // Half 0 is the lower.
  KERNFIT_INLINE bool keeps(u64 cell, u32 half) const {
    const u64 position = cell / stride % size + half * length;
    return position < end && position + length > first;
  }
};

struct Ends {
  double low;
  double high;
};

struct Ruler {
  u64 size;
  // A short axis or a list has the exact ends of all its cells in a binary heap, which starts here in the tables.
  u64 heap;
  // How many positions that heap has room for. It is 0 if there is none.
  u64 leaves;
  // The first value and the last. On a logarithmic axis they are the logarithms of their sizes.
  double first;
  double last;
  // On a logarithmic axis, the sign of its values. Otherwise 0.
  double log_sign;
};

KERNFIT_INLINE Ends ends_of_cell(const Ruler& ruler, const Ends* tables, u64 position, int shift) {
  if (ruler.leaves > 0) return tables[ruler.heap + ((ruler.leaves + position) >> shift)];
  const auto value_at = [&](u64 steps) {
    const double fraction = static_cast<double>(steps) / static_cast<double>(ruler.size - 1);
    return ruler.first * (1 - fraction) + ruler.last * fraction;
  };
  const double from = value_at(position);
  const double to = value_at(lesser(position + (u64{1} << shift), ruler.size) - 1);
  const double slack = greater(::fabs(ruler.first), ::fabs(ruler.last)) * 0x1p-48 + 0x1p-1070;
  const Ends ends{lesser(from, to) - slack, greater(from, to) + slack};
  if (ruler.log_sign == 0) {
    return {greater(lesser(ruler.first, ruler.last), ends.low), lesser(greater(ruler.first, ruler.last), ends.high)};
  }
  // A logarithmic axis moves a value by up to 1e-14 to reach a short decimal.
  constexpr double moved = 0x1p-44;
  const Ends sizes{::exp(ends.low - moved) - 0x1p-1070, ::exp(ends.high + moved) + 0x1p-1070};
  return ruler.log_sign > 0 ? sizes : Ends{-sizes.high, -sizes.low};
}

}  // namespace kernfit::fitting
