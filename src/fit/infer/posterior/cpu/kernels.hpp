// The boundary between the CPU's back end and its kernels, which are compiled once for each instruction set.
#pragma once

#include "fit/infer/posterior/maths/task.hpp"
#include "fit/solve/cpu/kernels.hpp"

namespace kernfit::fitting::sampling::cpu {

template <class Real>
struct Arguments {
  const batch::cpu::Program& program;
  const batch::Task<Real>& task;
  batch::Chunk<Real> chunk;
  Sizes sizes;
  formula::TapeView prior;
  formula::TapeView prior_slopes;
  formula::TapeView sorted;
  const Workspace<Real>& work;
};

// Each takes the items from `first` to `end`. `scratch` starts on a cache line.
template <class Real>
struct Kernels {
  int lanes;
  std::size_t (*scratch_size)(const Arguments<Real>&);
  void (*find_modes)(const Arguments<Real>&, ModeCall, u32 first, u32 end, Real* scratch);
  void (*advance)(const Arguments<Real>&, const ChainCall<Real>&, u32 first, u32 end, Real* scratch);
  void (*adapt)(const Arguments<Real>&, AdaptCall, u32 first, u32 end, Real* scratch);
};

template <class Real, Isa Set>
Kernels<Real> kernels_for();

}  // namespace kernfit::fitting::sampling::cpu
