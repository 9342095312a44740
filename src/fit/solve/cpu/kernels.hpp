// The boundary between the CPU engine, which owns memory and threads, and the kernels, which are compiled once for each
// instruction set. Only plain structs cross it.
#pragma once

#include <cstddef>

#include "fit/model/simulation/code.hpp"
#include "fit/solve/maths/task.hpp"
#include "formula/tape.hpp"
#include "runtime/isa.hpp"

namespace kernfit::fitting::batch::cpu {

// An instruction works through this many samples at a time, with a vector of curves at each.
constexpr int tile_samples = 24;

struct Program {
  Form form;
  int columns;
  // The shapes, the slopes, all the slopes and the derived values, as `Plan` has them.
  static constexpr int tape_count = 4;
  formula::TapeView tapes[tape_count];
  std::size_t longest_curve;
  // For all the tapes but the last. Null unless the model is simulated.
  const simulation::Code* codes;
};

template <class Real>
struct Kernels {
  int lanes;
  // How many numbers a thread needs to work in.
  std::size_t (*scratch_size)(const Program&);
  // `scratch` starts on a cache line.
  void (*search)(const Program&, const Task<Real>&, const Chunk<Real>&, const SearchCall<Real>&, Real* scratch);
  void (*finish)(const Program&, const Task<Real>&, const Chunk<Real>&, const FinishCall<Real>&, Real* scratch);
};

template <class Real, Isa Set>
Kernels<Real> kernels_for();

}  // namespace kernfit::fitting::batch::cpu
