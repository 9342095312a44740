// The instructions of the CPU's evaluator. Each works through a list of packs, so decoding it costs next to nothing.
#pragma once

#include <array>

#include "fit/search/grid/screen/layout.hpp"
#include "formula/ops/ops.hpp"
#include "runtime/isa.hpp"

namespace kernfit::fitting::cpu {

// Where the evaluator stands. `nowhere` is always 0, and `local` counts from the first position in hand.
enum Coordinate { nowhere, row, line, position, local, coordinate_count };
using Cursor = std::array<std::size_t, coordinate_count>;

template <class Real>
struct Operand {
  Real* base = nullptr;
  Coordinate minor = nowhere;
  Coordinate major = nowhere;
  std::size_t pitch = 0;

  KERNFIT_INLINE Real* at(const Cursor& cursor) const { return base + cursor[major] * pitch + cursor[minor]; }
};

// The first lane of each pack that is still in the running.
struct Packs {
  u32* starts;
  int count;
};

template <class Real>
struct Step {
  using Run = void (*)(const Step&, const Cursor&, Packs);
  // Adds the result, or its square, to `costs`, and keeps the packs that have one within `limit`. Returns how many.
  using Finish = int (*)(const Step&, const Cursor&, Packs, Real* costs, Real limit);

  Run run = nullptr;
  std::array<Operand<Real>, 3> operands;
  Operand<Real> result;
};

// In a pattern, bit n is set if operand n differs from lane to lane. `Op::input` copies its operand.
template <class Real>
struct Kernels {
  typename Step<Real>::Run (*find_run)(formula::Op op, int pattern);
  // Null unless the operation can be fused with the finish. With `is_first`, `costs` and the list start afresh.
  typename Step<Real>::Finish (*find_finish)(formula::Op op, int pattern, bool squares, bool is_first);
  // Of `count` values or their squares. Those up to the end of the last pack are overwritten.
  double (*sum)(Real* values, std::size_t count, bool squares);
};

template <class Real, Isa Set>
Kernels<Real> kernels_for();

}  // namespace kernfit::fitting::cpu
