// The boundary between the CPU engine, which owns memory and threads, and the kernels, which are compiled once for each
// instruction set. Only plain structs cross it.
#pragma once

#include <cstddef>

#include "fit/many/maths/task.hpp"
#include "formula/ops.hpp"
#include "runtime/isa.hpp"

namespace kernfit::fitting::many::cpu {

// An instruction works through this many samples at a time, with a vector of curves at each.
constexpr int tile_samples = 32;

struct Instruction {
  formula::Op op;
  // Earlier instructions.
  int operands[3];
  double constant;
  int input;
  bool varies_by_sample;
};

struct Code {
  const Instruction* instructions;
  int count;
  // The model, then each slope.
  const int* results;
};

struct Program {
  Form form;
  int columns;
  // With the slopes in the linear parameters, and in all the free ones.
  Code shapes;
  Code slopes;
};

// How many vectors a thread needs to work in.
KERNFIT_INLINE std::size_t scratch_vectors(const Program& program, std::size_t longest_curve) {
  const std::size_t tiles = program.shapes.count + program.slopes.count + most_free + 4;
  return program.columns * longest_curve + tiles * tile_samples;
}

template <class Real>
struct Kernels {
  int lanes;
  // `scratch` starts on a cache line.
  void (*fit)(const Program&, const Task<Real>&, const Batch<Real>&, Real* scratch, std::size_t longest_curve);
};

template <class Real, Isa Set>
Kernels<Real> kernels_for();

}  // namespace kernfit::fitting::many::cpu
